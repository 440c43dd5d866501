# The cosine of TF-IDF vectors of whole documents.
_target_: runner.adapters.retrievers.tfidf.Tfidf
window: 40    # lines in each hit
