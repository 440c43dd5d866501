# @package _global_
# Every schema, and the whole history.
defaults:
  - override /retriever: none
  - override /tools: catalog
  - override /history: full
