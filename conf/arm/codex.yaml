# @package _global_
# The real Codex, which gets any retriever as an MCP server. It calls a paid model.
defaults:
  - override /retriever: none
  - override /tools: codex
  - override /model: openai
model:
  max_output: 32000   # Codex sets no limit of its own, and its reasoning counts against this one
timeout:
  cell: null   # tools.timeout bounds each item
