# yaml-language-server: $schema=spec.schema.json
version: 1
question: Do hints learnt from earlier tasks put the right file first more often?
grid:
  memory: [none, skills]
# On real data: corpus=pytest_history, or corpus=git corpus.url=PATH
set: {task: commits, corpus: toy_history, arm: bm25, memory.decoys: 20}
baseline: {memory: none}
primary: {metric: acc_at_1}
gates: [{metric: recall_at_10, margin: 0.05}]
