"""Scores a probe: whether the context still has the facts that it needs, and not just outdated ones."""

import re
from collections.abc import Mapping

from runner.contract import Message
from runner.models.metering.prompts import text_with_calls
from runner.trajectories.trajectory import Probe

# A shorter message could occur in the context by chance.
_MIN_DISTINCTIVE_CHARACTERS = 20
# How much of a truncated message must remain for it to count as present.
_PREFIX_CHARACTERS = 60
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3})")


def contains_value(text: str, value: str) -> bool:
    """Whether the text contains the value as a whole word or number, ignoring thousands separators."""
    text = _THOUSANDS_SEPARATOR.sub("", text)
    value = _THOUSANDS_SEPARATOR.sub("", value)
    return re.search(rf"(?<![\w.]){re.escape(value)}(?!\w|\.\d)", text, re.IGNORECASE) is not None


def is_correct_answer(reply: str, probe: Probe) -> bool:
    """Whether the reply gives the answer and no outdated value. Listing every value must not earn credit."""
    return contains_value(reply, probe.answer or "") and not any(
        contains_value(reply, old) for old in probe.outdated
    )


def probe_scores(
    probe: Probe, events: Mapping[str, tuple[int, Message]], sent: Mapping[str, str], policy_text: str
) -> dict[str, float]:
    """Returns `evidence` and, if the probe has outdated facts, `revoked`.

    `events` maps each event's id to its position and message, and `sent` maps each kept event's id to the
    text that was sent. `policy_text` is what the history policy wrote itself.
    """
    context = "\n".join([*sent.values(), policy_text])

    def is_present(event_id: str) -> bool:
        """A short message counts only in its own event. A distinctive one counts anywhere in the context."""
        text = text_with_calls(events[event_id][1]).strip()
        if len(text) >= _MIN_DISTINCTIVE_CHARACTERS:
            return text in context
        return text in sent.get(event_id, "")

    def is_partly_present(event_id: str) -> bool:
        """A prefix counts only in its own event, because many messages start alike."""
        if is_present(event_id):
            return True
        prefix = text_with_calls(events[event_id][1]).strip()[:_PREFIX_CHARACTERS]
        return prefix in sent.get(event_id, "")

    scores = {"evidence": sum(map(is_present, probe.gold)) / len(probe.gold)}
    if not (probe.revoked or probe.outdated):
        return scores
    # A truncated event keeps its start and may still state its value, whether that is stale or fresh.
    stale_positions = [events[event_id][0] for event_id in probe.revoked if is_partly_present(event_id)]
    fresh_positions = [events[event_id][0] for event_id in probe.gold if is_partly_present(event_id)]
    if any(contains_value(policy_text, old) for old in probe.outdated):
        # The policy's own text counts as earlier than every event.
        stale_positions.append(-1)
    last_gold_position = max(events[event_id][0] for event_id in probe.gold)
    needed_position = min(max(stale_positions, default=0), last_gold_position)
    has_later_update = any(position >= needed_position for position in fresh_positions)
    is_corrected = has_later_update or bool(probe.answer and contains_value(context, probe.answer))
    scores["revoked"] = 1.0 if stale_positions and not is_corrected else 0.0
    return scores
