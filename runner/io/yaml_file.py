"""Reads YAML, keeping each value's line number and, where asked, its exact text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from runner.errors import InputError, one_line
from runner.io.text import describe_character, read_text, storable

# The keys and list indexes that lead from the root to a value.
Trail = tuple[str | int, ...]

MAX_DEPTH = 50
MAX_VALUES = 2_000_000
# Aliases can expand a few lines into billions of values, so a short file has a lower limit.
_MAX_VALUES_IN_SHORT_FILE = 50_000
_MAX_VALUES_PER_CHARACTER = 5

# Scalars follow YAML 1.2. PyYAML's own rules are those of 1.1, in which `off` is false and `1:30` is 90.
_KEYWORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,100}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")

# These look like a space or like nothing, but YAML reads them as letters. Text from a web page has them.
_FALSE_SPACES = "\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_FALSE_SPACE = re.compile(f"[{_FALSE_SPACES}]")
# One that stands for indentation, or for the space after a list's dash or a key's colon.
_FALSE_SEPARATOR = re.compile(rf"""^ *(?:- +)*(?:-|[\w./+"'-]+:)?[{_FALSE_SPACES}]""", re.MULTILINE)
_MISREAD_ENTRY = re.compile(
    rf"(?:-|[\w./+-]+:)[{_FALSE_SPACES}]|[{_FALSE_SPACES}][\s{_FALSE_SPACES}]*(?:-|[\w./+-]+:)\s"
)


@dataclass
class YamlFile:
    path: Path
    value: Any = None
    lines: dict[Trail, int] = field(default_factory=dict)

    def place(self, trail: Trail) -> str:
        """Returns the file and line of a value, or else of its nearest ancestor."""
        while trail and trail not in self.lines:
            trail = trail[:-1]
        return f"{self.path}, line {self.lines.get(trail, 1)}"

    def error(self, trail: Trail, cause: str) -> InputError:
        return InputError(f"{self.place(trail)}: {cause}")


def read_yaml(
    path: Path, as_typed: Callable[[Trail], bool] = lambda trail: False, is_ours: bool = False
) -> YamlFile:
    """Reads a file. Values that `as_typed` selects stay text, so `3.10` does not become 3.1.

    `is_ours` marks a file that ships with ctxbench, which can be read in a faster way.
    """
    file = YamlFile(path)
    text = path.read_text(encoding="utf-8") if is_ours else read_text(path, limit_lines=True)
    # The C parser is ten times faster, but deep nesting crashes it, so it reads only our own files.
    loader = yaml.CSafeLoader if is_ours and yaml.__with_libyaml__ else yaml.SafeLoader
    try:
        root = yaml.compose(text, Loader=loader)
    except yaml.MarkedYAMLError as error:
        line, cause = _syntax_problem(text, error)
        raise InputError(f"{path}, line {line}: not valid YAML ({cause})") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: not valid YAML ({one_line(error)})") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} levels deep") from error
    if root is not None:
        limit = min(MAX_VALUES, max(_MAX_VALUES_IN_SHORT_FILE, _MAX_VALUES_PER_CHARACTER * len(text)))
        if _count_values(file, root, {}, 0) > limit:
            raise file.error(
                (), f"expands to more than {limit:,} values; use fewer aliases, or split the file"
            )
        if isinstance(root, yaml.ScalarNode) and not root.style and _MISREAD_ENTRY.match(root.value):
            raise file.error((), _false_space_cause(root.value))
        file.value = _ValueBuilder(file, as_typed).build(root, ())
    return file


def describe_wrong_value(value: Any) -> str:
    """Ends a message such as `budget must be a number, ...` in the terms of what the user typed."""
    if value is None:
        return "but it is empty"
    if isinstance(value, str) and (_FLOAT.fullmatch(value) or value.lower() in ("true", "false")):
        return f"not the text {value!r}; remove the quotes"
    return f"not {value!r:.200}"


