"""A file of scenarios: each a list of the user's turns, with the commands that check them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.io.records import Record, read_yaml_records, record
from runner.tasks.swe_file import Replacement, changes, check_keys, expected, files, words

_OF_A_SCENARIO = ("id", "files", "test", "protect", "turns")
_OF_A_TURN = ("say", "check", "tests", "expect", "edits")


@dataclass(frozen=True)
class Turn:
    say: str
    # Its check, if it has one, and the files that are written only while that runs.
    command: Sequence[str]
    tests: Mapping[str, str]
    expect: str | None
    # The reference: what `arm=oracle` does.
    edits: Sequence[Replacement]


@dataclass(frozen=True)
class ScenarioScript:
    id: str
    # The workspace at the start; without any, the corpus.
    files: Mapping[str, str]
    # The command behind the agent's own `test` tool.
    test: Sequence[str]
    protect: Sequence[str]
    turns: Sequence[Turn]


def read_scenarios(path: Path) -> Iterator[tuple[Record, ScenarioScript]]:
    found, names = list(read_yaml_records(path, "turns")), set()
    if not found:
        raise InputError(f"{path}: no scenarios")
    if "say" in found[0].fields:
        found = [Record(str(path), {"turns": [turn.fields for turn in found]})]
    for number, entry in enumerate(found, 1):
        check_keys(entry, _OF_A_SCENARIO)
        name, given = entry.text("id") or f"scenario{number}", entry.fields.get("turns")
        if name in names:
            raise entry.error(f"the id {name!r} is used twice")
        if not given or not isinstance(given, list):
            raise entry.error("a scenario needs a list of 'turns'")
        names.add(name)
        turns = [
            _turn(record(f"{entry.place}, turn {n}", {"say": turn} if isinstance(turn, str) else turn))
            for n, turn in enumerate(given, 1)
        ]
        yield (
            entry,
            ScenarioScript(name, files(entry, "files"), words(entry, "test"), words(entry, "protect"), turns),
        )


def _turn(entry: Record) -> Turn:
    check_keys(entry, _OF_A_TURN)
    if not (said := (entry.text("say") or "").strip()):
        raise entry.error("a turn needs 'say'")
    return Turn(said, words(entry, "check"), files(entry, "tests"), expected(entry), changes(entry, "edits"))
