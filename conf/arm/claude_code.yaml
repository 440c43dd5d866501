# @package _global_
# Claude Code itself. A retriever reaches it as an MCP server. Paid.
defaults:
  - override /retriever: none
  - override /tools: claude_code
  - override /model: anthropic
timeout:
  cell: null   # tools.timeout bounds each item
