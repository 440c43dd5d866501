# Combines keyword rankings of files, passages, names and paths. It uses no neural model.
_target_: runner.adapters.retrievers.hybrid.retriever.Hybrid
test_weight: 0.4   # The scores of test code are multiplied by this. 1 treats it like other code.
budget: ${budget}   # The tokens to fill for a long query, such as an issue. 0 gives one passage for each file.
