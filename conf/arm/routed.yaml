# @package _global_
# The router's shortlist of tools, and a budgeted history.
defaults:
  - override /retriever: router
  - override /render: snippets
  - override /history: budgeted
