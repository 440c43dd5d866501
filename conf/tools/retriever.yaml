# List, grep and read, and the arm's retriever as a tool that the agent may call or ignore.
_target_: runner.execution.agent.toolset.Toolset
offer: [list, grep, read, retriever]
inject: false
hide: []   # globs of an MCP server's tools that the agent is not shown
