"""A file that cannot be read gets a message with the true cause."""

from pathlib import Path

import pytest

from runner.errors import InputError
from runner.io import text
from runner.io.records import json_values
from runner.io.spreadsheet import parse_whole_number, read_csv
from runner.io.trec import read_judged
from runner.io.yaml_file import read_yaml
from runner.launcher.spec_file import read_prices, read_spec_file
from runner.tasks.question_files import read_questions
from runner.trajectories.outcomes.columns import RunTable
from support import write


def saved(name, content):
    return write(".", {name: content}) / name


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("grid:\n_ arm: [grep]\n", 2),
        ("grid:\n__arm: [grep]\n", 2),
        ("grid:\n  arm:_[grep]\n", 2),
        ("grid:\n  arm_: [grep]\n", 2),
        ("grid: {arm:_grep}\n", 1),
        ("grid:\n  arm:\n    -_grep\n", 3),
        ("grid:\n  arm:\n   _- grep\n", 3),
        ("version:_1\ngrid: {arm: grep}\n", 1),
        ("version: 1\nquestion:_Why?\ngrid: {arm: grep}\n", 2),
        ("grid:_{}\n", 1),
    ],
)
@pytest.mark.parametrize(
    ("space", "name"), [("\xa0", "a no-break space"), ("\u3000", "an ideographic space")]
)
def test_a_false_space_in_a_spec_is_named_with_its_line(content, line, space, name):
    with pytest.raises(InputError, match=f"line {line}: .*found {name} .*retype it"):
        read_spec_file(saved("s.yaml", content.replace("_", space)))


def test_a_no_break_space_inside_text_stays_and_around_a_value_goes():
    content = "a: Note:_this_one\nb: |\n  _key:_value\nc: [x,_y]\nd: 4000_\n'_e': '_'\n"
    value = read_yaml(saved("a.yaml", content.replace("_", "\xa0"))).value
    expected = {"a": "Note:_this_one", "b": "_key:_value\n", "c": ["x", "y"], "d": 4000, "_e": "_"}
    assert repr(value) == repr(expected).replace("_", "\\xa0")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("version: '1'\nprices: {}", "version 1, not the text '1'; remove the quotes"),
        ("prices: {m: {input: '3.5'}}", "input must be a number, not the text '3.5'; remove the quotes"),
        ("prices:\n  m:\n    input:\n", "line 3: prices.m.input must be a number, but it is empty"),
        ("", "must be a mapping, but it is empty"),
        ("prices:\n\tm: {}", "line 2: .*found a tab; indent with spaces"),
        ("```yaml\nprices: {}\n```", "line 1: .*remove the ``` lines"),
    ],
)
def test_a_spec_is_described_as_it_was_typed(content, cause):
    with pytest.raises(InputError, match=cause):
        read_prices(saved("s.yaml", content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('// mine\n{"a": 1}', "no comments"),
        ('{"a": 1,\n}', "comma"),
        ("[1, ]", "comma"),
        ("```json\n{}\n```", "remove the ``` lines"),
        ('{"a":\xa01}', "no-break space"),
        ("{\u201ca\u201d: 1}", "left double quotation mark"),
    ],
)
def test_json_that_was_typed_or_pasted(content, cause):
    with pytest.raises(InputError, match=cause):
        list(json_values(saved("a.json", content)))


@pytest.mark.parametrize(
    "read",
    [
        lambda path: read_questions(path, None, "test"),
        lambda path: read_judged(path, saved("topics", "1 a")),
        lambda path: [RunTable(path)],
        lambda path: [RunTable(path, "arm")],
        lambda path: [read_yaml(path)],
    ],
)
def test_a_very_long_line_is_refused_before_it_is_read_to_its_end(read, monkeypatch):
    # Reading it to its end would meet the limit for a file, and give that error instead.
    monkeypatch.setattr(text, "check_size", lambda path, size: size < 20 << 20 or size == 200 << 20 or 1 / 0)
    with open("long.csv", "wb") as file:
        file.write(b"query,gold\r\n")
        file.truncate(200 << 20)
    with pytest.raises(InputError, match=r"long\.csv, line 2: longer than 16 MB"):
        list(read(Path("long.csv")))


@pytest.mark.parametrize("newline", [b"\n", b"\r"])
def test_a_large_file_of_short_lines_is_within_the_limit(newline):
    content = (b"x" * 999 + newline) * 18_000
    assert text.read_bytes(saved("a.csv", content), limit_lines=True) == content


def test_a_data_file_named_as_a_spec_is_refused_unread():
    with open("s.yaml", "wb") as file:
        file.truncate(5 << 20)
    with pytest.raises(InputError, match="over 4 MB, the limit for a spec"):
        read_spec_file(Path("s.yaml"))


def test_an_empty_table_says_so():
    with pytest.raises(InputError, match="the file is empty"):
        list(read_csv(saved("a.csv", ""), ["query"]))


def test_whole_numbers_as_spreadsheets_write_them():
    assert {parse_whole_number(cell) for cell in ("12", "12.0", "12.00", "1.2E+01", "\uff11\uff12")} == {12}
    assert {parse_whole_number(cell) for cell in ("1.000", "1,000", "1.5", "1.25E+01", "nan", "")} == {None}
