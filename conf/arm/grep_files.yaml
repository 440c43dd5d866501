# @package _global_
# Grep, then read ten whole files. This baseline is weak on purpose.
defaults:
  - override /retriever: grep_files
  - override /render: files
