"""Survival, a proxy for quality that needs no labels.

It checks whether the paths and identifiers that the agent's next calls take from history are in context.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from runner.contract import Message

_TOKEN = re.compile(r"[\w.-]+(?:[/\\][\w.-]+)*")
_FILE_NAME = re.compile(r"[\w.-]*\w\w\.[A-Za-z]\w{0,4}")
_WORD = re.compile(r"[^\W\d]\w{3,}")
# Spellings that do not occur in prose: snake_case, camelCase and PascalCase.
_IDENTIFIER_STYLE = re.compile(r"[^\W_]_+[^\W_]|[a-z0-9][A-Z]")


def extract_names(text: str, is_use: bool = False) -> set[str]:
    """Returns the identifiers and file paths in a text. A path is reduced to its last two parts.

    A path in the history also supplies its file name and the identifiers in it. With `is_use`, the text is
    a call that uses names, and a path counts as one name only.
    """
    names = set()
    for token in set(_TOKEN.findall(text)):
        parts = [part for part in token.replace("\\", "/").strip(".-").split("/") if part.strip(".")]
        if parts and _FILE_NAME.fullmatch(parts[-1]):
            if len(parts) > 1:
                names.add("/".join(parts[-2:]))
                if is_use:
                    continue
            names.add(parts[-1])
        names.update(word for word in _WORD.findall(token) if _IDENTIFIER_STYLE.search(word))
    return names


def _string_values(value: Any) -> Iterator[str]:
    """Yields every string in a JSON value, except for the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for child in value.values():
            yield from _string_values(child)
    elif isinstance(value, list):
        for child in value:
            yield from _string_values(child)


def _argument_texts(message: Message) -> Iterator[str]:
    for call in message.calls:
        try:
            texts = list(_string_values(json.loads(call.arguments)))
        except (ValueError, RecursionError):
            texts = [call.arguments]
        yield from texts


class SurvivalTracker:
    def __init__(self, system: str) -> None:
        self._names_cache: dict[str, set[str]] = {}
        self._system_names = extract_names(system)
        self.start_conversation()

    def start_conversation(self) -> None:
        self._history_names: set[str] = set()
        # The names in the user's latest message.
        self._query_names: set[str] = set()
        # The names in the tool results that the agent has not acted on yet.
        self._newest_result_names: set[str] = set()

    def _supplied_names(self, message: Message) -> set[str]:
        key = message.text
        if message.calls:
            key = "\n".join([message.text, *(call.arguments for call in message.calls)])
        if key not in self._names_cache:
            self._names_cache[key] = extract_names("\n".join([message.text, *_argument_texts(message)]))
        return self._names_cache[key]

    def add(self, message: Message) -> None:
        names = self._supplied_names(message)
        self._history_names |= names
        if message.role == "user":
            self._query_names = names
        if message.role == "tool":
            self._newest_result_names |= names
        else:
            self._newest_result_names = set()

    def needed_names(self, reply: Iterable[Message]) -> tuple[set[str], set[str]]:
        """Returns the names that a reply's calls took from earlier history, and from the newest results."""
        arguments = "\n".join(text for message in reply for text in _argument_texts(message))
        used = extract_names(arguments, is_use=True)
        needed = (used & self._history_names) - self._system_names - self._query_names
        return needed - self._newest_result_names, needed & self._newest_result_names

    def count_survivors(self, names: set[str], context: Sequence[Message]) -> int:
        missing = set(names)
        for message in reversed(context):
            if not missing:
                break
            missing = missing - self._supplied_names(message)
        return len(names) - len(missing)
