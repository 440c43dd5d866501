# @package _global_
# Ask the searches in your agent's logs again, and price each arm's replies in dollars.
defaults:
  - override /corpus: logged
task:
  _target_: runner.tasks.lookups.Lookups
  path: null   # An agent's log, a folder of logs, or a list of either.
  reader: null   # A Python file with a reader for your own log format.
