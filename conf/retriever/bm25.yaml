# Keyword ranking of whole documents by BM25. Identifiers are split into words, and the path counts.
_target_: runner.adapters.retrievers.bm25.Bm25
k1: 1.2   # BM25's k1: how much each repeat of a word adds.
b: 0.75   # BM25's b: how much a long document is marked down.
window: 40   # The number of lines in each hit.
