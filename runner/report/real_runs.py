"""The parts of a report that only a run of `compare` has."""

from collections.abc import Iterator, Sequence

from runner.evaluation.real_runs import SPEND_PREFIX
from runner.report.audit.words import SOURCE_NAMES
from runner.report.candidate import Candidate, candidates_of
from runner.report.columns import Column, arm_table, format_number, number, usd_style
from runner.report.content import Report, Row
from runner.report.document import Block, Fold, Paragraph, Table
from runner.report.phrases import count, join_words

_NAMED_TASKS = 5
_MAX_CAUTIONS = 3
_GAPS = ("unpaired", "no_cost", "fewer_runs")


def _differences(report: Report, point: int) -> dict[str, Row]:
    return {row["metric"]: row for row in report.differences if row["point"] == point}


def overview(report: Report) -> Table:
    """Each candidate follows its baseline's figures on the very same tasks."""
    rows_by_baseline: dict[object, list[Row]] = {}
    for candidate in candidates_of(report):
        verdict = candidate.verdict
        metrics = _differences(report, verdict.point)
        shared = {"tasks": metrics["success"]["items"] if metrics else 0}
        before = shared | {name: row["baseline_mean"] for name, row in metrics.items()}
        after = shared | {name: row["mean"] for name, row in metrics.items()}
        key = (
            verdict.baseline_point,
            *(round(before.get(name, 0), 9) for name in ("tasks", "cost_usd", "success")),
        )
        rows = rows_by_baseline.setdefault(
            key, [before | {"point": verdict.baseline_point, "verdict": "baseline"}]
        )
        rows.append(after | {"point": verdict.point, "verdict": verdict.verdict, "saving": verdict.saving})
    rows = [row for group in rows_by_baseline.values() for row in group]
    rows = [row for row in rows if row["tasks"] or row["verdict"] != "baseline"]

    def column(heading: str, meaning: str, key: str, style: str) -> Column:
        return number(heading, meaning, lambda row: row.get(key), style)

    def usd_per_solved(row: Row) -> float | None:
        return row["cost_usd"] / row["success"] if row.get("success") and "cost_usd" in row else None

    basis = " or ".join(dict.fromkeys(naming.basis for naming in report.names.values()))
    style = usd_style(row.get("cost_usd") for row in rows)
    columns = [column("tasks", "The tasks that both arms ran. Every figure is on these.", "tasks", ",")]
    if any(row.get("runs", 1) != 1 for row in rows):
        columns.append(column("runs of each", "The mean number of repeats of a task.", "runs", ".1f"))
    columns += [
        column(f"$ for each task ({basis})", "What was spent, solved or not.", "cost_usd", style),
        column("success", "The share of the tasks that were solved.", "success", "%"),
        number(
            "$ for each solved", "All that was spent, divided by the tasks solved.", usd_per_solved, style
        ),
        column("steps", report.metrics["steps"].meaning, "steps", ",.1f"),
        column("tokens", report.metrics["logged_tokens"].meaning, "logged_tokens", ",.0f"),
        column("called the tool", "The share of the runs that called the tool under test.", "adopted", "%"),
        column("saving", "The share of the baseline's money that is saved.", "saving", "%"),
        Column("verdict", "The decision.", lambda row: row["verdict"]),
    ]
    return arm_table(report, rows, columns)


def spending(report: Report) -> list[Block]:
    rows = [row for row in report.differences if row["metric"].startswith(SPEND_PREFIX)]
    rows = [row for row in rows if max(row["mean"], row["baseline_mean"]) >= 5e-5]
    if not rows:
        return []
    rows.sort(key=lambda row: (row["point"], -abs(row["difference"])))

    def change(row: Row) -> str:
        amount = round(row["difference"], 4)
        return f"{'+' if amount > 0 else ''}{format_number(amount or 0, '$,.4f')}"

    def source(row: Row) -> str:
        name = row["metric"].removeprefix(SPEND_PREFIX)
        return str(SOURCE_NAMES.get(name, name))

    columns = [
        Column("source", "What put the tokens in the context, as in an audit.", source, is_number=False),
        number(
            "baseline", "Its dollars for each task, with what later requests paid.", "baseline_mean", "$,.4f"
        ),
        number("candidate", "The same for the candidate.", "mean", "$,.4f"),
        Column("change", "The largest comes first. No test is made of these.", change),
    ]
    return [arm_table(report, rows, columns)]


def changed_tasks(report: Report) -> Iterator[Block]:
    for candidate in candidates_of(report):
        verdict = candidate.verdict
        lists = {"hurt": verdict.hurt_items, "rescued": verdict.rescued_items}
        for change, tasks in lists.items():
            if tasks:
                title = f"{candidate.full_title} {change} {count(len(tasks), 'task')}"
                yield Fold(title, [Paragraph(", ".join(tasks))])


def cautions(report: Report) -> Iterator[str]:
    candidates = candidates_of(report)
    gaps = [
        f"For {candidate.full_title}, {text}."
        for candidate in candidates
        for kind in _GAPS
        if (text := candidate.verdict.caveat(kind))
    ]
    if len(gaps) > _MAX_CAUTIONS:
        gaps = ["Some tasks could not be paired, or have no cost. Each verdict says how many."]
    yield from gaps
    better = [
        candidate.full_title
        for candidate in candidates
        if candidate.outcome == "no_gain"
        and any(gate.metric == "success" and (gate.low or 0) > 0 for gate in candidate.gates)
    ]
    if better:
        yield f"Although it is no saving, more tasks are solved by {join_words(better)}."
    for point in dict.fromkeys(candidate.verdict.baseline_point for candidate in candidates):
        if share := report.arm_by_point[point]["adopted"]:
            yield (
                f"The baseline, {report.full_title(point)}, called the tool under test too, in {share:.0%} of"
                " its runs, so the arms differ less than they should."
            )


def notes(report: Report) -> list[str]:
    texts = []
    for cell in report.cells:
        name = report.full_title(cell["point"])
        if cell["status"] != "ok":
            texts.append(f"{name}: {cell['status']}: {cell['reason']}")
        texts += [f"{name}: {note}" for note in cell["notes"] or ()]
    for candidate in candidates_of(report):
        texts += _unpaired_notes(candidate)
    return texts


def _unpaired_notes(candidate: Candidate) -> Iterator[str]:
    rows = [row for row in candidate.report.unpaired if row["point"] == candidate.verdict.point]
    for role, words in (("baseline", "no run of"), ("candidate", "the baseline has no run of")):
        if tasks := [row["item"] for row in rows if row["only_in"] == role]:
            yield f"{candidate.full_title}: {words} {_some(tasks)}"


def _some(tasks: Sequence[str]) -> str:
    if len(tasks) <= _NAMED_TASKS:
        return join_words(tasks, "or")
    return (
        f"{', '.join(tasks[:_NAMED_TASKS])} or {len(tasks) - _NAMED_TASKS:,} more (see the view `unpaired`)"
    )
