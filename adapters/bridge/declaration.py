"""Checks a tool's declaration. Each message starts with the place of the mistake."""

import difflib
import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from jsonpath import JSONPathError
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from .json_text import compiled, listed
from .templates import FILTERS, variables

Step = Mapping[str, Any]

RULES = ("error_if", "degraded_if", "empty_if")
FIELDS = ("path", "start", "end", "name", "score")
LIFECYCLE = ("index", "setup", "opening", "watch", "update")
_EVERYWHERE = {"root", "home", "tmp", "here", "port"}
_OF_A_QUERY = {"query", "k"}
_OF_A_SYMBOL = {"path", "name", "qualified", "line"}
_SHELLS = ("sh", "bash", "zsh", "dash")


def check(declared: Mapping[str, Any]) -> None:
    schema = json.loads(Path(__file__).with_name("tool.schema.json").read_bytes())
    if error := best_match(Draft202012Validator(schema).iter_errors(declared)):
        place = ".".join(map(str, error.absolute_path))
        if error.validator == "additionalProperties":
            known = error.schema["properties"]
            stray = next(str(name) for name in error.instance if name not in known)
            raise ValueError(f"{place}{'.' * bool(place)}{stray} is no setting{_hint(stray, known)}")
        raise ValueError(f"{place} is wrong: {error.message[:200]}")
    server = declared.get("server", {})
    if server and not server.keys() & {"command", "url"}:
        raise ValueError("server needs a command or a url")
    for name in declared.get("home", ()):
        if posixpath.isabs(name) or ".." in name.split("/"):
            raise ValueError(f"home.{name} is not a path inside the home folder")
    for section in ("about", "env", "home", "server"):
        _check_variables(section, declared.get(section), _EVERYWHERE)
    _check_readers("", declared)
    known = set(_EVERYWHERE)
    for section in LIFECYCLE:
        if isinstance(steps := declared.get(section), list):
            known |= _check_steps(
                section, steps, known | ({"changed"} if section == "update" else set()), declared
            )
    for name, steps in declared.get("capabilities", {}).items():
        own = _OF_A_QUERY if name in ("symbol", "search") else _OF_A_SYMBOL
        _check_steps(f"capabilities.{name}", steps, known | own, declared)
        if not steps[-1].get("extract", declared.get("extract")):
            raise ValueError(f"capabilities.{name} has no extract, so no reply could give a hit")


def all_steps(declared: Mapping[str, Any]) -> Iterator[Step]:
    for steps in (*map(declared.get, LIFECYCLE), *declared.get("capabilities", {}).values()):
        yield from steps if isinstance(steps, list) else ()


def _hint(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, 1, 0)
    return f"; did you mean {close[0]!r}?" if close else ""


def _check_steps(
    section: str, steps: Sequence[Step], known: set[str], declared: Mapping[str, Any]
) -> set[str]:
    """Returns the names that the steps capture."""
    captured: set[str] = set()
    for number, step in enumerate(steps):
        place = f"{section}.{number}"
        if ("run" in step) == ("call" in step):
            raise ValueError(f"{place} needs either run or call")
        if stray := step.keys() & ({"arguments"} if "run" in step else {"stdin", "exit_codes"}):
            raise ValueError(f"{place}.{min(stray)} does not go with {'run' if 'run' in step else 'call'}")
        if "call" in step and ("server" not in declared or section == "index"):
            raise ValueError(
                f"{place} calls a server, and none is running{' before setup' * (section == 'index')}"
            )
        _check_variables(place, [step.get(part) for part in ("run", "stdin", "arguments")], known | captured)
        _check_not_shell_text(place, step.get("run", ()))
        _check_readers(f"{place}.", step)
        captured |= set(step.get("capture", ()))
    return captured


def _check_variables(place: str, template: Any, known: Collection[str]) -> None:
    for name, filter_name in variables(template):
        if name not in known:
            raise ValueError(f"{place} has no variable {{{name}}}; it has {', '.join(sorted(known))}")
        if filter_name and filter_name not in FILTERS:
            raise ValueError(f"{place} has no filter {filter_name!r}{_hint(filter_name, FILTERS)}")


def _check_not_shell_text(place: str, argv: Sequence[Any]) -> None:
    for at, (flag, script) in enumerate(pairwise(argv)):
        is_shell = any(posixpath.basename(str(word)) in _SHELLS for word in argv[:at])
        if (
            is_shell
            and re.fullmatch(r"-[a-z]*c", str(flag))
            and any(n not in _EVERYWHERE for n, _ in variables(script))
        ):
            raise ValueError(
                f'{place} puts a variable into shell text; pass it after the script, and read it as "$0"'
            )


def _check_readers(prefix: str, holder: Mapping[str, Any]) -> None:
    readers = [
        (f"{prefix}{part}.{key}", reader)
        for part in ("extract", "until", "capture", *RULES)
        for found in [holder.get(part, ())]
        for key, reader in (found.items() if isinstance(found, dict) else enumerate(found))
    ]
    for place, reader in readers:
        if ("json" in reader) == ("regex" in reader):
            raise ValueError(f"{place} needs either json or regex")
        try:
            patterns = [re.compile(reader[part]) for part in ("regex", "within") if part in reader]
            for path in listed(reader.get("json", [])):
                compiled(path)
        except (re.error, JSONPathError) as error:
            raise ValueError(f"{place} does not compile: {str(error).splitlines()[0]}") from error
        given = (
            {group for found in patterns for group in found.groupindex}
            if "regex" in reader
            else reader.keys()
        )
        if place.startswith(f"{prefix}extract") and not given & {"path", "name"}:
            raise ValueError(f"{place} gives neither a path nor a name")
