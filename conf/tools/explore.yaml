# List, grep and read, with no context handed over.
_target_: runner.execution.agent.toolset.Toolset
offer: [list, grep, read]
inject: false
