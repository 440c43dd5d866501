"""Classifies provider errors. A refused request is scored; other failures are not the arm's fault."""

import re

_LIMIT_OR_CONFIG_ERROR = re.compile(
    r"rate[ _]limit|per minute|max_(completion_|output_)?tokens'? is too large", re.I
)
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|too many (input )?tokens", re.I
)
_CONTENT_FILTER = re.compile(r"content[ _](filter|policy)|invalid_prompt", re.I)


def refusal(status: int | None, error_text: str) -> str | None:
    """Returns the ledger status `overflow` or `refused`, or None for any other failure."""
    if status not in (400, 413, 422) or _LIMIT_OR_CONFIG_ERROR.search(error_text):
        return None
    if status == 413 or _OVERFLOW.search(error_text):
        return "overflow"
    return "refused" if _CONTENT_FILTER.search(error_text) else None


def is_retryable(status: int | None) -> bool:
    """Whether a retry may succeed. A status of None means that the connection failed."""
    return status is None or status in (408, 429) or status >= 500
