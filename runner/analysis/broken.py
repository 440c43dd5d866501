"""Finds the points whose set-up is broken, so that their scores say nothing about the tool itself.

It reads only what an artifact keeps.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from runner.contract import FAILURES
from runner.evaluation.rules import DEFAULT_MARGIN
from runner.io.duck import Connection, query, records
from runner.io.masking import without_folders
from runner.targets import OUTSIDE_TOOL, VERBATIM

# Stored manifests hold these names and messages, so they must never change.
_NEED_LINES = ("runner.adapters.renderers.snippets.Snippets", "runner.adapters.renderers.reads.Reads")
# A control and an outline, which leave out the code on purpose.
_DELIBERATE = ("runner.adapters.retrievers.blind.Blind", "runner.adapters.retrievers.repomap.Repomap")
_NO_TEXT_ERROR = "render=verbatim needs a retriever that returns its own text"
_NO_CANARY = "the index seems to be empty"
_NOT_IN_CORPUS = "is not in the corpus"
_DECLARED_WARNING = "degraded_if: "
_AGENT_PREFIX = "the retriever: "

# With fewer, a relation that failed every time may only have met hard items.
_MIN_RELATION_ITEMS = 5
_QUOTED_CHARACTERS = 120

_CELLS_QUERY = """
SELECT point, cell, task, provider, arm, render, config, notes, pointer_replies FROM cells WHERE run = ?
ORDER BY position
"""
_FAILING_COMPRESSORS_QUERY = """
SELECT
    point,
    sum(value) FILTER (metric = 'compress_failures') AS failures,
    sum(value) FILTER (metric = 'compress_calls') AS calls
FROM cells JOIN score_rows USING (cell) WHERE run = ? GROUP BY point HAVING 2 * failures > calls
"""
_ITEMS_QUERY = """
WITH scores AS (
    SELECT
        cell, item,
        max(value) FILTER (metric = 'evidence') AS evidence,
        max(value) FILTER (metric = 'success') AS success,
        bool_or(metric IN ('success', 'first_request_tokens')) AS is_conversation
    FROM score_rows
    WHERE metric IN ('evidence', 'success', 'first_request_tokens')
    GROUP BY cell, item
)
SELECT
    cell, status, coalesce(error, '') AS error,
    if(gold_symbols IS NOT NULL, tags['relation'], NULL) AS relation,
    -- An `ok` reply had hits, even if its text named none of them and none was stored.
    status = 'ok' OR len(hits) > 0 AS has_hits,
    list_count(list_transform(hits, lambda hit: hit.first_line)) > 0 AS has_lines,
    context_sha256 <> sha256('') AS has_text,
    list_has_any(ranked, gold) AS is_located,
    -- A tool catalog has evidence too, but no lines to miss.
    if(list_contains(gold, ranked[1]) AND len(list_filter(gold_spans, lambda span: span.first_line > 0)) > 0,
        evidence, NULL) AS located_evidence,
    if(evidence = 1, success, NULL) AS success_when_shown,
    coalesce(is_conversation, false) AS is_conversation
