"""What a task yields."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from runner.contract import Hit, Relation
from runner.corpora.snapshot import Snapshot, changed_ids
from runner.evaluation.gold.outline import SymbolIndex
from runner.io.digests import seeded_order, value_digest
from runner.trajectories.digest import trajectory_digest
from runner.trajectories.trajectory import ReplaySettings, Trajectory


@dataclass(frozen=True)
class Gold:
    """A right answer: lines of a document or, without them, the document. `grade` is nDCG's gain."""

    document: str
    start: int | None = None
    end: int | None = None
    grade: int = 1


@dataclass(frozen=True)
class Related:
    """A question for `related()`. Each answer is a definition's first line and qualified name."""

    relation: Relation
    target: Hit
    answers: tuple[Hit, ...]


@dataclass(frozen=True)
class Edit:
    """The change from the snapshot `before` to the item's own. Each hit is a definition's line and name."""

    before: str
    old: Hit | None
    new: Hit | None
    # Seconds that an arm has to answer rightly.
    deadline: float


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
    # True where the right answer is known to be no hit at all.
    expects_nothing: bool = False
    # Which of the questions' snapshots it is asked on.
    snapshot: str | None = None
    related: Related | None = None
    edit: Edit | None = None

    @property
    def qrels(self) -> dict[str, int]:
        grades: dict[str, int] = {}
        for gold in self.gold:
            grades[gold.document] = max(gold.grade, grades.get(gold.document, 0))
        return grades


@dataclass(frozen=True)
class Dataset:
    items: Sequence[Item]
    # Where the gold comes from.
    method: str
    # What a reader of the scores should know.
    notes: Sequence[str] = ()
    # In the order that the arm meets them. Without any, every item is asked on the corpus as loaded.
    snapshots: Mapping[str, Snapshot] = field(default_factory=dict)
    # Turns hits into symbols, for items that ask for related ones.
    outline: SymbolIndex | None = None
    # True where each query is a name, however spelled.
    asks_names: bool = False
    # Set where the items are asked in the course of given conversations.
    trajectories: Sequence[Trajectory] = ()
    # Set where requests are priced under a simulated cache.
    replay_settings: ReplaySettings | None = None

    @property
    def changes_corpus(self) -> bool:
        """Whether the arm's index will have to follow changes."""
        return len(self.snapshots) > 1

    @cached_property
    def digest(self) -> str:
        return value_digest(self._digest_parts())

    def _digest_parts(self) -> list[Any]:
        parts: list[Any] = [_digested(item) for item in self.items]
        # The first snapshot's own digest is in the cell's key.
        for before, after in pairwise(snapshot.corpus for snapshot in self.snapshots.values()):
            changes = {
                name: after[name].text + after[name].schema if name in after else False
                for name in changed_ids(before, after)
            }
            parts.append(value_digest(changes))
        parts += [trajectory_digest(trajectory) for trajectory in self.trajectories]
        return parts

    def sample(self, clusters: int | None, seed: int) -> "Dataset":
        """A seeded sample of whole clusters, in their first order."""
        if clusters is None:
            return self
        kept = set(seeded_order({item.cluster for item in self.items}, seed, "limit")[:clusters])
        items = [item for item in self.items if item.cluster in kept]
        used = {item.snapshot for item in items} | {item.edit.before for item in items if item.edit}
        snapshots, ids = {n: s for n, s in self.snapshots.items() if n in used}, {item.id for item in items}
        trajectories = [
            trajectory for trajectory in self.trajectories if trajectory.scoring_points[0].item in ids
        ]
        return replace(self, items=items, snapshots=snapshots, trajectories=trajectories)


def _digested(item: Item) -> dict[str, Any]:
    """A field that a task does not use is left out, so that adding one changes no stored digest."""
    always = {name: getattr(item, name) for name in ("id", "query", "cluster", "tags", "any_of")}
    optional = {
        "expects_nothing": item.expects_nothing,
        "snapshot": item.snapshot,
        "related": item.related and asdict(item.related),
        "edit": item.edit and asdict(item.edit),
    }
    return always | {"gold": [vars(gold) for gold in item.gold]} | {n: v for n, v in optional.items() if v}
