"""Checks that a history policy preserves the order of events, and keeps each tool call with its result."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from runner.contract import Event, Kept, Message


def find_violation(
    selected: Sequence[Kept],
    events: Sequence[Event],
    indexes: Mapping[str, int],
    partners: Mapping[str, Sequence[str]],
) -> str | None:
    """Describes the first rule that the selection breaks, if any. The text is stored with the result.

    `indexes` gives each event's index in `events`, and `partners` the events that must be kept with it.
    """
    if any(kept.id not in indexes for kept in selected):
        return "it kept an id that is no event's"
    for first, second in pairwise(selected):
        if indexes[first.id] >= indexes[second.id]:
            return f"it put {first.id} before {second.id}"
    selected_ids = {kept.id for kept in selected}
    for kept in selected:
        for partner in partners.get(kept.id, ()):
            if partner not in selected_ids:
                return f"it kept {kept.id} without {partner}, which parts a call from its result"
        if kept.message and _structure(kept.message) != _structure(events[indexes[kept.id]].message):
            return f"it changed the role or the calls of {kept.id}"
    return None


def _structure(message: Message) -> object:
    """Returns the parts of a message that a policy may not change when it shortens the message."""
    return message.role, message.call_id, [(call.id, call.name) for call in message.calls]
