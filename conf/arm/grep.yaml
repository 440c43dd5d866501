# @package _global_
# What a competent agent does with grep: it looks for a definition first, and then for the words.
defaults:
  - override /retriever: grep
  - override /render: snippets
