# @package _global_
# An agent fixes bugs, and tests decide. It runs what the model wrote, so it needs run_code=true.
defaults:
  - override /corpus: django
task:
  _target_: runner.tasks.swe.Swe
  path: null   # A file of your own bug-fix tasks. null is the six built-in ones, on Django.
  timeout: 120   # Seconds allowed for one check or one run of the tests.
  prefix: null   # Words put before each test command, such as docker run. {root} stands for the checkout.
  python: null   # What {python} stands for in a command. null is this Python, or `python` behind a prefix.
  max_steps: 40   # The most requests in one conversation.
  max_tokens: null   # The most tokens in all of one conversation's requests. null is no limit.
  max_usd: null   # The most dollars for one conversation. The last reply may exceed it. null is no limit.
  # The wording of the system prompt and of the questions.
  prompts:
    system: |-
      You fix a bug in a code repository, using the code that you are shown and your tools. Change only what the
      fix needs; tests cannot be edited. When you are done, say so.
    issue: "Issue: Fix this.\n\n{query}"
