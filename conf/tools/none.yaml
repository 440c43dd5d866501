# The agent is handed its retriever's context, and has no tool but the task's own.
_target_: runner.execution.agent.toolset.Toolset
offer: []
inject: true
