# @package _global_
# mini-swe-agent itself, with model=anthropic or model=openai. Paid.
defaults:
  - override /retriever: none
  - override /tools: mini_swe_agent
timeout:
  cell: null   # tools.timeout bounds each item
