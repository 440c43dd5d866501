# A control that returns the right answer. It has no index and no latency.
_target_: runner.execution.oracle.Oracle
