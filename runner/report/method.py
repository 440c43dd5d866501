"""How the run was made and judged, as labelled facts."""

from collections.abc import Iterable, Iterator, Sequence

from runner.analysis.reasons import amount
from runner.evaluation.rules import DEFAULT_MARGIN, Rules
from runner.report.content import Report, Row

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
        "Run": f"{report.run['run']}, {report.run['created']}"
        + (f", spec {s}" if (s := report.run["spec"]) else ""),
        "Rule": _rule(Rules.from_record(report.run), len(report.verdicts), report.arms)
        if report.verdicts
        else "",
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
        "ctxbench": ", ".join(
            filter(None, [report.run["ctxbench"], _commit(report.run["source"]["ctxbench"])])
        ),
        "Project": _commit(report.run["source"]["project"]),
        "Versions": _each(", ".join(f"{name} {v}" for name, v in c["versions"].items()) for c in cells),
    }
    return {name: text for name, text in facts.items() if text}


def _each(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _default_gates(arms: Sequence[Row]) -> Iterator[str]:
    yield from (
        metric
        for metric in ("success", "attribution", "tool_accuracy")
        if any(arm[metric] is not None for arm in arms)
    )
    arms = [arm for arm in arms if arm["success"] is None]
    if any(arm["recall"] is None and arm["recall_at_10"] is not None for arm in arms):
        yield "evidence (or recall_at_10 where that is NULL)"
    elif any(arm["evidence"] is not None for arm in arms):
        yield "evidence"
    yield from (
        metric
        for metric in ("recall", "stale", "revoked", "answer_accuracy", "survival")
        if any(arm[metric] is not None for arm in arms)
    )


def _rule(rules: Rules, candidates: int, arms: Sequence[Row]) -> str:
    rules = (
        rules.for_conversations()
        if all(arm["cost"] == "est_tokens" for arm in arms if arm["status"] == "ok")
        else rules
    )
    gates = dict.fromkeys(_default_gates(arms), DEFAULT_MARGIN) if rules.gates is None else rules.gates
    held = "".join(f" and {metric} worsens by less than {amount(metric, m)}" for metric, m in gates.items())
    needed = amount(rules.primary, rules.improve_by)
    return (
        f"An arm wins if {rules.primary} improves by more than {needed}{held}, by one-sided bounds on items "
        f"paired with the baseline's. Alpha is {rules.alpha:g}, divided by {candidates}."
    )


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


def _commit(source: Row) -> str:
    if not source["commit"]:
        return ""
    return f"commit {source['commit'][:12]}" + (
        f" with changes {p[:12]}" if (p := source["dirty_patch"]) else ""
    )
