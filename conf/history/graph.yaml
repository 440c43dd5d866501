# Like recall, plus a graph of earlier facts that tracks which ones were later changed.
_target_: runner.adapters.history.graph.policy.GraphMemory
metered: true   # Lets the policy call the cell's model. Those requests are charged to the arm.
turns: 5   # How many turns before the present one are kept.
steps: 10   # How many of each kept turn's last steps are kept. null keeps all.
batch: 5   # Old steps leave this many at a time, so the prompt stays cached in between.
k: ${k}   # How many hits it takes from the retriever, and how many facts from the graph.
share: 0.9   # The share of the budget that the kept turns leave free for what is recalled.
extract: rules   # rules finds facts by English patterns. model makes one charged request for each turn.
embed: false   # true also finds turns by the embeddings of their summaries. Needs model=openai.
carry: true   # true keeps the graph for a conversation that follows, and across a log's compaction.
