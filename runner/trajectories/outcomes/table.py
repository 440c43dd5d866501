"""Turns a table with a row for each run into arms."""

import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from runner.errors import InputError, unknown
from runner.io.records import Record
from runner.trajectories.outcomes.columns import NamedColumns, RunTable, words_of
from runner.trajectories.outcomes.runs import AgentRun, ArmGroup, ArmRuns
from runner.trajectories.outcomes.values import cell_text, read_amounts, read_outcome

log = logging.getLogger(__name__)

# Rows that differ in one of these are different experiments, and not repeats of one.
_EXPERIMENT_WORDS = (
    *("model", "llm", "agent", "scaffold", "harness", "experiment", "config", "variant", "arm", "strategy"),
    *("condition", "treatment", "setting", "dataset", "benchmark", "suite", "split", "provider"),
    *("temperature", "effort", "version", "repo", "repository"),
)
_REPEAT_WORDS = {
    "trial",
    "repeat",
    "rep",
    "replicate",
    "repetition",
    "run",
    "attempt",
    "seed",
    "sample",
    "epoch",
}
_MINOR_SHARE = 0.02
_MAX_ARMS = 200


@dataclass(frozen=True)
class RowChoice:
    """Which rows to read, and how they divide into questions."""

    # Each is COLUMN=GLOB. A row must match one glob for each column that is named.
    where: Sequence[str] = ()
    groups: Sequence[str] = ()
    # The columns whose values only tell repeats apart.
    repeats: Sequence[str] = ()


def read_arm_table(path: Path, name: str, named: NamedColumns, choice: RowChoice) -> ArmRuns:
    """Reads a table whose rows are all one arm's."""
    reader = _RowReader(RunTable(path, named.item), named, choice)
    return reader.arm(name, reader.rows)


def read_groups(
    path: Path, arm: str, baseline: str, named: NamedColumns, choice: RowChoice
) -> list[ArmGroup]:
    table = RunTable(path, arm)
    arm_column = table.named("--arm", arm)
    group_columns = [table.named("--group", name) for name in choice.groups]
    reader = _RowReader(table, named, choice)
    rows_by_group: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for row in reader.rows:
        group = " ".join(f"{column}={_required(row, column)}" for column in group_columns)
        rows_by_group[group][_required(row, arm_column)].append(row)
    if (count := sum(map(len, rows_by_group.values()))) > _MAX_ARMS:
        raise InputError(f"{path}: that makes {count:,} arms, and the limit is {_MAX_ARMS}; check --arm")

    groups = []
    for group, rows_by_arm in sorted(rows_by_group.items()):
        place = f"{path}, {group}" if group else str(path)
        advice = " Leave those rows out with --where, or group by another column." if group else ""
        baseline_name = _find_baseline(baseline, list(rows_by_arm))
        if baseline_name is None:
            raise InputError(f"{place}: --baseline: {unknown(arm_column, baseline, rows_by_arm)}{advice}")
        if len(rows_by_arm) == 1:
            raise InputError(
                f"{place}: every row's {arm_column} is {baseline!r}, so none is a candidate.{advice}"
            )
        _warn_of_similar_names(place, arm_column, list(rows_by_arm))
        reader.check_blank_parts(rows_by_arm, baseline_name)
        arms = {name: reader.arm(name, rows) for name, rows in sorted(rows_by_arm.items())}
        groups.append(ArmGroup(arms.pop(baseline_name), list(arms.values()), group))
    return groups


def _warn_of_similar_names(place: str, column: str, names: Sequence[str]) -> None:
    """A row that was typed as `Raw` or `raw.` would otherwise leave its arm unnoticed."""
    first_by_spelling: dict[str, str] = {}
    for name in names:
        spelling = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".,;")
        first = first_by_spelling.setdefault(spelling, name)
        if first != name:
            log.warning(
                "%s: %s has both %r and %r, which count as two arms; if they are one, spell them alike",
                *(place, column, first, name),
            )


def _find_baseline(typed: str, names: Sequence[str]) -> str | None:
    """A spreadsheet saves `false` as FALSE, so the case need match only where it tells two arms apart."""
    matches = [name for name in names if name == typed]
    matches = matches or [name for name in names if name.lower() == typed.strip().lower()]
    return matches[0] if len(matches) == 1 else None


def _required(row: Record, column: str) -> str:
    text = cell_text(row, column)
    if not text:
        raise row.error(f"{column} is blank; fill it in, or remove the row")
    return text


