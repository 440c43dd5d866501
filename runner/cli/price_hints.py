"""Tells the user when a model that has no price looks like a misspelling of one that has."""

import logging
from collections.abc import Collection, Iterable

from runner.models.price_names import similar_priced_model

log = logging.getLogger(__name__)

_MAX_MODELS = 20


def suggest_priced_models(unpriced: Iterable[str], own_names: Collection[str] = ()) -> None:
    for name in sorted(set(unpriced))[:_MAX_MODELS]:
        if match := similar_priced_model(name, own_names):
            log.warning("%s has no price; did you mean %r?", name, match)
