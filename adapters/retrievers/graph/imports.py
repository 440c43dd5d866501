"""Parses each language's import statements."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from .facts import Import

# Files that are imported by the name of their folder.
_FOLDER_FILES = {
    "python": ("__init__",),
    "javascript": ("index",),
    "typescript": ("index",),
    "rust": ("mod", "lib", "main"),
}


def node_text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node is not None and node.text else ""


def module_path(document: str, language: str) -> str:
    """Returns the module path from which the file's top-level names are imported."""
    folder, file = posixpath.split("/" + posixpath.splitext(document)[0].removesuffix(".d"))
    is_folder = language in ("go", "java") or file in _FOLDER_FILES.get(language, ())
    return folder if is_folder else posixpath.join(folder, file)


def _resolve_relative(document: str, path: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(document), path))


def python_imports(node: Node, document: str) -> Iterator[Import]:
    source = node_text(node.child_by_field_name("module_name"))
    module = source.lstrip(".").replace(".", "/")
    leading_dots = len(source) - len(source.lstrip("."))
    if leading_dots:
        module = _resolve_relative(document, "../" * (leading_dots - 1) + module)
    for child in node.children_by_field_name("name"):
        alias = node_text(child.child_by_field_name("alias"))
        name = node_text(child.child_by_field_name("name") or child)
        if source:
            yield Import(alias or name, module, name)
        else:
            imported = name if alias else name.partition(".")[0]
            yield Import(alias or imported, imported.replace(".", "/"), "")
    if any(child.type == "wildcard_import" for child in node.children):
        yield Import("*", module, "")


def javascript_imports(node: Node, document: str) -> Iterator[Import]:
    source = node.child_by_field_name("source")
    if node.type == "export_statement" and source is None:
        value = node.child_by_field_name("value") or node.child_by_field_name("declaration")
        if value and any(child.type == "default" for child in node.children):
            name_node = value if value.type == "identifier" else value.child_by_field_name("name")
            yield Import("default", module_path(document, "javascript"), node_text(name_node))
        return
    if source is None:
        source = next((child for child in _descendants(node) if child.type == "string"), None)
    module = _javascript_module(node_text(source)[1:-1], document)
    for child in _descendants(node.child_by_field_name("name") or node):
        parent = child.parent.type if child.parent else ""
        if child.type in ("import_specifier", "export_specifier"):
            name = node_text(child.child_by_field_name("name"))
            yield Import(node_text(child.child_by_field_name("alias")) or name, module, name)
        elif child.type == "shorthand_property_identifier_pattern":
            yield Import(node_text(child), module, node_text(child))
        elif child.type == "identifier" and parent == "import_clause":
            yield from (Import(node_text(child), module, name) for name in ("default", node_text(child)))
        elif child.type == "identifier" and parent in (
            "namespace_import",
            "namespace_export",
            "variable_declarator",
        ):
            yield Import(node_text(child), module, "")
    if node.type == "export_statement" and any(child.type == "*" for child in node.children):
        yield Import("*", module, "")


def _javascript_module(path: str, document: str) -> str:
    module = re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", path)
    if path.startswith("."):
        return _resolve_relative(document, module)
    # `@/` and `~/` are the usual aliases for a source folder; any other bare name is an external package.
    if module.startswith(("@/", "~/")):
        return module[2:]
    return f"node_modules/{module}" if module else ""


def go_imports(node: Node, document: str) -> Iterator[Import]:
    if node.type == "package_clause":
        yield Import("*", module_path(document, "go"), "")
        # This entry binds no name. It only records the name of the package.
        yield Import("", "", node_text(node.named_children[-1]) if node.named_children else "")
        return
    path = node_text(node.child_by_field_name("path"))[1:-1]
    alias = node_text(node.child_by_field_name("name")) or go_package(path)
    yield Import("*" if alias == "." else alias, path, "")


def go_package(path: str) -> str:
    return posixpath.basename(re.sub(r"[/.]v\d+$", "", path))


def java_imports(node: Node, document: str) -> Iterator[Import]:
    names = (
        node_text(child) for child in node.named_children if child.type in ("scoped_identifier", "identifier")
    )
    path = next(names, "").replace(".", "/")
    if node.type == "package_declaration" or any(child.type == "asterisk" for child in node.children):
        yield Import("*", path, "")
    else:
        module, name = posixpath.split(path)
        yield Import(name, module, name)


def rust_imports(node: Node, document: str) -> Iterator[Import]:
    if node.type == "mod_item":
        name = node_text(node.child_by_field_name("name"))
        this_module = module_path(document, "rust")
        is_inline = node.child_by_field_name("body") is not None
        yield Import(name, this_module if is_inline else posixpath.join(this_module, name), "")
        return
    for segments, alias in _rust_use_paths(node.child_by_field_name("argument"), []):
        if segments[-1] == "self":
            segments = segments[:-1]
        last = segments[-1] if segments else ""
        parent = "/".join(segments[:-1])
        if alias == "*" or not parent:
            yield Import(alias or last, "/".join(segments), "")
        else:
            yield Import(alias or last, parent, last)


def _rust_use_paths(node: Node | None, prefix: list[str]) -> Iterator[tuple[list[str], str]]:
    """Flattens a `use` tree into the segments and alias of each path."""

    def segments(path: Node | None) -> list[str]:
        return [*prefix, *re.findall(r"\w+", node_text(path))]

    if node is None or node.type.endswith("comment"):
        return
    if node.type == "use_list":
        for child in node.named_children:
            yield from _rust_use_paths(child, prefix)
    elif node.type == "scoped_use_list":
        yield from _rust_use_paths(
            node.child_by_field_name("list"), segments(node.child_by_field_name("path"))
        )
    elif node.type == "use_as_clause":
        yield segments(node.child_by_field_name("path")) or [""], node_text(node.child_by_field_name("alias"))
    else:
        yield segments(node) or [""], "*" if node.type == "use_wildcard" else ""


def c_imports(node: Node, document: str) -> Iterator[Import]:
    """Treats a header and the source file of the same name as one module."""
    path = posixpath.splitext(node_text(node.child_by_field_name("path"))[1:-1])[0]
    yield Import("*", _resolve_relative(document, path) if path.startswith(".") else path, "")


def _descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending += reversed(current.named_children)
