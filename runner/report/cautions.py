"""What a reader must know before trusting a figure."""

from collections.abc import Iterator

from runner.report.content import Report, Row


def warnings(report: Report) -> list[str]:
    return list(
        dict.fromkeys(
            [*(note for cell in report.cells for note in _cell_warnings(cell)), *_run_warnings(report)]
        )
    )


def _cell_warnings(cell: Row) -> Iterator[str]:
    if cell["status"] != "ok":
        yield f"{cell['name']}: {cell['status']}: {cell['reason']}"
        return
    if cell["install"] or cell["tool_version"] or cell["licence"] or cell["deviation"]:
        yield _identity(cell)
    if cell["first_problem"]:
        counts = ", ".join(f"{n:,} {status}" for status, n in cell["outcomes"].items() if status != "ok")
        first = f"the first problem was {cell['first_problem']} (force=true asks again)"
        yield f"{cell['name']}: {counts} of {cell['items']:,} items; {first}"
    if unsupported := cell["outcomes"].get("unsupported"):
        yield f"{cell['name']}: {unsupported:,} of {cell['items']:,} items are unsupported, and in no mean"
    if cell["trivial"]:
        yield f"trivial: k={cell['k']} covers most of the corpus's {cell['corpus_documents']} documents"
    if cell["contended"]:
        yield "timings are contended: cells ran side by side (force=true jobs=1 times them again)"
    if cell["tokens_estimated"]:
        yield f"tokens are estimates ({cell['tokenizer']}), not counts"
    if cell["provider"] == "simulated" and not cell["corpus_documents"]:
        yield "simulated: requests are counted, not sent; with less context an agent might act otherwise"
    elif cell["provider"] == "simulated":
        yield "simulated: a fixed procedure stood in for a model, and a real one may act otherwise"
    elif cell["provider"] and not cell["corpus_documents"]:
        yield "turns are counted, not sent: a model is billed only for probes with an answer, and by a policy"
    elif cell["provider"] in ("recorded", "reference") and cell["history"] != "full":
        yield "a recording says the same whatever it is sent, so it shows a policy's cost and not its quality"
    yield from cell["notes"]


def _identity(cell: Row) -> str:
    version, pinned = cell["tool_version"] or "", cell["pinned"]
    facts = [cell["licence"], cell["install"] and f"install: {cell['install']}"]
    if pinned and version and not f"{version}.".startswith(f"{pinned}."):
        facts.insert(0, f"its adapter was written for {pinned}")
    said = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
    return (
        f"{cell['retriever']} {version}".rstrip()
        + said
        + (f": {cell['deviation']}" if cell["deviation"] else "")
    )


def _run_warnings(report: Report) -> Iterator[str]:
    if cut := [arm["name"] for arm in report.arms if (arm["truncated"] or 0) > 0.5]:
        yield f"the budget cut most answers of: {'; '.join(cut)}"
    names = {arm["point"]: arm for arm in report.arms}
    for bill in (bill for bill in report.bills if not names[bill["point"]]["simulated"]):
        name, served = names[bill["point"]]["name"], " or ".join(bill["served_models"]) or "the model"
        if missing := bill["without_usage"]:
            yield f"{name}: {missing:,g} requests came without usage, so its bill is unknown"
        elif bill["cost_usd"] is None:
            yield f"no price is known for {served}; a spec's prices can give one"
    for bill in (bill for bill in report.bills if bill["priced_as"]):
        models = " and ".join(bill["priced_as"])
        is_priced = bill["est_cached_usd"] is not None
        yield f"priced as {models}" if is_priced else f"a price is missing for {models}; see task.priced_as"
    for ratio in filter(None, (row["logged_ratio"] for row in report.histories)):
        yield f"the provider's count of the logged prompts is {ratio:.2f} times ours; see `bill`"
    if slips := [f"{arm['name']} ({arm['malformed']:.0%})" for arm in report.arms if arm["malformed"]]:
        yield f"conversations with a malformed tool call: {'; '.join(slips)}"
    for setting, arms in report.settings.items():
        if all(arm["evidence"] is None and arm["success"] is None for arm in arms) and any(
            (arm["acc_at_1"], arm["recall"]) != (None, None) for arm in arms
        ):
            yield f"{setting and setting + ': '}the gold has no lines, so only location was checked"
