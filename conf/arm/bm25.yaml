# @package _global_
# Keyword ranking of whole documents by BM25, showing the best lines of each.
defaults:
  - override /retriever: bm25
  - override /render: snippets
