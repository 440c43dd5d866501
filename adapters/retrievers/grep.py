"""Imitates a competent agent that uses grep.

It searches for a definition first, in any spelling of the name, reads it to the end of its block, and stops.
Otherwise it searches for the query's terms, and reads the block at each promising file's best match.
With a `window`, it is the plainer `grep -A`: one-line patterns, and that many lines at every match.
The index is only a prefilter: the hits are those that scanning every file would give.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from runner.contract import Corpus, Document, Hit, PatternSearch, Relation

from ..blocks import block_end
from ..definition_lines import belongs_to, definition_lines, is_code
from ..line_patterns import matching_lines
from ..reading import read_around
from ..settings import at_least
from ..words import find_words, looks_like_code, query_words, spelling_key, split_identifier
from .grep_calls import callees, callers, enclosing_names
from .grep_patterns import matching_blocks
from .grep_triage import is_borrowed, is_signature
from .ordering import first_per_document, spread_across_documents
from .saved import restore, save
from .windows import best_line, best_window

# Nobody greps for every word of a long question.
_MAX_TERMS = 24


class Grep:
    def __init__(self, window: int | None = None, fill: bool = False) -> None:
        self._window = None if window is None else at_least("window", window, 1)
        self._definition_lines = definition_lines if window is None else matching_lines
        self._fill = fill

    def index(self, corpus: Corpus, folder: Path) -> None:
        # The (path, line, name) of each definition, by spelling key.
        self._definitions: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
        # Each document's distinct words, joined into one string.
        self._words: dict[str, str] = {}
        self._corpus = corpus
        # This order breaks ties: source before tests, then by path.
        for document in sorted(corpus, key=lambda document: document.is_test):
            self._add_document(document)
        save(folder, (self._definitions, self._words))

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._definitions, self._words = restore(folder)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        stale_keys: set[str] = set()
        for path in changed:
            self._words.pop(path, None)
            if path in self._corpus:
                stale_keys.update(
                    spelling_key(name) or name for _, name in self._definition_lines(self._corpus[path])
                )
        changed_paths = set(changed)
        for key in stale_keys:
            self._definitions[key] = [
                entry for entry in self._definitions[key] if entry[0] not in changed_paths
            ]

        self._corpus = corpus
        added_keys = set()
        for path in changed:
            if path in corpus:
                added_keys.update(self._add_document(corpus[path]))
        for key in added_keys:
            self._definitions[key].sort(key=lambda entry: (corpus[entry[0]].is_test, entry))

    def _add_document(self, document: Document) -> list[str]:
        """Indexes a document, and returns the keys of its definitions."""
        keys = []
        for line, name in self._definition_lines(document):
            key = spelling_key(name) or name
            keys.append(key)
            self._definitions[key].append((document.id, line, name))
        # A term occurs in a file if and only if it occurs in one of the file's distinct words.
        self._words[document.id] = " ".join(set(find_words(f"{document.id} {document.text}".lower())))
        return keys

    def related(self, target: Hit, relation: Relation) -> list[Hit]:
        if relation == "callees":
            return list(callees(target, self._corpus, self._find_definitions))
        line_above = self._corpus[target.document].lines[max(0, (target.start or 1) - 2)].strip()
        is_property = line_above.startswith("@") and line_above.endswith("property")
        hits = list(self._find_callers((target.symbol or "").rpartition(".")[2], is_property))
        if relation == "impact":
            for name in enclosing_names(hits, self._corpus, self._definition_lines):
                hits.extend(self._find_callers(name))
        return list(dict.fromkeys(hits))

    def _find_callers(self, name: str, is_property: bool = False) -> Iterator[Hit]:
        term = name.lower().strip("$")
        documents = (
            [document for document in self._corpus if term in self._words[document.id]] if name else []
        )
        documents.sort(key=lambda document: document.is_test)
        return callers(name, documents, self._definition_lines, is_property)

    def search(self, query: str, k: int) -> list[Hit]:
        definitions = self._find_definitions(query.strip())
        if definitions and not self._fill:
            return self._read(spread_across_documents(self._worth_reading(definitions)), k)
        is_name = bool(definitions)
        if not is_name:
            for word in query_words(query):
                if looks_like_code(word):
                    definitions += self._find_definitions(word)
        hits = self._read(first_per_document(definitions), k)
        if not is_name and self._window is None:
            # A name that a question only mentions must leave room for the other hits.
            hits = [
                replace(hit, end=read_around(self._corpus[hit.document], hit.start or 1).end) for hit in hits
            ]
        hits += self._find_mentions(query, k - len(hits), skip={hit.document for hit in hits})
        return hits[:k]

    def search_pattern(self, search: PatternSearch, k: int) -> list[Hit]:
        hits = matching_blocks(search, self._corpus)
        return hits[:k] if self._window is None else self._read(hits, k)

    def _find_definitions(self, query: str) -> list[Hit]:
        """Returns the first line of each definition of a name."""
        owner = ""
        entries = self._definitions.get(spelling_key(query) or query, [])
        if not entries and " " not in query:
            # For `Class.method`, grep for the last part.
            qualifiers, _, query = query.removesuffix("()").replace("::", ".").rpartition(".")
            owner = qualifiers.rpartition(".")[2]
            entries = self._definitions.get(spelling_key(query), [])
        entries = [entry for entry in entries if entry[2] == query] or entries
        hits = [Hit(path, line, line, name, "definition") for path, line, name in entries]
        if self._window is None and len(hits) > 1:
            hits = self._narrow(hits, owner)
        return hits

    def _narrow(self, hits: list[Hit], owner: str) -> list[Hit]:
        """Drops the matches that an agent would not read, if that leaves any."""
        corpus = self._corpus
        hits = [
            hit for hit in hits if is_code(corpus[hit.document], hit.start or 1, hit.symbol or "")
        ] or hits
        if not owner:
            return hits
        return [hit for hit in hits if belongs_to(corpus[hit.document], hit.start or 1, owner)] or hits

    def _worth_reading(self, hits: list[Hit]) -> list[Hit]:
        """Drops matches in vendored or generated files, and then signatures, if that leaves any."""
        corpus = self._corpus
        # The rules for both are those of languages with braces.
        if self._window or len(hits) == 1 or any(corpus[hit.document].language == "python" for hit in hits):
            return hits
        hits = [hit for hit in hits if not is_borrowed(corpus[hit.document])] or hits
        return [
            hit for hit in hits if not is_signature(corpus[hit.document], hit.start or 1, hit.symbol or "")
        ] or hits

    def _read(self, definitions: list[Hit], k: int) -> list[Hit]:
        hits = []
        for hit in definitions[:k]:
            document = self._corpus[hit.document]
            start = hit.start or 1
            if self._window is None:
                end = block_end(document, start)
            else:
                end = min(start + self._window - 1, len(document.lines))
            hits.append(replace(hit, end=end))
        return hits

    def _find_mentions(self, query: str, k: int, skip: set[str]) -> list[Hit]:
        if k <= 0:
            return []
        words = query_words(query)
        terms = [word.lower() for word in words]
        terms += [part for word in words for part in split_identifier(word) if len(part) > 2]
        weights: dict[str, float] = {}
        scores: dict[str, float] = defaultdict(float)
        for term in list(dict.fromkeys(terms))[:_MAX_TERMS]:
            paths = [path for path, file_words in self._words.items() if term in file_words]
            if paths:
                # The fewer files contain a term, the more it counts.
                weights[term] = round(math.log(1 + len(self._words) / len(paths)), 6)
            for path in paths:
                scores[path] += weights[term] * (2 if term in path.lower() else 1)
        ranked = sorted(
            scores.keys() - skip, key=lambda path: (-scores[path], self._corpus[path].is_test, path)
        )
        documents = [self._corpus[path] for path in ranked[:k]]
        if self._window:
            return [best_window(document, weights, self._window, "terms") for document in documents]
        return [read_around(document, *best_line(document, weights), "terms") for document in documents]
