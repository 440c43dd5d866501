"""Who calls this function, what does it call, and what would a change to it reach?"""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from runner.contract import Hit, Relation
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, whole_number
from runner.evaluation.gold.call_hierarchy import Server, basedpyright, custom_server
from runner.evaluation.gold.call_sets import CallSets, is_implicit, query_call_sets, shipped_sets
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.languages import Languages, find_definitions
from runner.evaluation.gold.outline import MODULE, SymbolIndex, symbol_id
from runner.evaluation.items import Dataset, Gold, Item, Related
from runner.evaluation.metrics import REPLY, SETS
from runner.io.digests import seeded_order
from runner.tasks import scorecards
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.task import Task

_INCOMPLETE = (
    "a language server misses calls through untyped values and many through overrides,"
    " so true precision may be higher than measured"
)


@dataclass(frozen=True)
class Calls(Task):
    loop = RANK_LOOP
    metrics = (*SETS, *REPLY, "abstained")
    scorecard = scorecards.CALLS

    size: int = 200
    languages: Languages = "python"
    command: Sequence[str] | str | None = None
    ready: str | None = None
    settings: Mapping[str, Any] | None = None
    timeout: float = 600
    shipped: bool = True

    def __post_init__(self) -> None:
        whole_number("task.size", self.size, 1)
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise InputError(f"task.timeout must be a number of seconds above 0, not {self.timeout!r}")
        if self.command is None and self.languages not in ("python", ["python"]):
            raise InputError("task.languages: basedpyright reads Python only; name a server in task.command")
        try:
            re.compile(self.ready or "")
        except re.error as error:
            raise InputError(f"task.ready is no regular expression: {error}") from error

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        found = find_definitions(snapshot, self.languages)
        chosen, outline = self.choose(found.asked, snapshot, seed), SymbolIndex(found.definitions)
        sets = self.call_sets(chosen, outline, snapshot)
        lines = {symbol_id(d.document, d.qualified): d.start for d in reversed(found.definitions)}
        known = [
            (d, related) for d in chosen if (related := sets.symbols[symbol_id(d.document, d.qualified)])
        ]
        if not known:
            raise InputError(f"{sets.server} knows none of the {len(chosen)} symbols; see task.ready")
        items = [
            _item(d, relation, related[relation], lines)
            for d, related in known
            for relation in get_args(Relation)
        ]
        notes = [*found.notes, _INCOMPLETE]
        if len(known) < len(chosen):
            notes.append(
                f"symbols left out because {sets.server} does not know them: {len(chosen) - len(known)}"
            )
        return Dataset(items, sets.server, notes, outline=outline)

    def choose(self, definitions: Sequence[Definition], snapshot: Snapshot, seed: int) -> list[Definition]:
        """Functions and methods outside test code, whose path and qualified name tell them apart."""
        counts = Counter(symbol_id(d.document, d.qualified) for d in definitions)
        pool = {
            name: d
            for d in definitions
            if counts[name := symbol_id(d.document, d.qualified)] == 1 and d.is_callable
            if not is_implicit(d) and not snapshot.corpus[d.document].is_test
        }
        if not pool:
            raise NotApplicable("the corpus defines no function or method outside test code")
        return [pool[name] for name in seeded_order(pool, seed, "calls")[: self.size]]

    def call_sets(self, chosen: Sequence[Definition], outline: SymbolIndex, snapshot: Snapshot) -> CallSets:
        shipped = shipped_sets(snapshot, chosen) if self.shipped and self.command is None else None
        return shipped or query_call_sets(snapshot, chosen, outline, self._server(), self.timeout)

    def _server(self) -> Server:
        if self.command is None:
            return basedpyright()
        try:
            words = (
                shlex.split(self.command) if isinstance(self.command, str) else list(map(str, self.command))
            )
        except ValueError as error:
            raise InputError(f"task.command: {error}") from error
        if not words:
            raise InputError("task.command is empty")
        return custom_server(words, self.ready, self.settings or {})


def _item(
    definition: Definition, relation: Relation, symbols: Sequence[str], lines: Mapping[str, int]
) -> Item:
    answers = []
    for symbol in symbols:
        document, _, qualified = symbol.rpartition("::")
        line = 1 if qualified == MODULE else lines[symbol]
        answers.append(Hit(document, line, line, qualified, "gold"))
    name = symbol_id(definition.document, definition.qualified)
    target = Hit(definition.document, definition.start, definition.end, definition.qualified)
    return Item(
        f"{name}:{relation}",
        f"{relation} of {name}",
        tuple(map(Gold, dict.fromkeys(answer.document for answer in answers))),
        name,
        {"relation": relation, "kind": definition.kind, "empty": str(not answers).lower()},
        expects_nothing=not answers,
        related=Related(relation, target, tuple(answers)),
    )
