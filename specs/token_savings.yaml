# yaml-language-server: $schema=spec.schema.json
version: 1
question: How much of a saving against ten whole files comes from the baseline, and not from the tool?
grid:
  - {budget: [null, 4000], arm: [grep_files, blind, oracle]}
  - {budget: [null, 4000], arm: [grep, graph], render: [snippets, files, outline, anchors]}
  - {budget: [null, 4000], arm: [blind], render: [anchors]}
set: {corpus: django, task: symbol, limit: 300}
# For the same cells against a competent baseline, add: baseline.arm=grep baseline.render=snippets
baseline: {arm: grep_files}
