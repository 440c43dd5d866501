"""Blanks the macros that decorate C and C++ declarations, which the grammar would mistake for their names."""

import regex as re

_MACRO = r"[A-Z_][A-Z_\d]++\b(?:\((?:[^()\n]|\([^()\n]*\))*+\))?"
_QUALIFIERS = r"(?:\s+(?:const|noexcept|override|final)\b)*+"
# Before a class's name, an export macro need not be in capitals, and attributes may stand beside it.
_CLASS_MACRO = (
    rf"(?:{_MACRO}|\w++(?<=\w(?:Export|_EXPORT|_export|_API|_api))|\[\[[^\]\n]*+\]\]|alignas\([^()\n]*+\))"
)
_GAP = r"(?:\s|//.*+|/\*[^*]*+\*/)*+"
_PLACES = (
    # class API Name : Base {
    rf"\b(?:class|struct|union|enum)\s+(?P<macros>(?:{_CLASS_MACRO}\s+)+)"
    rf"(?=(?!final\b)[\w:]++(?:\s+final)?{_GAP}[:{{<])",
    # void run() const LOCKS_EXCLUDED(mutex) {
    rf"\){_QUALIFIERS}(?P<macros>(?:\n?[ \t]++{_MACRO})++)(?={_QUALIFIERS}\s*\{{)",
    # API inline int run(), where a type follows the macro.
    rf"(?m)^[ \t]*+(?:(?:static|inline|virtual|constexpr|extern) +)*(?P<macros>(?:{_MACRO} +)+)"
    r"(?=(?!const\b|operator\b)[\w:]++(?:<[^;(){}\n]*>)?[ *&]++[\w:]+[ (<*&]|const +[\w:]++[ *&<]++\w)",
    # Q_OBJECT, on a line of its own at the top of a class.
    rf"\{{\s*+(?P<macros>(?:{_MACRO}\s++)++)(?=(?:public|protected|private)\b)",
)
_PATTERNS = [re.compile(place) for place in _PLACES]


def without_macros(text: str) -> str:
    """Every other character keeps its line and column."""
    for pattern in _PATTERNS:
        text = pattern.sub(_blank, text)
    return text


def _blank(match: re.Match[str]) -> str:
    start, end = match.span("macros")
    text = match.string
    return text[match.start() : start] + re.sub(r"\S", " ", text[start:end]) + text[end : match.end()]
