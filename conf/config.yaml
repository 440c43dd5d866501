# A task may override the corpus and an arm its slots, so each comes after what it overrides.
defaults:
  - _self_
  - corpus: toy
  - retriever: bm25
  - render: snippets
  - memory: none
  - history: full
  - compress: none
  - tools: none
  - tokenizer: o200k
  - cache: cold
  - model: simulated
  - launcher: local
  - task: symbol
  - arm: bm25

k: 10   # The most hits that an arm may return for one query.
budget: 4000   # The most tokens of context for one query, or of history for one request. null is no limit.
limit: null   # Ask only a random sample of this many clusters (groups of related items). null asks all.
seed: 0   # The seed of every random sample.
metrics: []   # Your own metrics to score as well, by the names of their files in conf/metric/.
trials: 1   # How many times each cell runs, each time in a fresh process.
jobs: 1   # How many cells run at once. Above 1, timings are marked contended and decide no verdict.
force: false   # true runs a cell again even if its result is stored. Older runs keep their cells.
timeout:
  query: 30   # Seconds allowed for one search or render. null is no limit.
  cell: 3600   # Seconds allowed for a whole cell. null is no limit.
cap:
  usd: null   # The most dollars that one command may spend. A live model needs this or cap.tokens.
  tokens: null   # The most tokens that one command may spend on a live model.
run_code: false   # true allows a task to run code that a model wrote.
