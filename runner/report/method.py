"""The report's last section: how the run was made and judged."""

from collections.abc import Iterable, Mapping

from runner.analysis.gate_metrics import ANSWERED
from runner.report import phrases
from runner.report.candidate import Candidate, candidates_of
from runner.report.columns import MISSING, Column, arm_table
from runner.report.content import Report, Row
from runner.report.document import Table
from runner.store.run_record import RunRecord

_DIGEST_CHARACTERS = 16


def method_facts(report: Report) -> dict[str, str]:
    """Returns the entries of the Method section by label, leaving out the empty ones."""
    run = report.run
    cells = [cell for cell in report.cells if cell["key"]]
    if run.is_compare:
        sources = _join_distinct(cell["gold_method"] for cell in cells)
        tools = _join_distinct(glob for cell in cells for glob in cell["config"]["tools"])
        facts = {"Run": _describe_run(run), "Rule": _describe_rule(report), "Read from": sources}
        facts |= {"Tool under test": tools, "ctxbench": run.ctxbench}
        return {name: text for name, text in facts.items() if text}
    facts = {
        "Run": _describe_run(run),
        "Rule": _describe_rule(report),
        "Corpus": _join_distinct(_describe_corpus(cell) for cell in cells if cell["corpus_documents"]),
        "Items": _join_distinct(map(_describe_items, cells)),
        "Work": _join_distinct(map(_describe_work, cells)),
        "Workload": _describe_workload(report),
        "Model": _join_distinct(_describe_model(cell, report) for cell in cells if cell["provider"]),
        "Trials": _join_distinct(f"{arm['trials']}, averaged" for arm in report.arms if arm["trials"] > 1),
        "Tokenizer": _join_distinct(map(_describe_tokenizer, cells)),
        "Machine": _join_distinct(map(_describe_machine, cells)),
        "ctxbench": ", ".join(filter(None, [run.ctxbench, _describe_commit(run.source["ctxbench"])])),
        "Project": _describe_commit(run.source["project"]),
        "Versions": _join_distinct(map(_describe_versions, cells)),
    }
    return {name: text for name, text in facts.items() if text}


