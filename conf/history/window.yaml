# Sends only the latest turns and steps, as far as the budget goes.
_target_: runner.adapters.history.window.Window
turns: 5   # How many turns before the present one are kept.
steps: 10   # How many of each kept turn's last steps are kept. null keeps all.
batch: 5   # Old steps leave this many at a time, so the prompt stays cached in between.
