"""Loads documents from a JSONL file of `{"id", "text"}`, or from a BEIR folder."""

from dataclasses import dataclass

from runner.contract import Corpus, Document
from runner.corpora.languages import language_of
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.io.folders import existing_path
from runner.io.records import read_json


@dataclass(frozen=True)
class Documents:
    path: str

    def load(self) -> Snapshot:
        documents: dict[str, Document] = {}
        path = existing_path("corpus.path", self.path)
        for record in read_json(path / "corpus.jsonl" if path.is_dir() else path, "text"):
            name = (record.text("id", "_id") or "").strip()
            text = record.text("text")
            if not name or text is None:
                raise record.error(f"a document needs 'id' and 'text'; it has: {record.filled_names()}")
            if name in documents:
                raise record.error(f"the id {name!r} is used twice; give each document its own id")
            title = record.text("title")
            documents[name] = Document(name, f"{title}\n{text}" if title else text, language_of(name))
        if not documents:
            raise InputError(f"the corpus is empty: {self.path} has no documents")
        return Snapshot(Corpus(documents.values()))
