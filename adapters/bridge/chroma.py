"""Retrieves with ChromaDB. It is only a library, so ctxbench supplies the chunker and the reply format."""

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
            installed = version("chromadb")
        except PackageNotFoundError as error:
            raise Unavailable(f"chromadb is not installed; install it with: {_INSTALL}") from error
        deviation = f"Chunks of {self._characters} characters, the model and the reply's layout are ours."
        return Identity(
            installed, pinned=_PINNED, install=_INSTALL, licence="Apache-2.0", deviation=deviation
        )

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
        # Chroma's default embedding function would download a model of its own.
        self._collection = self._client.get_or_create_collection("corpus", embedding_function=None)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        if self._collection.count():
            for path in changed:
                self._collection.delete(where={"path": path})
        chunks = [chunk for path in changed if path in corpus for chunk in self._chunks(corpus[path])]
        batch_size = self._client.get_max_batch_size()
        for first in range(0, len(chunks), batch_size):
            ids, texts, metadatas = map(list, zip(*chunks[first : first + batch_size], strict=True))
            vectors = [vector.astype("float32") for vector in self._embedder.embed_documents(texts)]
            self._collection.add(ids=ids, documents=texts, metadatas=metadatas, embeddings=vectors)

    def _chunks(self, document: Document) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Yields the id, text and metadata of each chunk that is not blank."""
        line = 1
        for offset in range(0, len(document.text), self._characters):
            text = document.text[offset : offset + self._characters]
            if text.strip():
                metadata = {"path": document.id, "start": line, "end": line + text[:-1].count("\n")}
                yield f"{document.id}@{offset}", text, metadata
            line += text.count("\n")

    def search(self, query: str, k: int) -> Reply:
        if not query.strip() or not self._collection.count():
            return Reply(text="")
        result: Any = self._collection.query(
            query_embeddings=[self._embedder.embed_query(query)], n_results=k
        )
        hits = []
        sections = []
        for metadata, text in zip(result["metadatas"][0], result["documents"][0], strict=True):
            hit = Hit(metadata["path"], metadata["start"], metadata["end"], via="chromadb")
            hits.append(hit)
            sections.append(f"{hit.document}:{hit.start}-{hit.end}\n{text}\n")
        return Reply(hits, "".join(sections))

    def close(self) -> None:
        self._embedder.close()
