# Latent semantic analysis: TF-IDF reduced by a truncated SVD.
_target_: runner.adapters.retrievers.lsa.Lsa
dimensions: 256
window: 40    # lines in each hit
