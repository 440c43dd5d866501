# Learns hints, such as which file to try for a word, from repeated earlier tasks.
_target_: runner.adapters.memory.skills.Skills
hints: 3   # The most hints for one query.
min_episodes: 2   # A hint needs this many earlier tasks behind it.
min_score: 0.2   # A hint needs this score, from 0 to 1. It rises with each task solved in the hint's file.
weight: 1.0   # How strongly memory moves a document up or down the retriever's ranking.
path: null   # A JSONL file of your earlier tasks. null takes them from the corpus's earlier commits.
size: 1000   # The most commits to learn from.
flywheel: false   # true also learns from each item, once it has been asked.
asked: null   # The date to assume for items that have none.
decoys: 0   # How many false episodes to plant, to see whether they mislead it.
