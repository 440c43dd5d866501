from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.errors import InputError
from runner.io.log_file import log_records
from runner.io.records import read_json
from runner.io.text import decode
from runner.io.yaml_file import read_yaml
from support import write

TEXT = "def café():\n    return '€'\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252"],
)
def test_every_way_of_saving_gives_the_same_text(encoding, newline):
    assert decode(TEXT.replace("\n", newline).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    ("encoding", "word"), [("shift_jis", "日本語"), ("iso-8859-15", "€"), ("koi8-r", "да")]
)
def test_a_declared_encoding_is_honoured(encoding, word):
    text = f"# -*- coding: {encoding} -*-\nname = '{word}\\n'\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize(
    ("encoding", "query"),
    [
        ("cp1252", "où est vérifié le mot de passe"),
        ("cp1252", "wo wird die Größe geprüft"),
        ("cp1251", "как сохранить настройки"),
        ("shift_jis", "パスワードはどこで確認されますか"),
    ],
)
def test_a_legacy_encoding_is_guessed_and_reported(encoding, query, rows):
    text = "query,gold\n" + f"{query},a.py\n" * rows
    guesses = []
    assert decode(text.encode(encoding), guesses.append) == text
    assert len(guesses) == 1


# Text that looks like another encoding, or like the start of a binary format.
MISLEADING = [
    "+AGE-",
    "+/v8-",
    "~{<:Ky2;S{#~}",
    "\x1b[31m",
    "\x1b$B$3$s\x1b(B",
    "# coding: shift_jis\n",
    "# coding: cp864\n",
    '<meta charset="cp1251">',
    '<?xml version="1.0" encoding="utf-16"?>',
    "\\~%",
    "GIF89a",
    "%PDF-1.4",
    "plain words " * 30,
]
# NUL marks a binary file, line ends are normalised, and a byte-order mark is dropped.
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(MISLEADING) | st.text(CHARACTERS, max_size=8), max_size=6).map("".join))
def test_valid_utf8_is_returned_exactly_and_without_a_warning(text):
    assert decode(text.encode(), on_guess=pytest.fail) == text


def test_empty_and_one_byte_files_are_returned_exactly():
    for text in ["", *(chr(code) for code in range(1, 128) if chr(code) != "\r")]:
        assert decode(text.encode(), on_guess=pytest.fail) == text


def test_non_ascii_text_after_the_first_megabytes():
    text = "plain words\n" * 300_000 + "→ é\n"
    assert decode(text.encode(), on_guess=pytest.fail) == text


@pytest.mark.parametrize("first", ["a", "é"])
@pytest.mark.parametrize("padding", [0, 8, 4096])
def test_a_log_cut_in_the_middle_of_a_character(first, padding):
    data = f'{{"text": "{first}"}}\n{{"text": "日'.encode()[:-1] + bytes(padding)
    assert [value for _, value in log_records(write(".", {"log": data}) / "log", print)] == [{"text": first}]


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\0" * 50, bytes(range(1, 256)) * 4])
def test_binary_files_are_no_text(data):
    assert decode(data) is None


def test_yaml_keeps_words_and_versions_as_typed():
    write(".", {"a.yaml": "a: off\nb: 3.10\nc: 1e-3\nd: '1'\ne: &x {n: 1}\nf: {<<: *x, m: 2}\n"})
    file = read_yaml(Path("a.yaml"), lambda trail: trail == ("b",))
    assert file.value == {"a": "off", "b": "3.10", "c": 0.001, "d": "1", "e": {"n": 1}, "f": {"n": 1, "m": 2}}
    assert file.place(("f", "m")) == "a.yaml, line 6"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2\n", "line 2: 'a' is given twice"),
        ("a: &a [*a]\n", "nested"),
        ("a: [\n", "not valid YAML"),
    ],
)
def test_bad_yaml_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read_yaml(write(".", {"a.yaml": text}) / "a.yaml")


@given(st.binary(max_size=60) | st.text('{}[]":,&*a1 \n-<\\ud8', max_size=40).map(str.encode))
def test_any_bytes_are_read_or_refused(data):
    """It fails on any other exception."""
    path = write(".", {"any": data}) / "any"
    with suppress(InputError):
        list(read_json(path, "text"))
    with suppress(InputError):
        read_yaml(path)


def test_a_replaced_byte_is_never_silent():
    guesses = []
    text = decode("où est le café, à côté du thé?\n".encode() * 3 + b"caf\xe9", guesses.append)
    assert (text[-4:], guesses) == ("caf\ufffd", ["utf-8 with its invalid bytes replaced"])


@pytest.mark.parametrize("levels", [5, 30])
@pytest.mark.parametrize("layout", ["[{}]", "{{<<: [{}]}}"])
def test_aliases_that_multiply_are_refused_before_they_are_expanded(levels, layout, monkeypatch):
    monkeypatch.delattr("runner.io.yaml_file._ValueBuilder")
    lines = [f"a{n + 1}: &a{n + 1} " + layout.format(", ".join([f"*a{n}"] * 10)) for n in range(levels)]
    with pytest.raises(InputError, match="expands to more than 50,000 values"):
        read_yaml(write(".", {"a.yaml": "\n".join(["a0: &a0 {x: 1}", *lines])}) / "a.yaml")
