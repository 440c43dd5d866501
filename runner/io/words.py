"""Splits text into word stems, to detect copied text and to assign items to slices. No arm uses this."""

import re
from functools import lru_cache

import Stemmer

_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_WHOLE_WORD = re.compile(r"\w+")
# Chinese and Japanese have no spaces, so pairs of characters stand for words.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+)")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by do does for from how in is it its not of on or py "
        "that the this to was what when where which with",
    )
)
_STEMMER = Stemmer.Stemmer("english")


def _stems(text: str, word_pattern: re.Pattern[str]) -> frozenset[str]:
    # The odd pieces are Chinese or Japanese, and the even ones are the text between them.
    pieces = _UNSPACED.split(text)
    pairs = {run[start : start + 2] for run in pieces[1::2] for start in range(max(1, len(run) - 1))}
    words = {part.lower() for part in word_pattern.findall(" ".join(pieces[::2]))} - _STOP_WORDS
    return frozenset([*_STEMMER.stemWords(list(words)), *pairs])


@lru_cache(1 << 14)
def split_stems(text: str) -> frozenset[str]:
    """Returns the word stems, splitting identifiers into their parts."""
    return _stems(text, _IDENTIFIER_PART)


@lru_cache(1 << 14)
def identifier_stems(text: str) -> frozenset[str]:
    """Returns the word stems, keeping each identifier as one word."""
    return _stems(text, _WHOLE_WORD)
