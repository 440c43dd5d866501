"""The grid of verdicts under a report's answer, and the key to its words."""

from collections import defaultdict

from runner.report import phrases
from runner.report.candidate import Candidate, candidates_of
from runner.report.charts import Series
from runner.report.content import Report
from runner.report.document import Definitions, Grid, GridCell, GridRow
from runner.report.explanations import explain
from runner.report.naming import Kind

# In the order of the grid's rows, except that arms that did not run come last.
KIND_MEANINGS: dict[Kind, str] = {
    "your own": "An arm with code from outside ctxbench.",
    "outside tool": "Someone else's product, run through ctxbench's adapter.",
    "built-in": "An arm that ships with ctxbench, and was written by its authors.",
    "control": "An arm that checks the test itself, and is not for use. It must not win.",
}


def verdict_grid(report: Report) -> Grid:
    by_setting: dict[str, list[Candidate]] = defaultdict(list)
    kinds: dict[Series, Kind] = {}
    for candidate in candidates_of(report):
        by_setting[candidate.names.setting].append(candidate)
        kinds[candidate.names.series] = candidate.names.kind
    descriptions = {naming.series: naming.description for naming in report.names.values()}
    columns = []
    cells = {}
    for setting, candidates in by_setting.items():
        baselines = list(dict.fromkeys(candidate.baseline_names.title for candidate in candidates))
        columns.append((setting, f"against {baselines[0]}" if len(baselines) == 1 else ""))
        for candidate in candidates:
            explanation = explain(candidate)
            # A single column has room for the whole sentence.
            text = explanation.predicate if len(by_setting) == 1 else explanation.label
            if len(baselines) > 1:
                text = f"against {candidate.baseline_names.title}: {text}"
            cells[candidate.names.series, setting] = GridCell(candidate.anchor, candidate.shown_outcome, text)
    ran = {candidate.names.series for candidate in candidates_of(report) if candidate.arm["status"] == "ok"}

    def place(series: Series) -> tuple[bool, int]:
        return series not in ran, list(KIND_MEANINGS).index(kinds[series])

    rows = [
        GridRow(series, kind, [cells.get((series, setting)) for setting in by_setting], descriptions[series])
        for series, kind in sorted(kinds.items(), key=lambda entry: place(entry[0]))
    ]
    return Grid(columns, rows)


def grid_key(report: Report) -> Definitions:
    """Explains the verdicts, the kinds of arm and the metrics that the grid and the answer use."""
    candidates = candidates_of(report)
    outcomes = {candidate.shown_outcome for candidate in candidates}
    kinds = {candidate.names.kind for candidate in candidates}
    terms = {
        phrases.verdict_words(verdict): meaning
        for verdict, meaning in phrases.VERDICT_MEANINGS.items()
        if verdict in outcomes
    }
    terms |= {kind: meaning for kind, meaning in KIND_MEANINGS.items() if kind in kinds}
    for candidate in candidates:
        for check in candidate.checks:
            metric = candidate.metric(check)
            if phrases.quantity(metric) not in ("tokens", "money"):
                terms.setdefault(metric.heading.removeprefix("the "), metric.meaning)
    terms |= {
        naming.series.name: naming.description for naming in report.names.values() if naming.description
    }
    terms["arm"] = (
        "One way of giving the agent context. A candidate is an arm that is compared with a baseline."
    )
    if not report.run.is_compare:
        terms["gold"] = "The known right answer to an item, which no arm sees."
    terms["points"] = "Percentage points: from 90% to 85% is a loss of 5 points."
    return Definitions(terms)
