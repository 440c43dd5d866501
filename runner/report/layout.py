"""Arranges a run's report: the answer first, then the grid of verdicts, then the details."""

from collections.abc import Callable, Iterator, Sequence

from runner.report import arm_tables, bills, figures, history_tables, items, real_runs, what_if_tables
from runner.report.answer import answer
from runner.report.candidate import candidates_of
from runner.report.cautions import basis, cautions
from runner.report.charts import Chart
from runner.report.content import Report, Row
from runner.report.document import (
    Block,
    Bullets,
    Definitions,
    Figure,
    Fold,
    Page,
    Paragraph,
    Section,
    Subheading,
    Table,
)
from runner.report.explanations import ruling
from runner.report.grid import grid_key, verdict_grid
from runner.report.method import arm_settings, method_facts
from runner.report.notes import notes
from runner.report.phrases import dollars
from runner.report.task_tables import task_tables

_FOREST_CAPTION = (
    "Each mark is a candidate's gain on its baseline, and its line joins the bounds. To win, every line"
    " must be clear of the shaded part. An arrow is a loss that runs off the scale."
)
_QUALITY_CAPTION = (
    "Up and to the left is better. The thin lines are 95% intervals, and the dashed steps are the Pareto"
    " front. An oracle or a broken set-up is only in the table."
)
_BUDGET_CAPTION = "A curve that rises sooner puts what the agent needs first. An oracle is only in the table."
_GROWTH_CAPTION = (
    "A flat curve is a bounded context. It need not cost less, since a changing prompt loses the cache."
)
_INTROS = {
    "components": "Mean tokens for each item, for arms that held no conversation.",
    "requests": "Mean tokens for each item over all its requests. What is sent again counts again.",
    "local": "What each arm costs on the machine that ran it, apart from tokens.",
    "slices": "These only describe the items. Slices have no verdicts.",
    "changes": "An item is a hit where it scores at least 0.5. Rescued items are the baseline's misses that"
    " the arm hit, and hurt items the reverse.",
}


def build_document(report: Report, details: bool = True) -> Page:
    """With `details=False`, builds only the summary that a run prints."""
    if report.run.is_compare:
        sections = list(_real_run_sections(report, details))
        texts = real_runs.notes(report)
    else:
        sections = [*_brief_sections(report), *(_detailed_sections(report) if details else ())]
        texts = notes(report)
    sections.append(Section("notes", "Notes", _unless_empty(Bullets(texts)), is_in_brief=True))
    if details:
        sections.append(
            Section("method", "Method", [Definitions(method_facts(report)), arm_settings(report)])
        )
    lead: list[Block] = []
    if report.verdicts:
        lead = [verdict_grid(report), Fold("What these words mean", [grid_key(report)])]
    return Page(
        title=report.question.strip(),
        date=report.run.created[:10],
        answer=answer(report),
        cautions=cautions(report),
        basis=basis(report),
        lead=lead,
        sections=[section for section in sections if section.blocks],
        series_count=len({naming.series for naming in report.names.values()}),
    )


def _unless_empty(block: Table | Bullets, intro: str | None = None) -> list[Block]:
    if not (block.rows if isinstance(block, Table) else block.texts):
        return []
    return [Paragraph(intro), block] if intro else [block]


def _brief_sections(report: Report) -> Iterator[Section]:
    savings = _unless_empty(what_if_tables.savings(report))
    yield Section("savings", "What each would have saved", savings, is_in_brief=True)
    lookups = _unless_empty(what_if_tables.search_savings(report, "replayed"))
    yield Section("lookups", "What each would have saved on the lookups", lookups, is_in_brief=True)
    if report.run.workload.logged_tasks:
        yield _extrapolation(report, is_in_brief=True)
    yield Section("overview", "All arms", [arm_tables.overview(report)], is_in_brief=True)
    yield _verdicts(report)
    for number, (title, table) in enumerate(task_tables(report).items(), 1):
        yield Section(f"table-{number}", title, [table], is_in_brief=True)


