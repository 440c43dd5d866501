# Grep that always names k files.
_target_: runner.adapters.retrievers.grep.Grep
window: 40
fill: true
