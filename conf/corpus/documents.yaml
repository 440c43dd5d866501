# A JSONL file of {"id", "text"}, or a BEIR folder.
_target_: runner.corpora.documents.Documents
path: ???
