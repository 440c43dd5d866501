"""Makes seeded random choices among the generator's templates, and fills in their placeholders."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from runner.io.digests import seeded_number
from runner.io.yaml_file import read_yaml

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"<(\w+?)(?:-(\d+))?>")


@cache
def templates() -> Any:
    return read_yaml(Path(__file__).with_name("templates.yaml"), lambda trail: True, is_ours=True).value


@cache
def _split_template(template: str) -> list[str]:
    """Returns the leading text, and then each placeholder's name, upper bound and following text."""
    return _PLACEHOLDER.split(template)


class TemplateSampler:
    def __init__(self, seed: int, number: int) -> None:
        # random() is the only method of Random that gives the same numbers in every Python version.
        self._random = Random(seeded_number(seed, "conversation", number)).random
        # Each conversation is about one project, with its own few nouns.
        words = templates()["words"]
        self._words = words | {"thing": self.sample(words["thing"], 8)}

    def below(self, limit: int) -> int:
        return int(self._random() * limit)

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def choice(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def sample(self, options: Sequence[T], count: int) -> list[T]:
        return sorted(options, key=lambda _: self._random())[:count]

    def fill(self, template: str, **values: str) -> str:
        """Replaces `<10-99>` with a number in that range, and `<thing>` with its value or a random word."""
        pieces = _split_template(template)
        filled = [pieces[0]]
        for name, upper_bound, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            if upper_bound:
                lower_bound = int(name)
                filled.append(str(lower_bound + self.below(int(upper_bound) - lower_bound + 1)))
            elif name in values:
                filled.append(values[name])
            else:
                filled.append(self.choice(self._words[name]))
            filled.append(following)
        return "".join(filled)

    def line(self, kind: str, **values: str) -> str:
        """Returns a random line of this kind, filled in."""
        return self.fill(self.choice(templates()["lines"][kind]), **values)

    def tool_call(self, template: Any) -> tuple[str, dict[str, str], list[str]]:
        """Returns a tool's name, its arguments, and the blocks of text in its result."""
        block_count = int(self.fill(template.get("count", "<12-56>")))
        arguments = {name: self.fill(text) for name, text in template["arguments"].items()}
        blocks = [self.fill(self.choice(template["blocks"])) for _ in range(block_count)]
        return template["tool"], arguments, blocks
