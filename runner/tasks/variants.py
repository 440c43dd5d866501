"""Other ways to ask for a name: split into words, mistyped, qualified, or made up."""

import itertools
import posixpath
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import regex

from runner.contract import Corpus
from runner.errors import InputError, unknown
from runner.evaluation.gold.definitions import Definition
from runner.evaluation.items import Item
from runner.io.digests import seeded_number

KNOWN = ("exact", "split", "typo", "qualified", "absent")
_BREAK = regex.compile(r"_+|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})")
# Files that stand for their folder.
_FOLDER_FILES = ("__init__", "index", "mod")
# An absent name is further than this from every real one, so that it is no typo.
_SLIPS = 2


def read_variants(variants: Sequence[str] | str) -> list[str]:
    names = [variants] if isinstance(variants, str) else variants
    if not isinstance(names, list | tuple) or not names:
        raise InputError(f"task.variants is empty or no list; choose from {', '.join(KNOWN)}")
    for variant in names:
        if variant not in KNOWN:
            raise InputError(unknown("task.variants entry", str(variant), KNOWN))
    return list(dict.fromkeys(names))


class QueryVariantGenerator:
    def __init__(self, by_name: Mapping[str, Sequence[Definition]], corpus: Corpus, seed: int) -> None:
        self._by_name, self._corpus, self._seed = by_name, corpus, seed
        self._spellings = Counter(map(_letters, by_name))

    def vary(self, item: Item, variants: Sequence[str]) -> Iterator[Item]:
        name = item.query
        for variant in variants:
            # `UserModel` and `user_model` split alike, and no arm can tell which was meant.
            collides = variant in ("split", "typo") and self._spellings[_letters(name)] > 1
            tags = {**item.tags, "variant": variant, "collides": str(collides).lower()}
            varied = replace(item, id=f"{name}:{variant}", tags=tags)
            if variant == "split":
                varied = replace(varied, query=split(name))
            elif variant == "typo":
                varied = replace(varied, query=typo(name, self._spellings, self._seed))
            elif variant == "qualified":
                varied = self._qualified(varied)
            elif variant == "absent":
                tags = {"variant": variant}
                varied = replace(varied, query=self._absent(name), gold=(), tags=tags, expects_nothing=True)
            yield varied

    def _qualified(self, item: Item) -> Item:
        """One definition's class or module goes in front, and only the definitions there stay gold."""
        holders = [_holder(definition) for definition in self._by_name[item.query]]
        holder = holders[seeded_number(self._seed, "qualified", item.query) % len(holders)]
        gold = tuple(gold for gold, its in zip(item.gold, holders, strict=True) if its == holder)
        tags = {**item.tags, "ambiguous": str(len(gold) > 1).lower()}
        return replace(item, query=f"{holder}.{item.query}", gold=gold, tags=tags)

    def _absent(self, name: str) -> str:
        """The name with its last word swapped for others from the corpus, so that it looks at home there."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extractOne

        head = split(name).split()[:-1] or [split(name)]
        for attempt in itertools.count():
            picks = (seeded_number(self._seed, "absent", name, attempt, n) for n in range(1 + attempt // 10))
            words = [*head, *(self._words[pick % len(self._words)] for pick in picks)]
            joined = _letters("".join(words))
            is_near = extractOne(joined, self._defined, scorer=OSA.distance, score_cutoff=_SLIPS)
            if joined not in self._written and not is_near:
                if "_" in name.strip("_") or name.islower():
                    return "_".join(words)
                camel = "".join(word.capitalize() for word in words)
                return camel if name.lstrip("_")[:1].isupper() else camel[0].lower() + camel[1:]
        raise AssertionError("unreachable")

    @cached_property
    def _defined(self) -> list[str]:
        return list(self._spellings)

    @cached_property
    def _words(self) -> list[str]:
        words = {word for name in self._by_name for word in split(name).split() if word.isalpha()}
        return sorted(words) or ["item"]

    @cached_property
    def _written(self) -> set[str]:
        words = {
            word for document in self._corpus for word in re.findall(r"\w+", f"{document.id} {document.text}")
        }
        return set(map(_letters, words))


def _holder(definition: Definition) -> str:
    if definition.scope:
        return definition.scope.rpartition(".")[2]
    folder, file = posixpath.split(posixpath.splitext(definition.document)[0].removesuffix(".d"))
    return posixpath.basename(folder) if folder and file in _FOLDER_FILES else file


def split(name: str) -> str:
    return " ".join(filter(None, _BREAK.split(name))).lower() or name


def typo(name: str, taken: Counter[str], seed: int) -> str:
    """One letter dropped, added, replaced or swapped with the next, giving no name in the corpus."""
    places = [place for place, letter in enumerate(name) if letter.isalpha()] or [0]
    for attempt in itertools.count():
        number, edit = divmod(seeded_number(seed, "typo", name, attempt), 4)
        number, letter = divmod(number, len(string.ascii_lowercase))
        at, new = places[number % len(places)], string.ascii_lowercase[letter]
        head, old, tail = name[:at], name[at], name[at + 1 :]
        # Only a name whose every neighbour is taken needs more than one added letter.
        added = new * (1 + attempt // 100)
        wrong = head + (tail, old + added + tail, new + tail, tail[:1] + old + tail[1:])[edit]
        if _letters(wrong) and _letters(wrong) not in taken:
            return wrong
    raise AssertionError("unreachable")


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
