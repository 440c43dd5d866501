# Grep that always names k files.
_target_: runner.adapters.retrievers.grep.Grep
window: 40   # The number of lines read at each match. null reads a definition to the end of its block.
fill: true   # true goes on until it has k files, even after finding a definition.
