"""A provider's prefix cache, simulated: a request reads what it shares with the last, and writes the rest."""

from datetime import UTC, datetime

from runner.dialogues.dialogue import Request, Telling
from runner.metering.ledger import Row


class PrefixCache:
    def __init__(self, telling: Telling, policy: str = "conversation") -> None:
        self._telling, self._is_on = telling, policy != "none"
        self._is_warm = False
        self._used: datetime | None = None
        # A log that never shows a hit may come from a provider that does not report them.
        self._has_hit = False

    def split(self, tokens: int, shared: int, request: Request | None = None) -> Row:
        """The ledger's columns for a prompt that starts with `shared` tokens of the one before it."""
        is_lost, least = request is not None and self._is_lost(request), self._telling.cache_min
        read = shared if self._is_warm and not is_lost and shared >= least else 0
        self._is_warm = self._is_on and tokens >= least
        return {"est_cache_read": read, "est_cache_write": (tokens - read) * self._is_warm}

    def _is_lost(self, request: Request) -> bool:
        before, expiry, usage = self._used, self._telling.cache_expiry, request.usage
        self._used = _moment(request.when) or before
        if usage and usage.prompt:
            self._has_hit |= bool(usage.cache_read or usage.cache_write)
            # The log knows better than the clock: a provider may keep a prompt for longer.
            if self._telling.logged_breaks and self._has_hit:
                return not usage.cache_read
        return bool(expiry and before and self._used and (self._used - before).total_seconds() > expiry)


def _moment(when: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(when or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
