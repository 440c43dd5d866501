"""What no history policy may do: exceed its budget, reorder events, or part a call from its result."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from runner.contract import Event, Kept, Message


def broken_rule(
    kept: Sequence[Kept],
    events: Sequence[Event],
    places: Mapping[str, int],
    partners: Mapping[str, Sequence[str]],
) -> str | None:
    """`places` has each event's index, and `partners` the events that must go with it."""
    if any(found.id not in places for found in kept):
        return "it kept an id that is no event's"
    for first, second in pairwise(kept):
        if places[first.id] >= places[second.id]:
            return f"it put {first.id} before {second.id}"
    ids = {k.id for k in kept}
    for found in kept:
        if missing := next((name for name in partners.get(found.id, ()) if name not in ids), None):
            return f"it kept {found.id} without {missing}, which parts a call from its result"
        if found.message and _frame(found.message) != _frame(events[places[found.id]].message):
            return f"it changed the role or the calls of {found.id}"
    return None


def _frame(message: Message) -> object:
    return message.role, message.call_id, [(call.id, call.name) for call in message.calls]
