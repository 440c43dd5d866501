# @package _global_
# An agent fixes bugs, and tests decide. It runs what the model wrote, so it needs run_code=true.
defaults:
  - override /corpus: django
task:
  _target_: runner.tasks.swe.Swe
  path: null      # your own tasks; null is the six that ship, on Django
  timeout: 120    # seconds for one run of the tests
  prefix: null    # words before each test command, such as a container's; {root} is the checkout
  python: null    # what {python} stands for; null is this Python, or `python` behind a prefix
  max_steps: 40
  max_tokens: null
  max_usd: null
  prompts:
    system: |-
      You fix a bug in a code repository, using the code that you are shown and your tools. Change only what the
      fix needs; tests cannot be edited. When you are done, say so.
    issue: "Issue: Fix this.\n\n{query}"
