# yaml-language-server: $schema=spec.schema.json
version: 1
question: Does a code graph name callers, callees and impact more exactly than grep, without missing more?
grid:
  corpus: [mempalace, django]
  arm: [grep, graph, blind]
set: {task: calls}
baseline: {arm: grep}
primary: {metric: f1}
gates: [{metric: recall, margin: 0.05}]
