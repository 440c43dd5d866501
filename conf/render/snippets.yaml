# Each hit's lines.
_target_: runner.adapters.renderers.snippets.Snippets
max_lines: null   # The most lines shown of a hit. null shows it whole, or 60 lines if it has no end.
