# A control that drops lines at random.
_target_: runner.adapters.compress.controls.Placebo
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
rate: 0.5   # The share of lines that it drops.
seed: ${seed}   # The seed that chooses those lines.
