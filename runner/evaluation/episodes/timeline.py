"""The items in time order, each with what memory learns just before it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

from runner.contract import Episode
from runner.corpora.repository import Repository
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, whole_number
from runner.evaluation.episodes.decoys import make_decoys
from runner.evaluation.episodes.leak_detector import LeakDetector
from runner.evaluation.episodes.sources import (
    DatedEpisode,
    TimeRange,
    episodes_from_commits,
    episodes_from_file,
    read_time_range,
)
from runner.evaluation.items import Dataset, Item
from runner.io.digests import value_digest
from runner.io.folders import existing_path

_NO_EPISODES = "memory needs episodes: a corpus with a git history, memory.path, or memory.flywheel=true"


@dataclass(frozen=True)
class EpisodeSettings:
    """The settings of a `memory` option that are the runner's, and never reach its class."""

    path: str | None = None
    size: int = 1000
    flywheel: bool = False
    asked: str | None = None
    decoys: int = 0

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "EpisodeSettings":
        settings = cls(**{name: config[name] for name in EPISODE_SETTINGS if name in config})
        whole_number("memory.size", settings.size, 0)
        whole_number("memory.decoys", settings.decoys, 0)
        return settings


EPISODE_SETTINGS = tuple(field.name for field in fields(EpisodeSettings))


@dataclass(frozen=True)
class Step:
    item: Item
    learn: Sequence[Episode]
    # Why the item says nothing of memory's worth, if so.
    leak: str | None


@dataclass(frozen=True)
class Timeline:
    steps: Sequence[Step]
    # Each decoy, with the documents that it leads to.
    decoys: Mapping[str, Sequence[str]]
    notes: Sequence[str]

    @cached_property
    def digest(self) -> str:
        rows = [[step.item.id, [*map(asdict, step.learn)], step.leak] for step in self.steps]
        return value_digest([rows, self.decoys])


def build_timeline(settings: EpisodeSettings, dataset: Dataset, snapshot: Snapshot, seed: int) -> Timeline:
    first = next(iter(dataset.snapshots.values()), snapshot)
    episodes, source = _episodes(settings, first, snapshot)
    if not episodes and not settings.flywheel:
        raise NotApplicable(_NO_EPISODES)
    episodes += make_decoys(episodes, dataset.items, first.corpus, settings.decoys, seed)
    default = None if settings.asked is None else read_time_range("memory.asked", settings.asked)
    dates = {
        item.id: read_time_range(f"item {item.id!r}: tags.date", item.tags["date"])
        if "date" in item.tags
        else default
        for item in dataset.items
    }
    # What a snapshot descends from is earlier than any item asked on it, whatever a clock said. A user's
    # question may be about any commit, though, so only its date can tell.
    is_generated = dataset.method != "labels" and not any(dates.values())
    is_ancestry = settings.path is None and (
        (bool(dataset.snapshots) and not snapshot.catalog) or is_generated
    )
    steps = list(_steps(dataset.items, episodes, None if is_ancestry else dates, settings.flywheel))
    planted = sum(dated.is_decoy for dated in episodes)
    notes = [
        f"memory: {len(episodes) - planted:,} episodes {source}"
        + f", and {planted:,} decoys" * bool(planted or settings.decoys),
        *_notes(steps, episodes, first),
    ]
    if settings.flywheel and not is_ancestry and not all(dates.values()):
        notes.append("memory: items without a date are taken to be in time order")
    return Timeline(steps, {d.episode.id: d.episode.documents for d in episodes if d.is_decoy}, notes)


def _episodes(settings: EpisodeSettings, first: Snapshot, loaded: Snapshot) -> tuple[list[DatedEpisode], str]:
    if settings.path is not None:
        found = episodes_from_file(existing_path("memory.path", settings.path), first)
        if not any(name in first.corpus for dated in found for name in dated.episode.documents):
            raise InputError(f"memory.path: no episode of {settings.path} names a document of the corpus")
        return found, "from a file"
    if not isinstance(loaded.history, Repository):
        return [], "to start with"
    head = first.origin.get("commit", loaded.history.head)
    return episodes_from_commits(loaded.history, head, settings.size), "from earlier commits"


def _steps(
    items: Sequence[Item],
    episodes: Sequence[DatedEpisode],
    dates: Mapping[str, TimeRange | None] | None,
    is_flywheel: bool,
) -> Iterator[Step]:
    """Without `dates`, every episode is known to precede every item, and the items are in order."""
    waiting, held, undated = list(episodes), LeakDetector(), None
    if dates is not None:
        # Undated items go last, so that what they must be shown reaches no other.
        items = sorted(items, key=lambda item: (dates[item.id] is None, dates[item.id] or 0))
        waiting.sort(key=lambda dated: (dated.when is not None, dated.when or 0))
        undated = next((dated.episode.id for dated in waiting if dated.when is None), None)
    clusters: dict[int, str] = {}
    for item in items:
        now = dates[item.id] if dates else None
        is_due = [not (now and dated.when) or dated.when.is_before(now) for dated in waiting]
        due = [dated.episode for dated, flag in zip(waiting, is_due, strict=True) if flag]
        waiting = [dated for dated, flag in zip(waiting, is_due, strict=True) if not flag]
        for episode in due:
            held.add(episode, clusters.get(id(episode)))
        leak: str | None
        if copy := held.find_leaking_episode(item):
            leak = f"episode {copy} is a near-copy of its query, with its gold"
        elif undated:
            leak = f"episode {undated} has no date"
        else:
            leak = (
                "it has no tags.date, and memory.asked gives none" if dates and episodes and not now else None
            )
        yield Step(item, due, leak)
        if is_flywheel and item.gold:
            waiting.append(DatedEpisode(done := Episode(item.id, item.query, list(item.qrels)), now))
            clusters[id(done)] = item.cluster


def _notes(steps: Sequence[Step], episodes: Sequence[DatedEpisode], first: Snapshot) -> Iterator[str]:
    taught = {id(episode) for step in steps for episode in step.learn}
    if late := sum(id(dated.episode) not in taught for dated in episodes):
        yield f"memory: {late:,} episodes are not dated before any item, and were withheld"
    if lost := sum(not any(name in first.corpus for name in dated.episode.documents) for dated in episodes):
        yield f"memory: {lost:,} episodes name no document that the corpus has"
    if leaks := [step for step in steps if step.leak]:
        yield (
            f"memory leaks {len(leaks):,} of {len(steps):,} items, which the means include and verdicts"
            f" leave out; the first is {leaks[0].item.id}: {leaks[0].leak}"
        )
