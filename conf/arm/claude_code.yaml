# @package _global_
# The real Claude Code, which gets any retriever as an MCP server. It calls a paid model.
defaults:
  - override /retriever: none
  - override /tools: claude_code
  - override /model: anthropic
timeout:
  cell: null   # tools.timeout bounds each item
