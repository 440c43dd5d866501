# @package _global_
# Control: ignores the query.
defaults:
  - override /retriever: blind
  - override /render: snippets
