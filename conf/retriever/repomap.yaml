# An outline of the files that are most closely tied to the query, by PageRank.
_target_: runner.adapters.retrievers.repomap.Repomap
definitions: 20   # How many definitions are shown for each file.
restart: 0.7   # PageRank's chance of jumping back to a match for the query. Higher stays closer to it.
