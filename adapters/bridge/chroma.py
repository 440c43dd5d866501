"""ChromaDB, which is a library and not a tool, so the chunker and the reply's layout are ours."""

from collections.abc import Iterator, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from runner.contract import Corpus, Document, Hit, Identity, Reply, Unavailable

from ..retrievers.neural.embedder import Embedder
from ..settings import at_least

_PINNED = "1.5.9"
_INSTALL = f'pip install ".[neural]" chromadb=={_PINNED}'


class Chroma:
    def __init__(self, model: str, characters: int = 800, cache_vectors: bool = True) -> None:
        self._characters = at_least("characters", characters, 1)
        self._embedder = Embedder(model, None, cache_vectors)

    def identify(self) -> Identity:
        try:
            found = version("chromadb")
        except PackageNotFoundError as error:
            raise Unavailable(f"chromadb is not installed; install it with: {_INSTALL}") from error
        ours = f"Chunks of {self._characters} characters, the model and the reply's layout are ours."
        return Identity(found, pinned=_PINNED, install=_INSTALL, licence="Apache-2.0", deviation=ours)

    @property
    def caveats(self) -> list[str]:
        return self._embedder.caveats

    def index(self, corpus: Corpus, folder: Path) -> None:
        self.load(corpus, folder)
        self.update(corpus, [document.id for document in corpus])

    def load(self, corpus: Corpus, folder: Path) -> None:
        self.identify()
        import chromadb

        self._embedder.open()
        self._client = chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))
        # Its own embedding function would download a model from elsewhere.
        self._collection = self._client.get_or_create_collection("corpus", embedding_function=None)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        for name in changed if self._collection.count() else ():
            self._collection.delete(where={"path": name})
        chunks = [chunk for name in changed if name in corpus for chunk in self._chunks(corpus[name])]
        step = self._client.get_max_batch_size()
        for first in range(0, len(chunks), step):
            ids, texts, places = map(list, zip(*chunks[first : first + step], strict=True))
            vectors = [vector.astype("float32") for vector in self._embedder.documents(texts)]
            self._collection.add(ids=ids, documents=texts, metadatas=places, embeddings=vectors)

    def _chunks(self, document: Document) -> Iterator[tuple[str, str, dict[str, Any]]]:
        line = 1
        for at in range(0, len(document.text), self._characters):
            text = document.text[at : at + self._characters]
            if text.strip():
                yield (
                    f"{document.id}@{at}",
                    text,
                    {"path": document.id, "start": line, "end": line + text[:-1].count("\n")},
                )
            line += text.count("\n")

    def search(self, query: str, k: int) -> Reply:
        if not query.strip() or not self._collection.count():
            return Reply(text="")
        found: Any = self._collection.query(query_embeddings=[self._embedder.query(query)], n_results=k)
        hits = [
            Hit(place["path"], place["start"], place["end"], via="chromadb")
            for place in found["metadatas"][0]
        ]
        texts = (
            f"{h.document}:{h.start}-{h.end}\n{text}\n"
            for h, text in zip(hits, found["documents"][0], strict=True)
        )
        return Reply(hits, "".join(texts))

    def close(self) -> None:
        self._embedder.close()
