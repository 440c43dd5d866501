# The agent is handed its retriever's context, and has no tool but the task's own.
_target_: runner.execution.agent.toolset.Toolset
offer: []   # The tools that the agent may call: any of list, grep, read, retriever and catalog.
inject: true   # true puts the retriever's context in front of the question.
