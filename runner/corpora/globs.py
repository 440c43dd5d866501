"""Patterns in .gitignore syntax.

Git tests a pattern against one path at a time. pathspec also lets it match whatever lies below that
path, so that `!src/` would bring back an ignored `src/build/`; hence this translation.
"""

import re
import string
from collections.abc import Iterable

_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": re.escape(string.punctuation),
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_PIECE = re.compile(
    r"(?P<folders>(?<![^/])\*{2,}/)|(?P<rest>(?<![^/])\*{2,}\Z)|(?P<star>\*+)|(?P<one>\?)"
    r"|\[(?P<negated>[!^]?+)(?P<set>\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+)\]|\\?+(?P<plain>(?<=\\).|[^\[])",
    re.DOTALL,
)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_WILDCARDS = {"folders": "(?:.*/)?", "rest": ".+", "star": "[^/]*", "one": "[^/]"}


class Globs:
    def __init__(self, lines: Iterable[str]) -> None:
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for line in lines:
            line = re.sub(r"(?<!\\) +\Z", "", line)
            pattern = line.removeprefix("!").removesuffix("/")
            # As in git, a pattern that cannot be parsed matches nothing.
            if pattern and not line.startswith("#") and (body := _translate(pattern.removeprefix("/"))):
                anywhere = "" if "/" in pattern else "(?:.*/)?"
                self._rules.append(
                    (re.compile(anywhere + body, re.DOTALL), line.endswith("/"), line[0] != "!")
                )

    def says(self, path: str, is_folder: bool) -> bool | None:
        """What the last pattern that matches this very path says: False for a `!` pattern."""
        for pattern, folders_only, verdict in reversed(self._rules):
            if (is_folder or not folders_only) and pattern.fullmatch(path):
                return verdict
        return None

    def selects(self, file: str) -> bool:
        """Whether the last pattern that matches the file, or a folder above it, is no `!` pattern."""
        folders = [file[:at] for at, character in enumerate(file) if character == "/"]
        for pattern, folders_only, verdict in reversed(self._rules):
            if any(map(pattern.fullmatch, folders if folders_only else [file, *folders])):
                return verdict
        return False


def _translate(pattern: str) -> str | None:
    pieces, at = [], 0
    while at < len(pattern):
        piece = _PIECE.match(pattern, at)
        if piece is None:
            return None
        if piece.lastgroup == "set":
            members = "".join(_member(*found) for found in _MEMBER.findall(piece["set"]))
            pieces.append(f"(?!/)[{'^' if piece['negated'] else ''}{members}/]")
        else:
            pieces.append(_WILDCARDS.get(piece.lastgroup or "") or re.escape(piece["plain"]))
        at = piece.end()
    return "".join(pieces)


def _member(name: str, first: str, last: str) -> str:
    if name:
        return _CLASSES.get(name, "")
    return re.escape(first) + (f"-{re.escape(last)}" if last > first else "")
