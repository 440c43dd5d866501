"""Where is this name defined?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, whole_number
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.languages import Languages, find_definitions
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.digests import seeded_order
from runner.tasks import scorecards
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.task import Task
from runner.tasks.variants import QueryVariantGenerator, read_variants

EVIDENCE_LINES = 30


@dataclass(frozen=True)
class Symbol(Task):
    loop = RANK_LOOP
    metrics = (*RANKING, *EVIDENCE, *REPLY, "abstained")
    scorecard = scorecards.RETRIEVAL

    size: int = 1000
    test_share: float = 0.25
    variants: Sequence[str] | None = None
    languages: Languages = None

    def __post_init__(self) -> None:
        whole_number("task.size", self.size, 1)
        if not isinstance(self.test_share, int | float) or not 0 <= self.test_share <= 1:
            raise InputError(f"task.test_share must be between 0 and 1, not {self.test_share!r}")

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        variants = None if self.variants is None else read_variants(self.variants)
        found, corpus = find_definitions(snapshot, self.languages), snapshot.corpus
        by_name: dict[str, list[Definition]] = defaultdict(list)
        for definition in found.definitions:
            by_name[definition.name].append(definition)
        asked = {definition.name for definition in found.asked}
        tests = {name for name in asked if all(corpus[d.document].is_test for d in by_name[name])}
        names = self._choose(seeded_order(asked, seed, "symbol"), tests)
        if not names:
            raise NotApplicable("every name is defined in test code; task.test_share=1 allows that")
        items = [_item(name, by_name[name], name in tests) for name in names]
        if variants:
            generator = QueryVariantGenerator(by_name, corpus, seed)
            items = [varied for item in items for varied in generator.vary(item, variants)]
        return Dataset(items, found.method, found.notes, asks_names=True)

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
