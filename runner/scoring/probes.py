"""What a probe finds in its context."""

import re
from collections.abc import Collection, Mapping

from runner.contract import Message
from runner.dialogues.dialogue import Probe
from runner.metering.prompts import call_text


def whole_text(message: Message) -> str:
    return "\n".join(filter(None, [message.text, *map(call_text, message.calls)]))


def states(text: str, value: str) -> bool:
    """As a whole word or number, however its thousands are marked."""
    plain, wanted = (re.sub(r"(?<=\d),(?=\d{3})", "", found) for found in (text, value))
    return re.search(rf"(?<![\w.]){re.escape(wanted)}(?!\w|\.\d)", plain, re.IGNORECASE) is not None


def probe_scores(
    probe: Probe, events: Mapping[str, tuple[int, Message]], kept: Collection[str], context: str, written: str
) -> dict[str, float]:
    """`events` has each one's place. `written` is the part of the context that the policy wrote or cut."""
    delivered = [name for name in probe.gold if whole_text(events[name][1]).strip() in context]
    scores = {"evidence": len(delivered) / len(probe.gold)}
    if not (probe.revoked or probe.outdated):
        return scores
    # One that is cut short may still hold its value.
    stale = [n for n in probe.revoked if n in kept or whole_text(events[n][1]).strip() in written]
    places = [events[name][0] for name in stale] + [-1] * any(states(written, v) for v in probe.outdated)
    last_gold = max(events[name][0] for name in probe.gold)
    is_replaced = any(events[name][0] >= min(max(places, default=0), last_gold) for name in delivered)
    is_misleading = places and not is_replaced and not (probe.answer and states(context, probe.answer))
    return scores | {"revoked": float(bool(is_misleading))}
