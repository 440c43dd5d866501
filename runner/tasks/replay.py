"""An agent's own transcripts, turn by turn: every policy meets the very same work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, whole_number
from runner.evaluation.items import Dataset, Item
from runner.evaluation.metrics import HISTORY, LEDGER
from runner.io.text import storable
from runner.tasks import scorecards
from runner.tasks.conversation import SURVIVAL_NOTE, checked_replay_settings, files_in, generated
from runner.tasks.loops.replay import REPLAY_LOOP
from runner.tasks.task import Task
from runner.trajectories.trajectory import Trajectory, turn_scoring_points
from runner.trajectories.transcripts import read_transcript

# In place of a path, for a first look.
_GENERATED, _SAMPLES = "generated", 10


@dataclass(frozen=True)
class Replay(Task):
    loop = REPLAY_LOOP
    metrics = (*LEDGER, *HISTORY, "survival", "context_tokens", "latency_ms")
    scorecard = scorecards.REPLAY

    path: str
    overhead: int | None = None
    logged_breaks: bool = True
    priced_as: str | None = None
    cache_min: int = 1024
    cache_expiry: float | None = 300

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        told = replace(
            checked_replay_settings(self.priced_as, self.cache_min, self.cache_expiry),
            logged_breaks=self.logged_breaks,
            overhead=None if self.overhead is None else whole_number("task.overhead", self.overhead, 0),
            is_private=True,
        )
        trajectories: list[Trajectory] = []
        items, skipped = list[Item](), 0
        for name, found in self._transcripts(seed):
            skipped += not found
            trajectories += found
            scoring_points = (
                scoring_point for trajectory in found for scoring_point in trajectory.scoring_points
            )
            items += (Item(s.item, f"turn {s.item.rpartition('/')[2]}", (), name) for s in scoring_points)
        if not items:
            known = "a log of Claude Code, Codex or pi, or messages in OpenAI's form"
            raise InputError(f"{self.path}: no reply of a model was found; expected {known}")
        notes = [
            SURVIVAL_NOTE,
            *[f"{skipped:,} files hold no reply of a model, and are left out"] * bool(skipped),
        ]
        return Dataset(
            items, "the next action (a proxy)", notes, trajectories=trajectories, replay_settings=told
        )

    def _transcripts(self, seed: int) -> Iterator[tuple[str, list[Trajectory]]]:
        if self.path == _GENERATED and not Path(self.path).exists():
            for made in generated(_SAMPLES, seed, ""):
                yield made.id, [replace(made, scoring_points=turn_scoring_points(made.id, made.events))]
            return
        names: set[str] = set()
        for path in files_in(self.path, (".jsonl", ".json")):
            yield (name := _name(path, names)), read_transcript(path, name)


def _name(path: Path, taken: set[str]) -> str:
    stem = storable(path.stem)
    name = next(found for n in range(1, len(taken) + 2) if (found := stem + f" ({n})" * (n > 1)) not in taken)
    taken.add(name)
    return name
