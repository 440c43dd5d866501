# Recalls earlier tasks that are like this one, and favours the documents that solved them.
_target_: runner.adapters.memory.episodes.Episodes
recall: 10   # The most earlier tasks that are recalled for one query.
min_similarity: 0.15   # An earlier task is recalled only if it is at least this similar, from 0 to 1.
weight: 1.25   # How strongly memory moves a document up or down the retriever's ranking.
path: null   # A JSONL file of your earlier tasks. null takes them from the corpus's earlier commits.
size: 1000   # The most commits to learn from.
flywheel: false   # true also learns from each item, once it has been asked.
asked: null   # The date to assume for items that have none.
decoys: 0   # How many false episodes to plant, to see whether they mislead it.
