# @package _global_
# An agent that is sent the router's shortlist of tools, and a history cut to the budget.
defaults:
  - override /retriever: router
  - override /render: snippets
  - override /history: budgeted
