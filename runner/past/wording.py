"""The words of a text, for telling copies and slices. No arm uses them."""

import re
from functools import lru_cache

import Stemmer

_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_IDLE = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by do does for from how in is it its not of on or py "
        "that the this to was what when where which with",
    )
)
_STEMMER = Stemmer.Stemmer("english")


@lru_cache(1 << 14)
def words_of(text: str) -> frozenset[str]:
    """Stems, with identifiers split."""
    return frozenset(_STEMMER.stemWords(list({part.lower() for part in _PART.findall(text)} - _IDLE)))
