"""The words of a text, for telling copies and slices. No arm uses them."""

import re
from functools import lru_cache

import Stemmer

_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_WHOLE = re.compile(r"\w+")
# Chinese and Japanese have no spaces, so pairs of characters stand for words.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+)")
_IDLE = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by do does for from how in is it its not of on or py "
        "that the this to was what when where which with",
    )
)
_STEMMER = Stemmer.Stemmer("english")


def _words(text: str, word: re.Pattern[str]) -> frozenset[str]:
    pieces = _UNSPACED.split(text)
    pairs = {run[at : at + 2] for run in pieces[1::2] for at in range(max(1, len(run) - 1))}
    spaced = {part.lower() for part in word.findall(" ".join(pieces[::2]))} - _IDLE
    return frozenset([*_STEMMER.stemWords(list(spaced)), *pairs])


@lru_cache(1 << 14)
def words_of(text: str) -> frozenset[str]:
    """Stems, with identifiers split."""
    return _words(text, _PART)


@lru_cache(1 << 14)
def whole_words_of(text: str) -> frozenset[str]:
    """Stems, with each identifier as one."""
    return _words(text, _WHOLE)
