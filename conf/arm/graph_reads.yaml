# @package _global_
# An agent that is handed the graph's context, and may read more.
defaults:
  - override /retriever: graph
  - override /render: snippets
  - override /tools: read
