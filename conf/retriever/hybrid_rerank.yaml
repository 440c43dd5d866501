# Combines hybrid and dense with a neural reranker. Needs the neural extra.
_target_: runner.adapters.retrievers.neural.rerank.HybridRerank
model: sentence-transformers/all-MiniLM-L6-v2   # A sentence-transformers model, by its Hugging Face name or its folder.
reranker: cross-encoder/ms-marco-MiniLM-L6-v2   # The cross-encoder, by its Hugging Face name or its folder.
candidates: 20   # How many candidates it takes from each of hybrid and dense.
lexical_weight: 2   # The weight of hybrid's ranking. The embeddings and the reranker each have 1.
cache_vectors: true   # false embeds everything again, which gives the true time to build the index.
