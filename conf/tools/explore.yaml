# The agent can list, grep and read, and is handed no context.
_target_: runner.execution.agent.toolset.Toolset
offer: [list, grep, read]   # The tools that the agent may call: any of list, grep, read, retriever and catalog.
inject: false   # true puts the retriever's context in front of the question.
