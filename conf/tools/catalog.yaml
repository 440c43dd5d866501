# The agent is offered every tool of the catalog, whatever the budget. For task=tool_use.
_target_: runner.execution.agent.toolset.Toolset
offer: [catalog]   # The tools that the agent may call: any of list, grep, read, retriever and catalog.
inject: false   # true puts the retriever's context in front of the question.
