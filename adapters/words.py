"""Identifiers, and the words in them."""

import re
from functools import lru_cache

WORD = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
# English function words: they say nothing about which code is meant.
STOP_WORDS = frozenset(
    re.split(
        r"\s+",
        "a an and are as at be by can do does for from how i if in is it its of on or that the this to "
        "was we what when where which who why with",
    )
)


@lru_cache(1 << 17)
def parts(identifier: str) -> tuple[str, ...]:
    """`getHTTPUser_2` gives get, http, user, 2."""
    return tuple(part.lower() for part in _PART.findall(identifier))


def terms(identifier: str) -> tuple[str, ...]:
    """The parts of an identifier and, if it has several, the whole of it."""
    found = parts(identifier)
    return (*found, "".join(found)) if len(found) > 1 else found


def letters(text: str) -> str:
    """The same for `get_user`, `GetUser` and `get user`."""
    return "".join(WORD.findall(text)).replace("_", "").lower()


def looks_like_code(word: str) -> bool:
    """True for `get_user` and `GetUser`, which nobody writes in prose."""
    return "_" in word or len([part for part in parts(word) if not part.isdigit()]) > 1


def query_words(query: str) -> list[str]:
    """The query's words in order, once each, without stop words unless there is nothing else."""
    words = list(dict.fromkeys(WORD.findall(query)))
    return [word for word in words if word.lower() not in STOP_WORDS] or words
