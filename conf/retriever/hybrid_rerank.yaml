# hybrid and dense, fused with a cross-encoder's ranking. Needs the neural extra.
_target_: runner.adapters.retrievers.neural.rerank.HybridRerank
model: sentence-transformers/all-MiniLM-L6-v2   # a Hugging Face name, or a folder
reranker: cross-encoder/ms-marco-MiniLM-L6-v2
candidates: 20        # from each of the two
lexical_weight: 2     # against 1 each for the embeddings and the cross-encoder
cache_vectors: true
