"""Reduces terms to their English stems, so that `cookies` matches `cookie`."""

from functools import lru_cache

import Stemmer

from .words import identifier_terms

_STEMMER = Stemmer.Stemmer("english", 0)


@lru_cache(1 << 17)
def stems(identifier: str) -> tuple[str, ...]:
    return tuple(_STEMMER.stemWords(identifier_terms(identifier)))
