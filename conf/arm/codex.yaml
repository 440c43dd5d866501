# @package _global_
# Codex itself. A retriever reaches it as an MCP server. Paid.
defaults:
  - override /retriever: none
  - override /tools: codex
  - override /model: openai
model:
  max_output: 32000   # Codex sets no limit of its own, and its reasoning counts against this one
timeout:
  cell: null   # tools.timeout bounds each item
