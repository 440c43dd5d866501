"""The errors that reach a user as one line."""

import difflib
import re
from collections.abc import Iterable

from runner.contract import Status

# Few enough to read in one line; beyond it, only the nearest name is offered.
_LISTABLE = 16
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


class InputError(Exception):
    """A wrong call or bad input: exit 2."""


class CellFailed(Exception):
    """The cell cannot go on."""


class NoReply(CellFailed):
    """A request timed out, so it may have been billed."""


class Cancelled(Exception):
    """The user stopped the sweep."""


class NotApplicable(Exception):
    """The corpus has nothing for this task to ask."""


def nearest(name: str, valid: Iterable[str], cutoff: float = 0.0) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in sorted(valid)}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """The message for a name that does not exist."""
    names = sorted(valid)
    message = f"unknown {what} {name!r}"
    if names:
        message += f"; did you mean {nearest(name, names)!r}?"
    if 1 < len(names) <= _LISTABLE:
        message += f" (valid: {', '.join(names)})"
    return message


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    if value >= 1 << 63:
        raise InputError(f"{name} is too large: {value}")
    return value


def seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise InputError(f"{name} must be a number of seconds above 0, not {value!r}")
    return float(value)


class CallFailed(Exception):
    """One item failed; the next can be asked."""

    def __init__(self, status: Status, reason: str, elapsed_ms: float) -> None:
        super().__init__(reason)
        self.status, self.elapsed_ms = status, elapsed_ms
