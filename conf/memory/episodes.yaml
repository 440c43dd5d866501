# Recalls earlier tasks that are like this one, and favours the documents that solved them.
_target_: runner.adapters.memory.episodes.Episodes
recall: 10
min_similarity: 0.15
weight: 1.25
path: null       # your episodes, as JSONL; null takes them from the corpus's earlier commits
size: 1000       # the most commits to take
flywheel: false  # also learn from each item, once it has been asked
asked: null      # the date of items that have no tags.date
decoys: 0        # episodes to plant that are right for nothing
