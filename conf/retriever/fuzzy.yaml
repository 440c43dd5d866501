# Approximate matching of names and terms.
_target_: runner.adapters.retrievers.fuzzy.Fuzzy
cutoff: 80   # How alike two words must be to match, out of 100.
window: 40   # The number of lines in each hit.
