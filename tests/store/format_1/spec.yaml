version: 1
question: Is format 1 still readable?
grid: [{arm: [grep, missing]}, {arm: blind, render: anchors}]
set: {tokenizer: chars4, limit: 12}
baseline: {arm: grep}
primary: {metric: context_tokens, improve_by: 0.10}
gates: [{metric: evidence, margin: 0.05}]
alpha: 0.05
trials: 1
require: {blind: [quality_loss, inconclusive]}
prices: {any: {input: 1, cache_read: 0.1, cache_write: 1.25, output: 5}}
