# yaml-language-server: $schema=spec.schema.json
version: 1
question: On the toy corpus, which arms save tokens against ten whole files without losing evidence?
grid:
  arm: [grep_files, grep, bm25, graph, blind, oracle]
set: {corpus: toy, task: symbol, tokenizer: chars4}
baseline: {arm: grep_files}
primary: {metric: context_tokens, improve_by: 0.10}
gates: [{metric: evidence, margin: 0.05}]