class _RowReader:
    def __init__(self, table: RunTable, named: NamedColumns, choice: RowChoice) -> None:
        self._table = table
        self._item = table.require("--item", named.item)
        self._success = table.require("--success", named.success)
        costs = table.costs(named.costs)
        steps = table.find("--steps", named.steps)
        self._repeats = [table.named("--repeat", name) for name in choice.repeats]
        self._used = {self._item, self._success, *costs, steps}
        self.rows = _chosen_rows(table, choice.where)

        numeric = [*costs, steps] if steps else costs
        parts = [read_amounts(self.rows, column, numeric) for column in costs]
        self._parts = {
            column: dict(zip(map(id, self.rows), amounts, strict=True))
            for column, amounts in zip(costs, parts, strict=True)
        }
        # A blank in a minor part, such as the cost of summaries, means none. In the main part it is unknown.
        parts.sort(key=lambda amounts: sum(filter(None, amounts)), reverse=True)
        all_steps = read_amounts(self.rows, steps, numeric) if steps else [None] * len(self.rows)
        self._runs: dict[int, AgentRun] = {}
        self._has_blank_part: set[int] = set()
        for row, step_count, *amounts in zip(self.rows, all_steps, *parts, strict=True):
            success, error = read_outcome(row, self._success)
            usd = None if amounts[0] is None else math.fsum(filter(None, amounts))
            # No task is solved for nothing. Agents write 0 where they know no price.
            usd = None if success and not usd else usd
            task = _required(row, self._item)
            self._runs[id(row)] = AgentRun(task=task, success=success, usd=usd, steps=step_count, error=error)
            if usd is not None and None in amounts:
                self._has_blank_part.add(id(row))
        self._source = (
            f"a table, with the task in {self._item}, the cost in {' plus '.join(costs)},"
            f" and the outcome in {self._success}"
        )

    def arm(self, name: str, rows: Sequence[Record]) -> ArmRuns:
        distinct = list(rows)
        # Without such a column, equal rows may be real repeats, as when failures stop at one limit.
        if self._repeats or any(_REPEAT_WORDS & set(words_of(column)) for column in self._table.columns):
            distinct = list({repr(sorted(row.fields.items())): row for row in rows}.values())
        self._check_repeats(name, distinct)
        notes = []
        if copies := len(rows) - len(distinct):
            notes.append(f"rows that copy another in every column, and count once: {copies:,}")
        if blanks := sum(id(row) in self._has_blank_part for row in distinct):
            notes.append(f"rows with a blank part of the cost, which counts as 0: {blanks:,}")
        return ArmRuns(name, [self._runs[id(row)] for row in distinct], self._source, notes)

    def check_blank_parts(self, rows_by_arm: Mapping[str, Sequence[Record]], baseline: str) -> None:
        """Taking a blank as 0 would give a candidate a saving, if the baseline pays much for that part."""
        totals = {
            column: math.fsum(amounts[id(row)] or 0 for row in rows_by_arm[baseline])
            for column, amounts in self._parts.items()
        }
        candidate_rows = [row for arm, rows in rows_by_arm.items() if arm != baseline for row in rows]
        for column, total in totals.items():
            if total <= _MINOR_SHARE * sum(totals.values()):
                continue
            for row in candidate_rows:
                if id(row) in self._has_blank_part and self._parts[column][id(row)] is None:
                    share = total / sum(totals.values())
                    raise row.error(
                        f"{column} is blank, but is {share:.0%} of the baseline's cost;"
                        " write 0 if there was none, or leave the whole cost blank if it is unknown"
                    )

    def _check_repeats(self, arm: str, rows: Sequence[Record]) -> None:
        """Averaging the runs of two models as if they were repeats would hide what differs between arms."""
        rows_by_task = defaultdict(list)
        for row in rows:
            rows_by_task[self._runs[id(row)].task].append(row)
        repeated = [repeats for repeats in rows_by_task.values() if len(repeats) > 1]
        for column in self._table.columns if repeated else ():
            if column not in (*self._used, *self._repeats) and (values := _experiments_in(column, repeated)):
                raise InputError(
                    f"{self._table.path}: the runs of {arm!r} on one task differ in {column}"
                    f" ({values[0][:120]!r} and {values[1][:120]!r}); add --group {column} to judge each"
                    f" apart, --where {column}=GLOB to keep one, or --repeat {column} to average them"
                )


def _experiments_in(column: str, repeated: Sequence[Sequence[Record]]) -> list[str]:
    """Returns the column's values on one task if they seem to name experiments, and else nothing."""
    values = [[str(row.fields.get(column, "")) for row in rows] for rows in repeated]
    example = next((sorted(set(texts)) for texts in values if len(set(texts)) > 1), [])
    words = [word for word in words_of(column) if word not in ("name", "id")]
    if not words or words[-1] in _EXPERIMENT_WORDS:
        return example if words else []
    # Any other column names experiments if a few labels tell apart the runs of every task.
    labels = {text for texts in values for text in texts}
    is_key = all(len(set(texts)) == len(texts) for texts in values) and 2 * len(labels) <= len(values)
    has_words = all(text[:1].isalpha() for text in labels)
    return example if is_key and has_words and not _REPEAT_WORDS & set(words) else []


def _chosen_rows(table: RunTable, where: Sequence[str]) -> list[Record]:
    globs_by_column = defaultdict(list)
    for condition in where:
        name, has_value, glob = condition.partition("=")
        if not has_value:
            raise InputError(f"--where {condition}: expected COLUMN=VALUE")
        globs_by_column[table.named("--where", name)].append(glob)
    rows = table.rows
    for column, globs in globs_by_column.items():
        texts = {cell_text(row, column) for row in table.rows}
        kept = set()
        for glob in globs:
            matches = {glob} & texts or {text for text in texts if fnmatchcase(text, glob)}
            if not matches:
                raise InputError(f"{table.path}: --where: {unknown(column, glob, texts)}")
            kept |= matches
        rows = [row for row in rows if cell_text(row, column) in kept]
    if not rows:
        raise InputError(f"{table.path}: no row meets every --where")
    return rows
