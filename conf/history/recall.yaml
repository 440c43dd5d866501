# A window, and older messages that the arm's retriever finds.
_target_: runner.adapters.history.recall.RecallPolicy
turns: 5
k: ${k}      # messages recalled for each turn
share: 0.75  # of the budget, that the window leaves for them
