"""Statistics about the history in one prompt. They are stored as scores whose names start with `history.`."""

import re
from collections.abc import Mapping

from runner.execution.history.manager import HistoryManager, Prompt

PREFIX = "history."
# The statistics that the runner and the built-in policies report.
_BUILT_IN_NAMES = re.compile(
    "events|included|(plain|prompt)_tokens|budget_use|dropped_(budget|expired|sensitive|duplicate)|artifacts"
    "|(raw|summary)_bytes|redacted|triples|terms|communities|summaries|revoked|quarantined"
)


def history_scores(
    history: HistoryManager, prompt: Prompt, fixed_tokens: int, probe_tokens: int = 0
) -> dict[str, float]:
    """`fixed_tokens` is what every policy pays for the system prompt and the tool schemas."""
    included = len(prompt.entries)
    if probe_tokens:
        included -= 1
    scores = dict(prompt.selection.facts) if prompt.selection else {}
    scores["events"] = history.current_event_count
    scores["included"] = included
    scores["plain_tokens"] = fixed_tokens + history.plain_tokens + probe_tokens
    if prompt.selection and history.budget:
        scores["budget_use"] = prompt.history_tokens / history.budget
    return prefixed(scores)


def prefixed(scores: Mapping[str, float]) -> dict[str, float]:
    return {PREFIX + name: float(value) for name, value in scores.items()}


def without_custom_facts(scores: Mapping[str, float]) -> dict[str, float]:
    """Drops a custom policy's statistics, because their names could leak words from a private transcript."""
    return {
        name: value
        for name, value in scores.items()
        if not name.startswith(PREFIX) or _BUILT_IN_NAMES.fullmatch(name.removeprefix(PREFIX))
    }


def recalled_turns(history: HistoryManager, prompt: Prompt) -> list[int] | None:
    """Returns the turns that the policy brought back from outside its recent window, or None."""
    if prompt.selection is None:
        return None
    turns = {history.events[history.indexes[kept.id]].turn for kept in prompt.selection.kept if kept.via}
    return sorted(turns) or None