def _join_distinct(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _describe_rule(report: Report) -> str:
    tasks_by_rule: dict[str, dict[str, None]] = {}
    for candidate in candidates_of(report):
        if candidate.checks:
            tasks_by_rule.setdefault(_win_conditions(candidate), {})[candidate.names.setting] = None
    if not tasks_by_rule:
        return ""
    sentences = []
    for conditions, tasks in tasks_by_rule.items():
        subject = "An arm" if len(tasks_by_rule) == 1 else f"On {phrases.join_words(tasks)}, an arm"
        sentences.append(f"{subject} wins if {conditions}.")
    sentences.append("The bounds are one-sided, on items paired with the baseline's.")
    alpha = f"The chance of a false win is held to {100 * report.run.rules.alpha:g}%"
    if report.run.rules_version == 1:
        sentences.append(f"{alpha}, divided by {len(report.verdicts)}. These are the rules of version 1.")
    else:
        sentences.append(f"{alpha}, shared by Holm's method among the candidates on one task and corpus.")
    return " ".join(sentences)


def _win_conditions(candidate: Candidate) -> str:
    """Describes the gate's actual checks, so that the report states the rule that was applied."""
    conditions = []
    for check in candidate.checks:
        metric = candidate.metric(check)
        name = "its cost in tokens" if phrases.quantity(metric) == "tokens" else metric.heading
        change = "improves by more than" if check.role == "primary" else "worsens by less than"
        if check.role == "money":
            conditions.append("it costs no more money")
        elif check.metric != ANSWERED:
            conditions.append(f"{name} {change} {phrases.limit(metric, check.threshold)}")
    return phrases.join_words(conditions)


def arm_settings(report: Report) -> Table:
    """Gives each cell's exact settings and fingerprints, by which it can be run again and compared."""

    def digest(heading: str, key: str, meaning: str) -> Column:
        return Column(heading, meaning, lambda cell: (cell[key] or MISSING)[:_DIGEST_CHARACTERS], False)

    columns = [
        Column(
            "kind",
            "Who wrote the arm, or that it is a control.",
            lambda cell: report.names[cell["point"]].kind,
            False,
        ),
        Column(
            "label",
            "The arm and its settings, as on the command line and in SQL.",
            lambda cell: cell["label"],
            False,
        ),
        Column("cell", "The folder that holds its results.", lambda cell: cell["cell"], False),
        digest("corpus", "corpus_digest", "A hash of the documents."),
        digest("items", "items_digest", "A hash of the questions and their gold."),
        digest(
            "results", "result_digest", "A hash of the results. Running the cell again gives the same one."
        ),
    ]
    return arm_table(report, report.cells, columns)


def _describe_run(run: RunRecord) -> str:
    text = f"{run.run}, {run.created}"
    if run.spec:
        text += f", spec {run.spec}"
    return text


def _describe_corpus(cell: Row) -> str:
    languages = ", ".join(f"{count:,} {name}" for name, count in cell["languages"].items())
    size = f"{cell['corpus_lines']:,} lines in {cell['corpus_documents']:,} documents"
    text = f"{cell['corpus']}: {size} ({languages})"
    if cell["snapshots"] > 1:
        text += f", in the first of {cell['snapshots']:,} snapshots"
    return text


def _describe_items(cell: Row) -> str:
    return f"{cell['task']}: {cell['items']:,} items, gold from {cell['gold_method']}"


def _describe_work(cell: Row) -> str:
    budget = f"a budget of {cell['budget']:,} tokens" if cell["budget"] else "no budget"
    return f"up to {phrases.count(cell['k'], 'hit')}, {budget}, seed {cell['seed']}, a {cell['cache']} index"


def _describe_workload(report: Report) -> str:
    if report.run.rules_version == 1 or not any(arm["fixed_tokens_per_item"] for arm in report.arms):
        return ""
    workload = report.run.workload
    return (
        f"a tool's fixed tokens are in all {workload.requests:g} requests of a task with {workload.lookups:g}"
        f" lookups, and a lookup's result is in {workload.carrying_requests:g} of them. So each lookup is"
        f" charged {workload.fixed_token_weight:.0%} of the fixed tokens"
    )


def _describe_model(cell: Row, report: Report) -> str:
    # The provider and the model may have the same name.
    parts = [" ".join(dict.fromkeys((cell["provider"], cell["model_name"])))]
    served_models = []
    for bill in report.bills:
        if bill["point"] == cell["point"]:
            served_models += bill["served_models"]
    if served_models:
        parts.append(f"served as {', '.join(served_models)}")
    settings = cell["config"].get("model") or {}
    for name in ("base_url", "max_output", "temperature", "options"):
        if settings.get(name) is not None:
            parts.append(f"{name.replace('_', ' ')} {settings[name]}")
    parts.append(f"prompt cache: {cell['config']['cache'].get('prompt', 'conversation')}")
    return ", ".join(parts)


def _describe_tokenizer(cell: Row) -> str:
    suffix = " (an estimate)" if cell["tokens_estimated"] else ""
    return f"{cell['tokenizer']}{suffix}"


def _describe_machine(cell: Row) -> str:
    return "{system} {processor}, {cores} cores".format(**cell["machine"])


def _describe_versions(cell: Row) -> str:
    return ", ".join(f"{name} {version}" for name, version in cell["versions"].items())


def _describe_commit(source: Mapping[str, str | None]) -> str:
    if not source["commit"]:
        return ""
    text = f"commit {source['commit'][:12]}"
    if patch_hash := source["dirty_patch"]:
        text += f" with changes {patch_hash[:12]}"
    return text
