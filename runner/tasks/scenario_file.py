"""Reads a file of scenarios. Each is a list of the user's turns, with the commands that check them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.io.records import Record, read_yaml_records, record
from runner.tasks.swe_file import (
    Replacement,
    check_keys,
    read_expect,
    read_files,
    read_replacements,
    read_words,
)

_SCENARIO_KEYS = ("id", "files", "test", "protect", "turns")
_TURN_KEYS = ("say", "check", "tests", "expect", "edits")


@dataclass(frozen=True)
class Turn:
    say: str
    # The command that checks the turn, if any, and the files that exist only while it runs.
    command: Sequence[str]
    tests: Mapping[str, str]
    expect: str | None
    # The reference solution, which `arm=oracle` applies.
    edits: Sequence[Replacement]


@dataclass(frozen=True)
class ScenarioScript:
    id: str
    # The workspace's starting files. If there are none, it starts as the corpus.
    files: Mapping[str, str]
    # The command that the agent's `test` tool runs.
    test: Sequence[str]
    protect: Sequence[str]
    turns: Sequence[Turn]


def read_scenarios(path: Path) -> Iterator[tuple[Record, ScenarioScript]]:
    entries = list(read_yaml_records(path, "turns"))
    if not entries:
        raise InputError(f"{path}: no scenarios; each needs a list of 'turns'")
    # A file that lists only turns is a single scenario.
    if "say" in entries[0].fields:
        entries = [Record(str(path), {"turns": [turn.fields for turn in entries]})]
    used_ids = set()
    for number, entry in enumerate(entries, 1):
        check_keys(entry, _SCENARIO_KEYS)
        scenario_id = entry.text("id") or f"scenario{number}"
        if scenario_id in used_ids:
            raise entry.error(f"the id {scenario_id!r} is used twice; give each scenario its own id")
        used_ids.add(scenario_id)
        turns = _read_turns(entry)
        scenario = ScenarioScript(
            id=scenario_id,
            files=read_files(entry, "files"),
            test=read_words(entry, "test"),
            protect=read_words(entry, "protect"),
            turns=turns,
        )
        yield entry, scenario


def _read_turns(scenario_entry: Record) -> list[Turn]:
    values = scenario_entry.fields.get("turns")
    if not values or not isinstance(values, list):
        raise scenario_entry.error("a scenario needs a list of 'turns'")
    turns = []
    for number, value in enumerate(values, 1):
        fields = {"say": value} if isinstance(value, str) else value
        turns.append(_read_turn(record(f"{scenario_entry.place}, turn {number}", fields)))
    return turns


def _read_turn(entry: Record) -> Turn:
    check_keys(entry, _TURN_KEYS)
    message = (entry.text("say") or "").strip()
    if not message:
        raise entry.error("a turn needs 'say', with the user's message")
    return Turn(
        say=message,
        command=read_words(entry, "check"),
        tests=read_files(entry, "tests"),
        expect=read_expect(entry),
        edits=read_replacements(entry, "edits"),
    )
