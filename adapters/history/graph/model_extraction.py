"""Extracts triples with a model, in one request for each turn."""

import json
from collections.abc import Sequence

from runner.contract import Message, Refused, Services

from ..cutting import truncate_middle
from ..log import EventGroup
from .statements import Triple

_INSTRUCTIONS = (
    "Extract the facts, decisions and preferences from this turn of a conversation. Reply with JSON alone:"
    ' {"summary": "one sentence", "triples": [{"subject": "", "predicate": "", "object": "", "source": 1}]}.'
    " source is the number of the message that states it. Give a value exactly as it is written."
)
_MAX_CHAT_CHARACTERS = 3000
_MAX_TOOL_CHARACTERS = 600
_MAX_TURN_CHARACTERS = 8000
_MAX_TRIPLES = 40


def extract_with_model(
    groups: Sequence[EventGroup], services: Services
) -> tuple[str, list[tuple[EventGroup, Triple]]] | None:
    """Returns the turn's summary and its triples, each with its source. None if the reply is unusable."""
    lines = []
    for number, group in enumerate(groups, 1):
        limit = _MAX_CHAT_CHARACTERS if group.is_chat else _MAX_TOOL_CHARACTERS
        lines.append(f"[{number}] {group.first.message.role}: {truncate_middle(group.text, limit)}")
    transcript = truncate_middle("\n".join(lines), _MAX_TURN_CHARACTERS)
    try:
        text = services.extract([Message("system", _INSTRUCTIONS), Message("user", transcript)])
        # Models often wrap JSON in code fences or prose.
        reply = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        if not isinstance(reply["summary"], str) or not isinstance(reply["triples"], list):
            return None
        cited_triples = [
            (
                entry.get("source"),
                Triple(str(entry["subject"]), str(entry["predicate"]), str(entry["object"])),
            )
            for entry in reply["triples"][:_MAX_TRIPLES]
        ]
    except (Refused, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    triples = [(_find_source(cited, triple, groups), triple) for cited, triple in cited_triples]
    return reply["summary"][:400], triples


def _find_source(cited: object, triple: Triple, groups: Sequence[EventGroup]) -> EventGroup:
    """Returns the message that the model cited, unless the value appears only in another one."""
    candidates = list(groups)
    if type(cited) is int and 1 <= cited <= len(groups):
        candidates.insert(0, groups[cited - 1])
    for group in candidates:
        if triple.object.lower() in group.text.lower():
            return group
    return candidates[0]
