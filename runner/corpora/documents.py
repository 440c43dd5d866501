"""Documents from a JSONL file of `{"id", "text"}`."""

from dataclasses import dataclass

from runner.contract import Corpus, Document
from runner.corpora.languages import language_of
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.folders import existing_path
from runner.reading.records import read_jsonl


@dataclass(frozen=True)
class Documents:
    path: str

    def load(self) -> Snapshot:
        documents: dict[str, Document] = {}
        for record in read_jsonl(existing_path("corpus.path", self.path)):
            name, text = (record.text("id") or "").strip(), record.text("text")
            if not name or text is None:
                raise record.error(f"a document needs 'id' and 'text'; found {list(record.fields)}")
            if name in documents:
                raise record.error(f"the id {name!r} is used twice")
            documents[name] = Document(name, text, language_of(name))
        if not documents:
            raise InputError(f"the corpus is empty: {self.path} has no documents")
        return Snapshot(Corpus(documents.values()))
