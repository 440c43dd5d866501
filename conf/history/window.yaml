# The present turn and the last few before it, within the budget.
_target_: runner.adapters.history.window.Window
turns: 5
