"""Import statements, per language."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node


class Import(NamedTuple):
    # The name it binds here; `*` for all of the module's.
    alias: str
    # A path without its ending. A leading `/` means from the corpus root; else any folder may be the root.
    module: str
    # What it takes from the module; empty for the module itself.
    name: str


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node is not None and node.text else ""


def _relative(document: str, path: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(document), path))


def python_imports(node: Node, document: str) -> Iterator[Import]:
    source = text(node.child_by_field_name("module_name"))
    module = source.lstrip(".").replace(".", "/")
    if dots := len(source) - len(source.lstrip(".")):
        module = _relative(document, "../" * (dots - 1) + module)
    for child in node.children_by_field_name("name"):
        alias = text(child.child_by_field_name("alias"))
        name = text(child.child_by_field_name("name") or child)
        if source:
            yield Import(alias or name, module, name)
        else:
            bound = name if alias else name.partition(".")[0]
            yield Import(alias or bound, bound.replace(".", "/"), "")
    if any(child.type == "wildcard_import" for child in node.children):
        yield Import("*", module, "")


def javascript_imports(node: Node, document: str) -> Iterator[Import]:
    source = next((n for n in _descendants(node) if n.type == "string"), None)
    path = text(source)[1:-1]
    if not path.startswith("."):
        return
    module = _relative(document, path.removesuffix(".js").removesuffix(".mjs").removesuffix(".jsx"))
    for child in _descendants(node.child_by_field_name("name") or node):
        if child.type == "import_specifier":
            name = text(child.child_by_field_name("name"))
            yield Import(text(child.child_by_field_name("alias")) or name, module, name)
        elif child.type == "shorthand_property_identifier_pattern":
            yield Import(text(child), module, text(child))
        elif child.type == "identifier" and child.parent:
            if child.parent.type == "import_clause":
                yield Import(text(child), module, text(child))
            elif child.parent.type in ("namespace_import", "variable_declarator"):
                yield Import(text(child), module, "")


def _descendants(node: Node) -> Iterator[Node]:
    yield node
    for child in node.named_children:
        yield from _descendants(child)
