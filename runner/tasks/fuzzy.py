"""The symbol task as people misremember names: exact, split into words, and with a typo."""

import itertools
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from runner.corpora.snapshot import Snapshot
from runner.digests import seeded_number
from runner.errors import InputError, unknown
from runner.gold.python_definitions import python_definitions
from runner.tasks.items import Questions
from runner.tasks.symbol import Symbol

VARIANTS = ("exact", "split", "typo")
_BREAK = regex.compile(r"_+|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})")


@dataclass(frozen=True)
class Fuzzy:
    size: int = 1000
    test_share: float = 0.25
    variants: Sequence[str] = VARIANTS

    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        if not self.variants:
            raise InputError(f"task.variants is empty; choose from {', '.join(VARIANTS)}")
        for variant in self.variants:
            if variant not in VARIANTS:
                raise InputError(unknown("task.variants entry", str(variant), VARIANTS))
        symbols = Symbol(self.size, self.test_share).questions(snapshot, seed)
        names = {definition.name for definition in python_definitions(snapshot)[0]}
        spellings = Counter(map(_letters, names))
        items = []
        for item in symbols.items:
            name = item.query
            queries = {"exact": name, "split": split(name), "typo": typo(name, spellings, seed)}
            for variant in dict.fromkeys(self.variants):
                # `UserModel` and `user_model` split alike, and no arm can tell which was meant.
                collides = variant != "exact" and spellings[_letters(name)] > 1
                tags = {**item.tags, "variant": variant, "collides": str(collides).lower()}
                items.append(replace(item, id=f"{name}:{variant}", query=queries[variant], tags=tags))
        return replace(symbols, items=items)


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
