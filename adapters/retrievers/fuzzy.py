"""Approximate string matching: of the query with names, and of its words with the corpus's terms.

Equal scores go to the smaller id.
"""

from collections import defaultdict
from pathlib import Path

from rapidfuzz import fuzz, process

from runner.contract import Corpus, Hit

from ..definition_lines import definition_lines
from ..settings import at_least, between
from ..words import letters, parts, query_words
from .lexical import Bm25Index, top
from .ordering import first_per_document
from .saved import restore, save
from .windows import window_for

# A longer query is a question, not a name.
_NAME_WORDS = 12
_NEAR_TERMS = 3
_MAX_TERMS = 64
# Shorter words are a slip away from too many others.
_MIN_LETTERS = 4


class Fuzzy:
    def __init__(self, cutoff: float = 80, window: int = 40) -> None:
        self._cutoff, self._window = between("cutoff", cutoff, 1, 100), at_least("window", window, 1)

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._definitions: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
        for document in corpus:
            for line, name in definition_lines(document):
                self._definitions[letters(name)].append((document.id, line, name))
        self._text = Bm25Index([f"{document.id}\n{document.text}" for document in corpus])
        save(folder, (self._definitions, self._text))
        self._use(corpus)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._definitions, self._text = restore(folder)
        self._use(corpus)

    def _use(self, corpus: Corpus) -> None:
        self._corpus, self._names, self._terms = corpus, sorted(self._definitions), self._text.vocabulary()

    def search(self, query: str, k: int) -> list[Hit]:
        named = self._named(query, k)
        weights = self._text.weights(query)
        words = (part for word in query_words(query) for part in parts(word) if len(part) >= _MIN_LETTERS)
        for word in list(dict.fromkeys(words))[:_MAX_TERMS]:
            for term, likeness in self._near(word, self._terms, _NEAR_TERMS):
                # A rare misspelling must not outweigh the word that was asked for.
                rarity = min(self._text.rarity(term), weights.get(word, float("inf")))
                weights.setdefault(term, rarity * likeness**4 * (0.3 if word in weights else 1))
        found = (self._corpus.documents[row] for row in top(self._text.scores(weights), k))
        windows = [window_for(document, query, weights, self._window, "terms") for document in found]
        return first_per_document([*named, *windows])[:k]

    def _named(self, query: str, k: int) -> list[Hit]:
        key = letters(query.strip().removesuffix("()").rpartition(".")[2])
        near = self._near(key, self._names, k) if key and len(query.split()) <= _NAME_WORDS else []
        return [
            Hit(name, line, min(line + self._window - 1, len(self._corpus[name].lines)), symbol, "name")
            for spelling, _ in near
            for name, line, symbol in sorted(self._definitions[spelling], key=lambda found: found[2] != query)
        ]

    def _near(self, word: str, choices: list[str], most: int) -> list[tuple[str, float]]:
        found = process.extract(word, choices, scorer=fuzz.ratio, score_cutoff=self._cutoff, limit=most)
        return [(choice, score / 100) for choice, score, _ in found]
