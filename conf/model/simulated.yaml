# A fixed procedure that stands in for a model, at no cost. Its results are labelled simulated.
_target_: runner.models.simulated.Simulated
