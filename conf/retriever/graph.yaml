# Definitions joined by imports, calls and inheritance.
_target_: runner.adapters.retrievers.graph.retriever.Graph
neighbours: 3   # related definitions whose signature lines are added when the query is a name
restart: 0.5    # PageRank's chance of jumping back to a seed
guess: false    # true also links a call on a value of unknown type, if only one method has its name
