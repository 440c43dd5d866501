# A JSONL file of {"id", "text"}.
_target_: runner.corpora.documents.Documents
path: ???
