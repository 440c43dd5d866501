# A graph of definitions, joined by imports, calls and inheritance.
_target_: runner.adapters.retrievers.graph.retriever.Graph
neighbours: 3   # For a name, how many related definitions are added, each by its signature.
restart: 0.5   # PageRank's chance of jumping back to a match for the query. Higher stays closer to it.
guess: false   # true also links a call on a value of unknown type, if only one method has that name.
