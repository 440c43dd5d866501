# Your own questions, with their gold.
_target_: runner.tasks.labelled.Labelled
path: ???
