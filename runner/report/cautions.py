"""What stands beside a report's answer: the facts that could change it, and where its figures come from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from runner.report import real_runs
from runner.report.candidate import Candidate, candidates_of
from runner.report.content import Report
from runner.report.explanations import cost_change, explain
from runner.report.phrases import count, join_words, plural, quantity

_BASIS_MEANINGS = {
    "billed": "Costs are from the provider's own token counts, for requests that were sent.",
    "estimated": "Requests were sent, but the provider gave no usage, so costs are by our count.",
    "reported": "Costs are as the files state them, for real runs. They may be billed or estimated.",
    "replayed": "Logged conversations were priced again, and no request was sent. "
    "With other context, the agent might have acted differently.",
    "simulated": "A fixed procedure stood in for the model, so nothing was billed. "
    "A real model may act differently.",
    "counted": "Tokens were counted in the text that each arm delivered. "
    "No model was called, so nothing was billed.",
}
# An arm that fails on this share of the items is judged mostly on its failures.
_MANY_FAILURES = 0.05
_MANY_OUTDATED = 0.1
_MAX_NAMED = 4
_MUCH_DEARER = 0.1


def basis(report: Report) -> dict[str, str]:
    used = {report.names[arm["point"]].basis for arm in report.arms if arm["status"] == "ok"}
    meanings: dict[str, str] = {name: meaning for name, meaning in _BASIS_MEANINGS.items() if name in used}
    if report.run.is_compare and "billed" in meanings:
        meanings["billed"] = "Costs are as the logs state them, or else their token counts at list prices."
    if report.run.is_compare and "estimated" in meanings:
        meanings["estimated"] = "Only each run's total tokens are known, so the cache is not priced exactly."
    if "counted" in meanings and any(arm["tokens_estimated"] for arm in report.arms):
        meanings["counted"] += " This run's tokenizer only estimates them."
    return meanings


def cautions(report: Report) -> list[str]:
    candidates = candidates_of(report)
    winners = [candidate for candidate in candidates if candidate.is_worth_adopting]
    texts = [
        *_controls_that_win(candidates),
        *_weak_baselines(winners),
        *_better_elsewhere(winners),
        *_dearer_wins(winners),
        *_qualified_wins(winners),
        *_lost_caches(candidates),
        *_fixed_tokens(candidates),
        *_failures(report),
        *_compressor_failures(report),
        *_other_models(report),
        *_proxies(candidates),
        *_lookups(candidates),
        *_unjudged(candidates),
        *(real_runs.cautions(report) if report.run.is_compare else ()),
    ]
    if candidates and all(
        cell["corpus_documents"] and cell["corpus"].startswith("toy") for cell in report.cells
    ):
        texts.append("The corpus is a toy, for trying ctxbench out. Its results say little about real code.")
    if report.run.rules_version == 1 and candidates:
        flaws = "It did not charge for misses or let money decide"
        if any(
            report.cell_by_point[verdict.baseline_point]["retriever"] == "grep" for verdict in report.verdicts
        ):
            flaws += ", and its grep read more than it needed to"
        texts.append(f"An earlier release judged this run. {flaws}, so its savings may be too high.")
    return list(dict.fromkeys(texts))


def _names(candidates: Sequence[Candidate]) -> str:
    titles = list(dict.fromkeys(candidate.names.series.name for candidate in candidates))
    if len(titles) > _MAX_NAMED:
        titles[_MAX_NAMED - 1 :] = [count(len(titles) - _MAX_NAMED + 1, "other")]
    return join_words(titles)


def _controls_that_win(candidates: Sequence[Candidate]) -> Iterator[str]:
    controls = [candidate for candidate in candidates if candidate.names.kind == "control"]
    winners = [control for control in controls if control.outcome == "win"]
    if winners and len(controls) < len(candidates):
        yield f"A control won ({_names(winners)}), so a win here may show nothing."


def _weak_baselines(winners: Sequence[Candidate]) -> Iterator[str]:
    for winner in winners:
        cell = winner.report.cell_by_point[winner.verdict.baseline_point]
        if winner.baseline_names.kind == "control":
            yield f"The baseline, {winner.baseline_names.title}, is a control, so beating it says little."
        elif cell["render"] == "files" and winner.metric(winner.primary).is_cost:
            yield (
                f"The baseline, {winner.baseline_names.title}, reads whole files, which almost any search"
                " beats. Compare a tool with plain grep before you credit it with this saving."
            )


def _better_elsewhere(winners: Sequence[Candidate]) -> Iterator[str]:
    """With several baselines in one setting, a winner may still be worse than another's baseline."""
    for winner in sorted(winners, key=lambda candidate: candidate.primary.gain, reverse=True)[:1]:
        metric = winner.metric(winner.primary)
        sign = 1 if metric.direction == "higher" else -1
        for other in candidates_of(winner.report):
            is_comparable = other.checks and other.names.setting == winner.names.setting
            if is_comparable and sign * other.primary.baseline > sign * winner.primary.candidate:
                yield (
                    f"Another baseline, {other.baseline_names.title}, does better on {quantity(metric)} than"
                    f" {winner.names.title}. The two were not tested against each other."
                )


def _dearer_wins(winners: Sequence[Candidate]) -> Iterator[str]:
    dearer = [winner for winner in winners if (winner.verdict.saving or 0) < -_MUCH_DEARER]
    if dearer:
        dearest = min(dearer, key=lambda winner: winner.verdict.saving or 0)
        yield f"A win here is not a saving: {dearest.full_title} {cost_change(dearest)}."


