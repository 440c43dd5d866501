# @package _global_
# Find the tools that a request needs, in a catalog of tools.
defaults:
  - override /corpus: toy_tools
task:
  _target_: runner.tasks.routing.Routing
