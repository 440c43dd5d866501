"""Turns a file into its facts. The capture names of the .scm files are read here."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node, QueryCursor

from runner.contract import Document

from .expressions import type_name
from .facts import MODULE, RETURN, Binding, Facts, ParsedDefinition, Reference
from .grammars import grammar_of
from .imports import text

Captures = dict[str, list[Node]]

# A longer expression is code in its own right, not a name for something.
_MAX_BYTES = 2000
_LAST_NAME = re.compile(r"([\w$#]+)(?:<.*>)?\s*$", re.DOTALL)
_OWN_FIELD = re.compile(r"(?:self|cls|this)(\.[\w$#]+)")
_PROPERTY = re.compile(r"\s*@(?:\w+\.)*(?:\w*property|setter|deleter)\s*$")
_NO_OWNER = ("exports", "this")


def parse(document: Document) -> Facts:
    """Empty for a language without a grammar: its text is still searched."""
    facts, grammar = Facts(document.language), grammar_of(document)
    if grammar is None or not document.text:
        return facts
    source = document.text.encode()
    found: list[Captures] = []
    references: dict[str, list[Reference]] = defaultdict(list)
    for _, captures in QueryCursor(grammar.query).matches(grammar.parser.parse(source).root_node):
        # Most matches are these, so they are read without a call.
        if nodes := captures.get("member") or captures.get("call"):
            last = captures["name"][0] if "name" in captures else nodes[0]
            start, end = nodes[0].start_byte, last.end_byte
            expression = source[max(start, end - _MAX_BYTES) : end].decode(errors="replace")
            name = expression.rpartition(".")[2]
            kind = "call" if "call" in captures or source[end : end + 1] == b"(" else "member"
            references[name if name.isidentifier() else _last_name(name)].append(
                (last.end_point[0] + 1, expression, kind)
            )
        elif "function" in captures or "class" in captures or "base" in captures:
            found.append(captures)
        elif nodes := captures.get("import"):
            line = nodes[0].start_point[0] + 1
            # A default export shares its line with the definition, and is not inside it.
            read = grammar.read_imports(nodes[0], document.id)
            facts.imports += (one if one.alias == "default" else one._replace(line=line) for one in read)
        elif binding := _binding(captures):
            facts.bindings.append(binding)
    facts.definitions = list(_definitions(found, document))
    for name, reference in _bases(found, facts):
        references[name].append(reference)
        facts.written_bases.append(reference[:2])
    facts.references = dict(references)
    return facts


def _last_name(expression: str) -> str:
    found = _LAST_NAME.search(expression[-200:])
    return found[1] if found else ""


def _declared(node: Node) -> Node:
    """The name inside a C declarator such as `*(*name)(int)`."""
    while node.type.endswith("declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _binding(captures: Captures) -> Binding | None:
    if nodes := captures.get("returned") or captures.get("returned_type"):
        line = captures.get("name", nodes)[0].start_point[0] + 1
        return RETURN, line, _short(nodes[0]), "returned_type" in captures
    nodes = captures.get("variable") or captures.get("field") or [_declared(captures["declarator"][0])]
    name = "." * ("field" in captures) + text(nodes[0])
    if "field" not in captures and not name.isidentifier():
        field = _OWN_FIELD.fullmatch(name)
        name = field[1] if field else name if name[:1] in "$#" else ""
    if not name or name == "self" or ("declarator" in captures and _is_prototype(captures["declarator"][0])):
        return None
    given = captures.get("type") or captures.get("value")
    return name, nodes[0].start_point[0] + 1, _short(given[0]) if given else "", "type" in captures


def _is_prototype(declarator: Node) -> bool:
    holder = _declared(declarator).parent
    return holder is not None and holder.type == "function_declarator"


def _short(node: Node) -> str:
    return text(node) if node.end_byte - node.start_byte <= _MAX_BYTES else ""


def _definitions(found: list[Captures], document: Document) -> Iterator[ParsedDefinition]:
    # A node that two patterns match is taken from the one that knows its owner.
    nodes = {
        (node.start_byte, -node.end_byte): (node, captures)
        for captures in sorted(found, key=len)
        for node in captures.get("function") or captures.get("class") or ()
    }
    enclosing: list[tuple[int, float, str]] = [(MODULE, float("inf"), "")]
    number = 0
    for (start, negative_end), (node, captures) in sorted(nodes.items(), key=lambda entry: entry[0]):
        while enclosing[-1][1] <= start:
            enclosing.pop()
        named = captures["name"][0] if "name" in captures else _declared(captures["declarator"][0])
        *holders, name = re.sub(r"<.*>", "", text(named), flags=re.DOTALL).split("::")
        name, is_class = name.strip(), "class" in captures
        # `var f = function f() {}` and `typedef struct s {} s` define one thing each.
        if not name or (
            name == enclosing[-1][2] and node.type in ("function_expression", "struct_specifier")
        ):
            continue
        owner = type_name(text(captures["owner"][0]) if "owner" in captures else "".join(holders[-1:]))
        first, (last, column) = node.start_point[0] + 1, node.end_point
        is_property = (
            document.language == "python" and first > 1 and _PROPERTY.match(document.lines[first - 2])
        )
        yield ParsedDefinition(
            name,
            is_class,
            first,
            # A macro's node takes in its line break.
            max(first, last + (column > 0)),
            enclosing[-1][0],
            "" if owner in _NO_OWNER else owner,
            bool(is_property),
        )
        enclosing.append((number, -negative_end, name))
        number += 1


def _bases(found: list[Captures], facts: Facts) -> Iterator[tuple[str, Reference]]:
    lines = {definition.name: definition.start for definition in facts.definitions if definition.is_class}
    for captures in found:
        for node in captures.get("base", ()):
            # Rust gives a type its traits away from its definition.
            owner = type_name(text(captures["owner"][0])) if "owner" in captures else None
            if line := node.start_point[0] + 1 if owner is None else lines.get(owner):
                yield type_name(_short(node)), (line, _short(node), "base")
