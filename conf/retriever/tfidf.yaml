# Keyword ranking of whole documents, by the cosine of TF-IDF vectors.
_target_: runner.adapters.retrievers.tfidf.Tfidf
window: 40   # The number of lines in each hit.
