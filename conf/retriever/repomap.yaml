# The outline of the files that PageRank ties to the query.
_target_: runner.adapters.retrievers.repomap.Repomap
definitions: 20   # shown for each file
restart: 0.7      # PageRank's chance of jumping back to a file that the query matches
