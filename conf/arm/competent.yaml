# @package _global_
# A shortlist of tools by BM25, and the last five turns.
defaults:
  - override /retriever: bm25
  - override /render: snippets
  - override /history: window
