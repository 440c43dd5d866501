"""Shortens a unit that is too long, keeping the start and the end of each text."""

import json
from dataclasses import replace

from runner.contract import Message, Services

from .log import Unit

_MARK = "\n[...]\n"


def shortened(unit: Unit, room: int, services: Services) -> Unit | None:
    """None if it cannot be made to fit."""
    if unit.tokens <= room:
        return unit
    if room not in unit.cuts:
        unit.cuts[room] = _search(unit, room, services)
    return unit.cuts[room]


def _search(unit: Unit, room: int, services: Services) -> Unit | None:
    whole = unit.messages
    lengths = [len(text) for m in whole for text in (m.text, *(call.arguments for call in m.calls))]
    allowed, tokens = sum(lengths), unit.tokens
    while allowed:
        # A little less than its share, since tokens are not spread evenly.
        allowed = int(allowed * 0.9 * room / tokens)
        cut = [_cut(message, _longest(lengths, allowed)) for message in whole]
        if (tokens := sum(map(services.count, cut))) <= room:
            changed = {e.id: new for (_, e), new in zip(unit.events, cut, strict=True) if new != e.message}
            return Unit(unit.number, unit.events, tokens, changed)
    return None


def _longest(lengths: list[int], allowed: int) -> int:
    """The limit on each text that leaves short ones whole, and all within what is allowed."""
    for shorter, length in enumerate(sorted(lengths)):
        if length * (len(lengths) - shorter) > allowed:
            return allowed // (len(lengths) - shorter)
        allowed -= length
    return max(lengths)


def _cut(message: Message, most: int) -> Message:
    # Arguments must stay a JSON object, or a provider refuses the request.
    calls = [
        call
        if len(call.arguments) <= max(most, 12)
        else replace(call, arguments=_cut_arguments(call.arguments, most))
        for call in message.calls
    ]
    return replace(message, text=ends_of(message.text, most), calls=calls)


def _cut_arguments(arguments: str, most: int) -> str:
    return json.dumps({"cut": ends_of(arguments, most)} if most else {}, ensure_ascii=False)


def ends_of(text: str, most: int) -> str:
    if len(text) <= most + len(_MARK):
        return text
    return text[: most - most // 4] + _MARK + text[len(text) - most // 4 :]