FROM item_rows LEFT JOIN scores USING (cell, item)
WHERE cell IN (SELECT cell FROM cells WHERE run = ?) AND status <> 'unsupported'
ORDER BY cell, position
"""


@dataclass(frozen=True)
class _Item:
    status: str
    error: str
    relation: str | None
    has_hits: bool
    has_lines: bool
    has_text: bool
    # A gold document is among the hits.
    is_located: bool
    # Set only if the gold has lines and the first hit is in its file, so that the ranking is not at fault.
    located_evidence: float | None
    # Set only if an agent was shown all of the gold.
    success_when_shown: float | None
    is_conversation: bool


def broken_points(connection: Connection, run: str) -> dict[int, str]:
    """Returns what is wrong and what to change, for each point with a trial whose set-up is broken.

    Each sentence starts in lower case and has no full stop, so that it can be part of a verdict's reason.
    """
    items = defaultdict(list)
    for row in records(connection, _ITEMS_QUERY, [run]):
        cell_id = row.pop("cell")
        items[cell_id].append(_Item(**row))
    sentences: dict[int, str] = {}
    for cell in records(connection, _CELLS_QUERY, [run]):
        if cell["point"] not in sentences and items[cell["cell"]]:
            setup = _Setup(cell, items[cell["cell"]])
            if sentence := setup.search_problem() or setup.renderer_problem() or setup.layout_problem():
                sentences[cell["point"]] = sentence
    for point, failures, calls in query(connection, _FAILING_COMPRESSORS_QUERY, [run])[1]:
        sentences[point] = f"the compressor failed on {failures:,.0f} of {calls:,.0f} results"
    return sentences


class _Setup:
    def __init__(self, cell: Mapping[str, Any], items: Sequence[_Item]) -> None:
        self._cell = cell
        self._items = items
        config = json.loads(cell["config"]) if isinstance(cell["config"], str) else cell["config"]
        self._retriever = config["retriever"]
        self._renderer = config["render"].get("_target_")
        self._is_tool = self._retriever.get("_target_") == OUTSIDE_TOOL
        self._is_conversation = any(item.is_conversation for item in items)

    def search_problem(self) -> str | None:
        if self._is_conversation:
            return self._agent_tool_problem()
        if not self._is_tool:
            return self._own_warning()
        if problem := self._tool_problem(self._items, "search") or self._empty_index():
            return problem
        by_relation = defaultdict(list)
        for item in self._items:
            if item.relation:
                by_relation[item.relation].append(item)
        for relation, items in by_relation.items():
            if len(items) >= _MIN_RELATION_ITEMS and (problem := self._tool_problem(items, relation)):
                return problem
        return None

    def _tool_problem(self, items: Sequence[_Item], capability: str) -> str | None:
        subject = "every call" if capability == "search" else f"every call for {capability}"
        errors = [item.error for item in items]
        if all(item.status == "error" for item in items) and _are_alike(errors):
            return f"{subject} gave the same error ({_quote(errors[0])}); {self._advice(capability)}"
        if all(error.startswith(_DECLARED_WARNING) for error in errors) and _are_alike(errors):
            return f"{subject} gave the same warning ({_quote(errors[0])}); {self._advice(capability)}"

        # A tool that has found nothing, or has crashed, gave no reply that could have been read.
        replies = [item for item in items if item.status not in ("empty", "error", "timeout")]
        replies = [item for item in replies if _NO_CANARY not in item.error]
        if len(replies) * 2 <= len(items):
            return None
        if all(item.status == "parse_failure" for item in replies):
            return (
                f"no hit could be read from its replies ({_quote(replies[0].error)});"
                f" see them with `{self._doctor}`, then repair the tool or correct `extract` in its file"
            )
        if all(item.error.endswith(_NOT_IN_CORPUS) and not item.is_located for item in replies):
            return (
                f"its hits do not name the corpus's files ({_quote(replies[0].error)});"
                f" see them with `{self._doctor}`, then correct the `path` of `extract` in its file"
            )
        return None

    def _empty_index(self) -> str | None:
        # A tool that misses the canary but has hits for the items is working, however badly.
        if not self._is_conversation and any(item.has_hits for item in self._items):
            return None
        if not any(_NO_CANARY in note for note in self._cell["notes"] or ()):
            return None
        fallback = f"check its `index` steps with `{self._doctor}`, or raise `ready.timeout` in its file"
        advice = self._advice("search", fallback)
        return f"its search never found a name that is known to be in the corpus; {advice}"

    def _agent_tool_problem(self) -> str | None:
        """An agent's items have hits from its other tools too, and only the first problem as their error."""
        if not self._is_tool:
            return None
        errors = [item.error for item in self._items]
        if all(error.startswith(_AGENT_PREFIX) for error in errors) and _are_alike(errors):
            return f"it had the same problem on every item ({_quote(errors[0])}); {self._advice('search')}"
        return self._empty_index()

    def _own_warning(self) -> str | None:
        """A retriever in the arm's process says that it did not load by returning `degraded` and no hits."""
        errors = [item.error for item in self._items]
        has_no_search = all(item.status == "degraded" and not item.has_hits for item in self._items)
        if has_no_search and _are_alike(errors) and not errors[0].endswith(_NOT_IN_CORPUS):
            warning = _quote(errors[0] or "degraded")
            return f"every call gave the same warning ({warning}) and no hit; {self._advice('search')}"
        return None

    def renderer_problem(self) -> str | None:
        if self._is_conversation or self._retriever.get("_target_") in _DELIBERATE:
            return None
        render = f"render={self._cell['render']}"
        with_hits = [item for item in self._items if item.has_hits]
        if self._renderer == VERBATIM:
            was_refused = any(_NO_TEXT_ERROR in item.error for item in self._items if item.status in FAILURES)
            if (with_hits or was_refused) and not any(item.has_text for item in with_hits):
                return f"it returns hits but no text, so {render} has nothing to deliver; use render=snippets"
        if not _loses_located_code(with_hits):
            return None
        if self._renderer == VERBATIM and (self._cell["pointer_replies"] or 0) * 2 > len(with_hits):
            advice = "use render=reads" if any(item.has_lines for item in with_hits) else "use render=files"
            if self._is_tool and not self._retriever.get("pointers"):
                advice += ", or put `pointers: true` in its file"
            return f"it gives pointers to code, and {render} delivers them without the code; {advice}"
        if self._renderer in _NEED_LINES and not any(item.has_lines for item in with_hits):
            remedy = "give `extract` a `start`" if self._is_tool else "give each Hit a `start`"
            return (
                f"its hits have no lines, so {render} delivers only the top of each file;"
                f" use render=files, or {remedy}"
            )
        return None

    def layout_problem(self) -> str | None:
        if (self._cell["task"], self._cell["provider"]) != ("explore", "simulated"):
            return None
        successes = [item.success_when_shown for item in self._items if item.success_when_shown is not None]
        if len(successes) * 2 > len(self._items) and fmean(successes) < 0.25:
            return (
                "it delivers the right code in a layout that the simulated model cannot read;"
                " use render=snippets, or a live model"
            )
        return None

    @property
    def _doctor(self) -> str:
        return f"ctxbench doctor arm={self._cell['arm']}"

    def _advice(self, capability: str, fallback: str | None = None) -> str:
        """Returns what the tool's own file advises, if it does."""
        advice = (self._retriever.get("about") or {}).get("advice") if self._is_tool else None
        if isinstance(advice, dict):
            relations = {item.relation for item in self._items}
            if capability == "search" and None not in relations:
                capability = min(map(str, relations))
            advice = advice.get(capability)
        if advice:
            return " ".join(advice.split()).removesuffix(".")
        return fallback or f"see its replies with `{self._doctor}`, and repair its installation or its index"


def _loses_located_code(items: Sequence[_Item]) -> bool:
    """Whether the arm found the right files, and yet delivered less of them than a gate allows."""
    evidence = [item.located_evidence for item in items if item.located_evidence is not None]
    return bool(evidence) and fmean(evidence) < 1 - DEFAULT_MARGIN


def _are_alike(messages: Sequence[str]) -> bool:
    """Whether the messages share most of their words. The rest may be a query, a time or an id."""
    words = [set(re.findall(r"\w+", message)) for message in messages]
    return len(set.intersection(*words)) * 2 >= min(map(len, words))


def _quote(message: str) -> str:
    text = re.sub(rf"^({_AGENT_PREFIX})?((error|degraded)_if: )?", "", without_folders(message))
    if len(text) > _QUOTED_CHARACTERS:
        return text[:_QUOTED_CHARACTERS].rpartition(" ")[0] + " ..."
    return text.removesuffix(".")
