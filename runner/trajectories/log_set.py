"""Finds the logs under some paths, reads them, and decides which file each request counts in."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from runner.errors import InputError
from runner.io.text import storable
from runner.models.metering.ledger import total_tokens
from runner.trajectories.log_reading import content_digest, log_name, read_log
from runner.trajectories.parallel import Input, OnProgress, Output, map_on_cores
from runner.trajectories.readers.registry import all_readers
from runner.trajectories.trajectory import LoggedRequest, SideRequest, Trajectory, TrajectoryEvent

log = logging.getLogger(__name__)

Holder = TypeVar("Holder", TrajectoryEvent, SideRequest)

_LOG_ENDINGS = (".jsonl", ".ndjson", ".json", ".traj", ".sse")
_MAX_WARNINGS = 50


@dataclass(frozen=True)
class LogPath:
    path: Path
    # The path as the user would write it.
    label: str
    # Names its trajectories. No two files have the same.
    name: str
    # True if the user named this file, and not a folder that holds it.
    was_named: bool


@dataclass
class BilledTrajectory:
    """A trajectory without its messages."""

    facts: Trajectory
    # In the order of `Trajectory.requests`.
    requests: list[LoggedRequest]
    # The positions in `requests` of those that count in another trajectory.
    copies: set[int] = field(default_factory=set)
    # The id of the trajectory that started it, or that it was forked from.
    parent: str | None = None
    # What the ids start with that were made up for requests that have none.
    made_up_id: str | None = None

    @property
    def own_requests(self) -> list[LoggedRequest]:
        return [request for position, request in enumerate(self.requests) if position not in self.copies]


@dataclass
class BilledLog:
    file: LogPath
    is_log: bool
    trajectories: list[BilledTrajectory]
    problems: list[str]


@dataclass(frozen=True)
class LogSet:
    logs: Sequence[BilledLog]
    skipped_files: int
    damaged_lines: int
    # The requests that were in more than one place, and are counted once.
    repeated_requests: int
    # The requests that a fork only repeats from a log that is absent, and are counted nowhere.
    uncounted_requests: int = 0

    @property
    def trajectories(self) -> list[BilledTrajectory]:
        return [trajectory for billed in self.logs for trajectory in billed.trajectories]

    def notes(self) -> Iterator[str]:
        if self.damaged_lines:
            yield f"damaged lines were skipped: {self.damaged_lines:,}"
        if self.skipped_files:
            yield f"files that are not logs, and were skipped: {self.skipped_files:,}"
        if self.repeated_requests:
            yield f"requests repeated by a fork, a resume or a copy, counted once: {self.repeated_requests:,}"
        if self.uncounted_requests:
            yield (
                "requests that a fork repeats from a parent whose log was not read, and so are not counted:"
                f" {self.uncounted_requests:,}"
            )


def read_log_set(
    paths: Sequence[tuple[str, Path]],
    reader_files: Sequence[Path] = (),
    on_progress: OnProgress | None = None,
) -> LogSet:
    """Takes each path as typed and as found. Warns of what it skips, and fails if that is everything."""
    files, other_count = find_files(paths, reader_files)
    read = list(map_files(partial(_read_requests, tuple(reader_files)), files, files, on_progress))
    logs = [
        billed for billed in read if billed.is_log or (billed.file.was_named and _is_empty(billed.file.path))
    ]
    if not logs:
        problem = next((billed.problems[0] for billed in read if billed.problems), None)
        raise InputError(
            f"{', '.join(label for label, _ in paths)}: no usage found; expected an agent's log, a provider's"
            f" replies or a ledger{f' ({problem})' if problem else ''}; for another format, name a reader"
            " with --reader or task.reader"
        )
    problems = [problem for billed in logs for problem in billed.problems]
    warnings = [
        *problems,
        *(message for billed in read if not billed.is_log for message in _why_skipped(billed)),
    ]
    for message in warnings[:_MAX_WARNINGS]:
        log.warning("%s", message)
    if len(warnings) > _MAX_WARNINGS:
        log.warning("and %d more lines or files were skipped", len(warnings) - _MAX_WARNINGS)
    trajectories = _originals_first(logs)
    copies = _count_each_request_once(trajectories)
    uncounted = _count_absent_originals(trajectories)
    return LogSet(logs, other_count + len(read) - len(logs), len(problems), copies - uncounted, uncounted)


def read_files(files: Sequence[LogPath], reader_files: Sequence[Path] = ()) -> list[BilledLog]:
    """Reads a few files in this process, and warns of nothing. Each request counts once among them."""
    logs = [_read_requests(reader_files, file) for file in files]
    _count_each_request_once(_originals_first(logs))
    return logs


def usual_paths(
    reader_files: Sequence[Path] = (), advice: str = "name a file or folder"
) -> list[tuple[str, Path]]:
    """Returns the agents' usual folders that hold anything, for `read_log_set`, and logs their names."""
    usual = dict.fromkeys(folder for reader in all_readers(reader_files) for folder in reader.usual_folders())
    found = [folder for folder in usual if folder.is_file() or any(folder.glob("*"))]
    if not found:
        raise InputError(f"no logs in {', '.join(map(str, usual))}; {advice}")
    log.info("reading %s", ", ".join(map(str, found)))
    return [(str(folder), folder) for folder in found]


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0


