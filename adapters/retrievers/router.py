"""Routes a request to tools, with no neural model. Equal scores go to the smaller id."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack, identity

from runner.contract import Corpus, Hit

from ..settings import between
from ..stems import stems
from ..tool_fields import ToolFields, tool_fields
from ..words import content_words, parts, unaccented
from .lexical import Split, count_terms, top
from .postings import Scores
from .saved import restore, save

# In the order of ToolFields: name, namespace, tags, description, parameters, about.
_FIELD_WEIGHTS = (2, 0.5, 1, 1, 0.6, 0.5)
_GRAM_WEIGHT = 2
# With fewer namespaces, how many of them use a word says little.
_FEW_NAMESPACES = 4
_PREFIX = re.compile(r"(.+?)(?:\.|__|/)")


def grams(word: str) -> list[str]:
    """They match what stems do not: compounds, typos and related words. Unspaced text has its own pairs."""
    padded = [f" {part} " for part in parts(word if word.isascii() else unaccented(word)) if part.isascii()]
    return [text[at : at + n] for text in padded for n in (3, 4, 5) for at in range(len(text) - n + 1)]


class Router:
    def __init__(self, namespace_weight: float = 0.4) -> None:
        self._namespace_weight = between("namespace_weight", namespace_weight, 0, 10)

    def index(self, corpus: Corpus, folder: Path) -> None:
        tools = list(map(tool_fields, corpus))
        groups = _groups(tools)
        save(folder, (groups, _Channel(tools, groups, stems), _Channel(tools, groups, grams)))
        self.load(corpus, folder)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._groups, self._stems, self._grams = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        words, size = content_words(query), len(self._groups)
        scores = self._stems.scores(words) + _GRAM_WEIGHT * self._grams.scores(words)
        # A request that fits a server often needs tools of it that it does not describe.
        blended = _scaled(scores[:size]) + self._namespace_weight * _scaled(scores[size:])[self._groups]
        return [
            Hit(self._corpus.documents[row].id, via="words" if scores[row] else "namespace")
            for row in top(blended.round(9), k)
        ]


class _Channel:
    """Cosines of TF-IDF vectors: a row for each tool, and then one for each group."""

    def __init__(self, tools: Sequence[ToolFields], groups: Any, split: Split) -> None:
        self._split, self._size = split, len(tools)
        by_field = zip(*map(astuple, tools), strict=True)
        counts, self._columns = count_terms([text for texts in by_field for text in texts], split)
        weighted = csr_matrix(hstack([identity(len(tools)) * weight for weight in _FIELD_WEIGHTS]) @ counts)
        weighted.data = np.log1p(weighted.data)
        vectors = _unit(weighted @ diags(1 + np.log((1 + len(tools)) / (1 + weighted.getnnz(axis=0)))))
        members = csr_matrix((np.ones(len(tools)), (groups, np.arange(len(tools)))))
        pooled = members @ vectors
        # One server's many tools repeat its words, which makes them no less telling.
        self._rarity = np.log1p((pooled.shape[0] + 1) / (pooled.getnnz(axis=0) + 0.5)).round(6)
        self._matrix = hstack([vectors.T, _unit(pooled).T], format="csr", dtype=np.float32)

    def scores(self, words: Sequence[str]) -> Scores:
        asked = Counter(self._columns.get(term) for word in words for term in self._split(word))
        asked.pop(None, None)
        columns = np.array(list(asked), np.intp)
        weights = np.array([1 + math.log(times) for times in asked.values()]) * self._rarity[columns]
        scores: Scores = self._matrix[columns].T @ weights
        return scores / (scores[: self._size].max() or 1)


def _groups(tools: Sequence[ToolFields]) -> Any:
    """Each tool's namespace, as a number. A tool without one is a group of its own."""
    names = [
        tool.namespace or (prefix[1] if (prefix := _PREFIX.match(tool.name)) else f"#{number}")
        for number, tool in enumerate(tools)
    ]
    if len(set(names)) < _FEW_NAMESPACES:
        return np.arange(len(tools))
    return np.unique(names, return_inverse=True)[1]


def _unit(matrix: Any) -> Any:
    lengths = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel())
    return diags(1 / np.maximum(lengths, 1e-12)) @ matrix


def _scaled(scores: Scores) -> Scores:
    scaled: Scores = scores / (scores.max() or 1)
    return scaled
