import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.corpora.toy import Toy
from runner.errors import InputError
from runner.io.folders import cache_folder
from runner.models.tokenizers.huggingface import HuggingFace
from runner.models.tokenizers.tiktoken_counter import Tiktoken
from runner.models.tokenizers.vocabularies import VOCABULARIES, vocabulary_file
from support import write

TEXT_FRAGMENTS = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "\t",
    "\r",
    "/",
    "//",
    ")",
    "'s",
    "x",
    "Ab",
    "12",
    "é",
    "中",
    "\x85",
    "\x1c",
    "\xa0",
]


@pytest.mark.parametrize("name", VOCABULARIES)
def test_counts_match_tiktoken(mirror, name):
    tokenizer = Tiktoken(name)

    @settings(max_examples=1500)
    @given(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=25).map("".join))
    def check(text):
        assert tokenizer.count(text) == len(tokenizer.encoding.encode_ordinary(text))

    check()
    long_lines = [" " * 150_000 + "x", "var a=b(1);" * 20_000]
    for text in [*long_lines, *(document.text for document in Toy().load().corpus)]:
        assert tokenizer.count(text) == len(tokenizer.encoding.encode_ordinary(text))


def test_special_tokens_and_a_million_spaces_are_ordinary_text(mirror):
    tokenizer = Tiktoken("o200k_base")
    assert tokenizer.count("<|endoftext|>") == 7
    # The longest all-space token is 128 characters long.
    assert tokenizer.count(" " * 1_000_000) == pytest.approx(1_000_000 / 128, abs=2)


@pytest.mark.parametrize("variable", ["CTXBENCH_MIRROR", "TIKTOKEN_CACHE_DIR"])
def test_a_local_vocabulary_file_works_offline(mirror, monkeypatch, variable):
    vocabulary = VOCABULARIES["cl100k_base"]
    name = "deep/cl100k_base.tiktoken" if variable == "CTXBENCH_MIRROR" else vocabulary.cache_name
    folder = write("offline", {name: vocabulary_file(vocabulary).read_bytes()})
    shutil.rmtree(cache_folder())
    monkeypatch.delenv("CTXBENCH_MIRROR")
    monkeypatch.setenv(variable, str(folder))
    assert Tiktoken("cl100k_base").count("hello world") == 2


def test_without_a_vocabulary_the_error_is_clear_and_nothing_is_estimated(cli, monkeypatch):
    monkeypatch.setenv("CTXBENCH_MIRROR", str(write("mirror", {"o200k_base.tiktoken": "forged"})))
    result = cli("arm=grep")
    assert (result.code, result.out) == (2, "")
    assert "tokenizer=chars4" in result.err
    assert "its SHA-256 is not" in result.err
    assert not Path("outputs").exists()


def test_a_huggingface_tokenizer_neither_truncates_nor_pads():
    padding_options = {
        "direction": "Right",
        "pad_to_multiple_of": None,
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "?",
    }
    definition = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 4}, **padding_options},
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"},
    }
    tokenizer = HuggingFace("unused", path=str(write("model", {"tokenizer.json": json.dumps(definition)})))
    assert [tokenizer.count("a " * n) for n in (0, 1, 300)] == [0, 1, 300]


def test_an_invalid_tokenizer_file_is_rejected():
    with pytest.raises(InputError, match="not a tokenizer"):
        HuggingFace("unused", path=str(write("model", {"tokenizer.json": "{}"})))
