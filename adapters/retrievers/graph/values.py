"""The abstract values that an expression can resolve to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .codebase import NodeId
from .facts import MODULE

Kind = Literal[
    "declared",  # A function or class, under its own name or an imported one.
    "assigned",  # A function or class that is stored in a variable.
    "instance",
    "super",  # A class as `super` sees it: only its bases.
    "module",
    "owner",  # A name that has no definition, but has methods attached to it.
    "external",
]


class Value(NamedTuple):
    kind: Kind
    # A document id or, for a module, its module path.
    path: str = ""
    number: int = MODULE
    name: str = ""

    @property
    def node(self) -> NodeId:
        return self.path, self.number


Values = tuple[Value, ...]
# A value that is known to come from outside the corpus, as opposed to one that is simply unknown.
EXTERNAL = Value("external")
# A variable with more possible values than this has no useful type.
_MAX_VALUES = 12


def distinct(values: Iterable[Value]) -> Values:
    return tuple(dict.fromkeys(values))[:_MAX_VALUES]


def declared_values(nodes: Iterable[NodeId]) -> Values:
    return tuple(Value("declared", *node) for node in nodes)
