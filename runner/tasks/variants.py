"""Generates other ways to ask for a name: split into words, mistyped, qualified, or made up."""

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

KNOWN_VARIANTS = ("exact", "split", "typo", "qualified", "absent")
_WORD_BOUNDARY = regex.compile(r"_+|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})")
# Files whose module is named after their folder.
_FOLDER_FILES = ("__init__", "index", "mod")
# An absent name must be more edits than this from every real name, so that it cannot be taken for a typo.
_MAX_TYPO_DISTANCE = 2


def read_variants(variants: Sequence[str] | str) -> list[str]:
    names = [variants] if isinstance(variants, str) else variants
    if not isinstance(names, list | tuple) or not names:
        raise InputError(
            f"task.variants must be a non-empty list, not {variants!r};"
            f" choose from {', '.join(KNOWN_VARIANTS)}"
        )
    for variant in names:
        if variant not in KNOWN_VARIANTS:
            raise InputError(unknown("task.variants entry", str(variant), KNOWN_VARIANTS))
    return list(dict.fromkeys(names))


class QueryVariantGenerator:
    def __init__(self, by_name: Mapping[str, Sequence[Definition]], corpus: Corpus, seed: int) -> None:
        self._by_name = by_name
        self._corpus = corpus
        self._seed = seed
        self._normalised_counts = Counter(_normalise(name) for name in by_name)

    def vary(self, item: Item, variants: Sequence[str]) -> Iterator[Item]:
        name = item.query
        for variant in variants:
            # `UserModel` and `user_model` split into the same words, so no arm can tell which was meant.
            collides = variant in ("split", "typo") and self._normalised_counts[_normalise(name)] > 1
            tags = {**item.tags, "variant": variant, "collides": str(collides).lower()}
            varied = replace(item, id=f"{name}:{variant}", tags=tags)
            if variant == "split":
                varied = replace(varied, query=split(name))
            elif variant == "typo":
                varied = replace(varied, query=make_typo(name, self._normalised_counts, self._seed))
            elif variant == "qualified":
                varied = self._qualify(varied)
            elif variant == "absent":
                query = self._make_absent_name(name)
                varied = replace(
                    varied, query=query, gold=(), tags={"variant": variant}, expects_nothing=True
                )
            yield varied

    def _qualify(self, item: Item) -> Item:
        """Prefixes the name with one definition's class or module, and keeps only the gold defined there."""
        qualifiers = [_qualifier(definition) for definition in self._by_name[item.query]]
        chosen = qualifiers[seeded_number(self._seed, "qualified", item.query) % len(qualifiers)]
        gold = tuple(
            span for span, qualifier in zip(item.gold, qualifiers, strict=True) if qualifier == chosen
        )
        tags = {**item.tags, "ambiguous": str(len(gold) > 1).lower()}
        return replace(item, query=f"{chosen}.{item.query}", gold=gold, tags=tags)

    def _make_absent_name(self, name: str) -> str:
        """Replaces the name's last word with words from the corpus, so that the result looks plausible."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extractOne

        leading_words = split(name).split()[:-1] or [split(name)]
        for attempt in itertools.count():
            words = list(leading_words)
            # One more word is added after every ten failed attempts.
            for position in range(1 + attempt // 10):
                number = seeded_number(self._seed, "absent", name, attempt, position)
                words.append(self._vocabulary[number % len(self._vocabulary)])
            candidate = _normalise("".join(words))
            similar_name = extractOne(
                candidate, self._defined_names, scorer=OSA.distance, score_cutoff=_MAX_TYPO_DISTANCE
            )
            if candidate not in self._corpus_words and not similar_name:
                return _join_in_style(words, name)
        raise AssertionError("unreachable")

    @cached_property
    def _defined_names(self) -> list[str]:
        return list(self._normalised_counts)

    @cached_property
    def _vocabulary(self) -> list[str]:
        """The words that the defined names are made of."""
        words = {word for name in self._by_name for word in split(name).split() if word.isalpha()}
        return sorted(words) or ["item"]

    @cached_property
    def _corpus_words(self) -> set[str]:
        """Every word in the corpus's paths and text, normalised."""
        words: set[str] = set()
        for document in self._corpus:
            words.update(re.findall(r"\w+", f"{document.id} {document.text}"))
        return {_normalise(word) for word in words}


def _qualifier(definition: Definition) -> str:
    """Returns the name of the definition's innermost scope or, at the top level, of its module."""
    if definition.scope:
        return definition.scope.rpartition(".")[2]
    folder, file = posixpath.split(posixpath.splitext(definition.document)[0].removesuffix(".d"))
    return posixpath.basename(folder) if folder and file in _FOLDER_FILES else file


def _join_in_style(words: Sequence[str], example: str) -> str:
    """Joins the words in snake_case, PascalCase or camelCase, whichever the example uses."""
    if "_" in example.strip("_") or example.islower():
        return "_".join(words)
    pascal_case = "".join(word.capitalize() for word in words)
    if example.lstrip("_")[:1].isupper():
        return pascal_case
    return pascal_case[0].lower() + pascal_case[1:]


def split(name: str) -> str:
    """Splits an identifier into lower-case words, separated by spaces."""
    words = [word for word in _WORD_BOUNDARY.split(name) if word]
    return " ".join(words).lower() or name


def make_typo(name: str, real_names: Counter[str], seed: int) -> str:
    """Drops, adds, replaces or swaps one letter. The result, normalised, is not in `real_names`."""
    positions = [position for position, character in enumerate(name) if character.isalpha()] or [0]
    for attempt in itertools.count():
        number, kind = divmod(seeded_number(seed, "typo", name, attempt), 4)
        number, letter_index = divmod(number, len(string.ascii_lowercase))
        position = positions[number % len(positions)]
        old_letter = name[position]
        new_letter = string.ascii_lowercase[letter_index]
        tail = name[position + 1 :]
        # More than one letter is added only if every single-letter typo seems to be a real name.
        added = new_letter * (1 + attempt // 100)
        endings = (
            tail,  # dropped
            old_letter + added + tail,  # added
            new_letter + tail,  # replaced
            tail[:1] + old_letter + tail[1:],  # swapped with the next
        )
        typo = name[:position] + endings[kind]
        normalised = _normalise(typo)
        if normalised and normalised not in real_names:
            return typo
    raise AssertionError("unreachable")


def _normalise(name: str) -> str:
    return name.replace("_", "").lower()