def _syntax_problem(text: str, error: yaml.MarkedYAMLError) -> tuple[int, str]:
    """Returns the line and the cause. The parser notices a false space only on a later line."""
    mark = error.problem_mark
    line = mark.line + 1 if mark else 1
    rest = text[mark.index : mark.index + 3] if mark else ""
    if rest.startswith("\t"):
        return line, "found a tab; indent with spaces"
    if rest == "```":
        return line, "remove the ``` lines around it"
    cause = one_line(", ".join(filter(None, (error.context, error.problem))))
    if match := _FALSE_SEPARATOR.search(text):
        earlier_line = text.count("\n", 0, match.start()) + 1
        if earlier_line <= line:
            # It may be harmless text in a block, so the parser's own message is kept.
            return earlier_line, f"{_false_space_cause(match[0])}; then on line {line}, {cause}"
    return line, cause


def _false_space_cause(text: str) -> str:
    character = _FALSE_SPACE.findall(text)[0]
    return f"found {describe_character(character)}, which YAML does not take for a space; retype it"


def _count_values(file: YamlFile, node: yaml.Node, counts: dict[int, int], depth: int) -> int:
    """Counts the values that a node expands to, visiting what an alias names only once."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in counts:
        if depth > MAX_DEPTH:
            line = node.start_mark.line + 1
            raise InputError(f"{file.path}, line {line}: nested more than {MAX_DEPTH} levels deep")
        children = node.value if isinstance(node, yaml.SequenceNode) else [child for _, child in node.value]
        counts[id(node)] = 1 + sum(_count_values(file, child, counts, depth + 1) for child in children)
    return counts[id(node)]


class _ValueBuilder:
    """Turns parsed nodes into Python values, recording line numbers and enforcing the depth limit."""

    def __init__(self, file: YamlFile, as_typed: Callable[[Trail], bool]) -> None:
        self._file = file
        self._as_typed = as_typed

    def build(self, node: yaml.Node, trail: Trail) -> Any:
        self._file.lines.setdefault(trail, node.start_mark.line + 1)
        if len(trail) > MAX_DEPTH:
            raise self._file.error(trail, f"nested more than {MAX_DEPTH} levels deep")
        if isinstance(node, yaml.ScalarNode):
            return _parse_scalar(node, self._as_typed(trail))
        if isinstance(node, yaml.SequenceNode):
            return [self.build(child, (*trail, index)) for index, child in enumerate(node.value)]
        return self._build_mapping(node, trail)

    def _build_mapping(self, node: yaml.Node, trail: Trail) -> dict[str, Any]:
        explicit: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._file.error(trail, "a key must be plain text")
            if key.tag.endswith(":merge"):
                sources = child.value if isinstance(child, yaml.SequenceNode) else [child]
                for source in sources:
                    if not isinstance(source, yaml.MappingNode) or source is node:
                        raise self._file.error(trail, "`<<` must name another mapping")
                    merged = self.build(source, trail) | merged
                continue
            self._reject_false_spaces(key, child)
            child_trail = (*trail, key.value)
            self._file.lines[child_trail] = key.start_mark.line + 1
            if key.value in explicit:
                raise self._file.error(child_trail, f"{key.value!r} is given twice")
            explicit[key.value] = self.build(child, child_trail)
        return merged | explicit

    def _reject_false_spaces(self, key: yaml.ScalarNode, value: yaml.Node) -> None:
        """With a false space, an indented key or a whole nested entry is still valid YAML, read as text."""
        is_bad_key = key.value != key.value.strip(_FALSE_SPACES) or _MISREAD_ENTRY.match(key.value)
        is_text_below = isinstance(value, yaml.ScalarNode) and value.start_mark.line > key.start_mark.line
        for node, is_bad in ((key, is_bad_key), (value, is_text_below and _MISREAD_ENTRY.match(value.value))):
            if is_bad and not getattr(node, "style", None):
                line = node.start_mark.line + 1
                raise InputError(f"{self._file.path}, line {line}: {_false_space_cause(node.value)}")


def _parse_scalar(node: yaml.ScalarNode, as_typed: bool) -> Any:
    text = storable(node.value)
    # Quoted and block scalars are always text.
    if node.style:
        return text
    if not as_typed:
        text = text.strip(f" {_FALSE_SPACES}")
    value = _KEYWORDS.get(text.lower(), text)
    if value is None:
        return None
    if as_typed:
        return text
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    return float(text) if _FLOAT.fullmatch(text) else value
