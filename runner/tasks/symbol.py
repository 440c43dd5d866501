"""Where is this name defined?"""

import platform
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from runner.corpora.snapshot import Snapshot
from runner.digests import seeded_order
from runner.errors import InputError, NotApplicable, whole_number
from runner.gold.python_definitions import Definition, python_definitions
from runner.tasks.items import Gold, Item, Questions

EVIDENCE_LINES = 30


@dataclass(frozen=True)
class Symbol:
    size: int = 1000
    test_share: float = 0.25

    def __post_init__(self) -> None:
        whole_number("task.size", self.size, 1)
        if not isinstance(self.test_share, int | float) or not 0 <= self.test_share <= 1:
            raise InputError(f"task.test_share must be between 0 and 1, not {self.test_share!r}")

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        definitions, unparsed = python_definitions(snapshot)
        by_name: dict[str, list[Definition]] = defaultdict(list)
        for definition in definitions:
            by_name[definition.name].append(definition)
        notes = [_unparsed_note(unparsed)] if unparsed else []
        if not by_name:
            raise NotApplicable("; ".join(["the corpus defines no Python function or class", *notes]))
        corpus = snapshot.corpus
        tests = {name for name, found in by_name.items() if all(corpus[d.document].is_test for d in found)}
        names = self._choose(seeded_order(by_name, seed, "symbol"), tests)
        if not names:
            raise NotApplicable("every name is defined in test code; task.test_share=1 allows that")
        items = [_item(name, by_name[name], name in tests) for name in names]
        return Questions(items, "python ast", notes)

    def _choose(self, ordered: list[str], tests: set[str]) -> list[str]:
        share = Fraction(str(self.test_share))
        others = len(ordered) - len(tests)
        size = min(self.size, len(ordered), int(others / (1 - share)) if share < 1 else self.size)
        room = int(size * share)
        chosen = []
        for name in ordered:
            room -= name in tests
            if name not in tests or room >= 0:
                chosen.append(name)
        return chosen[:size]


def _item(name: str, definitions: list[Definition], is_test: bool) -> Item:
    kinds = {definition.kind for definition in definitions}
    tags = {
        "kind": kinds.pop() if len(kinds) == 1 else "mixed",
        "ambiguous": str(len(definitions) > 1).lower(),
        "test": str(is_test).lower(),
    }
    gold = tuple(Gold(d.document, d.start, min(d.end, d.start + EVIDENCE_LINES - 1)) for d in definitions)
    return Item(name, name, gold, name, tags, any_of=True)


def _unparsed_note(unparsed: list[str]) -> str:
    version = ".".join(platform.python_version_tuple()[:2])
    others = f" and {len(unparsed) - 1} more" if len(unparsed) > 1 else ""
    return f"no gold from {unparsed[0]}{others}, which Python {version} cannot parse"
