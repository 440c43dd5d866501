# yaml-language-server: $schema=spec.schema.json
version: 1
question: When names are exact, split into words or mistyped, does an index cost less than grep?
grid:
  corpus: [mempalace, django]
  cache: [cold, warm]
  arm: [grep, bm25, graph, blind]
set: {task: fuzzy}
baseline: {arm: grep}
