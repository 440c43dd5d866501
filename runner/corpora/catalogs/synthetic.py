"""Generates tools to pad a catalog when real ones run out, by applying common verbs to unrelated nouns."""

from collections.abc import Iterator
from itertools import product

from runner.contract import ToolSchema
from runner.corpora.catalogs.catalog import CatalogTool
from runner.io.digests import seeded_order

_VERBS = {
    "get": "Get the details of one {}",
    "list": "List each {}, newest first",
    "search": "Search for a {} by its name or label",
    "create": "Create a new {}",
    "update": "Change the fields of a {}",
    "delete": "Remove a {} for good",
    "export": "Export a {} to a file",
    "archive": "Archive a {} that is no longer in use",
    "assign": "Give a {} to a member of staff",
    "approve": "Approve a {} that is waiting",
    "check": "Check the status of a {}",
    "schedule": "Schedule a {} for a later day",
}
_NOUNS = """inspection permit sensor batch sample shift checklist contract route gauge licence survey crate
    locker badge sketch recipe beacon voucher roster pallet drill quota manifest fixture tally specimen berth
    ledger kit"""
_DOMAINS = """greenhouse aquarium bakery brewery quarry harbour orchard dairy foundry laundry museum
    observatory orchestra pottery sawmill stable stadium tannery theatre vineyard windfarm zoo apiary campsite
    cemetery ferry fishery funfair lighthouse monastery"""


def synthetic_tools(seed: int) -> Iterator[CatalogTool]:
    """Yields 10,800 tools in a seeded order, so a smaller catalog's tools are a prefix of a larger one's."""
    combinations = map(" ".join, product(_DOMAINS.split(), _VERBS, _NOUNS.split()))
    for combination in seeded_order(combinations, seed, "tools"):
        domain, verb, noun = combination.split()
        id_parameter = f"{noun}_id"
        properties = {
            id_parameter: {"type": "string", "description": f"The {noun}'s id."},
            "note": {"type": "string", "description": "A note for the record."},
        }
        parameters = {"type": "object", "properties": properties, "required": [id_parameter]}
        description = _VERBS[verb].format(f"{domain} {noun}") + "."
        schema = ToolSchema(f"{domain}_{verb}_{noun}", description, parameters)
        yield CatalogTool(schema, domain, f"Runs a {domain}.")
