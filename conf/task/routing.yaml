# @package _global_
# Which tools does a request need? A catalog's own queries.
defaults:
  - override /corpus: toy_tools
task:
  _target_: runner.tasks.routing.Routing