def _lost_caches(candidates: Sequence[Candidate]) -> Iterator[str]:
    dearer = [
        candidate
        for candidate in candidates
        if candidate.dollars
        and candidate.arm["money_metric"] == "est_cached_usd"
        and candidate.dollars[1] > candidate.dollars[0]
        and candidate.arm["charged_tokens"] < candidate.baseline_arm["charged_tokens"]
    ]
    if dearer:
        yield (
            f"For {_names(dearer)}, fewer tokens cost more money, because a prompt that keeps changing"
            " loses the cache's discount."
        )


def _fixed_tokens(candidates: Sequence[Candidate]) -> Iterator[str]:
    affected = [
        candidate
        for candidate in candidates
        if candidate.checks
        and (candidate.arm["fixed_tokens_per_item"] or 0) > (candidate.arm["charged_tokens"] or 0) / 4
    ]
    if affected:
        workload = affected[0].report.run.workload
        yield (
            f"Much of the cost of {_names(affected)} is tool schemas, which are in every request. That part"
            f" assumes a task of {workload.requests:g} requests with {workload.lookups:g} lookups."
        )


def _qualified_wins(winners: Sequence[Candidate]) -> Iterator[str]:
    winners_by_text = defaultdict(list)
    for winner in winners:
        if winner.verdict.caveat("location"):
            winners_by_text["only finding the answer was checked, not delivering it"].append(winner)
        for kind in ("trivial", "engine", "adoption", "unpriced"):
            if text := winner.verdict.caveat(kind):
                winners_by_text[text].append(winner)
    for text, affected in winners_by_text.items():
        settings = {winner.names.setting for winner in affected}
        is_partial = any(winner.names.setting not in settings for winner in winners)
        where = f" on {join_words(sorted(settings))}" if is_partial else ""
        yield f"For {_names(affected)}{where}, {text}."


def _failures(report: Report) -> Iterator[str]:
    for arm in report.arms:
        if arm["items"] and not arm["broken"] and (arm["errors"] or 0) >= _MANY_FAILURES * arm["items"]:
            items = plural(report.names[arm["point"]].item)
            yield (
                f"The arm {report.full_title(arm['point'])} failed on {arm['errors']:,.0f} of"
                f" {arm['items']:,} {items}, which count as misses. The notes give the first error."
            )


def _compressor_failures(report: Report) -> Iterator[str]:
    for arm in report.arms:
        if arm["compress_calls"] == 0:
            name = report.full_title(arm["point"])
            yield f"The compressor of {name} met no result of its kinds, so it was not tested."
        share = arm["compress_failures"] / arm["compress_calls"] if arm["compress_calls"] else 0
        if share >= _MANY_FAILURES and not arm["broken"]:
            yield (
                f"The compressor of {report.full_title(arm['point'])} failed on {share:.0%} of its results,"
                " which were sent as they were. The notes give the first error."
            )


def _other_models(report: Report) -> Iterator[str]:
    if any(report.cell_by_point[row["point"]]["config"]["task"].get("priced_as") for row in report.replays):
        yield "Only prices and cache rules were changed. Another model would take other steps."


def _proxies(candidates: Sequence[Candidate]) -> Iterator[str]:
    gated = {check.metric for candidate in candidates for check in candidate.checks}
    if "lines_kept" in gated:
        yield (
            "Quality here is a proxy: it counts the lines of tool results that the agent went on to use,"
            " and not whether the agent would have succeeded."
        )
    elif any(candidate.verdict.caveat("proxy") for candidate in candidates):
        yield (
            "Quality here is a proxy: survival counts the names that stayed in the prompt,"
            " and not whether the agent would have succeeded."
        )


def _lookups(candidates: Sequence[Candidate]) -> Iterator[str]:
    on_lookups = [candidate for candidate in candidates if candidate.verdict.task == "lookups"]
    for candidate in on_lookups:
        if row := candidate.report.forecast_of(candidate.verdict.point):
            where = f" on {candidate.names.setting}" if len(candidate.report.settings) > 1 else ""
            yield (
                f"The verdicts{where} compare what the lookups cost, which is {row['ceiling_share']:.1%}"
                " of the whole bill. No tool can save more than that on them."
            )
            if row["outdated_share"] >= _MANY_OUTDATED:
                yield (
                    f"The corpus no longer fits {row['outdated_share']:.0%} of the lookups{where}, which are"
                    " left out. The rest may flatter a tool, if those were of code that the agent edited."
                )
    if on_lookups:
        yield (
            "Quality here is a proxy: it counts the code that the agent went on to use,"
            " and not whether the agent would have succeeded."
        )


def _unjudged(candidates: Sequence[Candidate]) -> Iterator[str]:
    contenders = [candidate for candidate in candidates if candidate.names.kind != "control"]
    by_label = defaultdict(list)
    for candidate in contenders:
        if candidate.outcome == "not_comparable":
            by_label[explain(candidate).label].append(candidate)
    # If none was judged, the answer says so.
    if by_label and any(candidate.outcome != "not_comparable" for candidate in contenders):
        groups = [f"{_names(group)} ({label})" for label, group in by_label.items()]
        yield f"Some comparisons have no verdict: {'; '.join(groups)}."
