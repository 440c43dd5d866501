# yaml-language-server: $schema=spec.schema.json
version: 1
question: Which backend shortlists the right tools more often than BM25, as the catalog grows?
grid:
  corpus.size: [50, 500, 1000]
  # With the neural extra, add dense: arm=bm25,router,dense
  arm: [bm25, tfidf, fuzzy, hybrid, router, blind]
# On real data: corpus=contextweaver or corpus=livemcpbench
set: {task: routing}
baseline: {arm: bm25}
primary: {metric: recall_at_5}
gates: [{metric: recall_at_10, margin: 0.05}]
