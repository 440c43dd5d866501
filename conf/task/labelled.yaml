# Your own questions: JSONL, JSON, YAML, CSV, a BEIR folder, TREC qrels or semble's annotations.
_target_: runner.tasks.labelled.Labelled
path: ???   # The file or folder of questions.
topics: null   # The topics file, if path holds TREC qrels.
split: test   # Which of a BEIR folder's qrels to use.
root: null   # The folder in the answers' paths that stands for the root of the corpus.
