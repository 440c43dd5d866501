"""The report for a terminal, and as Markdown."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from runner.report import bills, history_tables, sections
from runner.report.content import Report
from runner.report.escaping import for_markdown, for_terminal
from runner.report.method import ABOUT, method, metric_meanings
from runner.report.sections import Table
from runner.report.tables import aligned, markdown
from runner.report.task_tables import task_tables

_WIDTH = 110
_LISTED_ITEMS = 10


@dataclass(frozen=True)
class Style:
    heading: Callable[[int, str], str]
    paragraph: Callable[[str], str]
    bullet: Callable[[str], str]
    layout: Callable[..., str]

    def table(self, table: Table) -> str:
        return self.layout(table.names, table.rows, table.right)

    def bullets(self, texts: Iterable[str]) -> str:
        return "".join(map(self.bullet, texts))


def _wrapped(text: str, indent: str = "") -> str:
    lines = textwrap.wrap(
        for_terminal(text), _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines) + "\n"


TERMINAL = Style(
    lambda level, text: (
        _wrapped(text) + ("=-"[level - 1] * min(len(text), _WIDTH) + "\n" if level < 3 else "")
    ),
    _wrapped,
    lambda text: _wrapped(f"- {text}", "  "),
    aligned,
)
MARKDOWN = Style(
    lambda level, text: f"{'#' * level} {for_markdown(text)}\n",
    lambda text: f"{for_markdown(text)}\n",
    lambda text: f"- {for_markdown(text)}\n",
    markdown,
)


def brief(report: Report) -> str:
    """What a sweep prints."""
    question = [TERMINAL.paragraph(report.question)] if report.run.question else []
    return "\n".join(filter(None, [*question, *_lead(report, TERMINAL)]))


def full(report: Report, style: Style) -> str:
    blocks = [style.heading(1, report.question.strip()), *_lead(report, style), *_details(report, style)]
    return "\n".join(filter(None, blocks))


def _lead(report: Report, style: Style) -> Iterator[str]:
    yield style.table(sections.overview(report))
    yield from map(style.table, task_tables(report).values())
    verdicts = (f"{row.name} against {row.baseline}: {row.verdict}: {row.reason}" for row in report.verdicts)
    yield style.bullets([*verdicts, *sections.warnings(report)])


def _details(report: Report, style: Style) -> Iterator[str]:
    def section(title: str, about: str, tables: dict[str, Table | None]) -> Iterator[str]:
        if any(table and table.rows for table in tables.values()):
            yield from (style.heading(2, title), style.paragraph(ABOUT[about]))
            for name, table in tables.items():
                yield from (name and style.heading(3, name), style.table(table)) if table else ()

    settings = report.settings.items()
    yield from section(
        "Context growth by turn", "growth", {s: history_tables.growth(report, arms) for s, arms in settings}
    )
    yield from section(
        "Quality against tokens", "quality", {s: sections.quality(arms) for s, arms in settings}
    )
    yield from section("Evidence by budget", "budget", {s: sections.by_budget(arms) for s, arms in settings})
    yield from section("Cost by component", "components", {"": sections.components(report)})
    yield from section("Requests by component", "requests", {"": bills.by_component(report)})
    yield from section("Local cost", "local", {"": sections.local_cost(report)})
    yield from section("Slices by tag", "slices", dict(sections.slices(report)))
    yield from section("Rescued and hurt", "changes", {"": sections.changes(report)})
    yield style.bullets(
        f"{row.name} {change}: {', '.join(items[:_LISTED_ITEMS])}{', ...' * (len(items) > _LISTED_ITEMS)}"
        for row in report.verdicts
        for change, items in (("hurt", row.hurt_items), ("rescued", row.rescued_items))
        if items
    )
    yield style.heading(2, "Method")
    yield style.bullets(f"{name}: {text}" for name, text in method(report).items())
    yield style.table(metric_meanings(report))
    yield style.table(sections.fingerprints(report))
