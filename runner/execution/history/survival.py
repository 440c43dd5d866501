"""A proxy for quality without labels: is what the agent's next action took from history still in context?"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from runner.contract import Message

_TOKEN = re.compile(r"[\w.-]+(?:[/\\][\w.-]+)*")
_FILE = re.compile(r"[\w.-]*\w\w\.[A-Za-z]\w{0,4}")
_WORD = re.compile(r"[^\W\d]\w{3,}")
# What nobody writes in prose: snake_case, camelCase and PascalCase.
_CODE = re.compile(r"[^\W_]_+[^\W_]|[a-z0-9][A-Z]")


def names_in(text: str, is_used: bool = False) -> set[str]:
    """Identifiers, and paths by their last two parts. A path that is offered also offers its file's name."""
    names = set()
    for token in set(_TOKEN.findall(text)):
        parts = [part for part in token.replace("\\", "/").strip(".-").split("/") if part.strip(".")]
        if parts and _FILE.fullmatch(parts[-1]) and len(parts) > 1:
            names |= {"/".join(parts[-2:]), *parts[-1:] * (not is_used)}
            if is_used:
                continue
        elif parts and _FILE.fullmatch(parts[-1]):
            names.add(parts[-1])
        names.update(word for word in _WORD.findall(token) if _CODE.search(word))
    return names


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _values(entry)
    elif isinstance(value, str):
        yield value


def _arguments(message: Message) -> Iterator[str]:
    for call in message.calls:
        try:
            yield from [*_values(json.loads(call.arguments))]
        except (ValueError, RecursionError):
            yield call.arguments


class Survival:
    def __init__(self, system: str) -> None:
        self._offers: dict[str, set[str]] = {}
        self._always = names_in(system)
        self.begin()

    def begin(self) -> None:
        self._earlier: set[str] = set()
        # What the user's latest message holds, and the results that the agent has yet to act on.
        self._asked: set[str] = set()
        self._newest: set[str] = set()

    def _offered(self, message: Message) -> set[str]:
        key = (
            "\n".join([message.text, *(c.arguments for c in message.calls)])
            if message.calls
            else message.text
        )
        if key not in self._offers:
            self._offers[key] = names_in("\n".join([message.text, *_arguments(message)]))
        return self._offers[key]

    def add(self, message: Message) -> None:
        names = self._offered(message)
        self._earlier |= names
        self._asked = names if message.role == "user" else self._asked
        self._newest = self._newest | names if message.role == "tool" else set()

    def needed(self, reply: Iterable[Message]) -> tuple[set[str], set[str]]:
        """What its calls took from earlier history alone, and what from the newest results."""
        used = names_in("\n".join(text for message in reply for text in _arguments(message)), is_used=True)
        used = (used & self._earlier) - self._always - self._asked
        return used - self._newest, used & self._newest

    def survivors(self, names: set[str], context: Sequence[Message]) -> int:
        missing = set(names)
        for message in reversed(context):
            if not missing:
                break
            missing = missing - self._offered(message)
        return len(names) - len(missing)
