# @package _global_
# An agent works through many turns in one workspace. It runs what the model wrote, so it needs run_code=true.
defaults:
  - override /tools: explore
task:
  _target_: runner.tasks.scenario.Scenario
  path: null   # A file of your own scenarios. null is the built-in one, of 20 turns.
  timeout: 120   # Seconds allowed for one check or one run of the tests.
  prefix: null   # Words put before each test command, such as docker run. {root} stands for the checkout.
  python: null   # What {python} stands for in a command. null is this Python, or `python` behind a prefix.
  max_steps: 20   # The most requests in one turn.
  max_tokens: null   # The most tokens in all of one conversation's requests. null is no limit.
  max_usd: null   # The most dollars for one conversation. The last reply may exceed it. null is no limit.
  priced_as: null   # The model whose prices apply. null is the live model, or else claude-sonnet-4-5.
  cache_min: null   # The shortest prompt, in tokens, that the simulated cache keeps. null is the provider's.
  # The system prompt.
  system: >-
    You develop a small project with the user, turn by turn, using your tools. Do what each turn asks and no more,
    and keep to what the user has decided, as it stands now. When a turn is done, reply without calling a tool.
