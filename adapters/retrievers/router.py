"""Routes a request to tools, with no neural model. Ties go to the smaller id."""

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
from ..words import content_words, split_identifier, strip_accents
from .lexical import Split, count_terms, top_rows
from .postings import Scores
from .saved import restore, save

# In the order of ToolFields: name, namespace, tags, description, parameters, about.
_FIELD_WEIGHTS = (2, 0.5, 1, 1, 0.6, 0.5)
_NGRAM_WEIGHT = 2
# With fewer namespaces than this, the number that use a word says little about its rarity.
_MIN_NAMESPACES = 4
_PREFIX = re.compile(r"(.+?)(?:\.|__|/)")


def character_ngrams(word: str) -> list[str]:
    """N-grams match compounds, typos and related words that stems miss. Unspaced text has its own bigrams."""
    parts = split_identifier(word if word.isascii() else strip_accents(word))
    padded = [f" {part} " for part in parts if part.isascii()]
    return [
        text[start : start + n] for text in padded for n in (3, 4, 5) for start in range(len(text) - n + 1)
    ]


class Router:
    def __init__(self, namespace_weight: float = 0.4) -> None:
        self._namespace_weight = between("namespace_weight", namespace_weight, 0, 10)

    def index(self, corpus: Corpus, folder: Path) -> None:
        tools = list(map(tool_fields, corpus))
        groups = _namespace_groups(tools)
        save(folder, (groups, _ToolIndex(tools, groups, stems), _ToolIndex(tools, groups, character_ngrams)))
        self.load(corpus, folder)

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._groups, self._stem_index, self._ngram_index = restore(folder)

    def search(self, query: str, k: int) -> list[Hit]:
        words = content_words(query)
        scores = self._stem_index.scores(words) + _NGRAM_WEIGHT * self._ngram_index.scores(words)
        tool_count = len(self._groups)
        tool_scores = _scale_to_max(scores[:tool_count])
        group_scores = _scale_to_max(scores[tool_count:])
        # A request that matches a server often also needs tools from it that the request does not describe.
        blended = tool_scores + self._namespace_weight * group_scores[self._groups]
        return [
            Hit(self._corpus.documents[row].id, via="words" if scores[row] else "namespace")
            for row in top_rows(blended.round(9), k)
        ]


class _ToolIndex:
    """Scores a query by TF-IDF cosine similarity: first against each tool, and then against each group."""

    def __init__(self, tools: Sequence[ToolFields], groups: Any, split: Split) -> None:
        self._split = split
        self._tool_count = len(tools)
        by_field = zip(*map(astuple, tools), strict=True)
        terms = count_terms([text for texts in by_field for text in texts], split)
        self._columns = terms.columns
        counts = terms.matrix()
        weighted = csr_matrix(hstack([identity(len(tools)) * weight for weight in _FIELD_WEIGHTS]) @ counts)
        weighted.data = np.log1p(weighted.data)
        tool_idf = 1 + np.log((1 + len(tools)) / (1 + weighted.getnnz(axis=0)))
        vectors = _normalise_rows(weighted @ diags(tool_idf))
        membership = csr_matrix((np.ones(len(tools)), (groups, np.arange(len(tools)))))
        pooled = membership @ vectors
        # Rarity is counted over groups: a word is no less informative because one server's tools repeat it.
        self._group_idf = np.log1p((pooled.shape[0] + 1) / (pooled.getnnz(axis=0) + 0.5)).round(6)
        self._matrix = hstack([vectors.T, _normalise_rows(pooled).T], format="csr", dtype=np.float32)

    def scores(self, words: Sequence[str]) -> Scores:
        terms = (term for word in words for term in self._split(word))
        counts = Counter(self._columns[term] for term in terms if term in self._columns)
        columns = np.array(list(counts), np.intp)
        weights = np.array([1 + math.log(count) for count in counts.values()]) * self._group_idf[columns]
        scores: Scores = self._matrix[columns].T @ weights
        return scores / (scores[: self._tool_count].max() or 1)


def _namespace_groups(tools: Sequence[ToolFields]) -> Any:
    """Returns a group number for each tool, by namespace. A tool without one forms its own group."""
    namespaces = []
    for number, tool in enumerate(tools):
        if tool.namespace:
            namespaces.append(tool.namespace)
        elif prefix := _PREFIX.match(tool.name):
            namespaces.append(prefix[1])
        else:
            namespaces.append(f"#{number}")
    if len(set(namespaces)) < _MIN_NAMESPACES:
        return np.arange(len(tools))
    return np.unique(namespaces, return_inverse=True)[1]


def _normalise_rows(matrix: Any) -> Any:
    lengths = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel())
    return diags(1 / np.maximum(lengths, 1e-12)) @ matrix


def _scale_to_max(scores: Scores) -> Scores:
    scaled: Scores = scores / (scores.max() or 1)
    return scaled
