"""Reads expressions and type annotations, in any of the languages, as chains of names."""

import re
from functools import lru_cache

# In a chain, the step that calls what came before.
CALL = "()"
Chain = tuple[str, ...]

_STRING = re.compile(r'"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|\'(?:[^\'\\\n]|\\.)*\'')
_BRACKET = re.compile(r"[()\[\]{}]")
_GENERICS = re.compile(r"(?:::)?(?<![-\s])<[^<>]*>")
_PREFIX = re.compile(r"^(?:[&*\s]|(?:await|new|mut)\s)+")
_STEP = re.compile(r"\s*(?:(?:\.|::|->|\?\.|!\.)\s*([\w$#]+)|(\(\)|\{\})|\?|$)")
_HEAD = re.compile(r"(?!\d)[\w$]+")
_ALTERNATIVES = re.compile(r"\s(?:if\s.*?\selse|or|\|\||\?\?)\s", re.DOTALL)
# Steps after which a value still has its type.
_TRANSPARENT = {"unwrap", "expect", "clone", "as_ref", "as_mut", "await"}
# Types that stand for the type inside them.
_WRAPPER = re.compile(
    r"\b(?:\w+(?:\.|::))*(?:Optional|Union|Annotated|Final|ClassVar|Promise|Readonly|Option|Result|Box|Rc|Arc"
    r"|unique_ptr|shared_ptr)\s*[\[<]"
)
_TYPE_WORDS = re.compile(
    r"\b(?:const|struct|class|enum|union|mut|dyn|impl|None|null|undefined|var|auto)\b|&'\w+"
)
_DOTTED = re.compile(r"[\w$]+(?:(?:\.|::)[\w$]+)*")


def _hollowed(text: str) -> str:
    """With everything inside brackets taken out."""
    text, kept, depth, at = _STRING.sub('""', text), [], 0, 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in "([{":
            kept += [text[at : bracket.end()]] if depth == 0 else []
            depth += 1
        else:
            depth, at = depth - 1, bracket.start()
    return "".join(kept) + text[at:] if depth == 0 else ""


@lru_cache(1 << 16)
def chains(text: str) -> tuple[Chain, ...]:
    """`a.b(x).c or d` gives (a, b, CALL, c) and (d). What is no plain chain gives none."""
    if text.replace(".", "_").isidentifier():
        return (tuple(text.split(".")),)
    return tuple(chain for part in _ALTERNATIVES.split(_hollowed(text)) if (chain := _chain(part)))


def _chain(text: str) -> Chain:
    text = _PREFIX.sub("", _GENERICS.sub("", _GENERICS.sub("", text)))
    if not (head := _HEAD.match(text)):
        return ()
    steps, at = [head[0]], head.end()
    while at < len(text):
        if not (step := _STEP.match(text, at)):
            return ()
        at = step.end()
        if step[2] and len(steps) > 1 and steps[-1] in _TRANSPARENT:
            steps.pop()
        elif step[2] or (step[1] and step[1] != "await"):
            steps.append(step[1] or CALL)
    return tuple(steps)


@lru_cache(1 << 14)
def type_chains(text: str) -> tuple[Chain, ...]:
    """`Optional[a.B] | C` gives (a, B) and (C). A list of B is no B."""
    text = _TYPE_WORDS.sub("", _WRAPPER.sub("", text))
    if text.startswith("("):
        # Go's several results; the first is the one that is kept.
        text = (text.strip("()").partition(",")[0].split() or [""])[-1]
    if text.startswith("[") or text.endswith("[]"):
        return (("list",),)
    outer = re.split(r"[\[<(]", text)[0]
    return tuple(tuple(re.split(r"\.|::", name)) for name in _DOTTED.findall(outer))


def type_name(text: str) -> str:
    """The bare name in `*pkg.Tree[T]` or `Tree.prototype`."""
    found = type_chains(text.removesuffix(".prototype"))
    return found[0][-1] if found else ""
