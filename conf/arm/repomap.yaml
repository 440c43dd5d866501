# @package _global_
# An outline of the repository, with the most relevant files first.
defaults:
  - override /retriever: repomap
  - override /render: verbatim