def _why_skipped(billed: BilledLog) -> Iterator[str]:
    """A file that cannot be parsed may be a damaged log, so it is named. Other files are only counted."""
    if billed.problems:
        yield billed.problems[0]
    elif billed.file.was_named:
        yield f"{billed.file.label}: skipped, since it is not a log"


def find_files(paths: Sequence[tuple[str, Path]], reader_files: Sequence[Path]) -> tuple[list[LogPath], int]:
    """Returns the files that may be logs, each once, and the number of the folders' other files."""
    containers = [pattern for reader in all_readers(reader_files) for pattern in reader.containers]
    companions = [pattern for reader in all_readers(reader_files) for pattern in reader.companions]
    found: dict[str, LogPath] = {}
    names: Counter[str] = Counter()
    other_count = 0
    for typed, root in paths:
        for path, label in _files_under(typed, root):
            was_named = label == typed
            if not was_named and any(map(path.match, companions)):
                continue
            may_be_log = path.name.lower().removesuffix(".gz").endswith(_LOG_ENDINGS) or (
                any(map(path.match, containers)) and (path.suffix != ".parquet" or path.stem == "requests")
            )
            if not was_named and not (may_be_log and path.is_file()):
                other_count += 1
            elif (real_path := os.path.realpath(path)) not in found:
                name = log_name(path)
                names[name] += 1
                unique_name = name if names[name] == 1 else f"{name} ({names[name]})"
                found[real_path] = LogPath(path, storable(label), unique_name, was_named)
    return list(found.values()), other_count


def _files_under(typed: str, root: Path) -> Iterator[tuple[Path, str]]:
    if not root.is_dir():
        yield root, typed
    elif (root / "requests.parquet").exists():
        # A cell's folder stands for its ledger.
        yield root / "requests.parquet", typed
    else:
        for folder, subfolders, names in os.walk(root, onerror=_warn_of_folder):
            subfolders[:] = sorted(name for name in subfolders if name != ".git")
            for name in sorted(names):
                path = Path(folder, name)
                yield path, os.path.join(typed, path.relative_to(root))


def _warn_of_folder(error: OSError) -> None:
    log.warning("%s: skipped: %s", error.filename, error.strerror)


def map_files(
    work: Callable[[Input], Output],
    inputs: Sequence[Input],
    files: Sequence[LogPath],
    on_progress: OnProgress | None = None,
) -> Iterator[Output]:
    """Yields the work's result for each input, in order. The files' size decides whether to use all cores."""
    return map_on_cores(work, inputs, sum(file.path.stat().st_size for file in files), on_progress)


def _read_requests(reader_files: Sequence[Path], file: LogPath) -> BilledLog:
    readers = all_readers(reader_files)
    content = read_log(file.path, file.name, readers, needs_text=False)
    digest = None
    trajectories: list[BilledTrajectory] = []
    for trajectory in content.trajectories:
        requests = list(trajectory.requests())
        origin = None
        if file.path.is_file() and any(request.id is None for request in requests):
            # Without ids, only a file with the same records can be told to be a copy.
            digest = digest or content_digest(file.path, readers)[:24]
            origin = f"{digest} {len(trajectories)}"
            requests = [
                r if r.id else replace(r, id=f"{origin} {position}") for position, r in enumerate(requests)
            ]
        facts = replace(
            trajectory, events=(), scoring_points=(), system="", tools=(), side_requests=(), branches=()
        )
        trajectories.append(BilledTrajectory(facts, requests, made_up_id=origin))
    return BilledLog(file, content.is_log, trajectories, content.problems)


