"""The routing task: find the tools that a request needs, using a catalog's own queries."""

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
            raise NotApplicable(
                "this corpus is not a tool catalog with its own queries; use task=labelled to ask yours"
            )
        # Queries with the same text are not independent, so they share the first one's cluster.
        first_id_by_text = {query.text: query.id for query in reversed(catalog.queries)}
        items = [
            Item(
                id=query.id,
                query=render_query(query, catalog),
                gold=tuple(Gold(tool_id) for tool_id in query.gold),
                cluster=first_id_by_text[query.text],
                tags={"namespace": query.namespace},
            )
            for query in catalog.queries
        ]
        return Dataset(items, catalog.method, catalog.notes)


def subject_id(query_id: str, mock_result: MockToolResult) -> str:
    """Makes up a stable id for the thing that a request is about, such as an invoice."""
    return f"{mock_result.prefix}-{1000 + seeded_number(0, query_id) % 9000}"


def render_query(query: Query, catalog: Catalog) -> str:
    """Fills the query's `{}` placeholder with its subject and that subject's id."""
    mock_result = catalog.mock_results.get(query.gold[0])
    if not mock_result:
        return query.text
    return query.text.replace("{}", f"{mock_result.subject} {subject_id(query.id, mock_result)}")
