# The agent can list, grep and read, and may also call the retriever or ignore it.
_target_: runner.execution.agent.toolset.Toolset
# The tools that the agent may call: any of list, grep, read, retriever and catalog.
offer: [list, grep, read, retriever]
inject: false   # true puts the retriever's context in front of the question.
hide: []   # Globs of an MCP server's tools that the agent is not shown.
