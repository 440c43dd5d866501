# BM25 over whole documents, with identifiers split and the path included.
_target_: runner.adapters.retrievers.bm25.Bm25
k1: 1.2
b: 0.75
window: 40    # lines in each hit
