# @package _global_
# A control that ignores the query. It shows how well an arm can score by luck.
defaults:
  - override /retriever: blind
  - override /render: snippets
