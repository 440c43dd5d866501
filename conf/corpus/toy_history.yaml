# The toy corpus with 600 generated commits, for task=commits. Needs git, and no download.
_target_: runner.corpora.toy_history.ToyHistory
