"""Splits each prompt into what a provider's cache would read, write and leave uncached.

Where a log has the request's usage, the cache does what it did then, except for what the replay changed.
Otherwise it follows the provider's rules.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from runner.contract import Usage
from runner.models.metering.ledger import Row
from runner.models.prompt_caches import LONG_LIFETIME_SECONDS, SHORT_LIFETIME_SECONDS, CacheRules, cache_rules
from runner.trajectories.trajectory import LoggedRequest, ReplaySettings

# Even a hit misses the end of the last prompt: a few tokens, or without breakpoints a whole block.
_SLACK_WITH_BREAKPOINTS = 1024
_SLACK_WITHOUT_BREAKPOINTS = 4096


@dataclass(frozen=True)
class PromptSize:
    tokens: int
    # The prefix that it shares with the previous prompt, and that prefix up to its last breakpoint.
    shared: int
    shared_to_breakpoint: int
    # False if anything that the previous prompt held has changed.
    only_grew: bool
    # With a log's usage: what the logged prompt shared with the one before it, and a function that gives,
    # for an offset in the logged prompt, the same place in this one.
    logged_shared: int = 0
    place_of: Callable[[int], int] | None = None

    def sent_again(self) -> "PromptSize":
        return replace(self, shared=self.tokens, shared_to_breakpoint=self.tokens, only_grew=True)


class PrefixCache:
    def __init__(
        self, replay_settings: ReplaySettings, policy: str = "conversation", model: str | None = None
    ) -> None:
        """`model` is the one whose prices apply to a request that names none."""
        self._settings = replay_settings
        self._is_enabled = policy != "none"
        self._model = model
        self._is_warm = False
        self._last_used: datetime | None = None
        # What the log has shown so far.
        self._last_model: str | None = None
        self._shortest_cached = math.inf
        self._has_writes = False
        self._share_for_an_hour = 0.0
        # How far its latest hit fell short of the previous prompt's end.
        self._shortfall = 0
        # Set after a request that the replay left out: the most that the next one can read.
        self._most_read: float | None = None

    @property
    def has_breakpoints(self) -> bool:
        """For a request that names no model."""
        return cache_rules(self._settings.priced_as or self._model).has_breakpoints

    def skip_request(self, size: PromptSize, request: LoggedRequest) -> None:
        """For a logged request that is not sent. If it missed the cache, the next one does in its place."""
        assert request.usage and size.place_of
        self._learn_from(request.usage)
        read = math.inf if self._is_hit(size, request) else size.place_of(request.usage.cache_read)
        self._most_read = read if self._most_read is None else min(read, self._most_read)

    def record_request(
        self, size: PromptSize, request: LoggedRequest | None = None, is_repeat: bool = False
    ) -> Row:
        """Returns the ledger's cache columns. A repeat follows at once on a request for the same step."""
        request = request or LoggedRequest()
        rules = cache_rules(self._settings.priced_as or request.model or self._model)
        is_own_provider = (
            not self._settings.priced_as or rules.provider == cache_rules(request.model).provider
        )
        usage = request.usage if size.place_of else None
        moment = request.moment
        pause = (moment - self._last_used).total_seconds() if moment and self._last_used else 0
        logged_lifetime = self._logged_lifetime() if is_own_provider else SHORT_LIFETIME_SECONDS
        if usage:
            self._learn_from(usage)

        minimum = rules.minimum if self._settings.cache_min is None else self._settings.cache_min
        reachable = size.shared_to_breakpoint if rules.has_breakpoints else size.shared
        by_the_rules = reachable - reachable % rules.block if self._is_warm else 0
        cached_end = size.tokens
        if usage and self._settings.logged_breaks and (is_own_provider or self._shortest_cached < math.inf):
            hit = size.shared - self._shortfall if is_own_provider else by_the_rules
            read = self._read_as_logged(size, request, hit, is_repeat, pause, logged_lifetime)
            if is_own_provider:
                cached_end = self._cached_end_as_logged(size, usage)
                if self._settings.cache_min is None:
                    minimum = int(min(minimum, self._shortest_cached))
            elif self._is_hit(size, request):
                read = by_the_rules
            if not size.only_grew:
                read = min(read, reachable)
            # The log shows that the provider kept the prompt for as long as it promises, if not longer.
            is_shortened = not (
                rules.has_hourly_writes and self._lifetime(logged_lifetime) >= logged_lifetime
            )
            may_expire = not is_own_provider or (is_shortened and not self._settings.expires_as_logged)
        else:
            read = by_the_rules
            may_expire = True
        has_expired = may_expire and pause > self._lifetime(logged_lifetime)
        if has_expired or read < minimum or not self._is_enabled:
            read = 0
        read = min(read, size.tokens)
        if self._most_read is not None:
            read = int(min(read, size.shared, self._most_read))
            self._most_read = None
        self._is_warm = self._is_enabled and size.tokens >= minimum
        self._last_used = moment or self._last_used
        self._last_model = request.model
        written = max(0, cached_end - read) if self._is_warm and cached_end >= minimum else 0
        columns = {"est_cache_read": read, "est_cache_write": written}
        if share := self._written_for_an_hour(rules, is_own_provider):
            columns["est_cache_write_1h"] = round(share * written)
        return columns

    def _learn_from(self, usage: Usage) -> None:
        if cached := usage.cache_read or usage.cache_write:
            self._shortest_cached = min(self._shortest_cached, cached)
        if usage.cache_write:
            self._has_writes = True
            self._share_for_an_hour = usage.cache_write_1h / usage.cache_write

    def _is_hit(self, size: PromptSize, request: LoggedRequest) -> bool:
        assert request.usage
        slack = _SLACK_WITH_BREAKPOINTS if self._has_writes else _SLACK_WITHOUT_BREAKPOINTS
        read = request.usage.cache_read
        return read > 0 and size.logged_shared > 0 and size.logged_shared - read <= slack

    def _read_as_logged(
        self,
        size: PromptSize,
        request: LoggedRequest,
        hit: int,
        is_repeat: bool,
        pause: float,
        logged_lifetime: float,
    ) -> int:
        """`hit` is what it reads if a request that missed in the log now finds the cache warm."""
        assert request.usage and size.place_of
        if self._shortest_cached == math.inf:
            return 0
        is_hit = self._is_hit(size, request)
        is_kept_longer = logged_lifetime < pause <= self._lifetime(logged_lifetime)
        was_idle = size.logged_shared > 0 and request.model == self._last_model and is_kept_longer
        if is_repeat or (was_idle and not is_hit):
            return hit
        shortfall = size.logged_shared - request.usage.cache_read
        if not is_hit or shortfall < 0:
            return size.place_of(request.usage.cache_read)
        # The end of a block is missed however long the messages in it are, so it stays the same size.
        self._shortfall = shortfall
        return size.shared - shortfall

    def _cached_end_as_logged(self, size: PromptSize, usage: Usage) -> int:
        assert size.place_of
        if not self._has_writes or usage.input == usage.prompt:
            return 0
        if usage.input <= _SLACK_WITH_BREAKPOINTS:
            return size.tokens - usage.input
        return size.place_of(usage.prompt - usage.input)

    def _logged_lifetime(self) -> float:
        return LONG_LIFETIME_SECONDS if self._share_for_an_hour else SHORT_LIFETIME_SECONDS

    def _lifetime(self, logged_lifetime: float) -> float:
        if self._settings.expires_as_logged:
            return logged_lifetime
        return self._settings.cache_expiry or math.inf

    def _written_for_an_hour(self, rules: CacheRules, is_own_provider: bool) -> float:
        expiry = None if self._settings.expires_as_logged else self._settings.cache_expiry
        if expiry and rules.has_hourly_writes:
            return float(expiry > SHORT_LIFETIME_SECONDS)
        return self._share_for_an_hour if is_own_provider else 0.0
