# Find where a Python function, method or class is defined.
_target_: runner.tasks.symbol.Symbol
size: 1000
test_share: 0.25   # at most this share of the names is defined only in test code
