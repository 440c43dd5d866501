# Approximate matching of names and terms.
_target_: runner.adapters.retrievers.fuzzy.Fuzzy
cutoff: 80    # the least likeness that counts, out of 100
window: 40    # lines in each hit
