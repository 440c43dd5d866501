"""Parses expressions and type annotations, in any supported language, into chains of names."""

import re
from functools import lru_cache

# The step in a chain that calls the result of the previous steps.
CALL = "()"
Chain = tuple[str, ...]

_STRING = re.compile(r'"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)*\'')
_BRACKET = re.compile(r"[()\[\]{}]")
_GENERICS = re.compile(r"(?:::)?(?<![-\s])<[^<>]*>")
_PREFIX = re.compile(r"^(?:[&*\s]|(?:await|new|mut)\s)+")
_STEP = re.compile(r"\s*(?:(?:\.|::|->|\?\.|!\.)\s*([\w$#]+)|(\(\)|\{\})|\?|$)")
_HEAD = re.compile(r"(?!\d)[\w$]+")
_ALTERNATIVES = re.compile(r"\s(?:if\s.*?\selse|or|\|\||\?\?)\s", re.DOTALL)
# Methods that are treated as returning the value that they are called on.
_TRANSPARENT = {"unwrap", "expect", "clone", "as_ref", "as_mut", "await"}
# Generic types that are treated as the type inside them.
_WRAPPER = re.compile(
    r"\b(?:\w+(?:\.|::))*(?:Optional|Union|Annotated|Final|ClassVar|Promise|Readonly|Option|Result|Box|Rc|Arc"
    r"|unique_ptr|shared_ptr)\s*[\[<]"
)
_TYPE_WORDS = re.compile(
    r"\b(?:const|struct|class|enum|union|mut|dyn|impl|None|null|undefined|var|auto)\b|&'\w+"
)
_DOTTED = re.compile(r"[\w$]+(?:(?:\.|::)[\w$]+)*")


def _empty_brackets(text: str) -> str:
    """Removes everything inside strings and brackets. Returns "" if the brackets are unbalanced."""
    text = _STRING.sub('""', text)
    pieces = []
    depth = 0
    position = 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in "([{":
            if depth == 0:
                pieces.append(text[position : bracket.end()])
            depth += 1
        else:
            depth -= 1
            position = bracket.start()
    if depth != 0:
        return ""
    return "".join(pieces) + text[position:]


@lru_cache(1 << 16)
def expression_chains(text: str) -> tuple[Chain, ...]:
    """Parses `a.b(x).c or d` into (a, b, CALL, c) and (d). Anything but a plain chain is left out."""
    if text.replace(".", "_").isidentifier():
        return (tuple(text.split(".")),)
    chains = map(_parse_chain, _ALTERNATIVES.split(_empty_brackets(text)))
    return tuple(chain for chain in chains if chain)


def _parse_chain(text: str) -> Chain:
    # Two passes remove generics that are nested two deep.
    text = _PREFIX.sub("", _GENERICS.sub("", _GENERICS.sub("", text)))
    head = _HEAD.match(text)
    if not head:
        return ()
    steps = [head[0]]
    position = head.end()
    while position < len(text):
        step = _STEP.match(text, position)
        if not step:
            return ()
        position = step.end()
        member, call = step.groups()
        if call and len(steps) > 1 and steps[-1] in _TRANSPARENT:
            steps.pop()
        elif call:
            steps.append(CALL)
        elif member and member != "await":
            steps.append(member)
    return tuple(steps)


@lru_cache(1 << 14)
def type_chains(text: str) -> tuple[Chain, ...]:
    """Parses `Optional[a.B] | C` into (a, B) and (C). A list of B gives the list type, not B."""
    text = _TYPE_WORDS.sub("", _WRAPPER.sub("", text))
    if text.startswith("("):
        # Of a Go function's multiple results, only the first is used.
        words = text.strip("()").partition(",")[0].split()
        text = words[-1] if words else ""
    if text.startswith("[") or text.endswith("[]"):
        return (("list",),)
    outer = re.split(r"[\[<(]", text)[0]
    return tuple(tuple(re.split(r"\.|::", name)) for name in _DOTTED.findall(outer))


def type_name(text: str) -> str:
    """Returns the bare name, such as `Tree` for `*pkg.Tree[T]` or `Tree.prototype`."""
    chains = type_chains(text.removesuffix(".prototype"))
    return chains[0][-1] if chains else ""
