"""Maps a location in the corpus to the symbol that contains it. Gold and hits use the same rule."""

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
        """Returns the innermost definition at a line. A decorator belongs to the scope that it runs in."""
        candidates = (
            definition
            for definition in self._by_document.get(document, ())
            if definition.start <= line <= definition.end
        )
        return max(candidates, key=_nesting_order, default=None)

    def named(self, document: str, name: str) -> Definition | None:
        """Looks a definition up by its qualified name, then by its bare name."""
        definitions = self._by_document.get(document, ())
        for definition in definitions:
            if definition.qualified == name:
                return definition
        for definition in definitions:
            if definition.name == name:
                return definition
        return None

    def at(self, document: str, line: int) -> str:
        """Returns the id of the symbol that contains a line."""
        definition = self.enclosing(document, line)
        return symbol_id(document, definition.qualified if definition else MODULE)

    def identify(self, hit: Hit) -> str:
        """Returns a hit's symbol id. If its symbol and its line disagree, the line decides."""
        name = _to_dotted_name(hit.symbol or "")
        if hit.symbol == MODULE or name.endswith(_to_dotted_name(posixpath.basename(hit.document))):
            return symbol_id(hit.document, MODULE)
        matches = [
            definition
            for definition in self._by_document.get(hit.document, ())
            if f".{definition.qualified}".endswith(f".{name}") or name.endswith(f".{definition.qualified}")
        ]
        if hit.start is None:
            return symbol_id(hit.document, _resolve_name(name, matches))
        matches_at_line = [
            definition
            for definition in matches
            if definition.start - definition.decorator_lines <= hit.start <= definition.end
        ]
        if not matches_at_line:
            return self.at(hit.document, hit.start)
        innermost = max(matches_at_line, key=lambda definition: definition.start)
        return symbol_id(hit.document, innermost.qualified)


def _nesting_order(definition: Definition) -> tuple[int, int, int]:
    """A sort key that puts inner definitions after the ones around them."""
    return definition.start, -definition.end, len(definition.scope)


def _resolve_name(name: str, matches: list[Definition]) -> str:
    """Chooses the qualified name for a hit that has no line number."""
    qualified_names = {definition.qualified for definition in matches}
    # `pkg.A.f` ends with both `A.f` and `f`, and refers to the longer one.
    suffixes = [qualified for qualified in qualified_names if f".{name}".endswith(f".{qualified}")]
    if suffixes:
        return max(suffixes, key=len)
    if len(qualified_names) == 1:
        return qualified_names.pop()
    return name or WHOLE_FILE


def _to_dotted_name(symbol: str) -> str:
    """Normalises the forms that tools use: `a.py::A.f`, `A/f[1]`, `Method:a.py:A.f#2` and `A::f(int)`."""
    without_suffix = re.sub(r"(\(.*|\[\d+\]|#\d+)$", "", symbol)
    return re.sub(r"[:/]+", ".", without_suffix)
