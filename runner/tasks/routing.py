"""Which tools does this request need? A catalog's own queries."""

from dataclasses import dataclass

from runner.corpora.catalogs.catalog import Catalog, MockToolResult, Query
from runner.corpora.snapshot import Snapshot
from runner.errors import NotApplicable
from runner.evaluation.items import Dataset, Gold, Item
from runner.evaluation.metrics import EVIDENCE, RANKING, REPLY
from runner.io.digests import seeded_number
from runner.tasks import scorecards
from runner.tasks.loops.rank import RANK_LOOP
from runner.tasks.task import Task


@dataclass(frozen=True)
class Routing(Task):
    loop = RANK_LOOP
    metrics = (*RANKING, *EVIDENCE, *REPLY, "update_ms")
    scorecard = scorecards.RETRIEVAL

    def questions(self, snapshot: Snapshot, seed: int) -> Dataset:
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
        return Dataset(items, catalog.method, catalog.notes)


def subject_id(query_id: str, mock_result: MockToolResult) -> str:
    return f"{mock_result.prefix}-{1000 + seeded_number(0, query_id) % 9000}"


def worded(query: Query, catalog: Catalog) -> str:
    mock_result = catalog.mock_results.get(query.gold[0])
    return (
        query.text.replace("{}", f"{mock_result.subject} {subject_id(query.id, mock_result)}")
        if mock_result
        else query.text
    )
