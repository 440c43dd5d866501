# Like mask, but waits until many results are old, so the prompt cache is lost less often.
_target_: runner.adapters.history.mask.Mask
keep: 10   # How many of the newest tool results stay whole.
batch: 20   # It waits until this many results are old enough, and then masks them together.
