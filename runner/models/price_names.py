"""Suggests a model that has a price, for a name that has none. A suggestion is never used as the price."""

import re
from collections.abc import Collection

from runner.errors import nearest
from runner.models.prices import find_rate

_MIN_SIMILARITY = 0.8
_MAX_NAME_LENGTH = 300
_DATE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")
_VERSION_CHARACTERS = re.compile(r"[\d._-]")


def similar_priced_model(name: str, own_names: Collection[str] = ()) -> str | None:
    """`own_names` are the models in the user's prices, where the misspelling may be too."""
    from genai_prices.data_snapshot import get_snapshot

    # A request can lack a cost for other reasons, such as incomplete usage.
    if len(name) > _MAX_NAME_LENGTH or name in own_names or find_rate([name], {}):
        return None
    listed = {model.id for provider in get_snapshot().providers for model in provider.models}
    bare_name = _DATE.sub("", name.rpartition("/")[2])
    own_match = nearest(name, own_names, _MIN_SIMILARITY) or nearest(bare_name, own_names, _MIN_SIMILARITY)
    if own_match:
        return own_match
    match = nearest(bare_name, listed, _MIN_SIMILARITY)
    if match is None or _is_another_version(bare_name, match):
        return None
    return match if find_rate([match], {}) else None


def _is_another_version(name: str, other: str) -> bool:
    """A model that is newer than the price table is not a misspelling of an older one."""
    words, other_words = (_VERSION_CHARACTERS.sub("", text.lower()) for text in (name, other))
    return words == other_words and re.findall(r"\d", name) != re.findall(r"\d", other)


def with_suggestion(name: str, own_names: Collection[str] = ()) -> str:
    """Returns the name for a message, such as `claude-sonet-4-5 (did you mean 'claude-sonnet-4-5'?)`."""
    match = similar_priced_model(name, own_names)
    return f"{name} (did you mean {match!r}?)" if match else name
