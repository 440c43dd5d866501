"""Finds and reads option files: the built-in ones, and the user's in ./conf."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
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

SLOTS = ("retriever", "render", "memory", "history", "compress", "tools")
GROUPS = ("corpus", "task", "arm", *SLOTS, "tokenizer", "cache", "model", "launcher")
# The folder of users' metrics. It is not a Hydra group, since the `metrics` setting may list several.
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
    "instructions",
}
GLOB_SETTINGS = {"include", "exclude"}


_TOOL_KEYS = ("capabilities", "server", "extract", "index", "setup", "update", "about")

_PACKAGE = re.compile(r"#\s*@package\s+(\S+)")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")


@dataclass(frozen=True)
class Option:
    body: dict[str, Any]
    # Hydra's package, which says where the body goes in the config. None means under the group's name.
    package: str | None
    # The file's first comment.
    about: str
    path: Path


# By group, then by option name.
Options = dict[str, dict[str, Option]]


def _is_text(trail: Sequence[object]) -> bool:
    # An outside tool's arguments keep their YAML types, even if they are named like our text settings.
    return bool(trail) and trail[-1] in TEXT_SETTINGS and "arguments" not in trail


def _declares_a_tool(body: dict[str, Any]) -> bool:
    """Recognises a tool's file, which has no `_target_`, even with typos: it must not run the default arm."""
    is_preset = bool(body.keys() & {"_target_", "defaults", "retriever", "agent"})
    return not is_preset and any(nearest(str(key), _TOOL_KEYS, 0.8) for key in body)


def read_option(path: Path) -> Option:
    is_built_in = path.is_relative_to(package_folder("runner.conf"))
    file = read_yaml(path, _is_text, is_built_in)
    if not isinstance(file.value, dict | None):
        raise file.error((), "an option file must map settings to values")
    text = path.read_text(encoding="utf-8") if is_built_in else read_text(path)
    package, about = _parse_header(text)
    body = with_current_names(file.value or {})
    if path.parent.name in ("arm", "retriever") and package is None and _declares_a_tool(body):
        body = {"_target_": OUTSIDE_TOOL} | body
    return Option(body, package, about, path)


def _parse_header(text: str) -> tuple[str | None, str]:
    """Returns the `@package` and the first other comment from the top of an option file."""
    package = None
    about = ""
    for raw_line in text.split("\n"):
        line = raw_line.strip()
        if line in ("", "---"):
            continue
        if not line.startswith("#"):
            break
        if match := _PACKAGE.match(line):
            package = match[1]
        elif not about:
            about = line.lstrip("# ")
    return package, about


@cache
def _read_built_in(path: Path) -> Option:
    return read_option(path)


def root_option() -> Option:
    return _read_built_in(package_folder("runner.conf") / "config.yaml")


def find_options(with_users: bool = True) -> Options:
    options: Options = {group: {} for group in (*GROUPS, METRIC_FOLDER)}
    built_in = package_folder("runner.conf")
    _register_folder(options, built_in, _read_built_in)
    # In a checkout, ./conf is the built-in folder.
    if with_users and Path("conf").resolve() != built_in.resolve():
        _register_folder(options, Path("conf"), read_option)
        user_root = Path("conf/config.yaml")
        if user_root.is_file() and read_text(user_root) != read_text(root_option().path):
            log.warning("conf/config.yaml is not read; give settings on the command line")
    for name, arm in list(options["arm"].items()):
        options["arm"][name] = _as_preset(name, arm, options)
    # Every retriever is also an arm, so one file is enough to add both.
    for name, retriever in options["retriever"].items():
        slots = {"retriever": name} | _default_renderer(retriever.body)
        options["arm"].setdefault(name, _as_preset(name, replace(retriever, body=slots), options))
    return options


def reachable_options(options: Options, chosen: Iterable[str]) -> Options:
    """Keeps the options that the chosen ones or the defaults can refer to, since Hydra loads each slowly."""
    names = set(chosen)
    while True:
        reached = [option for group in options.values() for name, option in group.items() if name in names]
        referenced: set[str] = set()
        for option in (root_option(), *reached):
            for name in _NAME.findall(str((option.body.get("defaults"), option.body.get("source")))):
                referenced.update((name, name.removesuffix(".yaml")))
        if referenced <= names:
            break
        names |= referenced
    return {
        group: {name: option for name, option in group_options.items() if name in names}
        for group, group_options in options.items()
    }


def _register_folder(options: Options, folder: Path, read: Callable[[Path], Option]) -> None:
    for group in options:
        for path in sorted([*folder.glob(f"{group}/[!.]*.yaml"), *folder.glob(f"{group}/[!.]*.yml")]):
            _register(options, group, path.stem, read(path))


def _register(options: Options, group: str, name: str, option: Option) -> None:
    if not _NAME.fullmatch(name) or name == "null":
        raise InputError(f"{option.path}: name the file with letters, digits, '_' and '-' (and not 'null')")
    existing = options[group].setdefault(name, option)
    # An identical copy is allowed, such as a checkout's conf/ beside an installed wheel.
    if (existing.body, existing.package) != (option.body, option.package):
        raise InputError(f"{option.path} clashes with the existing option {group}={name}; rename the file")


def add_tool(options: Options, name: str, declaration: dict[str, Any]) -> None:
    """Adds an arm for an outside tool that has no option file yet."""
    option = Option({"_target_": OUTSIDE_TOOL, **declaration}, None, "", Path(name))
    options["arm"][name] = _as_preset(name, option, options)


def is_outside_tool(body: dict[str, Any]) -> bool:
    return str(body.get("_target_")).startswith(f"{BRIDGES}.")


def _default_renderer(body: dict[str, Any]) -> dict[str, Any]:
    """An agent would see an outside tool's own reply, and would read on if that held only pointers."""
    if not is_outside_tool(body):
        return {}
    return {"render": body.get("render") or ("auto" if body.get("pointers") else "verbatim")}


def _expand_shorthand(arm: Option) -> dict[str, Any]:
    """Returns the arm's body by slot, even if the file describes only a retriever or an outside agent."""
    body = dict(arm.body)
    if "_target_" in body:
        slots = _default_renderer(body)
        if is_outside_tool(body):
            body.pop("render", None)
        return {**slots, "retriever": body}
    if isinstance(body.get("agent"), dict):
        agent = body.pop("agent")
        return {"retriever": "none", **body, "tools": {"_target_": OUTSIDE_AGENT, **agent}}
    return body


def _as_preset(name: str, arm: Option, options: Options) -> Option:
    """Turns `render: files` and inline classes into Hydra's `override` defaults.

    If they stayed as values, Hydra would merge them into any component that the user swaps in.
    """
    body = _expand_shorthand(arm)
    overrides = {}
    for slot in SLOTS:
        if isinstance(body.get(slot), str):
            overrides[f"override /{slot}"] = body.pop(slot)
        elif isinstance(body.get(slot), dict) and "_target_" in body[slot]:
            _register(options, slot, name, replace(arm, body=body.pop(slot), package=None))
            overrides[f"override /{slot}"] = name
    defaults = body.get("defaults", [])
    if not isinstance(defaults, list):
        raise InputError(f"{arm.path}: 'defaults' must be a list, not {type(defaults).__name__}")
    kept = [entry for entry in defaults if not (isinstance(entry, dict) and overrides.keys() & entry.keys())]
    body["defaults"] = kept + [{key: value} for key, value in overrides.items()]
    return replace(arm, body=body, package="_global_")
