"""Puts the items in time order, each with the episodes that memory learns just before it."""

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
    """The settings of a `memory` option that the runner uses itself and does not pass to the class."""

    path: str | None = None
    size: int = 1000
    flywheel: bool = False
    asked: str | None = None
    decoys: int = 0

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "EpisodeSettings":
        settings = cls(**{name: config[name] for name in EPISODE_SETTINGS if name in config})
        whole_number("memory.size", settings.size, 0)
        whole_number("memory.decoys", settings.decoys, 0)
        return settings


EPISODE_SETTINGS = tuple(field.name for field in fields(EpisodeSettings))


@dataclass(frozen=True)
class Step:
    item: Item
    # The episodes to learn before the item is asked.
    learn: Sequence[Episode]
    # Set if memory may already hold the item's answer, which makes it an unfair test. It gives the reason.
    leak: str | None


@dataclass(frozen=True)
class Timeline:
    steps: Sequence[Step]
    # Maps each decoy's id to the documents that it points to.
    decoys: Mapping[str, Sequence[str]]
    notes: Sequence[str]

    @cached_property
    def digest(self) -> str:
        rows = [[step.item.id, [asdict(episode) for episode in step.learn], step.leak] for step in self.steps]
        return value_digest([rows, self.decoys])


def build_timeline(settings: EpisodeSettings, dataset: Dataset, snapshot: Snapshot, seed: int) -> Timeline:
    first_snapshot = next(iter(dataset.snapshots.values()), snapshot)
    episodes, source = _load_episodes(settings, first_snapshot, snapshot)
    if not episodes and not settings.flywheel:
        raise NotApplicable(_NO_EPISODES)
    episodes += make_decoys(episodes, dataset.items, first_snapshot.corpus, settings.decoys, seed)
    dates = _item_dates(dataset.items, settings.asked)

    # A snapshot's ancestor commits precede every item asked on it, whatever their timestamps say.
    # A user's question may be about any commit, though, so it can only be ordered by its date.
    has_own_snapshots = bool(dataset.snapshots) and not snapshot.catalog
    is_generated = dataset.method != "labels" and not any(dates.values())
    is_ordered_by_ancestry = settings.path is None and (has_own_snapshots or is_generated)
    steps = list(
        _build_steps(dataset.items, episodes, None if is_ordered_by_ancestry else dates, settings.flywheel)
    )

    decoy_count = sum(dated.is_decoy for dated in episodes)
    summary = f"memory: {len(episodes) - decoy_count:,} episodes {source}"
    if decoy_count or settings.decoys:
        summary += f", and {decoy_count:,} decoys"
    notes = [summary, *_warning_notes(steps, episodes, first_snapshot)]
    if settings.flywheel and not is_ordered_by_ancestry and not all(dates.values()):
        notes.append("memory: items without a date are taken to be in time order")
    decoys = {dated.episode.id: dated.episode.documents for dated in episodes if dated.is_decoy}
    return Timeline(steps, decoys, notes)


def _load_episodes(
    settings: EpisodeSettings, first_snapshot: Snapshot, loaded_snapshot: Snapshot
) -> tuple[list[DatedEpisode], str]:
    """Returns the episodes, and a phrase for the notes that says where they come from."""
    if settings.path is not None:
        episodes = episodes_from_file(existing_path("memory.path", settings.path), first_snapshot)
        if not any(_names_corpus_document(dated.episode, first_snapshot) for dated in episodes):
            raise InputError(
                f"memory.path: no episode in {settings.path} names a document of the corpus;"
                " give paths relative to the corpus root"
            )
        return episodes, "from a file"
    repository = loaded_snapshot.history
    if not isinstance(repository, Repository):
        return [], "to start with"
    head = first_snapshot.origin.get("commit", repository.head)
    return episodes_from_commits(repository, head, settings.size), "from earlier commits"


def _names_corpus_document(episode: Episode, snapshot: Snapshot) -> bool:
    return any(name in snapshot.corpus for name in episode.documents)


def _item_dates(items: Sequence[Item], default_date: str | None) -> dict[str, TimeRange | None]:
    default = None if default_date is None else read_time_range("memory.asked", default_date)
    dates: dict[str, TimeRange | None] = {}
    for item in items:
        if "date" in item.tags:
            dates[item.id] = read_time_range(f"item {item.id!r}: tags.date", item.tags["date"])
        else:
            dates[item.id] = default
    return dates


def _build_steps(
    items: Sequence[Item],
    episodes: Sequence[DatedEpisode],
    dates: Mapping[str, TimeRange | None] | None,
    is_flywheel: bool,
) -> Iterator[Step]:
    """If `dates` is None, every episode is known to precede every item, and the items are in order."""
    pending = list(episodes)
    undated_episode_id = None
    if dates is not None:
        # An undated item gets every remaining episode, so it goes last, where that affects no dated item.
        items = sorted(items, key=lambda item: (dates[item.id] is None, dates[item.id] or 0))
        pending.sort(key=lambda dated: (dated.when is not None, dated.when or 0))
        undated_episode_id = next((dated.episode.id for dated in pending if dated.when is None), None)

    leak_detector = LeakDetector()
    # The cluster of each item that the flywheel turned into an episode, keyed by `id(episode)`.
    clusters: dict[int, str] = {}
    for item in items:
        item_date = dates[item.id] if dates else None
        due, pending = _split_due(pending, item_date)
        for episode in due:
            leak_detector.add(episode, clusters.get(id(episode)))
        leak = None
        if leaking_episode_id := leak_detector.find_leaking_episode(item):
            leak = f"episode {leaking_episode_id} is a near-copy of its query, with its gold"
        elif undated_episode_id:
            leak = f"episode {undated_episode_id} has no date"
        elif dates and episodes and not item_date:
            leak = "it has no tags.date, and memory.asked gives none"
        yield Step(item, due, leak)
        if is_flywheel and item.gold:
            item_episode = Episode(item.id, item.query, list(item.qrels))
            pending.append(DatedEpisode(item_episode, item_date))
            clusters[id(item_episode)] = item.cluster


def _split_due(
    pending: Sequence[DatedEpisode], item_date: TimeRange | None
) -> tuple[list[Episode], list[DatedEpisode]]:
    """Returns the episodes to learn before an item with this date, and those that must wait."""
    due = []
    later = []
    for dated in pending:
        if item_date is None or dated.when is None or dated.when.is_before(item_date):
            due.append(dated.episode)
        else:
            later.append(dated)
    return due, later


def _warning_notes(
    steps: Sequence[Step], episodes: Sequence[DatedEpisode], first_snapshot: Snapshot
) -> Iterator[str]:
    learned = {id(episode) for step in steps for episode in step.learn}
    withheld_count = sum(id(dated.episode) not in learned for dated in episodes)
    if withheld_count:
        yield f"memory: {withheld_count:,} episodes are not dated before any item, and were withheld"
    unmatched_count = sum(not _names_corpus_document(dated.episode, first_snapshot) for dated in episodes)
    if unmatched_count:
        yield f"memory: {unmatched_count:,} episodes name no document that the corpus has"
    leaks = [step for step in steps if step.leak]
    if leaks:
        yield (
            f"memory leaks {len(leaks):,} of {len(steps):,} items, which the means include and verdicts"
            f" leave out; the first is {leaks[0].item.id}: {leaks[0].leak}"
        )
