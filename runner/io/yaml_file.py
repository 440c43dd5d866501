"""YAML that keeps each value's line and its spelling."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from runner.errors import InputError, one_line
from runner.io.text import read_text, storable

Trail = tuple[str | int, ...]

MAX_DEPTH = 50
# Aliases can expand a few lines into billions of values.
MAX_VALUES = 2_000_000

# YAML 1.2's rules. PyYAML follows 1.1, in which `off` is false and `1:30` is 90.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,100}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass
class YamlFile:
    path: Path
    value: Any = None
    lines: dict[Trail, int] = field(default_factory=dict)

    def place(self, trail: Trail) -> str:
        """The file and line of a value, or of the nearest value that holds it."""
        while trail and trail not in self.lines:
            trail = trail[:-1]
        return f"{self.path}, line {self.lines.get(trail, 1)}"

    def error(self, trail: Trail, cause: str) -> InputError:
        return InputError(f"{self.place(trail)}: {cause}")


def read_yaml(
    path: Path, as_typed: Callable[[Trail], bool] = lambda trail: False, is_ours: bool = False
) -> YamlFile:
    """Read a file. Where `as_typed` says so, `3.10` stays that text and does not become 3.1."""
    file = YamlFile(path)
    # The C parser is ten times quicker, but deep nesting crashes it, so it reads only our own files.
    loader = yaml.CSafeLoader if is_ours and yaml.__with_libyaml__ else yaml.SafeLoader
    try:
        root = yaml.compose(read_text(path), Loader=loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = one_line(", ".join(filter(None, (error.context, error.problem))))
        raise InputError(f"{path}, line {line}: not valid YAML ({cause})") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: not valid YAML ({one_line(error)})") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} levels deep") from error
    if root is not None:
        file.value = _build(root, (), file, as_typed, [0])
    return file


def _build(
    node: yaml.Node, trail: Trail, file: YamlFile, as_typed: Callable[[Trail], bool], seen: list[int]
) -> Any:
    file.lines.setdefault(trail, node.start_mark.line + 1)
    seen[0] += 1
    if len(trail) > MAX_DEPTH:
        raise file.error(trail, f"nested more than {MAX_DEPTH} levels deep")
    if seen[0] > MAX_VALUES:
        raise file.error(trail, f"expands to more than {MAX_VALUES:,} values")
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node, as_typed(trail))
    if isinstance(node, yaml.SequenceNode):
        return [_build(child, (*trail, n), file, as_typed, seen) for n, child in enumerate(node.value)]
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, child in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise file.error(trail, "a key must be plain text")
        if key.tag.endswith(":merge"):
            for source in child.value if isinstance(child, yaml.SequenceNode) else [child]:
                if not isinstance(source, yaml.MappingNode) or source is node:
                    raise file.error(trail, "`<<` must name another mapping")
                merged = _build(source, trail, file, as_typed, seen) | merged
            continue
        file.lines[*trail, key.value] = key.start_mark.line + 1
        if key.value in own:
            raise file.error((*trail, key.value), f"{key.value!r} is given twice")
        own[key.value] = _build(child, (*trail, key.value), file, as_typed, seen)
    return merged | own


def _scalar(node: yaml.ScalarNode, as_typed: bool) -> Any:
    text = storable(node.value)
    if node.style:
        return text
    word = _WORDS.get(text.lower(), text)
    if word is None:
        return None
    if as_typed:
        return text
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    return float(text) if _FLOAT.fullmatch(text) else word
