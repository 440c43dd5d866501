"""Hides a document's comments and the contents of its strings, so that what is left can be read as code."""

from functools import cache, lru_cache

import regex as re

from runner.contract import Document

# Starts each line that begins inside a string.
IN_STRING = "\x01"

_SLASHES = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
# In JSX text, the slashes of `http://a` and `src/*` start no comment.
_SCRIPT_SLASHES = rf"(?<!http:)(?<!https:)(?:(?<!\w)|(?=//|/\*[^\n]*\*/))(?:{_SLASHES})"
_HASH = r"#[^\n]*"
# `$#` and `${#name}` are not comments.
_SPACED_HASH = r"(?<!\S)#[^\n]*"
_DOUBLE = r'"(?:[^"\\\n]++|\\(?s:.))*+"'
_SINGLE = r"'(?:[^'\\\n]++|\\(?s:.))*+'"
_LONG_DOUBLE = r'"(?:[^"\\]++|\\(?s:.))*+"'
_LONG_SINGLE = r"'(?:[^'\\]++|\\(?s:.))*+'"
_TRIPLE_DOUBLE = r'"""(?:[^"\\]++|\\(?s:.)|"(?!""))*+"""'
_TRIPLE_SINGLE = r"'''(?:[^'\\]++|\\(?s:.)|'(?!''))*+'''"
# One character only, because a lone quote may be a Rust lifetime or a separator of digits.
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_HEREDOC = r"""<<[<~-]? ?["']?(?P<tag>[A-Z_][A-Z_\d]*)\b[^\n]*\n(?:[^\n]*+\n)*?[ \t]*(?P=tag)\b"""
# A slash starts a regular expression only where it cannot be a division.
_REGEX = (
    r"/(?:(?<=[(,=:\[!&|?~]/)|(?<=[(,=:\[!&|?~>{;] /)|(?<=return /)|(?<=\s\s/)|(?<=\t/))(?![ >])"
    r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,500}+/"
)


def _template_literal(depth: int) -> str:
    """A JavaScript template, whose `${}` may hold other templates."""
    if depth == 0:
        return r"`(?:[^`\\]++|\\(?s:.))*+`"
    inner = rf"[^{{}}`]++|{_template_literal(depth - 1)}"
    return rf"`(?:[^`\\$]++|\\(?s:.)|\$\{{(?:{inner}|\{{(?:{inner})*+\}})*+\}}|\$)*+`"


# For each language, the pattern of its comments and those of its strings.
_SYNTAX: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("python", "cython", "elixir"), (_HASH, _TRIPLE_DOUBLE, _TRIPLE_SINGLE, _DOUBLE, _SINGLE)
    ),
    **dict.fromkeys(
        ("javascript", "typescript", "vue", "svelte"),
        # A quote after a letter is an apostrophe in JSX text.
        (_SCRIPT_SLASHES, _DOUBLE, rf"(?<!\w){_SINGLE}", _template_literal(2), _REGEX),
    ),
    **dict.fromkeys(
        ("c", "cpp", "objective-c"),
        (_SLASHES, r'R"(?P<tag>\w{0,16})\((?s:.*?)\)(?P=tag)"', _DOUBLE, _CHARACTER),
    ),
    **dict.fromkeys(("java", "kotlin", "scala", "swift"), (_SLASHES, _TRIPLE_DOUBLE, _DOUBLE, _CHARACTER)),
    "csharp": (_SLASHES, _TRIPLE_DOUBLE, r'@\$?"(?:[^"]++|"")*+"', _DOUBLE, _CHARACTER),
    "dart": (_SLASHES, _TRIPLE_DOUBLE, _TRIPLE_SINGLE, _DOUBLE, _SINGLE),
    "go": (_SLASHES, r"`[^`]*+`", _DOUBLE, _CHARACTER),
    "rust": (_SLASHES, r'\b[bc]?r(?P<tag>#*)"(?s:.*?)"(?P=tag)', _LONG_DOUBLE, _CHARACTER),
    "zig": (r"//[^\n]*", r"\\\\[^\n]*", _DOUBLE, _CHARACTER),
    "php": (rf"{_SLASHES}|#(?!\[)[^\n]*", _HEREDOC, _LONG_DOUBLE, _LONG_SINGLE),
    "ruby": (r"#(?!\{)[^\n]*|(?m:^=begin(?s:.*?)^=end)", _HEREDOC, _DOUBLE, _SINGLE, _REGEX),
    "perl": (_SPACED_HASH, _HEREDOC, _DOUBLE, _SINGLE, _REGEX),
    "shell": (_SPACED_HASH, _HEREDOC, r"\\[^\n]", _LONG_DOUBLE, r"'[^']*+'"),
    "r": (_HASH, _LONG_DOUBLE, _LONG_SINGLE),
    "julia": (rf"#=(?s:.*?)=#|{_HASH}", _TRIPLE_DOUBLE, _LONG_DOUBLE, _CHARACTER),
    "lua": (r"--\[=*\[(?s:.*?)\]=*\]|--[^\n]*", r"\[(?P<tag>=*)\[(?s:.*?)\](?P=tag)\]", _DOUBLE, _SINGLE),
}


@lru_cache(256)
def code_lines(document: Document) -> list[str]:
    """Returns the document's lines, with each comment left out and each string as `""`."""
    if document.language not in _SYNTAX:
        return document.lines
    code = _pattern(document.language).sub(_hide, document.text)
    return list(map(str.rstrip, code.split("\n")))[: len(document.lines)]


@cache
def _pattern(language: str) -> re.Pattern[str]:
    comment, *strings = _SYNTAX[language]
    return re.compile(rf"(?P<comment>{comment})|{'|'.join(strings)}")


def _hide(match: re.Match[str]) -> str:
    text = match[0]
    line_breaks = text.count("\n")
    if match["comment"]:
        # A C macro goes on past a backslash that is in a comment.
        return "".join(re.findall(r"\\?\n", text)) if line_breaks else " "
    # The rest of a heredoc's first line is code, and may close a bracket.
    opening = re.sub(r"[^(){}]", "", text.partition("\n")[0]) if text.startswith("<<") else ""
    return f'""{opening}' + f"\n{IN_STRING}" * line_breaks


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())
