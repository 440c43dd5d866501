# yaml-language-server: $schema=spec.schema.json
version: 1
question: Do embeddings or a reranker find an issue's files better than lexical fusion does?
grid:
  arm: [hybrid, bm25, lsa, dense, hybrid_rerank]
# Without Django's tests, which would triple the time spent embedding.
set: {task: issues, corpus: swebench_django, corpus.include: ["django/**/*.py"]}
baseline: {arm: hybrid}
primary: {metric: ndcg_at_10}
gates: [{metric: recall_at_10, margin: 0.05}]
