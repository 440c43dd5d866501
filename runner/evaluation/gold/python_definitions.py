"""Finds every Python function, method and class with the `ast` module."""

import ast
import gc
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from runner.contract import Document
from runner.corpora.snapshot import Snapshot
from runner.evaluation.gold.definitions import Definition
from runner.io.code_hash import measuring_code
from runner.io.downloads.cache import disk_cached
from runner.trajectories.parallel import map_on_cores

__all__ = ["Definition", "document_definitions", "python_definitions"]

# Definitions are statements, so expressions can be skipped. That is three times faster than ast.walk.
_BLOCK_FIELDS = ("body", "orelse", "finalbody", "handlers", "cases")
_PARALLEL_FROM_BYTES = 2 << 20
_FILES_IN_A_BATCH = 10


def python_definitions(snapshot: Snapshot) -> tuple[list[Definition], list[str]]:
    """Returns the definitions, sorted by document and line, and the Python files that failed to parse."""
    key = [snapshot.digest, sys.version_info[:2], measuring_code()]
    rows, unparsed = disk_cached("gold", key, lambda: _parse_on_cores(snapshot.corpus))
    return [Definition(*row) for row in rows], unparsed


def document_definitions(document: Document) -> list[Definition]:
    """Returns one file's definitions, sorted by line. It has none unless it parses as Python."""
    rows, _ = _parse_all([document])
    return [Definition(*row) for row in rows]


def _parse_on_cores(documents: Iterable[Document]) -> Any:
    """Gold is made before any cell starts, so this takes no core from an arm that is being timed."""
    files = [document for document in documents if document.language == "python"]
    batches = [files[start : start + _FILES_IN_A_BATCH] for start in range(0, len(files), _FILES_IN_A_BATCH)]
    size = sum(len(document.text) for document in files)
    rows = []
    unparsed = []
    for found, failed in map_on_cores(_parse_all, batches, size, parallel_from=_PARALLEL_FROM_BYTES):
        rows += found
        unparsed += failed
    return rows, unparsed


def _parse_all(documents: Iterable[Document]) -> Any:
    rows: list[Any] = []
    unparsed = []
    with warnings.catch_warnings(action="ignore"), _gc_disabled():
        for document in documents:
            if document.language != "python":
                continue
            try:
                document_rows = list(_definition_rows(ast.parse(document.text), document, "", in_class=False))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                unparsed.append(document.id)
            else:
                # Sort by first line.
                rows += sorted(document_rows, key=lambda row: row[3])
    return rows, unparsed


@contextmanager
def _gc_disabled() -> Iterator[None]:
    """A syntax tree has no reference cycles, and searching for them would take as long as parsing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _definition_rows(
    node: ast.AST, document: Document, scope: str, in_class: bool
) -> Iterator[tuple[Any, ...]]:
    for block in _BLOCK_FIELDS:
        for child in getattr(node, block, ()):
            if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                is_class = isinstance(child, ast.ClassDef)
                if is_class:
                    kind = "class"
                elif in_class:
                    kind = "method"
                else:
                    kind = "function"
                name = _name_as_written(child.name, document.lines[child.lineno - 1])
                first_line = min(part.lineno for part in (child, *child.decorator_list))
                decorator_lines = child.lineno - first_line
                yield name, kind, document.id, child.lineno, child.end_lineno, scope, decorator_lines
                yield from _definition_rows(child, document, f"{scope}.{name}".lstrip("."), is_class)
            elif not isinstance(child, ast.Expr | ast.Assign):
                yield from _definition_rows(child, document, scope, in_class)


def _name_as_written(name: str, line: str) -> str:
    """The parser normalises names to NFKC, which may differ from the spelling in the file."""
    if not line.isascii():
        for word in re.split(r"[\s(:\[]+", line):
            if unicodedata.normalize("NFKC", word) == name:
                return word
    return name
