"""What a competent agent does with grep.

It searches for a definition first, in any spelling of the name, and stops if there is one. Otherwise
it searches for the query's terms, and reads around the best match in the most promising files.
The index is only a prefilter: the hits are those that scanning every file would give.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.contract import Corpus, Document, Hit, Relation

from ..definition_lines import definition_lines
from ..settings import at_least
from ..words import WORD, letters, looks_like_code, parts, query_words
from .grep_calls import callees, callers, enclosing_names
from .ordering import first_per_document, spread
from .saved import restore, save
from .windows import best_window

# Nobody greps for every word of a long question.
_MAX_TERMS = 24


class Grep:
    def __init__(self, window: int = 40, fill: bool = False) -> None:
        self._window, self._fill = at_least("window", window, 1), fill

    def index(self, corpus: Corpus, folder: Path) -> None:
        self._definitions: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
        self._words: dict[str, str] = {}
        self._corpus = corpus
        # Source before tests, then by path: the tie rule.
        for document in sorted(corpus, key=lambda document: document.is_test):
            self._add(document)
        save(folder, (self._definitions, self._words))

    def load(self, corpus: Corpus, folder: Path) -> None:
        self._corpus = corpus
        self._definitions, self._words = restore(folder)

    def update(self, corpus: Corpus, changed: Sequence[str]) -> None:
        before, self._corpus, gone = self._corpus, corpus, set(changed)
        keys = {
            letters(n) or n for name in changed if name in before for _, n in definition_lines(before[name])
        }
        for key in keys:
            self._definitions[key] = [entry for entry in self._definitions[key] if entry[0] not in gone]
        for name in changed:
            self._words.pop(name, None)
        for key in {key for name in changed if name in corpus for key in self._add(corpus[name])}:
            self._definitions[key].sort(key=lambda entry: (corpus[entry[0]].is_test, entry))

    def _add(self, document: Document) -> list[str]:
        keys = []
        for line, name in definition_lines(document):
            keys.append(letters(name) or name)
            self._definitions[keys[-1]].append((document.id, line, name))
        # A term is in a file exactly if it is in one of the file's distinct words.
        self._words[document.id] = " ".join(set(WORD.findall(f"{document.id} {document.text}".lower())))
        return keys

    def related(self, target: Hit, relation: Relation) -> list[Hit]:
        if relation == "callees":
            return list(callees(target, self._corpus, self._defining))
        above = self._corpus[target.document].lines[max(0, (target.start or 1) - 2)]
        is_property = above.strip().startswith("@") and above.strip().endswith("property")
        hits = list(self._calling((target.symbol or "").rpartition(".")[2], is_property))
        if relation == "impact":
            hits += [hit for name in enclosing_names(hits, self._corpus) for hit in self._calling(name)]
        return list(dict.fromkeys(hits))

    def _calling(self, name: str, is_property: bool = False) -> Iterator[Hit]:
        term = name.lower().strip("$")
        holders = [document for document in self._corpus if term in self._words[document.id]] if name else []
        return callers(name, sorted(holders, key=lambda document: document.is_test), is_property)

    def search(self, query: str, k: int) -> list[Hit]:
        hits = self._defining(query.strip())
        if hits and not self._fill:
            return spread(hits)[:k]
        hits = hits or [
            h for word in query_words(query) if looks_like_code(word) for h in self._defining(word)
        ]
        firsts = first_per_document(hits)
        return (firsts + self._mentioning(query, k - len(firsts), {hit.document for hit in firsts}))[:k]

    def _defining(self, query: str) -> list[Hit]:
        found = self._definitions.get(letters(query) or query)
        if not found and " " not in query:
            # For `Class.method`, grep for the last part.
            query = query.removesuffix("()").replace("::", ".").rpartition(".")[2]
            found = self._definitions.get(letters(query))
        exact = [entry for entry in found or () if entry[2] == query]
        return [
            Hit(name, line, min(line + self._window - 1, len(self._corpus[name].lines)), symbol, "definition")
            for name, line, symbol in exact or found or ()
        ]

    def _mentioning(self, query: str, k: int, skip: set[str]) -> list[Hit]:
        if k <= 0:
            return []
        words = query_words(query)
        wanted = [word.lower() for word in words] + [p for word in words for p in parts(word) if len(p) > 2]
        weights: dict[str, float] = {}
        scores: dict[str, float] = defaultdict(float)
        for term in list(dict.fromkeys(wanted))[:_MAX_TERMS]:
            holders = [name for name, held in self._words.items() if term in held]
            if holders:
                # A term that few files hold says more.
                weights[term] = round(math.log(1 + len(self._words) / len(holders)), 6)
            for name in holders:
                scores[name] += weights[term] * (2 if term in name.lower() else 1)
        ranked = sorted(scores.keys() - skip, key=lambda n: (-scores[n], self._corpus[n].is_test, n))
        return [best_window(self._corpus[name], weights, self._window, "terms") for name in ranked[:k]]
