# Searches for a definition of the name. If there is none, it ranks files by the query's rare words.
_target_: runner.adapters.retrievers.grep.Grep
window: null   # The number of lines read at each match. null reads a definition to the end of its block.
fill: false   # true goes on until it has k files, even after finding a definition.
