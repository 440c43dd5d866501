# A window, and a graph of earlier turns' facts, which brings back their sources and marks what is revoked.
_target_: runner.adapters.history.graph.policy.GraphMemory
metered: true
turns: 5
k: ${k}          # facts recalled for each turn, each with its source and what revised it
share: 0.75      # of the budget, that the window leaves for them
extract: rules   # or model: one metered request for each turn
embed: false     # also find turns by their summaries' embeddings, which model=openai gives
carry: true      # keep the graph for a conversation that follows
