# Grep that reads a fixed number of lines at each match, as grep -A does.
_target_: runner.adapters.retrievers.grep.Grep
window: 40   # The number of lines read at each match. null reads a definition to the end of its block.
fill: false   # true goes on until it has k files, even after finding a definition.
