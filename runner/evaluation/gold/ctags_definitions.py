"""Definitions in languages other than Python, as universal-ctags sees them."""

import posixpath
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from runner.contract import Document, Unavailable
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError, one_line
from runner.evaluation.gold.definitions import Definition
from runner.io.code_hash import measuring_code
from runner.io.downloads.cache import disk_cached

# For each of our languages, ctags' name for it.
LANGUAGES = {
    "javascript": "JavaScript",
    "typescript": "TypeScript",
    "go": "Go",
    "rust": "Rust",
    "java": "Java",
    "c": "C",
    "cpp": "C++",
    "csharp": "C#",
    "ruby": "Ruby",
    "php": "PHP",
    "kotlin": "Kotlin",
}
# Variables, fields, macros, modules and prototypes are not asked for.
_KINDS = {
    **dict.fromkeys(("function", "func", "generator"), "function"),
    **dict.fromkeys(("method", "singletonMethod", "methodSpec", "getter", "setter"), "method"),
    **dict.fromkeys(("class", "struct", "union"), "class"),
    **dict.fromkeys(
        ("interface", "trait", "enum", "typedef", "type", "talias", "alias", "annotation"), "type"
    ),
}
# Scopes that say where a definition lives, and are no part of its name.
_NAMELESS_SCOPES = ("package", "namespace", "module")
_CLASS = re.compile(r"\b(class|function)\b")
# A script's function or method, by its looks: a name and parameters that open a block.
_LOOKS_DEFINED = re.compile(
    r"^[ \t]*(?:(?:export|default|public|private|protected|static|async|override|function\*?) +)*"
    r"([\w$]+) *(?:<[^\n]{0,200}>)?\((?:(?!function|=>)[^\n'\"]){0,300}\)(?::[^\n]{0,200})? *\{$"
)
_LOOKS_ASSIGNED = re.compile(r"^[ \t]*(?:(?:[\w$]+\.)+|(?=[\w$]+ *:))([\w$]+) *[=:] *(?:async +)?function\b")
_MADE_UP = re.compile(r"(?:Anonymous[A-Z]\w*?|anonymous[A-Z]\w*?|__anon)[0-9a-f]{8,}$")
_INSTALL = "gold for languages other than Python needs universal-ctags: apt install universal-ctags"
_FLAGS = (
    "--options=NONE",
    "--sort=no",
    "--excmd=number",
    "--fields=KZse",
    "--extras=-p",
    "-f",
    "-",
    "-L",
    "-",
)


@cache
def _identify(program: str) -> str:
    said = subprocess.run([program, "--version"], capture_output=True, stdin=subprocess.DEVNULL).stdout
    return said.decode(errors="replace").partition(",")[0]


def _find_ctags() -> tuple[str, str]:
    # The `ctags` of macOS and of Emacs are other programs.
    for program in filter(None, map(shutil.which, ("ctags", "ctags-universal", "uctags"))):
        if (version := _identify(program)).startswith("Universal Ctags"):
            return program, version
    raise Unavailable(_INSTALL)


def ctags_definitions(snapshot: Snapshot) -> tuple[list[Definition], str]:
    """The definitions in order of place, and the version of ctags that found them."""
    program, version = _find_ctags()
    key = [snapshot.digest, version, measuring_code()]
    return [Definition(*row) for row in disk_cached("gold", key, lambda: _tag(snapshot, program))], version


def doubtful_names(snapshot: Snapshot, definitions: Iterable[Definition]) -> set[str]:
    """Names that seem to be defined in a file where ctags saw no such definition.

    Its script parsers lose their place now and then, and a right answer there would be scored as a miss.
    """
    tagged = {(definition.document, definition.name) for definition in definitions}
    return {
        found[1]
        for document in snapshot.corpus
        if document.language in ("javascript", "typescript")
        for line in document.lines
        if (found := _LOOKS_DEFINED.match(line) or _LOOKS_ASSIGNED.match(line))
        and (document.id, found[1]) not in tagged
    }


