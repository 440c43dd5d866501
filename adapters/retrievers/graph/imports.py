"""Import statements, per language."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from .facts import Import

# Files that stand for their folder.
_FOLDER_FILES = {
    "python": ("__init__",),
    "javascript": ("index",),
    "typescript": ("index",),
    "rust": ("mod", "lib", "main"),
}


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node is not None and node.text else ""


def module_path(document: str, language: str) -> str:
    """The path that the file's top-level names are imported from."""
    folder, file = posixpath.split("/" + posixpath.splitext(document)[0].removesuffix(".d"))
    is_folder = language in ("go", "java") or file in _FOLDER_FILES.get(language, ())
    return folder if is_folder else posixpath.join(folder, file)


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
    source = node.child_by_field_name("source")
    if node.type == "export_statement" and source is None:
        value = node.child_by_field_name("value") or node.child_by_field_name("declaration")
        if value and any(child.type == "default" for child in node.children):
            named = value if value.type == "identifier" else value.child_by_field_name("name")
            yield Import("default", module_path(document, "javascript"), text(named))
        return
    path = text(source or next((n for n in _descendants(node) if n.type == "string"), None))[1:-1]
    module = re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", path)
    # `@/` and `~/` are the usual aliases for a source folder; any other bare name is another package.
    module = _relative(document, module) if path.startswith(".") else re.sub(r"^[@~]/|^(?=.)", _local, module)
    for child in _descendants(node.child_by_field_name("name") or node):
        parent = child.parent.type if child.parent else ""
        if child.type in ("import_specifier", "export_specifier"):
            name = text(child.child_by_field_name("name"))
            yield Import(text(child.child_by_field_name("alias")) or name, module, name)
        elif child.type == "shorthand_property_identifier_pattern":
            yield Import(text(child), module, text(child))
        elif child.type == "identifier" and parent == "import_clause":
            yield from (Import(text(child), module, name) for name in ("default", text(child)))
        elif child.type == "identifier" and parent in (
            "namespace_import",
            "namespace_export",
            "variable_declarator",
        ):
            yield Import(text(child), module, "")
    if node.type == "export_statement" and any(child.type == "*" for child in node.children):
        yield Import("*", module, "")


def _local(alias: re.Match[str]) -> str:
    return "" if alias[0] else "node_modules/"


def go_imports(node: Node, document: str) -> Iterator[Import]:
    if node.type == "package_clause":
        yield Import("*", module_path(document, "go"), "")
        # It binds no name, and only records the package's.
        yield Import("", "", text(node.named_children[-1]) if node.named_children else "")
        return
    path = text(node.child_by_field_name("path"))[1:-1]
    alias = text(node.child_by_field_name("name")) or go_package(path)
    yield Import("*" if alias == "." else alias, path, "")


def go_package(path: str) -> str:
    return posixpath.basename(re.sub(r"[/.]v\d+$", "", path))


def java_imports(node: Node, document: str) -> Iterator[Import]:
    dotted = next((text(n) for n in node.named_children if n.type in ("scoped_identifier", "identifier")), "")
    path = dotted.replace(".", "/")
    if node.type == "package_declaration" or any(child.type == "asterisk" for child in node.children):
        yield Import("*", path, "")
    else:
        module, name = posixpath.split(path)
        yield Import(name, module, name)


def rust_imports(node: Node, document: str) -> Iterator[Import]:
    own = module_path(document, "rust")
    if node.type == "mod_item":
        name = text(node.child_by_field_name("name"))
        yield Import(name, own if node.child_by_field_name("body") else posixpath.join(own, name), "")
        return
    for steps, alias in _rust_paths(node.child_by_field_name("argument"), []):
        steps = steps[:-1] if steps[-1] == "self" else steps
        module = "/".join(steps if alias == "*" else steps[:-1])
        name = "" if alias == "*" or not module else "".join(steps[-1:])
        yield Import(alias or "".join(steps[-1:]), module or "/".join(steps), name)


def _rust_paths(node: Node | None, above: list[str]) -> Iterator[tuple[list[str], str]]:
    def steps(path: Node | None) -> list[str]:
        return [*above, *re.findall(r"\w+", text(path))]

    if node is None or node.type.endswith("comment"):
        return
    if node.type == "use_list":
        for child in node.named_children:
            yield from _rust_paths(child, above)
    elif node.type == "scoped_use_list":
        yield from _rust_paths(node.child_by_field_name("list"), steps(node.child_by_field_name("path")))
    elif node.type == "use_as_clause":
        yield steps(node.child_by_field_name("path")) or [""], text(node.child_by_field_name("alias"))
    else:
        yield steps(node) or [""], "*" if node.type == "use_wildcard" else ""


def c_imports(node: Node, document: str) -> Iterator[Import]:
    """A header and the source file of the same name are one module."""
    path = posixpath.splitext(text(node.child_by_field_name("path"))[1:-1])[0]
    yield Import("*", _relative(document, path) if path.startswith(".") else path, "")


def _descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (found := pending.pop())
        pending += reversed(found.named_children)
