"""Terms reduced to their English stems, so that `cookies` finds `cookie`."""

from functools import lru_cache

import Stemmer

from .words import terms

_STEMMER = Stemmer.Stemmer("english", 0)


@lru_cache(1 << 17)
def stems(identifier: str) -> tuple[str, ...]:
    return tuple(_STEMMER.stemWords(terms(identifier)))