def _tag(snapshot: Snapshot, program: str) -> list[Any]:
    # Under numbers, so that no path can be mistaken for a flag or break a line of the output.
    files = {f"{n}.{_ending(d)}": d for n, d in enumerate(snapshot.corpus) if d.language in LANGUAGES}
    with tempfile.TemporaryDirectory() as scratch:
        for name, document in files.items():
            Path(scratch, name).write_text(document.text, encoding="utf-8")
        known = subprocess.run([program, "--options=NONE", "--list-languages"], capture_output=True).stdout
        maps = [
            f"--map-{name}=+.{ours}" for ours, name in LANGUAGES.items() if name.encode() in known.split()
        ]
        done = subprocess.run(
            [program, _FLAGS[0], *maps, *_FLAGS[1:]],
            cwd=scratch,
            input="\n".join(files).encode(),
            capture_output=True,
        )
    if done.returncode:
        raise InputError(f"ctags failed: {one_line(done.stderr.decode(errors='replace'))}")
    rows = (row for line in done.stdout.decode(errors="replace").split("\n") for row in _read(line, files))
    return sorted(set(rows), key=lambda row: (row[2], row[3], row))


def _ending(document: Document) -> str:
    # A .h file may hold C++, whose parser reads C as well.
    return "cpp" if posixpath.splitext(document.id)[1].lower() == ".h" else document.language


def _read(line: str, files: dict[str, Document]) -> Iterator[tuple[Any, ...]]:
    name, file, number, kind, *rest = [*line.split("\t"), "", "", ""]
    if kind not in _KINDS or file not in files or not re.fullmatch(r"[^\W\d][\w$]*|\$[\w$]+", name):
        return
    document, start = files[file], int(number.partition(";")[0])
    # This drops the names that ctags makes up for anonymous things.
    if start > len(document.lines) or name not in re.findall(r"[\w$]+", document.lines[start - 1]):
        return
    if document.language in ("javascript", "typescript") and _is_mistaken(
        name, kind, document.lines[start - 1]
    ):
        return
    fields = dict(field.split(":", 1) for field in rest if ":" in field)
    holder, _, scope = fields.get("scope", "").partition(":")
    steps = [] if holder in _NAMELESS_SCOPES else re.findall(r"[\w$]+", scope)
    # Go's scopes start with the package.
    steps = [step for step in steps[document.language == "go" :] if not _MADE_UP.match(step)]
    ours = (
        "method"
        if _KINDS[kind] == "function" and steps and holder not in ("function", "method")
        else _KINDS[kind]
    )
    end = min(int(fields["end"]), len(document.lines)) if "end" in fields else _block_end(document, start)
    yield name, ours, document.id, start, max(start, end), ".".join(steps)


def _is_mistaken(name: str, kind: str, line: str) -> bool:
    """Its script parsers also tag object literals, `new (...)`, the `a` of `a.b = ...`, and results."""
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    is_only_a_holder = not re.search(rf"{word}(?!\.)", line)
    is_called_at_once = re.search(rf"{word} *= *\(function", line) and kind != "class"
    return bool(
        name == "new"
        or (kind == "class" and not _CLASS.search(line))
        or is_only_a_holder
        or is_called_at_once
    )


def _block_end(document: Document, start: int) -> int:
    """For parsers that give no end: the block runs until the indentation returns, closing line included."""
    first, end = document.lines[start - 1], start
    depth = len(first) - len(first.lstrip())
    for number in range(start + 1, len(document.lines) + 1):
        line = document.lines[number - 1]
        text = line.lstrip()
        if text and len(line) - len(text) <= depth:
            if len(line) - len(text) < depth or not re.match(r"[)\]>{}]|(where|end)\b", text):
                break
            if re.match(r"\}|end\b", text) and not text.rstrip().endswith("{"):
                return number
        end = number if text else end
    return end
