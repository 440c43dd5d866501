"""Why a reply ended before the model had finished, in each API's words."""

from typing import Any

from runner.models.wire import as_list, content_text, first_item, get_nested

# The ledger's status for each stop reason that cuts a reply short. Such a reply is billed.
_STATUS_BY_STOP = {
    "max_tokens": "output_limit",
    "length": "output_limit",
    "max_output_tokens": "output_limit",
    "refusal": "declined",
    "content_filter": "filtered",
    "model_context_window_exceeded": "window_full",
    # Mistral's word for it.
    "model_length": "window_full",
    "pause_turn": "incomplete",
    "server_timeout": "incomplete",
    "schema_enforcement_failed": "incomplete",
    "max_messages": "incomplete",
    "reasoning_deadline_exceeded": "incomplete",
    "incomplete": "incomplete",
}
# The reason that an item gives if its conversation ends on a request with this status.
CUT_SHORT = {
    "output_limit": "output_limit: the reply was cut off at its limit of tokens (model.max_output)",
    "declined": "declined: the model declined to answer",
    "filtered": "filtered: the provider's content filter stopped the reply",
    "window_full": "window_full: the reply was cut off because the model's context window was full",
    "incomplete": "incomplete: the provider ended the reply before the model had finished",
}


def stop_status(stop: str | None) -> str:
    return _STATUS_BY_STOP.get(stop or "", "ok")


def read_stop(body: dict[str, Any]) -> str:
    """The stop reason in a reply of any of the three APIs, or "" if the reply has not ended."""
    choice = first_item(body.get("choices"))
    parts = [part for item in as_list(body.get("output")) for part in as_list(get_nested(item, "content"))]
    # OpenAI gives a refusal an ordinary stop reason, and puts its text in a field of its own.
    holders = [get_nested(choice, "message"), *parts]
    if any(get_nested(holder, "refusal") for holder in holders):
        return "refusal"
    status = body.get("status") if body.get("status") in ("completed", "incomplete") else None
    return content_text(
        get_nested(choice, "finish_reason")
        or body.get("stop_reason")
        or get_nested(body, "incomplete_details", "reason")
        or status
    )
