"""The tree-sitter grammars of the languages that the graph supports."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tree_sitter_c
import tree_sitter_cpp
import tree_sitter_go
import tree_sitter_java
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query

from runner.contract import Document

from . import imports
from .facts import Import

ImportReader = Callable[[Node, str], Iterator[Import]]

# For each language: its grammar, the names of its .scm query files, and the function that reads its imports.
_GRAMMARS: dict[str, tuple[Callable[[], object], str, ImportReader]] = {
    "python": (tree_sitter_python.language, "python", imports.python_imports),
    "javascript": (tree_sitter_javascript.language, "javascript ecmascript", imports.javascript_imports),
    "typescript": (
        tree_sitter_typescript.language_typescript,
        "javascript typescript",
        imports.javascript_imports,
    ),
    "tsx": (tree_sitter_typescript.language_tsx, "javascript typescript", imports.javascript_imports),
    "go": (tree_sitter_go.language, "go", imports.go_imports),
    "rust": (tree_sitter_rust.language, "rust", imports.rust_imports),
    "java": (tree_sitter_java.language, "java", imports.java_imports),
    "c": (tree_sitter_c.language, "c", imports.c_imports),
    "cpp": (tree_sitter_cpp.language, "c cpp", imports.c_imports),
}
_CPP_HEADER = re.compile(r"^\s*(class|namespace|template)\b|\bpublic:", re.MULTILINE)


class Grammar(NamedTuple):
    parser: Parser
    query: Query
    read_imports: ImportReader


def grammar_for(document: Document) -> Grammar | None:
    name = document.language
    if name == "typescript" and document.id.endswith(".tsx"):
        name = "tsx"
    elif name == "c" and document.id.endswith(".h") and _CPP_HEADER.search(document.text):
        name = "cpp"
    return _load(name) if name in _GRAMMARS else None


@cache
def _load(name: str) -> Grammar:
    load_language, query_files, read_imports = _GRAMMARS[name]
    language = Language(load_language())
    patterns = "".join(Path(__file__).with_name(f"{file}.scm").read_text() for file in query_files.split())
    return Grammar(Parser(language), Query(language, patterns), read_imports)
