"""The callers, callees and impact of chosen definitions: shipped with ctxbench, or from a language server."""

import json
import logging
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from runner.corpora.snapshot import Snapshot
from runner.evaluation.gold.call_hierarchy import CallHierarchy, Server
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.outline import SymbolIndex, symbol_id

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent / "calls"
_SECONDS_BETWEEN_LINES = 15
_WORD = re.compile(r"[\w$]+")


@dataclass(frozen=True)
class CallSets:
    server: str
    # For each symbol and relation, the related symbols. None where the server does not know the symbol.
    symbols: dict[str, dict[str, list[str]] | None]


def shipped_sets(snapshot: Snapshot, wanted: Sequence[Definition]) -> CallSets | None:
    for path in sorted(SHIPPED.glob("*.json")):
        found = json.loads(path.read_bytes())
        names = {symbol_id(d.document, d.qualified) for d in wanted}
        if found["corpus_digest"] == snapshot.digest and names <= found["symbols"].keys():
            return CallSets(found["server"], found["symbols"])
    return None


def ask_server(
    snapshot: Snapshot, wanted: Sequence[Definition], outline: SymbolIndex, server: Server, seconds: float
) -> CallSets:
    mentions = Counter(word for document in snapshot.corpus for word in _WORD.findall(document.text))
    symbols, last_line = {}, time.monotonic()
    with ExitStack() as stack:
        hierarchy = CallHierarchy(snapshot, server, seconds, stack)
        for done, definition in enumerate(wanted):
            name = symbol_id(definition.document, definition.qualified)
            symbols[name] = _sets(definition, hierarchy, outline, mentions)
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info("%s: %d of %d symbols", server.name, done + 1, len(wanted))
    return CallSets(server.name, symbols)


def _sets(
    definition: Definition, hierarchy: CallHierarchy, outline: SymbolIndex, mentions: Counter[str]
) -> dict[str, list[str]] | None:
    sites, called = hierarchy.call_sites(definition), hierarchy.called(definition)
    if sites is None or called is None:
        return None

    def further() -> Iterator[tuple[str, int]]:
        for caller in dict.fromkeys(outline.enclosing(*site) for site in sites):
            # A name that is written only once is never called by name; most tests are spared so.
            if caller and caller.is_callable and not is_implicit(caller) and mentions[caller.name] != 1:
                yield from hierarchy.call_sites(caller) or ()

    places = {"callers": sites, "callees": called, "impact": [*sites, *further()]}
    return {relation: sorted({outline.at(*place) for place in found}) for relation, found in places.items()}


def is_implicit(definition: Definition) -> bool:
    """Python's special methods are called without being named, which no call hierarchy follows."""
    return definition.name.startswith("__") and definition.name.endswith("__")
