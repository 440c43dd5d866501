"""What a probe finds in its context."""

import re
from collections.abc import Mapping

from runner.contract import Message
from runner.models.metering.prompts import whole_text
from runner.trajectories.trajectory import Probe

# In characters.
_TELLING, _START = 20, 60


def states(text: str, value: str) -> bool:
    """As a whole word or number, however its thousands are marked."""
    plain, wanted = (re.sub(r"(?<=\d),(?=\d{3})", "", found) for found in (text, value))
    return re.search(rf"(?<![\w.]){re.escape(wanted)}(?!\w|\.\d)", plain, re.IGNORECASE) is not None


def answers(reply: str, probe: Probe) -> bool:
    """Naming an old value too would be right whichever holds."""
    return states(reply, probe.answer or "") and not any(states(reply, old) for old in probe.outdated)


def probe_scores(
    probe: Probe, events: Mapping[str, tuple[int, Message]], sent: Mapping[str, str], written: str
) -> dict[str, float]:
    """`events` has each one's place, and `sent` each kept one's text. `written` is the policy's own words."""
    context = "\n".join([*sent.values(), written])

    def holds(name: str) -> bool:
        """In its own place or, if it is long enough to be no chance, anywhere."""
        text = whole_text(events[name][1]).strip()
        return text in (context if len(text) >= _TELLING else sent.get(name, ""))

    def begins(name: str) -> bool:
        """Only in its own place, since many messages start alike."""
        return holds(name) or whole_text(events[name][1]).strip()[:_START] in sent.get(name, "")

    scores = {"evidence": sum(map(holds, probe.gold)) / len(probe.gold)}
    if not (probe.revoked or probe.outdated):
        return scores
    # An event that is cut short keeps its start, and may still state its value. That goes for both sides.
    stale, fresh = ([events[n][0] for n in names if begins(n)] for names in (probe.revoked, probe.gold))
    stale += [-1] * any(states(written, old) for old in probe.outdated)
    needed = min(max(stale, default=0), max(events[name][0] for name in probe.gold))
    is_replaced = any(place >= needed for place in fresh) or (probe.answer and states(context, probe.answer))
    return scores | {"revoked": float(bool(stale and not is_replaced))}
