# Replaces old tool results with a short note, at every step. It ignores the budget.
_target_: runner.adapters.history.mask.Mask
keep: 10   # How many of the newest tool results stay whole.
batch: 1   # It waits until this many results are old enough, and then masks them together.
