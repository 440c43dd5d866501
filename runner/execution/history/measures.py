"""The figures of one prompt's history. They are stored as scores, under a prefix."""

import re
from collections.abc import Mapping

from runner.execution.history.manager import HistoryManager, Prompt

PREFIX = "history."
_KNOWN = re.compile(
    "events|included|(plain|prompt)_tokens|budget_use|dropped_(budget|expired|sensitive|duplicate)|artifacts"
    "|(raw|summary)_bytes|redacted|triples|terms|communities|summaries|revoked|quarantined"
)


def history_scores(history: HistoryManager, prompt: Prompt, fixed: int, asked: int = 0) -> dict[str, float]:
    """`fixed` is what every policy pays for system prompt and schemas, and `asked` a probe's tokens."""
    facts = prompt.selection.facts if prompt.selection else {}
    measured = {
        "events": history.present,
        "included": len(prompt.entries) - bool(asked),
        "plain_tokens": fixed + history.plain_tokens + asked,
    }
    if prompt.selection and history.budget:
        return prefixed({**facts, **measured, "budget_use": prompt.history_tokens / history.budget})
    return prefixed({**facts, **measured})


def prefixed(figures: Mapping[str, float]) -> dict[str, float]:
    return {PREFIX + name: float(value) for name, value in figures.items()}


def without_own_facts(scores: Mapping[str, float]) -> dict[str, float]:
    """A policy could name a figure after a word of a private transcript."""
    return {n: v for n, v in scores.items() if not n.startswith(PREFIX) or _KNOWN.fullmatch(n[len(PREFIX) :])}


def recalled_turns(history: HistoryManager, prompt: Prompt) -> list[int] | None:
    kept = prompt.selection.kept if prompt.selection else ()
    return sorted({history.events[history.places[found.id]].turn for found in kept if found.via}) or None
