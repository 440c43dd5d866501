# Definition patterns; where none matches, the files that hold the most telling terms.
_target_: runner.adapters.retrievers.grep.Grep
window: 40    # lines read at each match
fill: false   # true goes on to k files even after finding a definition
