"""Escapes users' text, so that a terminal, a Markdown renderer or a spreadsheet shows it literally."""

import re

# Control characters move the cursor or start escape codes; the rest reorder or break the line.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore between letters is not emphasis. `@name` and `#1` would become links in a pull request.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_LINKING = re.compile(r"(?<!\w)[@#](?=\w)|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def for_terminal(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def for_markdown(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", for_terminal(text).translate(_ENTITIES))
    return _LINKING.sub(r"\g<0>&#8203;", escaped)


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula else text
