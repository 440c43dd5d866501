"""A provider's prefix cache, simulated: a request reads what it shares with the last, and writes the rest."""

from datetime import UTC, datetime

from runner.models.metering.ledger import Row
from runner.trajectories.trajectory import LoggedRequest, ReplaySettings

_ALL = 1 << 62
# A provider caches in blocks, so even a whole hit leaves out the end of the prompt before.
_MOST_OF_IT = 0.9


class PrefixCache:
    def __init__(self, replay_settings: ReplaySettings, policy: str = "conversation") -> None:
        self._replay_settings, self._is_on = replay_settings, policy != "none"
        self._is_warm = False
        self._used: datetime | None = None
        # A log that never shows a hit may come from a provider that does not report them.
        self._has_hit = False
        self._logged = 0

    def split(self, tokens: int, shared: int, request: LoggedRequest | None = None) -> Row:
        """The ledger's columns for a prompt that starts with `shared` tokens of the one before it."""
        least = self._replay_settings.cache_min
        read = min(shared, self._still_held(request)) if request else shared
        read *= self._is_warm and read >= least
        self._is_warm = self._is_on and tokens >= least
        return {"est_cache_read": read, "est_cache_write": (tokens - read) * self._is_warm}

    def _still_held(self, request: LoggedRequest) -> int:
        """The most tokens that can be read."""
        before, expiry, usage, logged = (
            self._used,
            self._replay_settings.cache_expiry,
            request.usage,
            self._logged,
        )
        self._used = _moment(request.when) or before
        if usage and usage.prompt:
            self._has_hit, self._logged = (
                self._has_hit or bool(usage.cache_read or usage.cache_write),
                usage.prompt,
            )
            # The log knows better than the clock: a provider may keep a prompt for longer, or only its start.
            if self._replay_settings.logged_breaks and self._has_hit:
                return _ALL if usage.cache_read >= max(1, _MOST_OF_IT * logged) else usage.cache_read
        return (
            0 if expiry and before and self._used and (self._used - before).total_seconds() > expiry else _ALL
        )


def _moment(when: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(when or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
