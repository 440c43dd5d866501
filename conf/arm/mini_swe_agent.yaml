# @package _global_
# The real mini-swe-agent. It calls a paid model, so give model=anthropic or model=openai.
defaults:
  - override /retriever: none
  - override /tools: mini_swe_agent
timeout:
  cell: null   # tools.timeout bounds each item
