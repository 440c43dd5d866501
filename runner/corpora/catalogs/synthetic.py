"""Made-up tools, for a catalog larger than the real ones can fill: common verbs on unrelated things."""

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
_THINGS = """inspection permit sensor batch sample shift checklist contract route gauge licence survey crate
    locker badge sketch recipe beacon voucher roster pallet drill quota manifest fixture tally specimen berth
    ledger kit"""
_FIELDS = """greenhouse aquarium bakery brewery quarry harbour orchard dairy foundry laundry museum
    observatory orchestra pottery sawmill stable stadium tannery theatre vineyard windfarm zoo apiary campsite
    cemetery ferry fishery funfair lighthouse monastery"""


def synthetic_tools(seed: int) -> Iterator[CatalogTool]:
    """10,800 of them. A smaller catalog's are the first of a larger one's."""
    for name in seeded_order(map(" ".join, product(_FIELDS.split(), _VERBS, _THINGS.split())), seed, "tools"):
        field, verb, thing = name.split()
        key, note = f"{thing}_id", {"type": "string", "description": "A note for the record."}
        properties = {key: {"type": "string", "description": f"The {thing}'s id."}, "note": note}
        parameters = {"type": "object", "properties": properties, "required": [key]}
        description = _VERBS[verb].format(f"{field} {thing}") + "."
        yield CatalogTool(
            ToolSchema(f"{field}_{verb}_{thing}", description, parameters), field, f"Runs a {field}."
        )
