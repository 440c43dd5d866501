# Ranks passages by embeddings from a local model. Needs the neural extra.
_target_: runner.adapters.retrievers.neural.dense.Dense
model: sentence-transformers/all-MiniLM-L6-v2   # A sentence-transformers model, by its Hugging Face name or its folder.
revision: null   # The model's revision. null is the newest.
lines: 30   # The most lines in a passage.
cache_vectors: true   # false embeds everything again, which gives the true time to build the index.
