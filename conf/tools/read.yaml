# The agent is handed its retriever's context, and can read more.
_target_: runner.execution.agent.toolset.Toolset
offer: [read]   # The tools that the agent may call: any of list, grep, read, retriever and catalog.
inject: true   # true puts the retriever's context in front of the question.
