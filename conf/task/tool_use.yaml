# @package _global_
# An agent chooses a tool for a request, calls it, and reports the result.
defaults:
  - override /corpus: toy_tools
task:
  _target_: runner.tasks.tool_use.ToolUse
  path: null        # your labelled requests, in place of the catalog's own
  turns: 12         # earlier turns in each conversation
  refer_back: 0.25  # the share of requests whose subject only one of those names
  max_steps: 4
  max_tokens: null
  max_usd: null
  prompts:
    system: >-
      You carry out requests with the tools that you are offered. Call the one tool that fits the latest
      request best, and then tell the user its result in full. If none fits, say so.
    request: "Request: {query}"
    subject: "Keep {subject} in mind, since I will come back to it."
