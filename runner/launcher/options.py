"""The option files: ours, and the user's from ./conf."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from runner.errors import InputError, nearest
from runner.io.folders import package_folder
from runner.io.text import read_text
from runner.io.yaml_file import read_yaml
from runner.targets import BRIDGES, OUTSIDE_AGENT, OUTSIDE_TOOL, with_current_names

log = logging.getLogger(__name__)

SLOTS = ("retriever", "render", "memory", "history", "tools")
GROUPS = ("corpus", "task", "arm", *SLOTS, "tokenizer", "cache", "model", "launcher")
# Users' metrics. It is no Hydra group, since a cell may have several: the `metrics` setting lists them.
METRIC_FOLDER = "metric"
# Settings that are text even where they look like a number: version 3.10 is not 3.1.
TEXT_SETTINGS = {
    "path",
    "url",
    "rev",
    "revision",
    "version",
    "package",
    "sha256",
    "name",
    "tools_path",
    "topics",
    "root",
    "split",
    "repo",
    "pinned",
    "base_url",
    "embedding",
    "asked",
    "address",
    "priced_as",
}
GLOB_SETTINGS = {"include", "exclude"}


_TOOL_KEYS = ("capabilities", "server", "extract", "index", "setup", "update", "about")

_PACKAGE = re.compile(r"#\s*@package\s+(\S+)")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


@dataclass(frozen=True)
class Option:
    body: dict[str, Any]
    # Hydra's package: where in the config the body lands. None is the group's own name.
    package: str | None
    # The file's first comment.
    about: str
    path: Path


Options = dict[str, dict[str, Option]]


def _is_text(trail: Sequence[object]) -> bool:
    # A tool's arguments are its own, whatever their names.
    return bool(trail) and trail[-1] in TEXT_SETTINGS and "arguments" not in trail


def _declares_a_tool(body: dict[str, Any]) -> bool:
    """An outside tool's file needs no class. Even with a slip in it, it must not pass for the default arm."""
    is_preset = bool(body.keys() & {"_target_", "defaults", "retriever", "agent"})
    return not is_preset and any(nearest(str(key), _TOOL_KEYS, 0.8) for key in body)


def read_option(path: Path) -> Option:
    is_ours = path.is_relative_to(package_folder("runner.conf"))
    file = read_yaml(path, _is_text, is_ours)
    if not isinstance(file.value, dict | None):
        raise file.error((), "an option file must map settings to values")
    package, about = None, ""
    text = path.read_text(encoding="utf-8") if is_ours else read_text(path)
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not line.startswith("#"):
            break
        if header := _PACKAGE.match(line):
            package = header[1]
        else:
            about = about or line.lstrip("# ")
    body = with_current_names(file.value or {})
    if path.parent.name in ("arm", "retriever") and package is None and _declares_a_tool(body):
        body = {"_target_": OUTSIDE_TOOL} | body
    return Option(body, package, about, path)


@cache
def _our_option(path: Path) -> Option:
    return read_option(path)


def root_option() -> Option:
    return _our_option(package_folder("runner.conf") / "config.yaml")


def find_options() -> Options:
    ours, theirs = package_folder("runner.conf"), Path("conf")
    options: Options = {group: {} for group in (*GROUPS, METRIC_FOLDER)}
    for folder in (ours, theirs):
        for group in options:
            for path in sorted([*folder.glob(f"{group}/[!.]*.yaml"), *folder.glob(f"{group}/[!.]*.yml")]):
                _add(options, group, path.stem, _our_option(path) if folder is ours else read_option(path))
    if (theirs / "config.yaml").is_file() and read_text(theirs / "config.yaml") != read_text(
        root_option().path
    ):
        log.warning("conf/config.yaml is not read; give settings on the command line")
    for name, arm in list(options["arm"].items()):
        options["arm"][name] = _as_preset(name, arm, options)
    # A retriever is an arm as it stands, so one file is enough to add one.
    for name, retriever in options["retriever"].items():
        slots = {"retriever": name} | _own_renderer(retriever.body)
        options["arm"].setdefault(name, _as_preset(name, replace(retriever, body=slots), options))
    return options


def reachable(options: Options, chosen: Iterable[str]) -> Options:
    """Those that a chosen option or a default leads to. Hydra is slow to take in the rest."""
    names, known = set(chosen), 0
    while len(names) != known or not known:
        known = len(names)
        found = [option for group in options.values() for name, option in group.items() if name in names]
        lists = str(
            [(option.body.get("defaults"), option.body.get("source")) for option in (root_option(), *found)]
        )
        names |= {*_NAME.findall(lists), *(name.removesuffix(".yaml") for name in _NAME.findall(lists))}
    return {group: {n: o for n, o in found.items() if n in names} for group, found in options.items()}


def _add(options: Options, group: str, name: str, option: Option) -> None:
    if not _NAME.fullmatch(name) or name == "null":
        raise InputError(f"{option.path}: name the file with letters, digits, '_' and '-' (and not 'null')")
    known = options[group].setdefault(name, option)
    # An identical copy, such as a checkout's conf/ beside an installed wheel, is no clash.
    if (known.body, known.package) != (option.body, option.package):
        raise InputError(f"{option.path} clashes with the existing option {group}={name}; rename the file")


def add_tool(options: Options, name: str, declared: dict[str, Any]) -> None:
    """An outside tool that has no file yet."""
    option = Option({"_target_": OUTSIDE_TOOL, **declared}, None, "", Path(name))
    options["arm"][name] = _as_preset(name, option, options)


def is_outside(body: dict[str, Any]) -> bool:
    return str(body.get("_target_")).startswith(f"{BRIDGES}.")


def _own_renderer(body: dict[str, Any]) -> dict[str, Any]:
    """What an agent gets from an outside tool is the tool's own reply."""
    return {"render": "verbatim"} if is_outside(body) else {}


def _as_preset(name: str, arm: Option, options: Options) -> Option:
    """Turn `render: files` and inline classes into `override` lines.

    Left as values, they would be merged into whichever component is swapped in.
    """
    body: dict[str, Any] = dict(arm.body)
    if "_target_" not in body and isinstance(body.get("agent"), dict):
        agent = body.pop("agent")
        body = {"retriever": "none", **body, "tools": {"_target_": OUTSIDE_AGENT, **agent}}
    if "_target_" in body:
        slots = _own_renderer(body)
        slots |= {"render": body.pop("render")} if slots and "render" in body else {}
        body = {**slots, "retriever": body}
    overrides = {}
    for slot in SLOTS:
        if isinstance(body.get(slot), str):
            overrides[f"override /{slot}"] = body.pop(slot)
        elif isinstance(body.get(slot), dict) and "_target_" in body[slot]:
            _add(options, slot, name, replace(arm, body=body.pop(slot), package=None))
            overrides[f"override /{slot}"] = name
    given = body.get("defaults", [])
    if not isinstance(given, list):
        raise InputError(f"{arm.path}: 'defaults' must be a list")
    kept = [entry for entry in given if not (isinstance(entry, dict) and overrides.keys() & entry.keys())]
    body["defaults"] = kept + [{key: value} for key, value in overrides.items()]
    return replace(arm, body=body, package="_global_")
