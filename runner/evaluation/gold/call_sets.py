"""Gold callers, callees and impact, from the files shipped with ctxbench or from a language server."""

import json
import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from runner.corpora.snapshot import Snapshot
from runner.evaluation.gold.call_hierarchy import CallHierarchy, Server
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.outline import SymbolIndex, symbol_id

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent / "calls"
_PROGRESS_INTERVAL_SECONDS = 15
_WORD = re.compile(r"[\w$]+")


@dataclass(frozen=True)
class CallSets:
    server: str
    # Maps symbol to relation to related symbols. None if the server does not know the symbol.
    symbols: dict[str, dict[str, list[str]] | None]


def shipped_sets(snapshot: Snapshot, definitions: Sequence[Definition]) -> CallSets | None:
    """Returns the shipped gold for this corpus, if it covers all of the definitions."""
    symbols = {symbol_id(definition.document, definition.qualified) for definition in definitions}
    for path in sorted(SHIPPED.glob("*.json")):
        shipped = json.loads(path.read_bytes())
        if shipped["corpus_digest"] == snapshot.digest and symbols <= shipped["symbols"].keys():
            return CallSets(shipped["server"], shipped["symbols"])
    return None


def query_call_sets(
    snapshot: Snapshot, definitions: Sequence[Definition], index: SymbolIndex, server: Server, timeout: float
) -> CallSets:
    word_counts = Counter(word for document in snapshot.corpus for word in _WORD.findall(document.text))
    symbols = {}
    last_logged = time.monotonic()
    with ExitStack() as stack:
        hierarchy = CallHierarchy(snapshot, server, timeout, stack)
        for number, definition in enumerate(definitions, 1):
            symbol = symbol_id(definition.document, definition.qualified)
            symbols[symbol] = _related_symbols(definition, hierarchy, index, word_counts)
            if time.monotonic() - last_logged > _PROGRESS_INTERVAL_SECONDS:
                last_logged = time.monotonic()
                log.info("%s: %d of %d symbols", server.name, number, len(definitions))
    return CallSets(server.name, symbols)


def _related_symbols(
    definition: Definition, hierarchy: CallHierarchy, index: SymbolIndex, word_counts: Counter[str]
) -> dict[str, list[str]] | None:
    call_sites = hierarchy.call_sites(definition)
    callees = hierarchy.callees(definition)
    if call_sites is None or callees is None:
        return None
    # The impact is the callers and their callers.
    impact = list(call_sites)
    for caller in dict.fromkeys(index.enclosing(*site) for site in call_sites):
        # A name that occurs only once is never called by name. This saves a request for most tests.
        if caller and caller.is_callable and not is_implicit(caller) and word_counts[caller.name] != 1:
            impact += hierarchy.call_sites(caller) or []
    locations_by_relation = {"callers": call_sites, "callees": callees, "impact": impact}
    return {
        relation: sorted({index.at(*location) for location in locations})
        for relation, locations in locations_by_relation.items()
    }


def is_implicit(definition: Definition) -> bool:
    """Whether it is a Python special method. These are called implicitly, so call hierarchies miss them."""
    return definition.name.startswith("__") and definition.name.endswith("__")
