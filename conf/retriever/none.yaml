# Finds nothing. With task=explore, it shows what the model can answer without any code.
_target_: runner.adapters.retrievers.nothing.Nothing
