# Sends the latest turns, and searches the older ones for messages that match the request.
_target_: runner.adapters.history.recall.RecallPolicy
turns: 5   # How many turns before the present one are kept.
steps: 10   # How many of each kept turn's last steps are kept. null keeps all.
batch: 5   # Old steps leave this many at a time, so the prompt stays cached in between.
k: ${k}   # How many hits it takes from the retriever. With no budget, also how many messages it recalls.
share: 0.9   # The share of the budget that the kept turns leave free for what is recalled.
