# yaml-language-server: $schema=spec.schema.json
version: 1
question: After an edit, does an index that updates answer sooner than one that is rebuilt, and as freshly?
grid:
  arm: [bm25, grep, graph, hybrid]
set: {task: freshness, corpus: django}
baseline: {arm: bm25}
primary: {metric: queryable_ms, improve_by: 0.5}
# Fifty edits, of which 37 can go stale, are too few to show a smaller margin.
gates: [{metric: stale, margin: 0.12}, {metric: timed_out, margin: 0.12}]
