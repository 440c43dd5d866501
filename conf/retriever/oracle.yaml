# The runner's own ceiling; it has no index and no latency.
_target_: runner.execution.oracle.Oracle
