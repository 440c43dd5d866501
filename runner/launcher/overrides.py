"""`key=value` arguments, read into the axes of a grid."""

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
_ELEMENT = re.compile(r"""\s*('[^']*'|"[^"]*"|\[.*?\](?=\s*(?:,|$))|[^,]*)\s*(?:,|$)""", re.DOTALL)


@dataclass(frozen=True)
class Axis:
    key: str
    values: Sequence[Any]
    # `+key=value` may add a setting that no option file declares.
    adds: bool = False
    # The start of an error message about it, such as a spec's file and line.
    place: str = ""
    # No error if no cell declares it.
    optional: bool = False


def parse_overrides(arguments: Sequence[str], sweep: bool, options: Options) -> list[Axis]:
    axes: dict[str, Axis] = {}
    for argument in arguments:
        match = _OVERRIDE.fullmatch(argument)
        if match is None:
            raise InputError(f"expected key=value, found {argument!r}")
        plus, key, text = match.groups()
        if re.match(r"hydra[./]", key):
            instead = "use jobs=N or, for a cluster, launcher=dask (see docs/clusters.md)"
            raise InputError(f"{key}: cells are launched by ctxbench, not Hydra; {instead}")
        if key in axes:
            raise InputError(f"{key} is given twice; to sweep it, write -m {key}=first,second")
        values = _values(key, text, sweep, options)
        if not values:
            raise InputError(f"{argument} selects nothing")
        if len(values) > 1 and not sweep:
            raise InputError(f"{argument} has several values; add -m to sweep them")
        axes[key] = Axis(key, values, bool(plus))
    return list(axes.values())


def _values(key: str, text: str, sweep: bool, options: Options) -> list[Any]:
    setting = key.rpartition(".")[2]
    if setting in GLOB_SETTINGS:
        return [_globs(part) for part in (_split(text) if sweep else [text])]
    if setting in TEXT_SETTINGS:
        # Hydra's grammar would refuse `~/x` and `café`, and read 3.10 as 3.1.
        parts = _split(text) if sweep and not os.path.exists(os.path.expanduser(text)) else [text]
        return [None if part == "null" else _unquoted(part) for part in parts]
    if key in GROUPS and not text.endswith(")"):
        return [_unquoted(part) for part in _split(text)] or [""]
    return _hydra_values(key, text, options)


def _hydra_values(key: str, text: str, options: Options) -> list[Any]:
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
        values.append(_plain(element))
        if len(values) > MAX_CELLS:
            raise InputError(f"{key}={text} has more than {MAX_CELLS:,} values")
    return values


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _split(text: str) -> list[str]:
    return [part.strip() for part in _ELEMENT.findall(text) if part.strip()]


def _globs(text: str) -> list[str] | None:
    if text == "null":
        return None
    is_list = text.startswith("[") and text.endswith("]")
    return [_unquoted(part) for part in _split(text[1:-1] if is_list else text)]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
