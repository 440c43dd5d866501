# @package _global_
# From an issue's text to the lines that its fix changed, in SWE-bench's format.
defaults:
  - override /corpus: swebench_django
task:
  _target_: runner.tasks.issues.Issues
  path: null   # JSON, JSONL or Parquet; null is SWE-bench Lite
  repo: null   # only the instances of this owner/name
