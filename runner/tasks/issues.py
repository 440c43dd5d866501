"""From an issue's text to the lines that its fix changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from runner.corpora.collector import as_id
from runner.corpora.repository import Repository
from runner.corpora.snapshot import Snapshot
from runner.corpora.swebench import Instance, lite_file, read_instances
from runner.errors import InputError, NotApplicable, unknown
from runner.evaluation.gold.patches import FileFix, changed_lines, is_applied, read_patch
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.folders import existing_path
from runner.tasks import scorecards
from runner.tasks.leaks import naming_tags
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.task import Task

_AS_LOADED = "the corpus as loaded"


class _LeftOut(Exception):
    """Its message ends the note "N issues are left out, since ..."."""


@dataclass(frozen=True)
class Issues(Task):
    loop = RANK_LOOP
    metrics = (*RANKING, *EVIDENCE, *REPLY, "update_ms")
    scorecard = scorecards.RETRIEVAL

    path: str | None = None
    repo: str | None = None

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
        history = snapshot.history
        by_revision: dict[str, list[Instance]] = defaultdict(list)
        for instance in self._instances():
            revision = history.revision_before_fix(instance.id, instance.base_commit) if history else None
            by_revision[revision or _AS_LOADED].append(instance)
        dated = by_revision.keys() - {_AS_LOADED}
        order = [*(history.oldest_first(dated) if history and dated else ()), _AS_LOADED]
        # A patch's paths start at the repository's root, which may lie above the corpus's.
        prefix = history.prefix if isinstance(history, Repository) and dated else ""
        items: list[Item] = []
        snapshots: dict[str, Snapshot] = {}
        left_out: dict[str, list[str]] = defaultdict(list)
        for revision in order:
            before = history.snapshot_at(revision) if history and revision != _AS_LOADED else snapshot
            for instance in by_revision[revision]:
                try:
                    if revision == _AS_LOADED and dated:
                        raise _LeftOut("the corpus has no revision from before their fix")
                    items.append(_item(instance, before, revision, prefix))
                    snapshots[revision] = before
                except _LeftOut as reason:
                    left_out[str(reason)].append(instance.id)
        notes = [_left_out_note(names, reason) for reason, names in left_out.items()]
        if not items:
            raise NotApplicable("; ".join(["no issue fits this corpus", *notes]))
        return Dataset(items, "the issues' fixes", notes, snapshots)

    def _instances(self) -> list[Instance]:
        instances = read_instances(
            lite_file() if self.path is None else existing_path("task.path", self.path)
        )
        if not instances:
            raise InputError(f"{self.path}: no instances")
        repos = {instance.repo for instance in instances if instance.repo}
        if self.repo is not None and self.repo not in repos:
            raise InputError(unknown("task.repo", self.repo, repos))
        return [instance for instance in instances if self.repo in (None, instance.repo)]


def _item(instance: Instance, before: Snapshot, revision: str, prefix: str) -> Item:
    try:
        fixes = read_patch(instance.patch)
    except InputError as error:
        raise instance.record.error(f"instance {instance.id!r}: {error}") from error
    inside = (
        FileFix(as_id(f.path.removeprefix(prefix)), f.hunks) for f in fixes if f.path.startswith(prefix)
    )
    # Only a revision that is known to be older may differ from the patch's idea of it.
    is_dated = revision != _AS_LOADED
    gold = [g for fix in inside if fix.path in before.corpus for g in _gold(fix, before, is_dated)]
    if not gold:
        raise _LeftOut("their fix changes no file of the corpus")
    tags = naming_tags(instance.text, (g.document for g in gold))
    tags |= {"repo": instance.repo} if instance.repo else {}
    tags |= {"snapshot": revision} if is_dated else {}
    return Item(instance.id, instance.text, tuple(gold), instance.id, tags, snapshot=revision)


def _gold(fix: FileFix, before: Snapshot, is_dated: bool) -> Iterator[Gold]:
    lines = before.corpus[fix.path].lines
    found = [changed_lines(hunk, lines) for hunk in fix.hunks]
    applied = [is_applied(hunk, lines) for hunk in fix.hunks]
    if not is_dated and (None in found or (applied and all(applied))):
        raise _LeftOut("the corpus does not hold the code as it was before their fix")
    numbers = sorted({number for numbers in found for number in numbers or ()})
    if not numbers:
        yield Gold(fix.path)
    for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        span = [number for _, number in run]
        yield Gold(fix.path, span[0], span[-1])


def _left_out_note(names: Sequence[str], reason: str) -> str:
    return f"issues left out because {reason}: {len(names):,}, such as {names[0]}"
