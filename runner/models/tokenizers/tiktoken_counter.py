"""Exact counts in OpenAI's encodings."""

import os
import re
import threading
from functools import cached_property, lru_cache
from typing import Any

import regex
import tiktoken

from runner.errors import InputError, unknown
from runner.models.tokenizers.vocabularies import VOCABULARIES, keep_vocabulary, vocabulary_file

# Neither encoding's pattern can match across the start of a line that holds text, unless the line
# begins with "/". So counts add up over these segments, and a line is encoded once however often
# it is delivered or the budget's cut is tried.
_SEGMENT_START = re.compile(r"(?<=\n)(?=[ \t]+\S|[^\s/])")
_REMEMBERED_SEGMENTS = 1 << 19
# tiktoken's pattern matcher overflows its stack on a run of about a million characters.
_LONG_SEGMENT = 100_000

_environment = threading.Lock()


class Tiktoken:
    is_estimate = False

    def __init__(self, encoding: str) -> None:
        if encoding not in VOCABULARIES:
            raise InputError(unknown("tokenizer.encoding", encoding, VOCABULARIES))
        self._name = encoding
        self._file = vocabulary_file(VOCABULARIES[encoding])
        self.digest = VOCABULARIES[encoding].sha256
        self._count_segment = lru_cache(_REMEMBERED_SEGMENTS)(self._encode_segment)

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_vocabulary, (self._name, self._file.read_bytes())

    def count(self, text: str) -> int:
        return sum(map(self._count_segment, _SEGMENT_START.split(text)))

    def _encode_segment(self, segment: str) -> int:
        if len(segment) < _LONG_SEGMENT:
            return len(self.encoding.encode_ordinary(segment))
        pieces = regex.findall(self._definition["pat_str"], segment)
        return sum(len(self._without_pattern.encode_ordinary(piece)) for piece in pieces)

    # Loaded on first use: a sweep that reuses every cell counts nothing.
    @cached_property
    def encoding(self) -> tiktoken.Encoding:
        return tiktoken.Encoding(**self._definition)

    @cached_property
    def _without_pattern(self) -> tiktoken.Encoding:
        definition: dict[str, Any] = {**self._definition, "pat_str": r"(?s).+"}
        return tiktoken.Encoding(**definition)

    @cached_property
    def _definition(self) -> dict[str, Any]:
        from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

        # The variable is the only way to hand tiktoken a file for one of its own encodings.
        with _environment:
            before = os.environ.get("TIKTOKEN_CACHE_DIR")
            os.environ["TIKTOKEN_CACHE_DIR"] = str(self._file.parent)
            try:
                return dict(ENCODING_CONSTRUCTORS[self._name]())
            finally:
                if before is None:
                    del os.environ["TIKTOKEN_CACHE_DIR"]
                else:
                    os.environ["TIKTOKEN_CACHE_DIR"] = before


def _with_vocabulary(encoding: str, data: bytes) -> Tiktoken:
    """On a worker, which may reach no index."""
    keep_vocabulary(VOCABULARIES[encoding], data)
    return Tiktoken(encoding)
