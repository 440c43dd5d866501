# yaml-language-server: $schema=spec.schema.json
version: 1
question: Can a graph memory bound the context of a long conversation, and still know what was decided?
grid:
  history: [full, window, recall, graph]
# On your own conversations: task.path=conversations.jsonl
set: {task: conversation}
baseline: {history: full}
primary: {metric: last_turn_tokens, improve_by: 0.80}
gates:
  - {metric: evidence, margin: 0.05}
  - {metric: revoked, margin: 0.05}
