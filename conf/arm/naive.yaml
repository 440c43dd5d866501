# @package _global_
# An agent that is sent every tool's schema, and the whole history.
defaults:
  - override /retriever: none
  - override /tools: catalog
  - override /history: full
