"""Names the definition that a place in the corpus belongs to. Gold and hits go through the same rule."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from runner.contract import Hit
from runner.evaluation.gold.definitions import Definition

# The caller of a call that is outside every definition.
MODULE = "<module>"
# A hit on a whole file names no symbol, so it matches no gold.
WHOLE_FILE = "<file>"


def symbol_id(document: str, qualified: str) -> str:
    return f"{document}::{qualified}"


class SymbolIndex:
    def __init__(self, definitions: Iterable[Definition]) -> None:
        self._by_document: dict[str, list[Definition]] = defaultdict(list)
        for definition in definitions:
            self._by_document[definition.document].append(definition)

    def enclosing(self, document: str, line: int) -> Definition | None:
        """The innermost. A decorator runs in the scope around the definition that it decorates."""
        around = (d for d in self._by_document.get(document, ()) if d.start <= line <= d.end)
        return max(around, key=lambda d: (d.start, -d.end, len(d.scope)), default=None)

    def named(self, document: str, name: str) -> Definition | None:
        """By its qualified name or, failing that, its own."""
        found = [d for d in self._by_document.get(document, ()) if name in (d.qualified, d.name)]
        return min(found, key=lambda d: d.qualified != name, default=None)

    def at(self, document: str, line: int) -> str:
        found = self.enclosing(document, line)
        return symbol_id(document, found.qualified if found else MODULE)

    def identify(self, hit: Hit) -> str:
        """By the hit's symbol where its line bears that out, and otherwise by whichever it has."""
        name = _plain(hit.symbol or "")
        if hit.symbol == MODULE or name.endswith(_plain(posixpath.basename(hit.document))):
            return symbol_id(hit.document, MODULE)
        named = [
            d
            for d in self._by_document.get(hit.document, ())
            if f".{d.qualified}".endswith(f".{name}") or name.endswith(f".{d.qualified}")
            if hit.start is None or d.start - d.lead <= hit.start <= d.end
        ]
        if hit.start is not None:
            innermost = max(named, key=lambda d: d.start, default=None)
            return (
                symbol_id(hit.document, innermost.qualified)
                if innermost
                else self.at(hit.document, hit.start)
            )
        # `pkg.A.f` ends in both `A.f` and `f`, and means the longer.
        whole = max(
            (d.qualified for d in named if f".{name}".endswith(f".{d.qualified}")), key=len, default=None
        )
        names = {d.qualified for d in named}
        return symbol_id(hit.document, whole or (names.pop() if len(names) == 1 else name or WHOLE_FILE))


def _plain(symbol: str) -> str:
    """Tools write `a.py::A.f`, `A/f[1]`, `Method:a.py:A.f#2` and `A::f(int)`."""
    return re.sub(r"[:/]+", ".", re.sub(r"(\(.*|\[\d+\]|#\d+)$", "", symbol))
