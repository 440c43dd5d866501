# A JSONL file of {"id", "text"}, or a BEIR folder.
_target_: runner.corpora.documents.Documents
path: ???   # The JSONL file or the BEIR folder.
