"""`corpus.size`: every item is asked on a catalog of exactly that many tools, which holds its gold."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from runner.contract import Corpus
from runner.corpora.catalogs.catalog import Catalog, CatalogTool, by_id, document
from runner.corpora.catalogs.public import ContextweaverCatalog, LiveMcpBench
from runner.corpora.catalogs.source import CatalogSource
from runner.corpora.catalogs.synthetic import synthetic_tools
from runner.corpora.catalogs.tool_lists import Tools
from runner.corpora.catalogs.toy import ToyTools
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.items import Dataset, Item
from runner.io.digests import seeded_order

_NAMED: dict[str, CatalogSource] = {
    "contextweaver": ContextweaverCatalog(),
    "livemcpbench": LiveMcpBench(),
    "toy_tools": ToyTools(),
}


def with_sized_catalogs(dataset: Dataset, snapshot: Snapshot, seed: int) -> Dataset:
    catalog = snapshot.catalog
    if catalog is None or catalog.size is None:
        return dataset
    borrowed = _borrowed(catalog, seed)[: max(0, catalog.size - len(catalog.tools))]
    made = (
        list(islice(synthetic_tools(seed), missing))
        if (missing := catalog.size - len(catalog.tools) - len(borrowed)) > 0
        else []
    )
    everything = by_id([*borrowed, *made], catalog.tools)
    documents = {name: document(name, tool) for name, tool in everything.items()}
    snapshots, items = {}, []
    for number, group in enumerate(_groups(dataset.items, catalog.size, seed), 1):
        gold = {name for item in group for name in item.qrels}
        others = seeded_order(documents.keys() - gold, seed, f"catalog {number}")[: catalog.size - len(gold)]
        snapshots[str(number)] = replace(
            snapshot, corpus=Corpus(documents[name] for name in (*gold, *others))
        )
        items += [replace(item, snapshot=str(number)) for item in group]
    sources = ", ".join(name if name in _NAMED else "a file" for name in catalog.distractors)
    note = (
        f"corpus.size={catalog.size}: {min(catalog.size, len(catalog.tools)):,} of the catalog's own tools,"
        f" {len(borrowed):,} other real ones{f' ({sources})' * bool(borrowed)} and {len(made):,} synthetic"
    )
    split = f"; the gold does not fit, so the items are asked on {len(snapshots)} such catalogs" * (
        len(snapshots) > 1
    )
    return replace(dataset, items=items, snapshots=snapshots, notes=[*dataset.notes, note + split])


def _borrowed(catalog: Catalog, seed: int) -> list[CatalogTool]:
    if (catalog.size or 0) <= len(catalog.tools):
        return []
    found: list[CatalogTool] = []
    # A namesake of one of the catalog's own may be a right answer, and would be scored as a wrong one.
    own = {tool.schema.name for tool in catalog.tools.values()}
    seen = set()
    for name in catalog.distractors:
        try:
            tools = _NAMED.get(name, Tools(str(name))).read().tools
        except InputError as error:
            raise InputError(
                f"corpus.distractors: {error}; corpus.distractors=[] uses only synthetic ones"
            ) from error
        for tool in (tools[key] for key in seeded_order(tools, seed, "distractors")):
            if (twin := (tool.schema.name, tool.schema.description)) not in seen and twin[0] not in own:
                seen.add(twin)
                found.append(tool)
    return found


def _groups(items: Sequence[Item], size: int, seed: int) -> list[list[Item]]:
    """As few as will do, each with no more gold than fits, and its items in their first order."""
    by_id = {item.id: item for item in items}
    golds: list[Collection[str]] = []
    places = {}
    for item in (by_id[name] for name in seeded_order(by_id, seed, "groups")):
        if len(item.qrels) > size:
            raise InputError(
                f"corpus.size={size} cannot hold the {len(item.qrels)} gold tools of item {item.id!r}"
            )
        fitting = [n for n, gold in enumerate(golds) if len({*gold, *item.qrels}) <= size]
        place = places[item.id] = min(
            fitting, key=lambda n: len(item.qrels.keys() - golds[n]), default=len(golds)
        )
        golds[place : place + 1] = [{*item.qrels, *(golds[place] if fitting else ())}]
    return [[item for item in items if places[item.id] == place] for place in range(len(golds))]
