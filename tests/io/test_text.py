from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import InputError
from runner.io.records import read_jsonl
from runner.io.text import decode
from runner.io.yaml_file import read_yaml
from support import write

TEXT = "def café():\n    return '€'\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_gives_the_same_text(encoding, newline):
    assert decode(TEXT.replace("\n", newline).encode(encoding)) == TEXT


def test_a_declared_encoding_is_honoured():
    text = "# -*- coding: shift_jis -*-\nname = '日本語'\n"
    assert decode(text.encode("shift_jis")) == text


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
    path = write(".", {"any": data}) / "any"
    with suppress(InputError):
        assert all(isinstance(record.fields, dict) for record in read_jsonl(path))
    with suppress(InputError):
        assert read_yaml(path).path == path
