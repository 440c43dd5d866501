# @package _global_
# A PageRank-ranked outline of the repository, best first, cut at the budget.
defaults:
  - override /retriever: repomap
  - override /render: verbatim
