"""Classifies provider errors. A refused request is scored; other failures are not the arm's fault."""

import re
from typing import Any

from runner.models.wire import first_item, get_nested

_LIMIT_OR_CONFIG_ERROR = re.compile(
    r"rate[ _]limit|per (minute|day)|throttl|quota|too many requests"
    r"|max_(completion_|output_)?tokens'? is too large",
    re.I,
)
_OVERFLOW_WORDINGS = (
    # OpenAI, OpenRouter, Mistral, Together, vLLM, llama.cpp and LiteLLM.
    r"context[ _]?(length|size|window|limit)",
    # Anthropic, Bedrock, Ollama and Z.ai.
    r"(prompt|input) (is )?too long|request_too_large",
    # Gemini and GitHub Copilot.
    r"(prompt|input) token count.{0,40} exceeds",
    # xAI, OpenRouter, Z.ai and Qwen.
    r"maximum (allowed )?(prompt|input) length|prompt exceeds max|range of input length",
    # Groq.
    r"reduce the length of the messages",
    # Kimi and others.
    r"too many (input )?tokens|exceeded model token limit|token limit exceeded",
)
_OVERFLOW = re.compile("|".join(_OVERFLOW_WORDINGS), re.I)
_CONTENT_FILTER = re.compile(r"content[ _](filter|policy)|invalid_prompt|(bio|cyber)_policy", re.I)
_TOOL_LIMIT = re.compile(r"tools\W+(?:array too long|maximum number of items)\D{0,60}(\d+)", re.I)
_BAD_REQUEST = re.compile(r"invalid_request_error|\"code\": 4(00|13|22)\b")


def refusal(status: int | None, error_text: str) -> str | None:
    """Returns the ledger status `overflow` or `refused`, or None for any other failure."""
    if status not in (400, 413, 422) or _LIMIT_OR_CONFIG_ERROR.search(error_text):
        return None
    if status == 413 or _OVERFLOW.search(error_text):
        return "overflow"
    return "refused" if _CONTENT_FILTER.search(error_text) else None


def tool_limit(status: int | None, error_text: str) -> str | None:
    """Says why the arm cannot run on this model, if the error is that it offers too many tools."""
    match = _TOOL_LIMIT.search(error_text) if status in (400, 422) else None
    if not match:
        return None
    return (
        f"the provider takes at most {match[1]} tools in a request, and this arm offers more;"
        " use an arm with a shortlist, a smaller catalog or another provider"
    )


def is_retryable(status: int | None) -> bool:
    """Whether a retry may succeed. A status of None means that the connection failed."""
    return status is None or status in (408, 429) or status >= 500


def error_in(event: Any) -> Any:
    """Returns the error that an event or a body reports under an HTTP status of 200, or None."""
    holders = (event, get_nested(event, "response"), first_item(get_nested(event, "choices")))
    error = next(filter(None, (get_nested(holder, "error") for holder in holders)), None)
    return error or (event if get_nested(event, "type") in ("error", "response.failed") else None)


def implied_status(error_text: str) -> int:
    """The HTTP status that an error inside a 200 reply would have had on its own."""
    return 400 if refusal(400, error_text) or _BAD_REQUEST.search(error_text) else 500
