"""Turns a commit's message into an issue, without what would give the fix away."""

import posixpath
import re
from collections.abc import Collection, Iterable

from runner.errors import one_line
from runner.evaluation.gold.commit_titles import is_vague

_MIN_WORDS = 4
# The rest of a longer message is a pasted log or list, on which the patterns below would be slow.
_MAX_CHARACTERS = 4000
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(^[ \t]*\1[^\n]*$|\Z)", re.MULTILINE | re.DOTALL)
# A pasted diff or diffstat runs to the end of the message, as does git's list of conflicts.
_DIFF = re.compile(r"^(diff --git |--- \S|---$|@@ -\d|Index: |#? ?Conflicts:).*", re.MULTILINE | re.DOTALL)
_BULLET = re.compile(r"\s*([-*+]|\d+[.)])\s+")
_TRAILER = re.compile(
    r"""\s*( [\w-]+-(by|id|to|on|url|with): | (cc|link|bug|reviewers?|differential\ revision):
    | \(cherry\ picked | this\ reverts\ commit | \W*generated\ with\b )""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE_LINE = re.compile(r"\t|    |\s*(>>>|\.\.\.) |[-+](\t|  )|\s*[\w.\[\]]+ [-+|]?= \S|.*[{};]$(?<![a-z];)")
_POINTER = r"""(?: <?https?://[^\s)>]*[^\s).,>]>? | [\w./-]*[\#!]\d+\b | \b(?:gh-|GH-|PR\ ?)\d+\b
    | \b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}\b )"""
_POINTERS = rf"{_POINTER} (?: ,?\ (?:and\ )? {_POINTER} )*"
# A link, hash or issue number, with the words that only introduce it.
_REFERENCE = rf"""(?: \b(?i:clos(?:es?|ed|ing)|fix(?:e[sd]|ing)?|resolve[sd]?|address(?:es)?|amends?|refs?
    |references?|see|also|related|relates|reported|introduced|follow[-\ ]?up|issues?|bug|ticket|PR|commit
    |in|on|by|to|of|for|from|since|and) :?[\ ]+ ){{0,4}} {_POINTERS}"""
# One that its sentence cannot do without, as in "Commit 0123abc broke the help".
_REFERENCE_IN_SENTENCE = re.compile(rf"{_POINTERS} (?=\ [a-z])(?!\ and\ {_POINTER})", re.VERBOSE)
_WHOLE_REFERENCE = re.compile(rf"[(\[] {_REFERENCE} [)\]] | \[\d+\]:?\ {_POINTER} | {_REFERENCE}", re.VERBOSE)
_MARKDOWN_LINK = re.compile(r"\[([^\]]*)\]\(https?://[^)]*\)")
_INLINE_CODE = re.compile(r"`+([^`]+)`+")
# Quoted words are left alone, since they may be a message that a test expects.
_QUOTED_CODE = re.compile(r"""["']([^"']*\w[(\[][^"']*)["']""")
_STATEMENT = re.compile(r"^\w.*(\w\(\w|\w\[\w| = \w).{4}")
_PLACEHOLDER = re.compile(r"\[(file|name|code|link)\]")


def issue_text(
    message: str, paths: Collection[str], hidden_names: Iterable[str], added_code: str, old_code: str
) -> str | None:
    """Returns None if nothing usable is left.

    `paths` are the files that the commit changed, and `added_code` the lines that its fix added.
    """
    subject, _, body = message.strip()[:_MAX_CHARACTERS].partition("\n")
    stems = {_stem(path).lower() for path in paths}
    # As in "parser: accept tabs" or "fix(parser): accept tabs".
    scope = re.match(r"(?:(\w+)\()?([\w./-]+)\)?!?: +|\[([\w./-]+)\] +", subject)
    if scope and _stem(scope[2] or scope[3]).lower() in stems:
        subject = (f"{scope[1]}: " if scope[1] else "") + subject[scope.end() :]
    paragraphs = _paragraphs(f"{subject}\n{_DIFF.sub('', _FENCED.sub('', body))}")
    files = _any_of(name for path in paths for name in _spellings(path))
    names = _any_of(hidden_names)
    added_lines = [one_line(line) for line in added_code.split("\n")]
    added_code, old_code = one_line(added_code), one_line(old_code)
    new_lines = _any_of(line for line in added_lines if _STATEMENT.search(line) and line not in old_code)

    def hide_code(match: re.Match[str]) -> str:
        code = one_line(match[1])
        is_expression = re.search(r"[\s(=\[]", code.removesuffix("()"))
        return "[code]" if is_expression and code in added_code and code not in old_code else match[0]

    kept = []
    for paragraph in paragraphs:
        text = _REFERENCE_IN_SENTENCE.sub("[link]", _MARKDOWN_LINK.sub(r"\1", paragraph))
        text = _WHOLE_REFERENCE.sub("", text)
        text = _INLINE_CODE.sub(hide_code, text)
        text = re.sub(new_lines, "[code]", _QUOTED_CODE.sub(hide_code, text))
        text = re.sub(rf"(?<![\w-])(?:[\w.-]+/)*(?:{files})(?!\w)(?::\d+)?", "[file]", text)
        text = re.sub(rf"(?<!\w)(?:{names})(?!\w)", "[name]", text)
        text = _tidy(text)
        is_copied = len(text) > 20 and text in added_code and text not in old_code and "(" in text
        if text and not is_copied and not is_vague(_PLACEHOLDER.sub("", text)):
            kept.append(text)
    issue = "\n\n".join(dict.fromkeys(kept))
    words = re.findall(r"[^\W\d]\w*", _PLACEHOLDER.sub("", issue))
    # Chinese and Japanese have no spaces, so their words are counted by length.
    word_count = sum(max(1, len(re.findall(r"[\u3040-\u9fff]", word)) // 2) for word in words)
    return issue if word_count >= _MIN_WORDS else None


def _paragraphs(text: str) -> list[str]:
    """Returns each paragraph and bullet as one line, without trailers and lines of code."""
    paragraphs = [""]
    for line in text.split("\n"):
        continues_bullet = _BULLET.match(paragraphs[-1]) and re.match(r" {1,4}[a-zA-Z`]", line)
        if not line.strip() or _TRAILER.match(line) or (_CODE_LINE.match(line) and not continues_bullet):
            paragraphs.append("")
        elif _BULLET.match(line) or (line[0].isupper() and len(paragraphs[-1]) < 60):
            paragraphs.append(line.strip())
        else:
            paragraphs[-1] = f"{paragraphs[-1]} {line.strip()}".strip()
    return [paragraph for paragraph in paragraphs if paragraph]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _spellings(path: str) -> list[str]:
    """A file's name, and its module. A plain word such as `parser` is left, since the issue may need it."""
    parts = posixpath.splitext(path)[0].split("/")
    spellings = [posixpath.basename(path)] if "." in posixpath.basename(path) else []
    spellings += [joint.join(parts[start:]) for start in range(len(parts) - 1) for joint in "./"]
    if parts[-1].startswith(("_", "test_")) and not parts[-1].startswith("__"):
        spellings.append(parts[-1])
    return spellings


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(words), key=lambda word: (-len(word), word)))) or "(?!)"


def _tidy(text: str) -> str:
    """Removes the punctuation that held a reference or a name."""
    text = re.sub(r"`+(\[(?:file|name)\])`+", r"\1", text)
    text = re.sub(r"\s+([.,;:])(?=\s|$)", r"\1", one_line(text))
    text = re.sub(r"[.,;]+([.,;])(?=\s|$)", r"\1", text)
    return re.sub(r"^[.,;:]+\s+|[\s,;:]+$", "", text)
