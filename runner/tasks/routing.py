"""Which tools does this request need? A catalog's own queries."""

from dataclasses import dataclass

from runner.catalogs.catalog import Canned, Catalog, Query
from runner.corpora.snapshot import Snapshot
from runner.digests import seeded_number
from runner.errors import NotApplicable
from runner.tasks.items import Gold, Item, Questions


@dataclass(frozen=True)
class Routing:
    def questions(self, snapshot: Snapshot, seed: int) -> Questions:
        catalog = snapshot.catalog
        if catalog is None or not catalog.queries:
            raise NotApplicable("this corpus is no catalog with queries of its own; task=labelled asks yours")
        # The same words twice are no second observation.
        firsts = {query.text: query.id for query in reversed(catalog.queries)}
        items = [
            Item(
                q.id, worded(q, catalog), tuple(map(Gold, q.gold)), firsts[q.text], {"namespace": q.namespace}
            )
            for q in catalog.queries
        ]
        return Questions(items, catalog.method, catalog.notes)


def subject_id(query_id: str, canned: Canned) -> str:
    return f"{canned.prefix}-{1000 + seeded_number(0, query_id) % 9000}"


def worded(query: Query, catalog: Catalog) -> str:
    canned = catalog.canned.get(query.gold[0])
    return (
        query.text.replace("{}", f"{canned.subject} {subject_id(query.id, canned)}") if canned else query.text
    )
