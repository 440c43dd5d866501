# @package _global_
# A code graph, which matches the query's words and then follows calls and imports.
defaults:
  - override /retriever: graph
  - override /render: snippets
