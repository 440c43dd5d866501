# The retriever's context, and read.
_target_: runner.execution.agent.toolset.Toolset
offer: [read]
inject: true
