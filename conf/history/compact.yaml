# Replaces old steps with a summary once the history is long. It ignores the budget.
_target_: runner.adapters.history.compact.Compact
threshold: 32000   # It compacts when the history has more tokens than this.
steps: 5   # How many of the latest steps stay whole.
summary_tokens: 1500   # The length of the summary. Writing it is charged.
summary: assumed   # assumed builds it from the user's and the agent's words. model asks the cell's model.
