"""Service tiers: those that a request may be served at, and the one that its reply names."""

import json
from collections.abc import Mapping
from typing import Any

from runner.models.usage import TIER_FIELDS, read_tier
from runner.models.wire import get_nested

# OpenAI serves a request that names no tier at its project's default, which only the reply reveals.
_PROJECT_DEFAULTS = ("priority", "ultrafast")


def possible_tiers(request: Mapping[str, Any]) -> list[str | None]:
    """The standard tier, None, is always among them, since a provider may fall back to it."""
    tiers = [None, read_tier(request)]
    if request.get("service_tier") in (None, "auto"):
        tiers += _PROJECT_DEFAULTS
    return list(dict.fromkeys(tiers))


def named_tiers(*records: Any) -> dict[str, str]:
    """The fields that name a tier, the standard one too. A later record overrides an earlier one."""
    values = ((name, get_nested(record, name)) for record in records for name in TIER_FIELDS)
    return {name: value for name, value in values if isinstance(value, str) and value != "auto"}


def served_tier(request: Mapping[str, Any], *reply_records: Any) -> str | None:
    """The tier that the reply names. Where it names none, as behind some gateways, the one asked for."""
    return read_tier(named_tiers(request, *reply_records))


def caches_for_an_hour(request: Mapping[str, Any]) -> bool:
    # The field may be on any block. Inside a text its quotes are escaped, so that cannot match.
    return '"ttl": "1h"' in json.dumps(request)
