"""Decides what a step's reply amounts to. A reply that nothing accounts for is never a miss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from runner.contract import Status

from .declaration import RULES, Step
from .extraction import ExtractedHit, Reader, Text
from .steps import Taken


@dataclass(frozen=True)
class StepOutcome:
    status: Status
    # The text that an agent would need, which is what is charged.
    text: str
    reason: str | None = None
    found: Sequence[ExtractedHit] = ()
    captured: Mapping[str, Any] = field(default_factory=dict)


# A tool's own figures. They are kept apart, and nothing fails without them.
OWN_FIGURES = ("tokens", "nodes")


def judge(taken: Taken, step: Step, declared: Mapping[str, Any], extractors: Sequence[Reader]) -> StepOutcome:
    reply = taken.reply
    texts = [reply, *filter(None, [taken.structured])]
    error, degraded, empty = (
        next(
            (said for t in texts if (said := t.meets(step.get(rule, declared.get(rule, ())))) is not None),
            None,
        )
        for rule in RULES
    )
    if taken.status in ("error", "timeout"):
        return StepOutcome(taken.status, reply.text, taken.reason)
    captured = {
        name: value
        for name, finder in step.get("capture", {}).items()
        if (value := next((v for text in texts if (v := text.find(finder)) is not None), None)) is not None
    }
    found, read = _extracted(texts, extractors)
    missing = step.get("capture", {}).keys() - captured.keys() - set(OWN_FIGURES)
    is_empty = not found and (empty is not None or found == [] or not reply.text.strip())
    if error is not None:
        return StepOutcome("error", reply.text, f"error_if: {error[:400]}")
    if degraded is not None or taken.status:
        return StepOutcome(
            "degraded", read.text, taken.reason or f"degraded_if: {degraded}"[:400], found or (), captured
        )
    if found or not (missing or extractors):
        return StepOutcome("ok", read.text, None, found or (), captured)
    if is_empty:
        return StepOutcome("empty", read.text, None, (), captured)
    what = f"capture.{min(missing)}" if missing else "no extractor and no empty_if"
    return StepOutcome(
        "parse_failure",
        reply.text,
        f"{what} {'found nothing in' if missing else 'fits'} the reply: {reply.text[:200]}",
    )


def _extracted(texts: Sequence[Text], extractors: Sequence[Reader]) -> tuple[list[ExtractedHit] | None, Text]:
    for text in texts if extractors else ():
        if (found := text.extract(extractors)) is not None:
            return found, text
    return None, texts[0]
