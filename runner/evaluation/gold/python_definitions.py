"""Every function, method and class, as Python's own parser sees them."""

import ast
import gc
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runner.contract import Document
from runner.corpora.snapshot import Snapshot
from runner.evaluation.gold.definitions import Definition
from runner.io.code_hash import measuring_code
from runner.io.downloads.cache import disk_cached

__all__ = ["Definition", "python_definitions"]

# Definitions are statements, so expressions need no visit: three times faster than ast.walk.
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def python_definitions(snapshot: Snapshot) -> tuple[list[Definition], list[str]]:
    """The definitions in order of place, and the Python files that did not parse."""
    key = [snapshot.digest, sys.version_info[:2], measuring_code()]
    rows, unparsed = disk_cached("gold", key, lambda: _parse_all(snapshot))
    return [Definition(*row) for row in rows], unparsed


def _parse_all(snapshot: Snapshot) -> Any:
    rows: list[Any] = []
    unparsed = []
    with warnings.catch_warnings(action="ignore"), _without_collection():
        for document in snapshot.corpus:
            if document.language != "python":
                continue
            try:
                found = list(_definitions(ast.parse(document.text), document, "", in_class=False))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                unparsed.append(document.id)
            else:
                rows += sorted(found, key=lambda row: row[3])
    return rows, unparsed


@contextmanager
def _without_collection() -> Iterator[None]:
    """A tree has no cycles, and looking for them would take as long as the parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _definitions(node: ast.AST, document: Document, scope: str, in_class: bool) -> Iterator[tuple[Any, ...]]:
    for block in _BLOCKS:
        for child in getattr(node, block, ()):
            if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                is_class = isinstance(child, ast.ClassDef)
                kind = "class" if is_class else "method" if in_class else "function"
                name = _as_written(child.name, document.lines[child.lineno - 1])
                lead = child.lineno - min(d.lineno for d in (child, *child.decorator_list))
                yield name, kind, document.id, child.lineno, child.end_lineno, scope, lead
                yield from _definitions(child, document, f"{scope}.{name}".lstrip("."), is_class)
            elif not isinstance(child, ast.Expr | ast.Assign):
                yield from _definitions(child, document, scope, in_class)


def _as_written(name: str, line: str) -> str:
    """The parser gives a name's NFKC form, which the file may not hold."""
    words = () if line.isascii() else re.split(r"[\s(:\[]+", line)
    return next((word for word in words if unicodedata.normalize("NFKC", word) == name), name)
