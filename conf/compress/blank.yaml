# A control that empties every tool result.
_target_: runner.adapters.compress.controls.Blank
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
