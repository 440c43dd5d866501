"""What a task yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from runner.corpora.snapshot import Snapshot
from runner.digests import seeded_order, value_digest


@dataclass(frozen=True)
class Gold:
    """A right answer: lines of a document or, without them, the document. `grade` is nDCG's gain."""

    document: str
    start: int | None = None
    end: int | None = None
    grade: int = 1


@dataclass(frozen=True)
class Item:
    id: str
    query: str
    gold: tuple[Gold, ...]
    # Items that are not independent share a cluster.
    cluster: str
    tags: Mapping[str, str] = field(default_factory=dict)
    # True where one of the spans is enough, as with a name that has several definitions.
    any_of: bool = False

    @property
    def qrels(self) -> dict[str, int]:
        grades: dict[str, int] = {}
        for gold in self.gold:
            grades[gold.document] = max(gold.grade, grades.get(gold.document, 0))
        return grades


@dataclass(frozen=True)
class Questions:
    items: Sequence[Item]
    # Where the gold comes from.
    method: str
    # What a reader of the scores should know.
    notes: Sequence[str] = ()

    @cached_property
    def digest(self) -> str:
        return value_digest(
            [vars(item) | {"gold": [vars(gold) for gold in item.gold]} for item in self.items]
        )

    def sample(self, clusters: int | None, seed: int) -> "Questions":
        """A seeded sample of whole clusters, in their first order."""
        if clusters is None:
            return self
        kept = set(seeded_order({item.cluster for item in self.items}, seed, "limit")[:clusters])
        return replace(self, items=[item for item in self.items if item.cluster in kept])


class Task(Protocol):
    """What an option of the `task` group builds."""

    def questions(self, snapshot: Snapshot, seed: int) -> Questions: ...
