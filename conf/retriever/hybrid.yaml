# Rank fusion of BM25 over files, passages, names and paths, and of what the query names outright.
_target_: runner.adapters.retrievers.hybrid.retriever.Hybrid
test_weight: 0.4   # test code's scores are multiplied by this; 1 treats it as any other
