# @package _global_
# An agent chooses a tool for a request, calls it, and reports the result.
defaults:
  - override /corpus: toy_tools
task:
  _target_: runner.tasks.tool_use.ToolUse
  path: null   # A file of your own labelled requests. null uses the catalog's.
  turns: 12   # How many turns come before the request.
  refer_back: 0.25   # The share of requests that need a fact that only an earlier turn holds.
  max_steps: 4   # The most requests in one conversation.
  max_tokens: null   # The most tokens in all of one conversation's requests. null is no limit.
  max_usd: null   # The most dollars for one conversation. The last reply may exceed it. null is no limit.
  # The wording of the system prompt and of the questions.
  prompts:
    system: >-
      You carry out requests with the tools that you are offered. Call the one tool that fits the latest
      request best, and then tell the user its result in full. If none fits, say so.
    request: "Request: {query}"
    subject: "Keep {subject} in mind, since I will come back to it."
