"""A definition, as a source of gold reports it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Definition:
    name: str
    # function, method, class, or type (an interface, enum or alias).
    kind: str
    document: str
    start: int
    end: int
    # The definitions around it, outermost first and joined by dots.
    scope: str = ""
    # How many lines of decorators stand above `start`.
    lead: int = 0

    @property
    def qualified(self) -> str:
        return f"{self.scope}.{self.name}" if self.scope else self.name

    @property
    def is_callable(self) -> bool:
        return self.kind in ("function", "method")
