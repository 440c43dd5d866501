"""Exact token counts in OpenAI's encodings."""

import os
import re
import threading
from functools import cached_property, lru_cache
from typing import Any

import regex
import tiktoken

from runner.errors import InputError, unknown
from runner.models.tokenizers.vocabularies import VOCABULARIES, cache_vocabulary, vocabulary_file

# Neither encoding's pattern can match across the start of a non-blank line, unless the line begins
# with "/". A text's count is therefore the sum of its segments' counts. Caching those means that a line
# is encoded only once, however often it is delivered or recounted during truncation.
_SEGMENT_END = re.compile(r"\n(?=[ \t]+\S|[^\s/])")
_SEGMENT_CACHE_SIZE = 1 << 19
# tiktoken's pattern matcher overflows its stack on a run of about a million characters.
_LONG_SEGMENT = 100_000

_environment_lock = threading.Lock()


class Tiktoken:
    is_estimate = False

    def __init__(self, encoding: str) -> None:
        if encoding not in VOCABULARIES:
            raise InputError(unknown("tokenizer.encoding", encoding, VOCABULARIES))
        self._encoding_name = encoding
        self._vocabulary_file = vocabulary_file(VOCABULARIES[encoding])
        self.digest = VOCABULARIES[encoding].sha256
        self._count_last = lru_cache(_SEGMENT_CACHE_SIZE)(self._count_segment)
        # Splitting at a line break is several times faster than splitting after it, but drops the break.
        self._count_ended = lru_cache(_SEGMENT_CACHE_SIZE)(lambda text: self._count_segment(text + "\n"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._encoding_name, self._vocabulary_file.read_bytes())

    def count(self, text: str) -> int:
        *ended, last = _SEGMENT_END.split(text)
        return sum(map(self._count_ended, ended)) + self._count_last(last)

    def _count_segment(self, segment: str) -> int:
        if len(segment) < _LONG_SEGMENT:
            return len(self.encoding.encode_ordinary(segment))
        pieces = regex.findall(self._definition["pat_str"], segment)
        return sum(len(self._encoding_without_pattern.encode_ordinary(piece)) for piece in pieces)

    # Loaded on first use, since a sweep that reuses every cell never counts tokens.
    @cached_property
    def encoding(self) -> tiktoken.Encoding:
        return tiktoken.Encoding(**self._definition)

    @cached_property
    def _encoding_without_pattern(self) -> tiktoken.Encoding:
        definition: dict[str, Any] = {**self._definition, "pat_str": r"(?s).+"}
        return tiktoken.Encoding(**definition)

    @cached_property
    def _definition(self) -> dict[str, Any]:
        from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

        # This environment variable is the only way to give tiktoken a file for a built-in encoding.
        with _environment_lock:
            previous = os.environ.get("TIKTOKEN_CACHE_DIR")
            os.environ["TIKTOKEN_CACHE_DIR"] = str(self._vocabulary_file.parent)
            try:
                return dict(ENCODING_CONSTRUCTORS[self._encoding_name]())
            finally:
                if previous is None:
                    del os.environ["TIKTOKEN_CACHE_DIR"]
                else:
                    os.environ["TIKTOKEN_CACHE_DIR"] = previous


def _unpickle(encoding: str, data: bytes) -> Tiktoken:
    """The pickle carries the vocabulary, since a remote worker may be unable to download it."""
    cache_vocabulary(VOCABULARIES[encoding], data)
    return Tiktoken(encoding)
