"""Seeded choices among the generator's wordings."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from runner.io.digests import seeded_number
from runner.io.yaml_file import read_yaml

T = TypeVar("T")

_BLANK = re.compile(r"<(\w+?)(?:-(\d+))?>")


@cache
def templates() -> Any:
    return read_yaml(Path(__file__).with_name("templates.yaml"), lambda trail: True, is_ours=True).value


@cache
def _pieces(text: str) -> list[str]:
    return _BLANK.split(text)


class TemplateSampler:
    def __init__(self, seed: int, number: int) -> None:
        # Of Random's methods, only this one is promised to give the same numbers in every Python.
        self._random = Random(seeded_number(seed, "conversation", number)).random
        # Each project has things of its own.
        self._words = templates()["words"] | {"thing": self.some(templates()["words"]["thing"], 8)}

    def below(self, limit: int) -> int:
        return int(self._random() * limit)

    def chance(self, share: float) -> bool:
        return self._random() < share

    def one(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def some(self, options: Sequence[T], count: int) -> list[T]:
        return sorted(options, key=lambda _: self._random())[:count]

    def fill(self, text: str, **given: str) -> str:
        """`<thing>` is any of those words, and `<10-99>` any of those numbers."""
        pieces = _pieces(text)
        filled = [pieces[0]]
        for name, high, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            if high:
                filled += str(int(name) + self.below(int(high) - int(name) + 1)), rest
            else:
                filled += given[name] if name in given else self.one(self._words[name]), rest
        return "".join(filled)

    def say(self, kind: str, **given: str) -> str:
        return self.fill(self.one(templates()["lines"][kind]), **given)

    def work(self, kind: Any) -> tuple[str, dict[str, str], list[str]]:
        """A tool, its arguments, and the pieces of its result."""
        blocks = int(self.fill(kind.get("count", "<12-56>")))
        arguments = {name: self.fill(text) for name, text in kind["arguments"].items()}
        return kind["tool"], arguments, [self.fill(self.one(kind["blocks"])) for _ in range(blocks)]
