"""How each provider's prompt cache works, by its own documentation."""

import re
from dataclasses import dataclass
from functools import cache

from runner.models.versions import model_version

SHORT_LIFETIME_SECONDS = 300
LONG_LIFETIME_SECONDS = 3600


@dataclass(frozen=True)
class CacheRules:
    provider: str
    # The shortest prefix that is cached, in tokens.
    minimum: int = 1024
    # A read is a whole number of blocks of this many tokens.
    block: int = 1
    # True if a prefix is cached only where a request marks it.
    has_breakpoints: bool = False

    @property
    def has_hourly_writes(self) -> bool:
        """Whether a write lasts for five minutes, or at a higher price for an hour."""
        return self.provider == "anthropic"


# The first pattern that a model's name holds decides.
_RULES = (
    (r"claude-(opus-4[-.][5-7]\b|haiku-4)", CacheRules("anthropic", 4096, has_breakpoints=True)),
    (r"claude-.*haiku", CacheRules("anthropic", 2048, has_breakpoints=True)),
    (r"claude", CacheRules("anthropic", has_breakpoints=True)),
    (r"gemini-2", CacheRules("google", 2048)),
    (r"gemini", CacheRules("google", 4096)),
    (r"\b(gpt|o\d)\b|codex", CacheRules("openai", block=128)),
)


@cache
def cache_rules(model: str | None) -> CacheRules:
    name = (model or "").lower()
    if model_version("gpt", name) >= (5, 6):
        return CacheRules("openai", has_breakpoints=True)
    return next((rules for pattern, rules in _RULES if re.search(pattern, name)), CacheRules("other"))


def caches_only_on_request(api: str | None, model: str | None) -> bool:
    """Whether leaving out the breakpoints is enough to keep a prompt out of the cache."""
    return api == "anthropic" and cache_rules(model).provider == "anthropic"
