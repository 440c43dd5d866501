# @package _global_
# Control: exactly the gold.
defaults:
  - override /retriever: oracle
  - override /render: snippets
