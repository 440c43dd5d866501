# Ranks by topic, with latent semantic analysis: TF-IDF reduced by a truncated SVD.
_target_: runner.adapters.retrievers.lsa.Lsa
dimensions: 256   # The number of dimensions that the SVD keeps.
window: 40   # The number of lines in each hit.
