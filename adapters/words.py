"""Splits identifiers and queries into words and search terms."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

WORD = re.compile(r"\w+")
_NON_WORD_TO_SPACE = re.sub(rb"\W", b" ", bytes(range(256)))
_PART = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
# Chinese and Japanese are written without spaces.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]+)")
# Common English words that say nothing about which code is meant.
STOP_WORDS = frozenset(
    re.split(
        r"\s+",
        "a an and are as at be by can do does for from how i if in is it its of on or that the this to "
        "was we what when where which who why with",
    )
)
# A longer list, for requests and conversations, which are written in everyday language.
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


def find_words(text: str) -> list[str]:
    """The same as `WORD.findall`, and three times as fast on ASCII."""
    if not text.isascii():
        return WORD.findall(text)
    return text.encode().translate(_NON_WORD_TO_SPACE).decode().split()


@lru_cache(1 << 17)
def split_identifier(identifier: str) -> tuple[str, ...]:
    """Splits `getHTTPUser_2` into get, http, user and 2."""
    return tuple(map(str.lower, _PART.findall(identifier)))


def identifier_terms(identifier: str) -> tuple[str, ...]:
    """Returns an identifier's parts and, if there are several, their concatenation."""
    if not identifier.isascii():
        return _non_ascii_terms(identifier)
    return _with_concatenation(split_identifier(identifier))


def _with_concatenation(parts: tuple[str, ...]) -> tuple[str, ...]:
    return (*parts, "".join(parts)) if len(parts) > 1 else parts


def _non_ascii_terms(identifier: str) -> tuple[str, ...]:
    """Adds an unaccented copy of each accented term, and splits unspaced text into unigrams and bigrams."""
    pieces = _UNSPACED.split(identifier)
    spaced = [term for piece in pieces[::2] for term in _with_concatenation(split_identifier(piece))]
    terms = list(spaced)
    for term in spaced:
        unaccented = strip_accents(term)
        if unaccented != term:
            terms.append(unaccented)
    for run in pieces[1::2]:
        for size in (1, 2):
            terms += [run[start : start + size] for start in range(len(run) - size + 1)]
    return tuple(terms)


def strip_accents(text: str) -> str:
    """Removes accents and folds case."""
    letters = (letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", "".join(letters)).casefold()


def query_terms(query: str, split: Callable[[str], Sequence[str]] = identifier_terms) -> Counter[str]:
    """Counts how often each term occurs in the query."""
    keywords = set(query_words(query))
    return Counter(term for word in WORD.findall(query) if word in keywords for term in split(word))


def spelling_key(text: str) -> str:
    """Returns a key that is the same for `get_user`, `GetUser` and `get user`."""
    return "".join(WORD.findall(text)).replace("_", "").lower()


def looks_like_code(word: str) -> bool:
    """True for words such as `get_user` and `GetUser`, which do not occur in prose."""
    return "_" in word or len([part for part in split_identifier(word) if not part.isdigit()]) > 1


def query_words(query: str) -> list[str]:
    """Returns the query's distinct words in order. Stop words are dropped, unless nothing else is left."""
    words = list(dict.fromkeys(WORD.findall(query)))
    return [word for word in words if word.lower() not in STOP_WORDS] or words


def content_words(text: str) -> list[str]:
    """Returns the words in order, with repeats. Function words are dropped, unless nothing else is left."""
    words = WORD.findall(text)
    return [word for word in words if word.lower() not in FUNCTION_WORDS] or words
