"""Parses `key=value` arguments into the axes of a grid."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, QuotedString
from hydra.errors import HydraException

from runner.errors import InputError
from runner.launcher.options import GLOB_SETTINGS, GROUPS, TEXT_SETTINGS, Options

MAX_CELLS = 10_000

_OVERRIDE = re.compile(r"(\+{0,2})([\w./-]+)=(.*)", re.DOTALL)
# One element of a comma-separated list: quoted text, a list in brackets, or bare text.
_ELEMENT = re.compile(r"""\s*('[^']*'|"[^"]*"|\[.*?\](?=\s*(?:,|$))|[^,]*)\s*(?:,|$)""", re.DOTALL)


@dataclass(frozen=True)
class Axis:
    key: str
    values: Sequence[Any]
    # True for `+key=value`, which may add a setting that no option file declares.
    adds: bool = False
    # The prefix of an error message about this axis, such as a spec's file and line.
    place: str = ""
    # If true, it is not an error when no cell declares the setting.
    optional: bool = False


def parse_overrides(arguments: Sequence[str], sweep: bool, options: Options) -> list[Axis]:
    axes: dict[str, Axis] = {}
    for argument in arguments:
        match = _OVERRIDE.fullmatch(argument)
        if match is None:
            raise InputError(f"expected key=value, found {argument!r}")
        plus, key, text = match.groups()
        if re.match(r"hydra[./]", key):
            advice = "use jobs=N or, for a cluster, launcher=dask (see docs/configuration.md)"
            raise InputError(f"{key}: cells are launched by ctxbench, not Hydra; {advice}")
        if key in axes:
            raise InputError(f"{key} is given twice; to sweep it, write -m {key}=first,second")
        values = _parse_values(key, text, sweep, options)
        if not values:
            raise InputError(f"{argument} selects nothing; give at least one value")
        if len(values) > 1 and not sweep:
            raise InputError(f"{argument} has several values; add -m to sweep them")
        axes[key] = Axis(key, values, adds=bool(plus))
    return list(axes.values())


def _parse_values(key: str, text: str, sweep: bool, options: Options) -> list[Any]:
    setting = key.rpartition(".")[2]
    if setting in GLOB_SETTINGS:
        parts = _split_commas(text) if sweep else [text]
        return [_parse_globs(part) for part in parts]
    if key == "task.path" and text.startswith("[") and text.endswith("]") and not os.path.exists(text):
        return [[_unquote(part) for part in _split_commas(text[1:-1])]]
    if setting in TEXT_SETTINGS:
        # Hydra's grammar would refuse `~/x` and `café`, and read 3.10 as 3.1.
        is_list = sweep and not os.path.exists(os.path.expanduser(text))
        parts = _split_commas(text) if is_list else [text]
        return [None if part == "null" else _unquote(part) for part in parts]
    if key in GROUPS and not text.endswith(")"):
        return [_unquote(part) for part in _split_commas(text)] or [""]
    return _parse_with_hydra(key, text, options)


def _parse_with_hydra(key: str, text: str, options: Options) -> list[Any]:
    try:
        override = OverridesParser.create().parse_overrides([f"key={text}"])[0]
    except HydraException:
        return [text]
    value = override.value()
    if isinstance(value, Glob):
        return [
            name
            for name in options.get(key, ())
            if any(fnmatchcase(name, pattern) for pattern in value.include)
            and not any(fnmatchcase(name, pattern) for pattern in value.exclude)
        ]
    if not override.is_sweep_override():
        return [value]
    if not override.is_discrete_sweep():
        raise InputError(f"{key}={text}: a sweep needs a list of values, or range()")
    values = []
    for element in override.sweep_iterator():
        values.append(_plain_value(element))
        if len(values) > MAX_CELLS:
            raise InputError(f"{key}={text} has more than {MAX_CELLS:,} values; sweep fewer")
    return values


def _plain_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain_value(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _plain_value(entry) for name, entry in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _split_commas(text: str) -> list[str]:
    return [part.strip() for part in _ELEMENT.findall(text) if part.strip()]


def _parse_globs(text: str) -> list[str] | None:
    if text == "null":
        return None
    is_list = text.startswith("[") and text.endswith("]")
    return [_unquote(part) for part in _split_commas(text[1:-1] if is_list else text)]


def _unquote(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if is_quoted else text
