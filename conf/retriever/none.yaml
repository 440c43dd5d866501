# Finds nothing. As an arm of task=explore, it is the closed-book control.
_target_: runner.adapters.retrievers.nothing.Nothing
