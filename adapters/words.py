"""Identifiers, and the words in them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

WORD = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
# Chinese and Japanese are written without spaces.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+)")
# English function words: they say nothing about which code is meant.
STOP_WORDS = frozenset(
    re.split(
        r"\s+",
        "a an and are as at be by can do does for from how i if in is it its of on or that the this to "
        "was we what when where which who why with",
    )
)
# With the rest of them, for requests and conversations, which are written as people speak.
FUNCTION_WORDS = STOP_WORDS | frozenset(
    re.split(
        r"\s+",
        "about above after again all also am any because been before being below between both but could did "
        "doing down during each few further had has have having he her here hers him his into just me might "
        "more most must my no nor not off once only other our ours out over own please same shall she should "
        "so some such than their them then there these they those through too under until up us very were "
        "while whom will would you your yours",
    )
)


@lru_cache(1 << 17)
def parts(identifier: str) -> tuple[str, ...]:
    """`getHTTPUser_2` gives get, http, user, 2."""
    return tuple(part.lower() for part in _PART.findall(identifier))


def terms(identifier: str) -> tuple[str, ...]:
    """The parts of an identifier and, if it has several, the whole of it."""
    if not identifier.isascii():
        return _foreign_terms(identifier)
    return _with_whole(parts(identifier))


def _with_whole(found: tuple[str, ...]) -> tuple[str, ...]:
    return (*found, "".join(found)) if len(found) > 1 else found


def _foreign_terms(identifier: str) -> tuple[str, ...]:
    """Each accented term also without its accents, and unspaced text as its characters and their pairs."""
    pieces = _UNSPACED.split(identifier)
    spaced = [term for piece in pieces[::2] for term in _with_whole(parts(piece))]
    plain = [bare for term in spaced if (bare := unaccented(term)) != term]
    pairs = [
        run[at : at + size] for run in pieces[1::2] for size in (1, 2) for at in range(len(run) - size + 1)
    ]
    return (*spaced, *plain, *pairs)


def unaccented(text: str) -> str:
    kept = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", "".join(kept)).casefold()


def query_terms(query: str, split: Callable[[str], Sequence[str]] = terms) -> Counter[str]:
    """How often the query asks for each term."""
    kept = set(query_words(query))
    return Counter(term for word in WORD.findall(query) if word in kept for term in split(word))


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


def content_words(text: str) -> list[str]:
    """In order, with repeats, and without function words unless there is nothing else."""
    words = WORD.findall(text)
    return [word for word in words if word.lower() not in FUNCTION_WORDS] or words
