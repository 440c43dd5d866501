# @package _global_
# A tree-sitter code graph: lexical seeds, expanded by personalised PageRank.
defaults:
  - override /retriever: graph
  - override /render: snippets