def read_messages(billed: BilledLog, reader_files: Sequence[Path]) -> Iterator[Trajectory]:
    """Reads a log again, with its messages. A request that counts elsewhere is marked as inherited."""
    content = read_log(billed.file.path, billed.file.name, all_readers(reader_files))
    for trajectory, summary in zip(content.trajectories, billed.trajectories, strict=False):
        yield _with_copies_marked(trajectory, summary) if summary.copies else trajectory


def _with_copies_marked(trajectory: Trajectory, summary: BilledTrajectory) -> Trajectory:
    """Requests are matched by id, since a log that is read without its text may branch in other places."""
    repeated = [summary.requests[position] for position in summary.copies]
    repeated_ids = {request.id for request in repeated if not request.is_inherited}
    if summary.made_up_id and any((key or "").startswith(f"{summary.made_up_id} ") for key in repeated_ids):
        # The whole file is a copy.
        repeated_ids.add(None)
    # One trajectory may hold both an original and its copy.
    originals = {request.id: request.usage for request in summary.own_requests}
    copies = set()
    for request in trajectory.requests():
        if request.is_inherited or request.id not in repeated_ids:
            continue
        if request.id in originals and originals[request.id] == request.usage:
            del originals[request.id]
        else:
            copies.add(id(request))

    def marked(holder: Holder) -> Holder:
        if holder.request is None or id(holder.request) not in copies:
            return holder
        return replace(holder, request=replace(holder.request, is_inherited=True))

    return replace(
        trajectory,
        events=list(map(marked, trajectory.events)),
        branches=[replace(branch, events=list(map(marked, branch.events))) for branch in trajectory.branches],
        side_requests=list(map(marked, trajectory.side_requests)),
    )


def _originals_first(logs: Sequence[BilledLog]) -> list[BilledTrajectory]:
    """A parent that a log names comes before it. Otherwise the original is taken to have ended first."""
    found = [(trajectory, billed.file.path) for billed in logs for trajectory in billed.trajectories]
    # A log without times, such as Claude Code's `stream-json`, comes last.
    ends = {id(t): max(request.when or "" for request in t.requests) or "9999" for t, _ in found}
    # The path settles a tie, so that the order of the arguments does not.
    found.sort(key=lambda pair: (ends[id(pair[0])], os.path.abspath(pair[1])))
    by_session = {t.facts.session: t for t, _ in reversed(found) if t.facts.session}

    def place(trajectory: BilledTrajectory) -> tuple[str, int]:
        lineage = {id(trajectory)}
        while (parent := by_session.get(trajectory.facts.parent or "")) and id(parent) not in lineage:
            lineage.add(id(parent))
            trajectory = parent
        return max(ends[key] for key in lineage), len(lineage)

    return sorted((trajectory for trajectory, _ in found), key=place)


def _count_absent_originals(trajectories: Sequence[BilledTrajectory]) -> int:
    sessions = {None, *(trajectory.facts.session for trajectory in trajectories)}
    orphans = [trajectory for trajectory in trajectories if trajectory.facts.parent not in sessions]
    return sum(request.is_inherited for trajectory in orphans for request in trajectory.requests)


def _reliability(request: LoggedRequest) -> tuple[bool, bool, int]:
    """Logged usage beats a share of a total. A smaller copy was taken while the reply was still streaming."""
    tokens = total_tokens(request.usage) or 0
    return tokens > 0, not (request.is_apportioned or request.is_output_estimated), tokens


def _count_each_request_once(trajectories: Sequence[BilledTrajectory]) -> int:
    """Marks the copies, and links each trajectory to its parent. Returns the number of copies."""
    by_session = {t.facts.session: t.facts.id for t in reversed(trajectories) if t.facts.session}
    owners: dict[str | None, tuple[BilledTrajectory, int]] = {}
    for trajectory in trajectories:
        trajectory.parent = by_session.get(trajectory.facts.parent or "", trajectory.facts.parent)
        for position, request in enumerate(trajectory.requests):
            if request.is_inherited:
                trajectory.copies.add(position)
            elif request.id not in owners:
                owners[request.id] = trajectory, position
            else:
                owner, owner_position = owners[request.id]
                if owner is not trajectory:
                    trajectory.parent = trajectory.parent or owner.facts.id
                if _reliability(request) > _reliability(owner.requests[owner_position]):
                    owner.copies.add(owner_position)
                    owners[request.id] = trajectory, position
                else:
                    trajectory.copies.add(position)
    return sum(len(trajectory.copies) for trajectory in trajectories)
