# @package _global_
# Grep, then read ten whole files: the straw baseline, named for what it is.
defaults:
  - override /retriever: grep_files
  - override /render: files
