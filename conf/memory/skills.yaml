# Learns hints from repeated episodes, and scores them up or down by outcome.
_target_: runner.adapters.memory.skills.Skills
hints: 3
min_episodes: 2
min_score: 0.2
weight: 1.0
path: null       # your episodes, as JSONL; null takes them from the corpus's earlier commits
size: 1000       # the most commits to take
flywheel: false  # also learn from each item, once it has been asked
asked: null      # the date of items that have no tags.date
decoys: 0        # episodes to plant that are right for nothing
