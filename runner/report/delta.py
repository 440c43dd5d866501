"""Formats the result of `diff` as Markdown, for use as a pull-request comment."""

from collections.abc import Sequence

from runner.analysis.artifacts.diff import Change, Delta
from runner.report.escaping import for_markdown
from runner.report.tables import markdown

# GitHub refuses a comment over 65,536 characters.
_MAX_ROWS = 150
_MAX_RENAMED = 20


def delta_markdown(delta: Delta) -> str:
    regressions = [change for change in delta.changes if change.is_regression]
    others = [change for change in delta.changes if not change.is_regression]
    headline = _count(len(regressions), "regression") if regressions else "no regression"
    parts = [f"### ctxbench: {headline} in {_count(delta.compared, 'arm')}\n"]
    if delta.scoring_note:
        parts.append(f"**The scoring differs.** {delta.scoring_note}\n")
    if regressions:
        parts.append(_table(regressions, delta))
    if others:
        summary = f"<details><summary>Better, or within tolerance: {len(others)}</summary>\n"
        parts += [summary, _table(others, delta), "</details>\n"]
    if not delta.changes and "cost_usd" in delta.tolerances:
        parts.append("Every quality metric and cost is unchanged.\n")
    elif not delta.changes:
        parts.append("Every quality metric and token count is unchanged. Dollars are not compared.\n")
    if delta.renamed:
        lines = [
            f"- {for_markdown(old)} → {for_markdown(new)}\n" for old, new in delta.renamed[:_MAX_RENAMED]
        ]
        parts += ["Compared although their overrides differ:\n", "".join(lines)]
    return "\n".join(parts)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}s" if number > 1 else f"{number} {noun}"


def _table(changes: Sequence[Change], delta: Delta) -> str:
    rows = [[change.arm, change.metric, *_value_cells(change, delta)] for change in changes[:_MAX_ROWS]]
    text = markdown(("arm", "metric", "A", "B", "change", "tolerance"), rows, range(2, 6))
    if len(changes) > _MAX_ROWS:
        text += f"\n…and {len(changes) - _MAX_ROWS} more.\n"
    return text


def _value_cells(change: Change, delta: Delta) -> list[str]:
    """Returns the cells for A, B, the change and the tolerance."""
    before = change.before
    after = change.after
    if not (isinstance(before, float) and isinstance(after, float)):
        values = ["NULL" if value is None else str(value) for value in (before, after)]
        return [*values, "", ""]
    metric = delta.metrics.get(change.metric)
    tolerance = delta.tolerances[change.metric]
    if metric and metric.unit == "share":
        return [f"{before:.4f}", f"{after:.4f}", f"{after - before:+.4f}", f"{tolerance:g}"]
    difference = f"{after / before - 1:+.2%}" if metric and before else f"{after - before:+,.1f}"
    return [f"{before:,.1f}", f"{after:,.1f}", difference, f"{100 * tolerance:g}%"]
