# @package _global_
# Grep, then read a fixed number of lines at each match.
defaults:
  - override /retriever: grep_window
  - override /render: snippets
