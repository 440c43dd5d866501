"""Drafts a declaration for a new MCP server, from trial calls to the tools that only read."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from runner.contract import Broken

from .declaration import Step
from .guessing import PATH_AND_LINES_REGEX, Schema, guess_step
from .read_only import reason_not_to_call
from .trials import ToolTrials, WorkingSearch

_SEARCH_TOOL = re.compile(r"search|find|query|lookup|look_up|explore|grep|symbol|definition", re.IGNORECASE)
_MAX_TOOLS_TRIED = 12
_MAX_COMMENT_CHARACTERS = 100
_POINTERS = """\
# True if a reply only says where the code is. The read that an agent would then make is added, and charged.
pointers: {}
"""
_EMPTY_IF_HINT = """\
# If the tool has a "no results" message, add it here. Otherwise that reply counts as a parse_failure:
# empty_if: [{regex: No results}]
"""
_NOTHING_FOUND = "# No trial call found a known name, so the rest is a guess. The tool may need index or env."


def draft_declaration(
    declaration: Mapping[str, Any],
    tools: Mapping[str, Schema],
    annotations: Mapping[str, Mapping[str, Any]],
    trials: ToolTrials,
) -> str:
    """Returns YAML: `declaration`, with the capabilities that the trials found."""
    outcomes: dict[str, WorkingSearch | str] = {}
    candidates = []
    for name, tool in tools.items():
        if reason := reason_not_to_call(tool, annotations.get(name, {})):
            outcomes[name] = f"not called: {reason}"
        elif step := guess_step(name, tool["inputSchema"]):
            candidates.append(step)
        else:
            outcomes[name] = "not called: it takes no query, or needs more than one"
    candidates.sort(key=lambda step: not _SEARCH_TOOL.search(step["call"]))
    outcomes |= _try_candidates(candidates, trials)

    lines = [f"# The server lists {len(tools)} tool{'' if len(tools) == 1 else 's'}:"]
    for name, tool in tools.items():
        outcome = outcomes[name]
        if isinstance(outcome, WorkingSearch):
            outcome = f"found {outcome.names_found} of {len(trials.canaries)} known names"
        parameters = ", ".join(tool["inputSchema"].get("properties", ()))
        lines += [_comment("#   ", f"{name}({parameters})"), _comment("#       ", outcome)]

    working = [outcome for outcome in outcomes.values() if isinstance(outcome, WorkingSearch)]
    if working:
        settings, pointers = _best_settings(working)
    else:
        lines.append(_NOTHING_FOUND)
        searches = [step for step in candidates if _SEARCH_TOOL.search(step["call"])]
        step = searches[0] if searches else {"call": "TOOL", "arguments": {"query": "{query}"}}
        settings = {"capabilities": {"search": [step]}, "extract": [{"regex": PATH_AND_LINES_REGEX}]}
        pointers = "true"
    kept = {name: value for name, value in declaration.items() if name != "pointers"}
    body = yaml.safe_dump(
        kept | settings, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )
    body += _POINTERS.format(pointers)
    return "\n".join([*lines, body if "empty_if" in body else body + _EMPTY_IF_HINT])


def _try_candidates(candidates: Sequence[Step], trials: ToolTrials) -> dict[str, WorkingSearch | str]:
    outcomes: dict[str, WorkingSearch | str] = {}
    reason_to_stop = None
    for number, step in enumerate(candidates):
        if number == _MAX_TOOLS_TRIED:
            reason_to_stop = reason_to_stop or f"{number} tools were tried already"
        if reason_to_stop:
            outcomes[step["call"]] = f"not called: {reason_to_stop}"
            continue
        try:
            outcomes[step["call"]] = trials.run(step)
        except Broken as error:
            outcomes[step["call"]] = f"failed: {error}"
            reason_to_stop = "the server had stopped answering"
    return outcomes


def _best_settings(working: Sequence[WorkingSearch]) -> tuple[dict[str, Any], str]:
    """Returns the settings, and `pointers` as YAML. A second tool is used if only it takes a sentence."""
    ranked = sorted(working, key=lambda search: search.merit, reverse=True)
    best = ranked[0]
    for_words = next((search for search in ranked if search.takes_words), best)
    if for_words is best:
        settings = {"capabilities": {"search": [best.step]}, **_reading_settings(best)}
        return settings, str(not best.shows_code).lower()
    chosen = {"symbol": best, "search": for_words}
    capabilities = {name: [{**search.step, **_reading_settings(search)}] for name, search in chosen.items()}
    pointers = [name for name, search in chosen.items() if not search.shows_code]
    return {"capabilities": capabilities}, f"[{', '.join(pointers)}]"


def _reading_settings(search: WorkingSearch) -> dict[str, Any]:
    return {"extract": [search.extractor]} | ({"empty_if": search.empty_if} if search.empty_if else {})


def _comment(prefix: str, text: str) -> str:
    """A line break in a server's words would end the comment."""
    return prefix + " ".join(text.split())[:_MAX_COMMENT_CHARACTERS]
