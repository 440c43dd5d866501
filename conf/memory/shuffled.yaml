# The placebo for episodes: the same tasks and documents, paired at random.
_target_: runner.adapters.memory.shuffled.Shuffled
seed: ${seed}
recall: 10
min_similarity: 0.15
weight: 1.25
path: null       # your episodes, as JSONL; null takes them from the corpus's earlier commits
size: 1000       # the most commits to take
flywheel: false  # also learn from each item, once it has been asked
asked: null      # the date of items that have no tags.date
decoys: 0        # episodes to plant that are right for nothing
