# yaml-language-server: $schema=spec.schema.json
version: 1
question: Given a real issue, which arm finds the files of its fix more often than grep?
grid:
  arm: [grep, bm25, tfidf, fuzzy, lsa, graph, repomap, hybrid, blind, oracle]
# On your own history: task=commits corpus=git corpus.url=PATH
set: {task: issues, corpus: swebench_django}
baseline: {arm: grep}
primary: {metric: ndcg_at_10}
gates: [{metric: recall_at_10, margin: 0.05}]
