# @package _global_
# A control that is given the right answer. It shows the best possible score.
defaults:
  - override /retriever: oracle
  - override /render: snippets
