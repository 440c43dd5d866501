# Your own questions: JSONL, JSON, YAML, CSV, a BEIR folder, TREC qrels or semble's annotations.
_target_: runner.tasks.labelled.Labelled
path: ???
topics: null   # the topics file, where path is TREC qrels
split: test    # which of a BEIR folder's qrels
root: null     # the folder in the gold's paths that stands for the corpus root
