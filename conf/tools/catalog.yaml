# Every tool of the catalog, whatever the budget. For task=tool_use.
_target_: runner.execution.agent.toolset.Toolset
offer: [catalog]
inject: false
