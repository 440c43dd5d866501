"""Extraction by a model: one request for each turn."""

import json
from collections.abc import Sequence

from runner.contract import Message, Refused, Services

from ..cutting import ends_of
from ..log import Unit
from .statements import Triple

_INSTRUCTIONS = (
    "Extract the facts, decisions and preferences from this turn of a conversation. Reply with JSON alone:"
    ' {"summary": "one sentence", "triples": [{"subject": "", "predicate": "", "object": "", "source": 1}]}.'
    " source is the number of the message that states it. Give a value exactly as it is written."
)
_TALK, _WORK, _WHOLE = 3000, 600, 8000
_MOST = 40
_PARTS = ("subject", "predicate", "object")


def extract(units: Sequence[Unit], services: Services) -> tuple[str, list[tuple[Unit, Triple]]] | None:
    """The turn's summary, and its triples with their sources. None if the reply is of no use."""
    shown = (
        f"[{n}] {unit.first.message.role}: {ends_of(unit.text, _TALK if unit.is_talk else _WORK)}"
        for n, unit in enumerate(units, 1)
    )
    try:
        text = services.extract(
            [Message("system", _INSTRUCTIONS), Message("user", ends_of("\n".join(shown), _WHOLE))]
        )
        # Models wrap JSON in fences and courtesies.
        found = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        if not isinstance(found["summary"], str) or not isinstance(found["triples"], list):
            return None
        triples = [
            (t.get("source"), Triple(*(str(t[part]) for part in _PARTS))) for t in found["triples"][:_MOST]
        ]
    except (Refused, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return found["summary"][:400], [(_source(number, triple, units), triple) for number, triple in triples]


def _source(number: object, triple: Triple, units: Sequence[Unit]) -> Unit:
    """The message that the model names, unless only another holds the value."""
    named = [units[number - 1]] if type(number) is int and 1 <= number <= len(units) else []
    holders = (unit for unit in (*named, *units) if triple.object.lower() in unit.text.lower())
    return next(holders, [*named, *units][0])
