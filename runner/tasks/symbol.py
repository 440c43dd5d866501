"""The symbol task: find where a name is defined."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, true_or_false, whole_number
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.gold.languages import Languages, find_definitions
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.digests import seeded_order
from runner.tasks import scorecards
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.task import Task
from runner.tasks.variants import QueryVariantGenerator, read_variants


@dataclass(frozen=True)
class Symbol(Task):
    loop = RANK_LOOP
    metrics = (*RANKING, *EVIDENCE, *REPLY, "abstained")
    scorecard = scorecards.RETRIEVAL

    size: int = 1000
    test_share: float = 0.25
    variants: Sequence[str] | None = None
    languages: Languages = None
    keep_generated: bool = False

    def __post_init__(self) -> None:
        whole_number("task.size", self.size, 1)
        true_or_false("task.keep_generated", self.keep_generated)
        if not isinstance(self.test_share, int | float) or not 0 <= self.test_share <= 1:
            raise InputError(f"task.test_share must be between 0 and 1, not {self.test_share!r}")

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        variants = None if self.variants is None else read_variants(self.variants)
        scan = find_definitions(snapshot, self.languages, self.keep_generated)
        corpus = snapshot.corpus
        by_name: dict[str, list[Definition]] = defaultdict(list)
        for definition in scan.definitions:
            by_name[definition.name].append(definition)
        candidates = {definition.name for definition in scan.asked}
        tests = {document.id for document in corpus if document.is_test}
        test_names = candidates - {found.name for found in scan.definitions if found.document not in tests}
        names = self._choose_names(seeded_order(candidates, seed, "symbol"), test_names)
        if not names:
            raise NotApplicable("every name is defined in test code; set task.test_share=1 to allow that")
        items = [_build_item(name, by_name[name], name in test_names) for name in names]
        if variants:
            generator = QueryVariantGenerator(by_name, corpus, seed)
            items = [varied for item in items for varied in generator.vary(item, variants)]
        return Dataset(items, scan.method, scan.notes, asks_names=True)

    def _choose_names(self, names: list[str], test_names: set[str]) -> list[str]:
        """Takes up to `size` names in order, of which at most `test_share` come from test code."""
        test_share = Fraction(str(self.test_share))
        size = min(self.size, len(names))
        if test_share < 1:
            non_test_count = len(names) - len(test_names)
            size = min(size, int(non_test_count / (1 - test_share)))
        test_quota = int(size * test_share)
        chosen = []
        for name in names:
            if name in test_names:
                if test_quota == 0:
                    continue
                test_quota -= 1
            chosen.append(name)
        return chosen[:size]


def _build_item(name: str, definitions: list[Definition], is_test: bool) -> Item:
    kinds = {definition.kind for definition in definitions}
    tags = {
        "kind": kinds.pop() if len(kinds) == 1 else "mixed",
        "ambiguous": str(len(definitions) > 1).lower(),
        "test": str(is_test).lower(),
    }
    gold = tuple(Gold(definition.document, definition.start, definition.end) for definition in definitions)
    return Item(id=name, query=name, gold=gold, cluster=name, tags=tags, any_of=True)
