"""Rule-based extraction: a text's sentences, and their triples. The rules know English, and no topic."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ...stems import stems
from ...words import FUNCTION_WORDS, WORD

_SENTENCE = re.compile(r"(?<=[.!?])\s+(?=\S)|(?<=[\u3002\uff01\uff1f])|\n+")
_CLAUSE = re.compile(r";\s|,\s+(?:and|but|so|which|since|because|unless)\s|\s[-\u2013\u2014]+\s")
_VALUE = re.compile(
    r"""`[^`]{1,80}`|"[^"]{1,80}"|(?<!\w)'[^']{1,80}'(?!\w)"""
    # A word with a digit or a mark inside, or one in capitals or camel case; then a name within a sentence.
    r"""|(?<![^\s(\[=])(?=[^\s]{0,80}?(?:\d|\w[_/@]|[/@#$_]\w|\w\.\w\w|[a-z][A-Z]))[^\s,;()\[\]=]{1,200}"""
    r"""|(?<=[a-z,:] )[A-Z][A-Za-z]+(?: [A-Z][A-Za-z]+)*"""
)
_RELATION = re.compile(
    r"\s(?:is|are|be|becomes?|stays?|means|equals?|uses?|needs?)\s|\s*(?:=|:(?=\s)|->)\s*", re.I
)
# A value that is given to something follows one of these words, or comes before one of the next. Any other is
# only mentioned, as a file is in a report of work on it.
_GIVES = re.compile(
    r"(?:\b(is|are|be|'s|becomes?|stays?|equals?|to|as|at|on|with|use[sd]?|using|called|named|now|of)|([=:]|->))"
    r"\s+(?:just |only |about )?\W?$",
    re.IGNORECASE,
)
_GIVEN = re.compile(r"\W?\s(?:\w+ ){0,3}?(as|for) (?:the|our|its)\b", re.IGNORECASE)
# How English says that something no longer holds.
_REVISION = re.compile(
    r"\b(?:instead|actually|after all|any ?more|no longer|never ?mind|second thoughts?|rather than|from now"
    r"|scrap\w*|scratch|forget|ignore|disregard|cancel+ed|cancel|withdr[ae]w\w*|revok\w+|revert\w*|undo|retract\w*"
    r"|drop(?:ped|ping)?|ditch\w*|chang(?:e|ed|ing)|switch\w*|swap\w*|replac\w+|renam\w+|mov(?:e|ed|ing)"
    r"|updated?|correction|mistake|wrong|overrid\w+|bump\w*|rais(?:e|ed)|lower(?:ed)?|increas\w+|reduc\w+"
    r"|postpon\w+|resched\w+|now|make (?:it|that))\b",
    re.IGNORECASE,
)
# Talk about talking, which says nothing of what is talked about.
_FILLERS = FUNCTION_WORDS | frozenset(
    re.split(
        r"\s+",
        "s t d m ll re ve don let lets ok okay yes yeah now use using get got go going make one thanks",
    )
)
_CODE = re.compile(r"^\s|\w[(\[]|:\d+:|::|[{};]$")
_LONGEST, _MOST, _LINE, _WORDS_OF_A_VALUE = 400, 80, 160, 3


@dataclass(frozen=True)
class Triple:
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True)
class Sentence:
    text: str
    triples: tuple[Triple, ...]
    # True for a whole call with its results, which can be found by its words and states nothing.
    is_bulk: bool = False

    @property
    def revises(self) -> bool:
        return _REVISION.search(self.text) is not None


def terms_of(text: str) -> list[str]:
    """Normalised: split, lower-cased, stemmed, and once each."""
    words = (word for word in dict.fromkeys(WORD.findall(text)) if word.lower() not in _FILLERS)
    return list(dict.fromkeys(term for word in words for term in stems(word)))


def _value(match: re.Match[str]) -> str:
    plain = match[0].strip("`\"'.:!?*").lower()
    return "" if plain in _FILLERS else plain


def values_of(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_value, _VALUE.finditer(text)))))


def sentences(text: str) -> list[str]:
    """Of a very long text, those at its start and its end."""
    found = [part.strip()[:_LONGEST] for part in _SENTENCE.split(text) if WORD.search(part)]
    return found if len(found) <= _MOST else [*found[: _MOST * 3 // 4], *found[-_MOST // 4 :]]


def read(text: str) -> list[Sentence]:
    return [
        Sentence(found, tuple(t for c in _CLAUSE.split(found) for t in _triples(c)))
        for found in sentences(text)
    ]


def _triples(clause: str) -> Iterator[Triple]:
    if clause.endswith("?"):
        return
    found = [match for match in _VALUE.finditer(clause) if _value(match)][:4]
    for match in found:
        before = clause[max(0, match.start() - 20) : match.start()]
        if frame := _GIVES.search(before) or _GIVEN.match(clause, match.end()):
            words = WORD.findall(_REVISION.sub(" ", clause[: match.start()] + clause[match.end() :]))
            subject = " ".join(word for word in words if word.lower() not in _FILLERS)
            yield Triple(subject, frame[frame.lastindex or 0].lower(), _value(match))
    if not found and (relation := _RELATION.search(clause)):
        subject, stated = clause[: relation.start()].strip(), clause[relation.end() :].strip(" .")
        # Beyond a few words it is a remark, and no value.
        if terms_of(subject) and 0 < len(terms_of(stated)) <= _WORDS_OF_A_VALUE:
            yield Triple(subject, relation[0].strip(), stated)


def settings(text: str) -> list[Sentence]:
    """The lines of a tool's result that state something. Code is full of values, and states none."""
    lines = (line for line in text.split("\n") if len(line) < _LINE and not _CODE.search(line))
    return [sentence for line in islice(dict.fromkeys(lines), _MOST) for sentence in read(line)]


def summary_of(asked: str, answered: str) -> str:
    return " ".join(found[0][:160] for text in (asked, answered) if (found := sentences(text)))
