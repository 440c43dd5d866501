# @package _global_
# BM25 over whole documents, with the best window of each.
defaults:
  - override /retriever: bm25
  - override /render: snippets
