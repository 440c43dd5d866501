# @package _global_
# The baseline for choosing tools: a shortlist by BM25, and the last five turns.
defaults:
  - override /retriever: bm25
  - override /render: snippets
  - override /history: window
