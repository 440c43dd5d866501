"""Reads a table of runs, and finds the columns that hold the task, the cost, the outcome and the steps."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError, unknown
from runner.io.records import Record, read_json, read_parquet
from runner.io.spreadsheet import NoHeader, read_csv
from runner.io.text import read_text

# For each flag, the usual names. A later tuple counts only if the table has none from an earlier one.
_USUAL_NAMES = {
    "--item": (
        ("instance_id", "task_id", "task_name", "task", "instance", "item", "item_id", "problem_id"),
        ("id", "problem", "issue", "case", "question_id"),
    ),
    "--success": (
        ("resolved", "is_resolved", "success", "solved", "passed", "pass", "correct"),
        ("outcome", "reward"),
        ("result", "score"),
    ),
    "--steps": (
        ("steps", "n_steps", "num_steps", "turns", "n_turns", "num_turns", "turn_count", "api_calls"),
    ),
}
_COST_WORDS = frozenset(("cost", "costs", "usd", "dollars", "$", "spend"))
# A cost column's name may have these words too. With any other, such as `cents` or `input`, it must be named.
_WHOLE_COST_WORDS = _COST_WORDS | {"total", "instance", "run", "task", "api", "in", "us"}
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_HEADER_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class NamedColumns:
    """The columns that the user named. The others are looked for under their usual names."""

    item: str | None = None
    costs: Sequence[str] = ()
    success: str | None = None
    steps: str | None = None


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+|\$", name)


def is_csv(path: Path) -> bool:
    return path.suffix.lower() in _CSV_SUFFIXES


class RunTable:
    def __init__(self, path: Path, known_column: str | None = None) -> None:
        """`known_column` helps to find a CSV file's header, and a list of rows inside a JSON object."""
        self.path = path
        self.rows = _read_rows(path, known_column.strip().lower() if known_column else None)
        if not self.rows:
            raise InputError(f"{path}: it has no rows")
        self.columns = list(dict.fromkeys(name for row in self.rows for name in row.fields))

    def named(self, flag: str, name: str) -> str:
        column = name.strip().lower()
        if column not in self.columns:
            raise InputError(f"{self.path}: {flag}: {unknown('or empty column', name, self.columns)}")
        return column

    def find(self, flag: str, name: str | None) -> str | None:
        if name:
            return self.named(flag, name)
        for usual in _USUAL_NAMES[flag]:
            found = [column for column in self.columns if "_".join(words_of(column)) in usual]
            # Steps decide nothing by default, so the first of several columns will do.
            if len(found) > 1 and flag != "--steps" and not self._are_equal(found):
                raise InputError(
                    f"{self.path}: {' and '.join(found)} could each be meant; add {flag} with one of them"
                )
            if found:
                return found[0]
        return None

    def require(self, flag: str, name: str | None) -> str:
        column = self.find(flag, name)
        if column is None:
            raise self._missing(flag, "names the task" if flag == "--item" else "says if a run succeeded")
        return column

    def costs(self, names: Sequence[str]) -> list[str]:
        if names:
            columns = [self.named("--cost", name) for name in names]
            if len(set(columns)) < len(columns):
                raise InputError("--cost names a column twice, which would count it twice")
            return columns
        found = self.cost_like_columns()
        if len(found) > 1:
            flags = " ".join(f"--cost {column}" for column in found)
            raise InputError(
                f"{self.path}: {' and '.join(found)} each look like a cost; add `{flags}` to add them up,"
                " or --cost with the one that is a run's whole cost"
            )
        if not found or not set(words_of(found[0])) <= _WHOLE_COST_WORDS:
            raise self._missing("--cost", "is a run's whole cost in dollars")
        return found

    def cost_like_columns(self) -> list[str]:
        return [column for column in self.columns if _COST_WORDS & set(words_of(column))]

    def _are_equal(self, columns: Sequence[str]) -> bool:
        return all(len({str(row.fields.get(column)) for column in columns}) == 1 for row in self.rows)

    def _missing(self, flag: str, purpose: str) -> InputError:
        return InputError(
            f"{self.path}: cannot tell which column {purpose}; add {flag} with one of:"
            f" {', '.join(self.columns[:40])}"
        )


def _read_rows(path: Path, known_column: str | None) -> list[Record]:
    item_names = [name for usual in _USUAL_NAMES["--item"] for name in usual]
    if path.suffix.lower() == ".parquet":
        return list(read_parquet(path))
    if path.suffix.lower() in _JSON_SUFFIXES:
        return list(read_json(path, *([known_column] if known_column else item_names)))
    if not is_csv(path):
        raise InputError(f"{path}: expected a table that ends in .csv, .tsv, .json, .jsonl or .parquet")
    if known_column:
        return list(read_csv(path, [known_column]))
    start = read_text(path, limit_lines=True)[:_HEADER_CHARACTERS].lower()
    spellings = [name.replace("_", separator) for name in item_names for separator in "_ -"]
    for name in dict.fromkeys(name for name in spellings if name in start):
        with suppress(NoHeader):
            return list(read_csv(path, [name]))
    if not start.strip():
        raise InputError(f"{path}: it has no rows")
    raise InputError(f"{path}: cannot tell which column names the task; add --item COLUMN")
