"""Rewrites the tool results in a request's body, in each of the three APIs' formats."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from runner.models.wire import as_list, get_nested

_RESPONSES_RESULTS = ("function_call_output", "custom_tool_call_output")
_HTML_CHARACTERS = re.compile(r"[<>&']")


def rewrite_results(body: dict[str, Any], rewrite: Callable[[str, str], str]) -> bool:
    """Replaces each result's text with `rewrite(call id, text)`, and returns whether any changed."""
    has_changed = False
    for call_id, container, key in _result_texts(body):
        text = rewrite(call_id, container[key])
        if text != container[key]:
            # Anthropic refuses a text block that is blank.
            container[key] = text if text.strip() or key != "text" else "(empty)"
            has_changed = True
    return has_changed


def _result_texts(body: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    for call_id, result, key in _results(body):
        if isinstance(result.get(key), str):
            yield str(call_id), result, key
        for block in as_list(result.get(key)):
            if isinstance(get_nested(block, "text"), str):
                yield str(call_id), block, "text"


def _results(body: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any], str]]:
    for record in as_list(body.get("messages", body.get("input"))):
        if get_nested(record, "type") in _RESPONSES_RESULTS:
            yield record.get("call_id"), record, "output"
        elif get_nested(record, "role") == "tool":
            yield record.get("tool_call_id"), record, "content"
        for block in as_list(get_nested(record, "content")):
            if get_nested(block, "type") == "tool_result":
                yield block.get("tool_use_id"), block, "content"


def rewrite_around(text: str, pattern: str | None, rewrite: Callable[[str], str]) -> str:
    """Rewrites the parts of the text that lie outside the pattern's matches."""
    parts = []
    position = 0
    for match in re.finditer(pattern, text, re.DOTALL) if pattern else ():
        parts += [rewrite(text[position : match.start()]), match[0]]
        position = match.end()
    return "".join([*parts, rewrite(text[position:])])


def json_field_texts(text: str, fields: Sequence[str]) -> list[str]:
    """Returns the texts in these fields of a result that is JSON, or else the result itself."""
    return [json.loads(match[2]) for match in _find_fields(text, fields)] or [text]


def rewrite_json_fields(text: str, fields: Sequence[str], rewrite: Callable[[str], str]) -> str:
    """Rewrites what `json_field_texts` finds. All else stays as it is, so that it saves no tokens."""
    matches = _find_fields(text, fields)
    if not matches:
        return rewrite(text)
    for match in reversed(matches):
        original = json.loads(match[2])
        rewritten = rewrite(original)
        if rewritten != original:
            text = text[: match.start(2)] + _encode_like(match[2], rewritten) + text[match.end(2) :]
    return text


def _find_fields(text: str, fields: Sequence[str]) -> list[re.Match[str]]:
    if not fields or not text.startswith(("{", "[{")):
        return []
    names = "|".join(map(re.escape, fields))
    string = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
    return list(re.finditer(rf'(?<!\\)"({names})":\s*({string})', text))


def _encode_like(original: str, text: str) -> str:
    """Jinja's `tojson` also escapes HTML's characters. Dropping those escapes would look like a saving."""
    encoded = json.dumps(text, ensure_ascii=original.isascii())
    if _HTML_CHARACTERS.search(original):
        return encoded
    return _HTML_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded)
