"""What an expression can stand for."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .codebase import Place
from .facts import MODULE

# `declared` is a function or class under its own or an imported name; `held` is one in a variable.
# `bases` is what `super` sees of a class. `holder` is a name that only has methods attached to it.
Kind = Literal["declared", "held", "instance", "bases", "module", "holder", "foreign"]


class Value(NamedTuple):
    kind: Kind
    # A document or, for a module, its path.
    where: str = ""
    number: int = MODULE
    name: str = ""

    @property
    def place(self) -> Place:
        return self.where, self.number


Values = tuple[Value, ...]
# Known to come from outside the corpus, unlike a value of which nothing is known.
FOREIGN = Value("foreign")
# A variable that is set to more kinds of thing than this has no useful type.
_MAX_VALUES = 12


def distinct(values: Iterable[Value]) -> Values:
    return tuple(dict.fromkeys(values))[:_MAX_VALUES]


def declared(places: Iterable[Place]) -> Values:
    return tuple(Value("declared", *place) for place in places)
