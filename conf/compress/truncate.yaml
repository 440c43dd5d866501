# The head and the tail of a long result, and how much was left out.
_target_: runner.adapters.compress.truncate.Truncate
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
lines: 100   # The most lines kept. The head and the tail each get half.
characters: 8000   # The most characters kept. The head and the tail each get half.
