"""What the explorer has been shown, read from the text as a model would read it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

# As much of a definition as it wants to have seen before it cites one.
WANTED_LINES = 30

_FILE = r"[^\s:\"'`|()][^:\n\"`|()]*\.\w+"
_HEADING = re.compile(rf"({_FILE}):(\d{{1,9}})-(\d{{1,9}})")
_POINTER = re.compile(rf"{_FILE}:\d+(-\d+)?( \S+)?")
_GREPPED = re.compile(rf"({_FILE}):(\d{{1,9}}):(.*)")
_BARE = re.compile(r"[\w.@+-]+(/[\w .@+-]+)+\.\w+|[\w-]+\.(py|[cm]?[jt]sx?|go|rs|java|[ch](pp)?|cc)")
_NUMBERED = re.compile(r"(\d{1,9}): (.*)")
# In a tool's own reply: a path, and the first line number that follows it.
_MENTION = re.compile(
    rf"((?:{_BARE.pattern}))(?:(?:[:#]L?|[^/\n]{{0,120}}?(?i:line)\D{{1,12}})(?P<line>\d{{1,9}}))?"
)
_NAMED = (
    re.compile(
        r"\b(?:def|class|function\*?|func|fn|struct|enum|trait|interface|type|record)\s+(?:\([^)]*\)\s*)?([\w$]+)"
    ),
    re.compile(r"\b(?:const|let|var)\s+([\w$]+)[^=]*=\s*(?:async\s*)?(?:function|\(.*=>|[\w$]+\s*=>)"),
    # A method in the languages that have no keyword for one.
    re.compile(
        r"^\s*(?!(?:if|for|while|switch|catch|return|else|new)\b)[\w\s<>\[\],*&:]*?([\w$]+)\([^;]*\)[^;=]*\{\s*$"
    ),
)
_LONGEST_DEFINITION = 300
_COMMENT = ("#", "//", "*", '"', "'", ">>>")


@dataclass(frozen=True)
class Place:
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}-{self.last}"


class Notes:
    def __init__(self) -> None:
        self.lines: dict[str, dict[int, str]] = defaultdict(dict)
        # Every passage and pointer, in the order given.
        self.places: list[Place] = []

    def take(self, text: str) -> list[Place]:
        """Returns the places that this text gives."""
        lines, at, before = text.removesuffix("[cut to fit; ask for less]\n").split("\n"), 0, len(self.places)
        while at < len(lines):
            line, at = lines[at], at + 1
            if heading := _HEADING.fullmatch(line):
                first, last = int(heading[2]), int(heading[3])
                body = (
                    []
                    if _POINTER.fullmatch("".join(lines[at : at + 1]))
                    else lines[at : at + last - first + 1]
                )
                at += len(body)
                # The budget may have cut it short.
                body = body[:-1] if at == len(lines) and body[-1:] == [""] else body
                self._add(heading[1], first, body, last)
            elif grepped := _GREPPED.fullmatch(line):
                self._add(grepped[1], int(grepped[2]), [grepped[3]])
            elif _BARE.fullmatch(line):
                end = next((n for n in range(at, len(lines)) if _BARE.fullmatch(lines[n])), len(lines))
                self._add_file(line, lines[at:end] if end < len(lines) or lines[-1] else lines[at:-1])
                at = end
            else:
                for mention in _MENTION.finditer(line):
                    first = max(1, int(mention["line"] or 1))
                    self._add(mention[1], first, [], first + WANTED_LINES - 1)
        return self.places[before:]

    def _add(self, path: str, first: int, body: list[str], last: int = 0) -> None:
        path = re.sub(r"^(\./|/?repo/)", "", path)
        self.lines[path].update(enumerate(body, first))
        self.places.append(Place(path, first, first + len(body) - 1 if body else max(first, last)))

    def _add_file(self, path: str, body: list[str]) -> None:
        numbered = [match for line in body if (match := _NUMBERED.fullmatch(line))]
        if not numbered or len(numbered) < len(body):
            self._add(path, 1, body, WANTED_LINES)
        for match in numbered if len(numbered) == len(body) else ():
            self._add(path, int(match[1]), [match[2]])

    def has_seen(self, place: Place) -> bool:
        return place.first in self.lines[place.path]

    def definitions(self) -> Iterator[tuple[str, Place]]:
        """Each name whose definition it has seen, with as much of the body as it has seen."""
        for path, lines in list(self.lines.items()):
            for number, line in sorted(lines.items()):
                if name := defined_name(line):
                    yield name, Place(path, number, self._block(lines, number)[0])

    def is_whole(self, place: Place) -> bool:
        """A passage that starts at a definition and goes on is taken to end with it."""
        passages = (
            p for p in self.places if (p.path, p.first) == (place.path, place.first) and self.has_seen(p)
        )
        shown = any(p.last > p.first and p.last in self.lines[p.path] for p in passages)
        return shown or self._block(self.lines[place.path], place.first)[1]

    def _block(self, lines: dict[int, str], first: int) -> tuple[int, bool]:
        """Its last line seen, and whether that is enough of it."""
        last, depth = first, indent(lines[first])
        for number in range(first + 1, first + WANTED_LINES):
            if number not in lines:
                return last, False
            if text := lines[number].strip():
                if indent(lines[number]) <= depth and text[0] not in ")]}{":
                    break
                last = number
        return last, True


def defined_name(line: str) -> str | None:
    if len(line) > _LONGEST_DEFINITION or line.lstrip().startswith(_COMMENT):
        return None
    found = (pattern.search(line) for pattern in _NAMED[: None if "{" in line else -1])
    # In prose, a keyword has other words before it than modifiers.
    return next((m[1] for m in found if m and len(line[: m.start()].split()) <= 3), None)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())
