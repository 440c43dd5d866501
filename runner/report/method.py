"""How the run was made and judged, as labelled facts."""

from collections.abc import Iterable, Mapping

from runner.analysis.gate import ANSWERED, GATE_METRICS
from runner.analysis.reasons import amount, spoken_name
from runner.report.content import NamedVerdict, Report, Row
from runner.report.sections import Table

ABOUT = {
    "quality": "Means with 95% intervals that count clusters. An arm is on the Pareto front if no other "
    "gives as much quality for as few tokens; the oracle is left out of it.",
    "budget": "The evidence that each arm would deliver under each token budget.",
    "components": "Mean tokens an item, misses included, as if each were a request of its own with all of a "
    "tool's schemas. These arms held no conversation.",
    "requests": "Mean tokens an item over all its requests, by our count. What is sent again counts again.",
    "growth": "The first request of each turn: its mean tokens, and in brackets its messages.",
    "local": "What each arm costs on this machine, apart from tokens.",
    "slices": "Descriptive only: slices have no verdicts.",
    "changes": "An item is a hit where it scores at least 0.5. Rescued items are the baseline's misses "
    "that the arm hit, and hurt items the reverse.",
}


def method(report: Report) -> dict[str, str]:
    cells = [cell for cell in report.cells if cell["key"]]
    facts = {
        "Run": f"{report.run.run}, {report.run.created}" + (f", spec {s}" if (s := report.run.spec) else ""),
        "Rule": _rule(report),
        "Corpus": _each(_corpus(cell) for cell in cells if cell["corpus_documents"]),
        "Items": _each(f"{c['task']}: {c['items']:,} items, gold from {c['gold_method']}" for c in cells),
        "Work": _each(
            f"k={c['k']}, budget={c['budget'] or 'none'}, seed={c['seed']}, cache={c['cache']}" for c in cells
        ),
        "Model": _each(_model(cell, report) for cell in cells if cell["provider"]),
        "Trials": _each(f"{arm['trials']}, averaged" for arm in report.arms if arm["trials"] > 1),
        "Tokenizer": _each(
            c["tokenizer"] + (" (an estimate)" if c["tokens_estimated"] else "") for c in cells
        ),
        "Machine": _each("{system} {processor}, {cores} cores".format(**c["machine"]) for c in cells),
        "ctxbench": ", ".join(filter(None, [report.run.ctxbench, _commit(report.run.source["ctxbench"])])),
        "Project": _commit(report.run.source["project"]),
        "Versions": _each(", ".join(f"{name} {v}" for name, v in c["versions"].items()) for c in cells),
    }
    return {name: text for name, text in facts.items() if text}


def _each(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _rule(report: Report) -> str:
    if not report.verdicts:
        return ""
    # A verdict without checks was never put to the gate, so it speaks for its task only if no other does.
    judged_tasks = {verdict.task for verdict in report.verdicts if verdict.checks}
    tasks_by_rule: dict[str, dict[str, None]] = {}
    for verdict in report.verdicts:
        if verdict.checks or verdict.task not in judged_tasks:
            tasks_by_rule.setdefault(_conditions(report, verdict), {})[verdict.task] = None
    sentences = []
    for conditions, tasks in tasks_by_rule.items():
        subject = "An arm" if len(tasks_by_rule) == 1 else f"On {' and '.join(tasks)}, an arm"
        sentences.append(f"{subject} wins if {conditions}.")
    sentences.append("The bounds are one-sided, on items paired with the baseline's.")
    sentences.append(f"Alpha is {report.run.rules.alpha:g}, divided by {len(report.verdicts)}.")
    return " ".join(sentences)


def _conditions(report: Report, verdict: NamedVerdict) -> str:
    """Read from the gate's own checks, so that the report cannot state another rule than was applied."""
    rules = report.run.rules
    scorecard = report.scorecards[verdict.baseline_point]
    metrics = report.metrics | GATE_METRICS
    margins = rules.gates_for(scorecard)
    if verdict.checks:
        margins = {check.metric: -check.threshold for check in verdict.checks[1:] if check.metric != ANSWERED}
    primary = metrics[rules.primary_for(scorecard)]
    conditions = [f"{primary.name} improves by more than {amount(primary, rules.improve_by)}"]
    for name, margin in margins.items():
        conditions.append(
            f"{spoken_name(metrics[name])} worsens by less than {amount(metrics[name], margin)}"
        )
    return " and ".join(conditions)


def metric_meanings(report: Report) -> Table:
    """The metrics of the first table, and those that decided a verdict."""
    names = [metric.name for metric in report.columns]
    names += [arm["cost"] for arm in report.arms]
    names += [check.metric for verdict in report.verdicts for check in verdict.checks or ()]
    metrics = report.metrics | GATE_METRICS
    rows = [
        [name, metrics[name].direction, metrics[name].unit, metrics[name].meaning]
        for name in dict.fromkeys(names)
    ]
    return Table(["metric", "better", "unit", "meaning"], rows, 4)


def _model(cell: Row, report: Report) -> str:
    served = [
        name for bill in report.bills if bill["point"] == cell["point"] for name in bill["served_models"]
    ]
    given = cell["config"].get("model") or {}
    facts = [f"served as {', '.join(served)}"] * bool(served) + [
        *(
            f"{name}={given[name]}"
            for name in ("base_url", "max_output", "temperature", "options")
            if given.get(name) is not None
        ),
        f"cache.prompt={cell['config']['cache'].get('prompt', 'conversation')}",
    ]
    return ", ".join([" ".join(dict.fromkeys((cell["provider"], cell["model_name"]))), *facts])


def _corpus(cell: Row) -> str:
    languages = ", ".join(f"{count:,} {name}" for name, count in cell["languages"].items())
    size = f"{cell['corpus_lines']:,} lines in {cell['corpus_documents']:,} documents"
    more = f", in the first of {cell['snapshots']:,} snapshots" if cell["snapshots"] > 1 else ""
    return f"{cell['corpus']}: {size} ({languages}){more}"


def _commit(source: Mapping[str, str | None]) -> str:
    if not source["commit"]:
        return ""
    return f"commit {source['commit'][:12]}" + (
        f" with changes {p[:12]}" if (p := source["dirty_patch"]) else ""
    )
