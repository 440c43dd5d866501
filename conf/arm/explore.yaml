# @package _global_
# An agent with list, grep and read, and no retriever.
defaults:
  - override /retriever: none
  - override /tools: explore
