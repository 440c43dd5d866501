"""From what a commit says it does to the files that it changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runner.corpora.repository import Repository, find_commit
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, NotApplicable, unknown, whole_number
from runner.evaluation.gold.commit_log import Commit, first_parent_log, is_by_bot
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import RANKING, REPLY
from runner.tasks import scorecards
from runner.tasks.leaks import naming_tags
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.task import Task

_SNAPSHOTS = ("oldest", "each")
# Past this many times `size`, going further back loses more files than it gains commits.
_PATIENCE = 3


@dataclass(frozen=True)
class Commits(Task):
    loop = RANK_LOOP
    metrics = (*RANKING, *REPLY, "update_ms")
    scorecard = scorecards.RETRIEVAL

    size: int = 300
    max_files: int = 3
    snapshot: str = "oldest"

    def __post_init__(self) -> None:
        whole_number("task.size", self.size, 1)
        whole_number("task.max_files", self.max_files, 1)
        if self.snapshot not in _SNAPSHOTS:
            raise InputError(unknown("task.snapshot", str(self.snapshot), _SNAPSHOTS))

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        repository = snapshot.history
        if not isinstance(repository, Repository) or not find_commit(repository.path, repository.head):
            raise NotApplicable(
                "task=commits needs a git history: use corpus=git, or corpus=local in a clone"
            )
        commits, skipped = self._mine(repository)
        snapshots: dict[str, Snapshot] = {}
        items: list[Item] = []
        clusters: dict[str, str] = {}
        for commit in reversed(commits):
            revision = (commit if self.snapshot == "each" else commits[-1]).parents[0]
            before = snapshots[revision] = snapshots.get(revision) or repository.snapshot_at(revision)
            if gold := [path for path in sorted(commit.files) if path in before.corpus]:
                # The same words twice are no second observation.
                name = commit.id[:12]
                tags = {**naming_tags(commit.intent, gold), "files": str(len(gold)), "date": commit.date}
                cluster = clusters.setdefault(commit.intent.lower(), name)
                items.append(
                    Item(name, commit.intent, tuple(map(Gold, gold)), cluster, tags, snapshot=revision)
                )
            else:
                skipped["whose files are newer than the snapshot"] += 1
        counts = ", ".join(f"{count:,} {why}" for why, count in sorted(skipped.items()))
        notes = [f"commits left out: {counts}"] if counts else []
        if not items:
            wanted = f"no commit with a parent changes 1 to {self.max_files} existing files of the corpus"
            raise NotApplicable("; ".join([wanted, *notes]))
        used = {item.snapshot for item in items}
        return Dataset(
            items[-self.size :], "git history", notes, {n: s for n, s in snapshots.items() if n in used}
        )

    def _mine(self, repository: Repository) -> tuple[list[Commit], Counter[str]]:
        """The commits to ask about, newest first, and how many of their time were passed over."""
        commits: list[Commit] = []
        skipped: Counter[str] = Counter()
        # For each commit taken: how many would have gold if it were the oldest, and the skips up to it.
        usable: list[tuple[int, Counter[str]]] = []
        existed: dict[str, bool] = {}
        for commit in first_parent_log(repository):
            existed |= commit.files
            if not commit.parents or not 1 <= len(commit.files) <= self.max_files:
                continue
            if why := _why_not(commit, repository):
                skipped[why] += 1
                continue
            commits.append(commit)
            is_each = self.snapshot == "each"
            count = len(commits) if is_each else sum(any(map(existed.get, c.files)) for c in commits)
            usable.append((count, skipped.copy()))
            if count >= self.size or len(commits) >= self.size * _PATIENCE:
                break
        else:
            usable[-1:] = [(count, skipped) for count, _ in usable[-1:]]
        if not commits:
            return [], skipped
        last = _oldest_worth_taking([count for count, _ in usable])
        return commits[: last + 1], usable[last][1]


def _why_not(commit: Commit, repository: Repository) -> str | None:
    if not any(commit.files.values()):
        return "that only add files"
    if not commit.intent:
        return "without a title"
    if commit.is_release:
        return "for releases"
    return "by bots" if is_by_bot(commit, repository) else None


def _oldest_worth_taking(counts: Sequence[int]) -> int:
    """The last, unless that is from before a move or a rewrite and would lose most of the items."""
    best = max(counts)
    return len(counts) - 1 if 2 * counts[-1] >= best else counts.index(best)
