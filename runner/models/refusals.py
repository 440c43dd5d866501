"""Tells a provider's refusal of one request, which is scored, from trouble that says nothing of the arm."""

import re

_NOT_THE_REQUEST = re.compile(
    r"rate[ _]limit|per minute|max_(completion_|output_)?tokens'? is too large", re.I
)
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|too many (input )?tokens", re.I
)
_FILTERED = re.compile(r"content[ _](filter|policy)|invalid_prompt", re.I)


def refusal(status: int | None, said: str) -> str | None:
    """The ledger's status: `overflow`, `refused`, or None for any other failure."""
    if status not in (400, 413, 422) or _NOT_THE_REQUEST.search(said):
        return None
    if status == 413 or _OVERFLOW.search(said):
        return "overflow"
    return "refused" if _FILTERED.search(said) else None


def is_passing(status: int | None) -> bool:
    """Whether trying again may help. None is a connection that failed."""
    return status is None or status in (408, 429) or status >= 500
