# Each hit's lines.
_target_: runner.adapters.renderers.snippets.Snippets
max_lines: 60
