# Loses nothing: groups matches by file, counts repeated lines and removes escape codes.
_target_: runner.adapters.compress.group.Group
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