def _real_run_sections(report: Report, details: bool) -> Iterator[Section]:
    yield Section("overview", "All arms", [real_runs.overview(report)], is_in_brief=True)
    yield _verdicts(report)
    yield Section("spending", "Which spending moved", real_runs.spending(report), is_in_brief=True)
    if details:
        yield _gains(report)
        counts = _unless_empty(items.change_counts(report), _INTROS["changes"])
        yield Section("changes", "Rescued and hurt", [*counts, *real_runs.changed_tasks(report)])


def _verdicts(report: Report) -> Section:
    candidates = candidates_of(report)

    def rulings(arms: Sequence[Row]) -> list[Block]:
        return [ruling(candidate) for candidate in candidates if candidate.arm in arms]

    return Section("verdicts", "Verdicts", _by_setting(report, rulings), is_in_brief=True)


def _extrapolation(report: Report, is_in_brief: bool = False) -> Section:
    workload = report.run.workload
    source = "In your logs" if workload.logged_tasks else "In the default workload"
    intro = (
        f"{source} a task costs {dollars(workload.task_usd)}, of which the results of searches and reads are"
        f" {workload.results_usd / workload.task_usd:.0%}. This table assumes that those would shrink or grow"
        " as this run's replies did, in as many requests. Real agents ask other questions, and the lookups"
        " task uses theirs."
    )
    table = what_if_tables.search_savings(report, "extrapolated")
    return Section("extrapolation", "An extrapolation to dollars", _unless_empty(table, intro), is_in_brief)


def _gains(report: Report) -> Section:
    candidates = [candidate for candidate in candidates_of(report) if candidate.checks]

    def gains(arms: Sequence[Row]) -> list[Block]:
        judged = [candidate for candidate in candidates if candidate.arm in arms]
        if not judged:
            return []
        return [
            Figure(figures.forest_charts(judged), _FOREST_CAPTION),
            Fold("The figures in these charts", [figures.checks_table(judged)]),
        ]

    return Section("gains", "Gains against thresholds", _by_setting(report, gains))


def _detailed_sections(report: Report) -> Iterator[Section]:
    def quality(arms: Sequence[Row]) -> list[Block]:
        finished = arm_tables.with_shown_money(report, [arm for arm in arms if arm["status"] == "ok"])
        if not finished:
            return []
        return _charted(
            figures.quality_chart(report, finished), _QUALITY_CAPTION, arm_tables.quality(report, finished)
        )

    def by_budget(arms: Sequence[Row]) -> list[Block]:
        return _charted(
            figures.budget_chart(report, arms), _BUDGET_CAPTION, arm_tables.by_budget(report, arms)
        )

    def growth(arms: Sequence[Row]) -> list[Block]:
        return _charted(
            figures.growth_chart(report, arms), _GROWTH_CAPTION, history_tables.growth(report, arms)
        )

    if not report.run.workload.logged_tasks:
        yield _extrapolation(report)
    yield _gains(report)
    yield Section("quality", "Quality against cost", _by_setting(report, quality))
    yield Section("budget", "Evidence by budget", _by_setting(report, by_budget))
    yield Section("growth", "Context growth by turn", _by_setting(report, growth))
    for anchor, title, table in (
        ("components", "Cost by component", arm_tables.components(report)),
        ("requests", "Requests by component", bills.by_component(report)),
        ("local", "Local cost", arm_tables.local_cost(report)),
    ):
        yield Section(anchor, title, _unless_empty(table, _INTROS[anchor]))
    slices = [Fold(tag, [table]) for tag, table in arm_tables.slices(report).items()]
    yield Section("slices", "Slices by tag", [Paragraph(_INTROS["slices"]), *slices] if slices else [])
    counts = _unless_empty(items.change_counts(report), _INTROS["changes"])
    yield Section("changes", "Rescued and hurt", [*counts, *items.changed_items(report)])


def _charted(chart: Chart | None, caption: str, table: Table) -> list[Block]:
    return [Figure([chart], caption), table] if chart else _unless_empty(table)


def _by_setting(report: Report, blocks_for: Callable[[Sequence[Row]], list[Block]]) -> list[Block]:
    blocks: list[Block] = []
    for arms in report.settings.values():
        setting_blocks = blocks_for(arms)
        if setting_blocks and len(report.settings) > 1:
            blocks.append(Subheading(f"On {report.names[arms[0]['point']].setting}"))
        blocks += setting_blocks
    return blocks
