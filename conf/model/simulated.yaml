# A fixed explorer that needs no provider. Its results are labelled simulated.
_target_: runner.models.simulated.Simulated
