"""Applies `corpus.size`: each item runs on a catalog of exactly that many tools that includes its gold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from runner.contract import Corpus
from runner.corpora.catalogs.catalog import Catalog, CatalogTool, assign_tool_ids, document
from runner.corpora.catalogs.public import ContextweaverCatalog, LiveMcpBench
from runner.corpora.catalogs.source import CatalogSource
from runner.corpora.catalogs.synthetic import synthetic_tools
from runner.corpora.catalogs.tool_lists import Tools
from runner.corpora.catalogs.toy import ToyTools
from runner.corpora.snapshot import Snapshot
from runner.errors import InputError
from runner.evaluation.items import Dataset, Item
from runner.io.digests import seeded_order

_NAMED_CATALOGS: dict[str, CatalogSource] = {
    "contextweaver": ContextweaverCatalog(),
    "livemcpbench": LiveMcpBench(),
    "toy_tools": ToyTools(),
}


def with_sized_catalogs(dataset: Dataset, snapshot: Snapshot, seed: int) -> Dataset:
    catalog = snapshot.catalog
    if catalog is None or catalog.size is None:
        return dataset
    shortfall = max(0, catalog.size - len(catalog.tools))
    real = _real_distractors(catalog, seed)[:shortfall] if shortfall else []
    synthetic = list(islice(synthetic_tools(seed), shortfall - len(real)))
    all_tools = assign_tool_ids([*real, *synthetic], catalog.tools)
    documents = {name: document(name, tool) for name, tool in all_tools.items()}
    snapshots = {}
    items = []
    for number, group in enumerate(_group_items(dataset.items, catalog.size, seed), 1):
        gold = {name for item in group for name in item.qrels}
        padding = seeded_order(documents.keys() - gold, seed, f"catalog {number}")[: catalog.size - len(gold)]
        corpus = Corpus(documents[name] for name in (*gold, *padding))
        snapshots[str(number)] = replace(snapshot, corpus=corpus)
        items += [replace(item, snapshot=str(number)) for item in group]

    own_count = min(catalog.size, len(catalog.tools))
    note = (
        f"corpus.size={catalog.size}: {own_count:,} of the catalog's own tools, {len(real):,} other real ones"
    )
    if real:
        sources = ", ".join(name if name in _NAMED_CATALOGS else "a file" for name in catalog.distractors)
        note += f" ({sources})"
    note += f" and {len(synthetic):,} synthetic"
    if len(snapshots) > 1:
        note += f"; the gold does not fit, so the items are asked on {len(snapshots)} such catalogs"
    return replace(dataset, items=items, snapshots=snapshots, notes=[*dataset.notes, note])


def _real_distractors(catalog: Catalog, seed: int) -> list[CatalogTool]:
    """Returns the distinct tools of the `distractors` catalogs, each catalog in a seeded order."""
    distractors = []
    # A tool named like one of the catalog's own may be a right answer, but would be scored as wrong.
    own_names = {tool.schema.name for tool in catalog.tools.values()}
    seen = set()
    for source in catalog.distractors:
        try:
            tools = _NAMED_CATALOGS.get(source, Tools(str(source))).read().tools
        except InputError as error:
            raise InputError(
                f"corpus.distractors: {error}; set corpus.distractors=[] to use only synthetic tools"
            ) from error
        for tool_id in seeded_order(tools, seed, "distractors"):
            tool = tools[tool_id]
            key = (tool.schema.name, tool.schema.description)
            if key not in seen and tool.schema.name not in own_names:
                seen.add(key)
                distractors.append(tool)
    return distractors


def _group_items(items: Sequence[Item], size: int, seed: int) -> list[list[Item]]:
    """Packs items into few groups, each with at most `size` gold tools and its items in their given order."""
    items_by_id = {item.id: item for item in items}
    group_golds: list[set[str]] = []
    group_by_item = {}
    for item_id in seeded_order(items_by_id, seed, "groups"):
        gold = set(items_by_id[item_id].qrels)
        if len(gold) > size:
            raise InputError(
                f"corpus.size={size} cannot hold the {len(gold)} gold tools of item {item_id!r}; increase it"
            )
        with_room = [group for group, group_gold in enumerate(group_golds) if len(group_gold | gold) <= size]
        if with_room:
            # Choose the group that needs the fewest extra tools.
            chosen = min(with_room, key=lambda group: len(gold - group_golds[group]))
            group_golds[chosen] |= gold
        else:
            chosen = len(group_golds)
            group_golds.append(gold)
        group_by_item[item_id] = chosen
    return [[item for item in items if group_by_item[item.id] == group] for group in range(len(group_golds))]
