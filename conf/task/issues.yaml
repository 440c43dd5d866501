# @package _global_
# Given an issue's text, find the lines that its fix changed. Issues are in SWE-bench's format.
defaults:
  - override /corpus: swebench_django
task:
  _target_: runner.tasks.issues.Issues
  path: null   # A JSON, JSONL or Parquet file of issues. null is SWE-bench Lite.
  repo: null   # Ask only the issues of this repository, given as owner/name.
