"""The report as one HTML file. It has no script, and asks for nothing from outside."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from runner.report import bills, charts, history_tables, sections
from runner.report.content import Report
from runner.report.method import ABOUT, method, metric_meanings
from runner.report.task_tables import task_tables


def page(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = sections.number
    environment.globals |= {"bills": bills, "charts": charts, "sections": sections, "about": ABOUT}
    environment.globals["history_tables"] = history_tables
    return environment.get_template("page.html").render(
        report=report,
        method=method(report),
        meanings=metric_meanings(report),
        task_tables=task_tables(report),
    )
