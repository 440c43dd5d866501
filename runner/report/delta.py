"""A diff as Markdown, fit for a pull-request comment."""

from collections.abc import Sequence

from runner.analysis.artifacts.diff import Change, Delta
from runner.report.escaping import for_markdown
from runner.report.tables import markdown

# GitHub refuses a comment over 65,536 characters.
_MAX_ROWS = 150


def delta_markdown(delta: Delta) -> str:
    count = delta.regressions
    headline = "no regression" if not count else f"{count} regression{'s' * (count > 1)}"
    arms = f"{delta.compared} arm{'s' * (delta.compared > 1)}"
    parts = [f"### ctxbench: {headline} in {arms}\n"]
    others = [change for change in delta.changes if not change.is_regression]
    if count:
        parts.append(_table([change for change in delta.changes if change.is_regression], delta))
    if others:
        summary = f"<details><summary>Better, or within tolerance: {len(others)}</summary>\n"
        parts += [summary, _table(others, delta), "</details>\n"]
    if not delta.changes:
        parts.append("Every quality metric and token count is unchanged.\n")
    if delta.renamed:
        pairs = (f"- {for_markdown(old)} → {for_markdown(new)}\n" for old, new in delta.renamed[:20])
        parts += ["Compared although their overrides differ:\n", "".join(pairs)]
    return "\n".join(parts)


def _table(changes: Sequence[Change], delta: Delta) -> str:
    rows = [_row(change, delta) for change in changes[:_MAX_ROWS]]
    more = f"\n…and {len(changes) - _MAX_ROWS} more.\n" if len(changes) > _MAX_ROWS else ""
    return markdown(("arm", "metric", "A", "B", "change", "tolerance"), rows, range(2, 6)) + more


def _row(change: Change, delta: Delta) -> list[str]:
    before, after, metric = change.before, change.after, change.metric
    if not (isinstance(before, float) and isinstance(after, float)):
        return [change.arm, metric, *("NULL" if v is None else str(v) for v in (before, after)), "", ""]
    definition = delta.metrics.get(metric)
    if definition and definition.unit == "share":
        return [
            change.arm,
            metric,
            f"{before:.4f}",
            f"{after:.4f}",
            f"{after - before:+.4f}",
            f"{delta.tolerances[metric]:g}",
        ]
    moved = f"{after / before - 1:+.2%}" if definition and before else f"{after - before:+,.1f}"
    return [
        change.arm,
        metric,
        f"{before:,.1f}",
        f"{after:,.1f}",
        moved,
        f"{100 * delta.tolerances[metric]:g}%",
    ]
