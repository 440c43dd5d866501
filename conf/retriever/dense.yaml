# Embeddings of passages. Needs the neural extra.
_target_: runner.adapters.retrievers.neural.dense.Dense
model: sentence-transformers/all-MiniLM-L6-v2   # a Hugging Face name, or a folder
revision: null
lines: 30             # at most, in a passage
cache_vectors: true   # false embeds everything again, for a true index time
