"""The sentences that open a report: what to adopt, how large and sure the gain is, and what to do next."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from runner.report import phrases
from runner.report.candidate import Candidate, candidates_of
from runner.report.content import Report, Row
from runner.report.explanations import assurance, cost_change, explain
from runner.report.phrases import count, join_words, plural

# More names than this are counted, and not listed.
_MAX_LISTED = 3
_MAX_LISTED_CHARACTERS = 42
_OUTCOMES = {"quality_loss": "a loss of quality", "no_gain": "no gain", "inconclusive": "nothing certain"}
_RUN_AGAIN = "Next, run it again under today's stricter rules."
# A user's own files, as opposed to a sample that ships with ctxbench.
_OWN_CORPORA = ("local", "git", "documents", "tools")


def answer(report: Report) -> list[str]:
    candidates = candidates_of(report)
    if not candidates:
        return _replays_without_verdicts(report) or _without_verdicts(report)
    contenders = [candidate for candidate in candidates if candidate.names.kind != "control"]
    if not contenders:
        return _only_controls(candidates)
    if all(candidate.baseline_arm["is_oracle"] for candidate in contenders):
        return _against_the_oracle(contenders)
    subjects = _subjects(contenders)
    reference_wins = _winners([candidate for candidate in contenders if candidate not in subjects])
    if winners := _winners(subjects):
        best = _best_wins(winners)
        featured = min(best, key=lambda candidate: candidate.primary.gain)
        conclusion = _adopt(best, subjects)
        rest = [_size_of_win(featured, best), _after_a_win(featured)]
    else:
        conclusion = _adopt_nothing(subjects, has_other_winners=bool(reference_wins))
        rest = _without_a_win(subjects)
    if reference_wins:
        conclusion += f"; of the built-in arms, {_who_wins(reference_wins, contenders, 'wins', 'win')}"
    return [f"{conclusion}.", *rest]


def _subjects(contenders: Sequence[Candidate]) -> Sequence[Candidate]:
    """Where a run tests a user's arm, or mostly outside tools, the built-in arms are only for reference."""
    kinds = Counter({candidate.names.series: candidate.names.kind for candidate in contenders}.values())
    # On an agent's own lookups, a built-in arm is charged as the server that it would be.
    if all(candidate.verdict.task == "lookups" for candidate in contenders):
        return contenders
    if kinds["your own"] or kinds["outside tool"] >= kinds["built-in"]:
        return [candidate for candidate in contenders if candidate.names.kind != "built-in"]
    return contenders


def _who_wins(wins: Sequence[Candidate], among: Sequence[Candidate], verb: str, plural_verb: str) -> str:
    groups = _by_series(wins)
    if len(groups) > _MAX_LISTED:
        return f"{len(groups)} others {plural_verb}"
    places = [_where(group, among) for group in groups]
    names = [group[0].names.series.name for group in groups]
    if len(set(places)) == 1:
        return f"{join_words(names)} {verb if len(names) == 1 else plural_verb}{places[0]}"
    first, *others = zip(names, places, strict=True)
    return join_words([f"{first[0]} {verb}{first[1]}", *(name + place for name, place in others)])


def _by_series(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    groups = defaultdict(list)
    for candidate in candidates:
        groups[candidate.names.series].append(candidate)
    return list(groups.values())


def _winners(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.is_worth_adopting]


def _best_wins(winners: Sequence[Candidate]) -> list[Candidate]:
    """Returns the wins of the arm that has the most of them, or of those the largest."""
    return max(_by_series(winners), key=lambda wins: (len(wins), sum(win.primary.gain for win in wins)))


def _baselines(candidates: Sequence[Candidate], conjunction: str = "or") -> str:
    titles = list(dict.fromkeys(candidate.baseline_names.title for candidate in candidates))
    return join_words(titles, conjunction) if len(titles) <= _MAX_LISTED else "its baseline"


def _settings(candidates: Sequence[Candidate]) -> list[str]:
    return list(dict.fromkeys(candidate.names.setting for candidate in candidates))


def _where(some: Sequence[Candidate], all_candidates: Sequence[Candidate]) -> str:
    """Says in which of the run's settings these candidates are, or nothing if the run has only one."""
    settings = _settings(some)
    total = len(_settings(all_candidates))
    if len(some[0].report.settings) == 1 or not all_candidates:
        return ""
    if len(settings) == total > 1:
        return " in both settings" if total == 2 else f" in all {total} settings"
    if len(listed := " and ".join(settings)) <= _MAX_LISTED_CHARACTERS:
        return f" on {listed}"
    return f" in {len(settings)} of {total} settings"


def _adopt(best: Sequence[Candidate], subjects: Sequence[Candidate]) -> str:
    series = best[0].names.series
    text = f"Adopt {series.name} in place of {_baselines(best)}{_where(best, subjects)}{_monthly(best)}"
    winners = _winners(subjects)
    if other_wins := [win for win in winners if win.names.series != series]:
        is_elsewhere = not set(_settings(other_wins)) <= set(_settings(best))
        among = subjects if is_elsewhere or len(other_wins) < len(best) else ()
        text += f"; {_who_wins(other_wins, among, 'also wins', 'also win')}"
    beaten = {win.verdict.baseline_point for win in winners}
    if unbeaten := [subject for subject in _judged(subjects) if subject.verdict.baseline_point not in beaten]:
        is_elsewhere = not set(_settings(unbeaten)) & set(_settings(winners))
        text += f"; no {_noun(subjects)} is shown to beat {_baselines(unbeaten)}"
        text += " elsewhere" if is_elsewhere else _where(unbeaten, subjects)
    tools = [subject for subject in subjects if subject.names.kind == "outside tool"]
    if tools and not _winners(tools):
        text += f"; of the outside tools, {_who_wins(tools, (), 'does not win', 'do not win')}"
    return text


def _monthly(wins: Sequence[Candidate]) -> str:
    """Adds up the savings on different logs. Of several on the same logs, the smallest counts."""
    rows = [win.report.forecast_of(win.verdict.point) for win in wins if win.verdict.task != "replay"]
    rates = [row for row in rows if row and row["usd_per_month"] is not None]
    replayed = [row for row in rates if row["basis"] == "replayed"]
    by_logs = defaultdict(list)
    for row in replayed or rates:
        by_logs[round(row["logged_usd"], 6)].append(row["usd_per_month"])
    total = sum(map(min, by_logs.values()))
    if total <= 0:
        return ""
    return f": about {phrases.dollars(total)} a month{'' if replayed else ', by extrapolation'}"


def _noun(subjects: Sequence[Candidate]) -> str:
    kinds = {subject.names.kind for subject in subjects}
    if "built-in" in kinds:
        return "candidate"
    return "outside tool" if kinds == {"outside tool"} else "tested tool"


def _size_of_win(featured: Candidate, wins: Sequence[Candidate]) -> str:
    metric = featured.metric(featured.primary)
    changes = [cost_change(featured), phrases.change(metric, featured.primary.gain)]
    if not (featured.dollars or metric.is_cost) or metric.unit == "ms":
        changes.reverse()
    described = join_words(filter(None, changes))
    opening = f"Against {featured.baseline_names.title}, {featured.names.title}"
    if len(wins) > 1:
        opening = f"In its narrowest win, on {featured.names.setting}, {featured.names.title}"
    confidence = f"{100 * (1 - featured.report.run.rules.alpha):g}%"
    return f"{opening} {described}{_money(featured)}; with {confidence} confidence, {assurance(featured)}."


def _money(candidate: Candidate) -> str:
    """The two costs in dollars, in brackets, or nothing if there is no price."""
    names = candidate.names
    verdict = candidate.verdict
    if candidate.dollars:
        scale = names.items_in_conversation or 1
        before, after = (phrases.dollars(scale * amount) for amount in candidate.dollars)
        return f" ({after} in place of {before} for each {names.paid_for}, {names.basis})"
    prices = {
        (row["point"], row["priced_as"]): row["est_usd_per_1000_queries"] for row in candidate.report.costs
    }
    for model in candidate.report.run.prices:
        amounts = [prices.get((point, model)) for point in (verdict.baseline_point, verdict.point)]
        if all(amounts):
            before, after = (phrases.dollars(amount or 0) for amount in amounts)
            return f" ({after} in place of {before} for 1,000 {plural(names.item)}, estimated as {model})"
    return ""


def _after_a_win(winner: Candidate) -> str:
    basis = winner.names.basis
    if winner.report.run.rules_version == 1:
        return _RUN_AGAIN
    if basis in ("billed", "estimated", "reported"):
        return "Next, export this run, so that you can check later runs against it."
    if erasure := _erasure(winner):
        return f"{erasure}, so next confirm it with a real agent, which may act differently."
    if basis != "counted":
        return "Next, confirm it with a live model, which may act differently."
    if _is_own_corpus(winner):
        return "Next, confirm it with a real agent, which may use the results differently."
    return "Next, run it on your own data, where the result may differ."


def _erasure(winner: Candidate) -> str | None:
    """Gives a replay's saving for a month, and the extra requests that would undo it."""
    row = winner.report.forecast_of(winner.verdict.point)
    if not row or not row["break_even_requests"]:
        return None
    text = f"{row['break_even_requests']:,.1f} more requests for each conversation would erase"
    if winner.verdict.task != "replay":
        return f"That is {row['saving_share']:.1%} of the whole bill, and {text} it"
    if not row["usd_per_month"]:
        return f"Just {text} the saving"
    rate = f"at the rate of these logs' {count(row['days'], 'day')}"
    return f"That is {phrases.dollars(row['usd_per_month'])} a month {rate}, but {text} it"


def _is_own_corpus(candidate: Candidate) -> bool:
    return candidate.report.cell_by_point[candidate.verdict.point]["corpus"] in _OWN_CORPORA


def _judged(candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.outcome != "not_comparable"]


def _adopt_nothing(subjects: Sequence[Candidate], has_other_winners: bool) -> str:
    judged = _judged(subjects)
    baselines = _baselines(subjects)
    names = list(dict.fromkeys(subject.names.series.name for subject in judged or subjects))
    if not judged:
        subject = join_words(names, "or") if len(names) <= _MAX_LISTED else "any candidate"
        return f"This run cannot say whether {subject} beats {baselines}"
    is_open = any(candidate.outcome == "inconclusive" for candidate in judged)
    keep = "" if has_other_winners else f"Keep {_baselines(subjects, 'and')}{' for now' if is_open else ''}: "
    pronoun = "it" if keep and " or " not in baselines else baselines
    if len(names) == 1:
        claim = (
            f"{names[0]} is not shown to beat {pronoun}" if is_open else f"{names[0]} is not worth adopting"
        )
        return f"{keep}{claim}" if keep else f"Do not adopt {names[0]}{' yet' if is_open else ''}"
    noun = _noun(subjects)
    group = f"neither {noun}" if len(names) == 2 else f"none of the {count(len(names), noun)}"
    if len({subject.names.series for subject in subjects}) > len(names):
        group += " that could be judged"
    claim = f"{group} is shown to beat {pronoun}" if is_open else f"{group} is worth adopting"
    return f"{keep}{claim}" if keep else claim[0].upper() + claim[1:]


def _without_a_win(subjects: Sequence[Candidate]) -> list[str]:
    judged = _judged(subjects)
    if not judged:
        first = subjects[0]
        explanation = explain(first)
        return [
            f"The candidate {first.full_title} {explanation.predicate}.",
            "Next, remove the cause that its verdict names below, and run again.",
        ]
    closest = max(judged, key=_promise)
    explanation = explain(closest)
    subject = f"The closest, {closest.full_title},"
    if len(judged) == 1:
        subject = f"Against {closest.baseline_names.title}, {closest.full_title}"
    if closest.outcome != "inconclusive":
        money = _money(closest) if closest.outcome != "quality_loss" else ""
        finding = f"{subject} {explanation.predicate}{money}{_tally(closest, judged)}."
        return [finding, _after_a_loss(closest, judged)]

    if closest.verdict.caveat("not_a_win"):
        advice = "Next, run the tasks that are missing or that crashed"
        if closest.verdict.caveat("unpaired"):
            advice += "; if the sample was chosen before the runs, add --ignore-unpaired"
        return [f"{subject} {explanation.predicate}.", f"{advice}."]
    clusters = plural(closest.names.cluster)
    if any(map(closest.has_too_few, closest.checks)):
        quality = closest.worst_quality
        changes = f"{cost_change(closest)}{_money(closest)}, and " if cost_change(closest) else ""
        changes += phrases.change(closest.metric(quality), quality.gain)
        finding = (
            f"There are too few {clusters} to tell: on {closest.sample}, {closest.full_title} {changes}."
        )
        return [finding, f"Next, run it on many more {clusters}; `ctxbench power` says how many."]
    finding = f"{subject} {explanation.predicate}{_money(closest)}."
    if closest.report.run.rules_version == 1:
        return [finding, _RUN_AGAIN]
    if all(candidate.primary.gain < 0 for candidate in judged):
        return [finding, "Nothing is ahead on this sample, so next try other candidates before more data."]
    if not closest.sample_needed:
        return [
            finding,
            f"It is so near the threshold that no practical number of {clusters} would settle it.",
        ]
    sizes = f"about {closest.sample_needed}, in place of {closest.sample}"
    if closest.report.run.is_compare:
        look = 1 + max(look.number for look in closest.report.run.looks)
        return [finding, f"Next, run {sizes}, and compare them all with --look {look}."]
    if closest.used_all_its_data:
        return [finding, f"Next, find more data: it would take {sizes}, to settle it."]
    return [finding, f"Next, run {sizes}, to settle it."]


def _promise(candidate: Candidate) -> tuple[bool, bool, bool, float]:
    """Orders candidates that did not win by how near they came, as far as their samples can say."""
    is_telling = not any(map(candidate.has_too_few, candidate.checks))
    may_win = candidate.outcome == "inconclusive" and candidate.primary.gain > 0
    shortfall = sum(min(0, check.gain - check.threshold) for check in candidate.checks)
    nearness = candidate.primary.gain if shortfall == 0 else shortfall
    return is_telling, may_win, candidate.outcome != "quality_loss", nearness


def _tally(closest: Candidate, judged: Sequence[Candidate]) -> str:
    others = [candidate for candidate in judged if candidate is not closest]
    if len(others) == 1:
        return f"; {others[0].full_title} {explain(others[0]).predicate}"
    outcomes = Counter(_OUTCOMES.get(candidate.outcome, "no gain") for candidate in others)
    if len(outcomes) == 1:
        return f"; the other {len(others)} comparisons show {next(iter(outcomes))}"
    parts = [
        f"{number} {'shows' if number == 1 else 'show'} {what}" for what, number in outcomes.most_common()
    ]
    return f"; of the other comparisons, {join_words(parts)}" if parts else ""


def _after_a_loss(closest: Candidate, judged: Sequence[Candidate]) -> str:
    if closest.report.run.rules_version == 1:
        return _RUN_AGAIN
    others = "other candidates or settings"
    if closest.names.basis == "counted" and not _is_own_corpus(closest):
        others = "other candidates, or your own data"
    if any(candidate.outcome == "inconclusive" for candidate in judged):
        return f"Next, try {others}; each inconclusive verdict says what would settle it."
    return f"A larger sample is unlikely to change that, so next try {others}."


def _against_the_oracle(contenders: Sequence[Candidate]) -> list[str]:
    return [
        "This run cannot say what to adopt: its baseline is the oracle, which is given the right answers.",
        f"Against it, {contenders[0].full_title} {explain(contenders[0]).predicate}.",
        "Next, run it with a real baseline first, such as grep.",
    ]


def _only_controls(controls: Sequence[Candidate]) -> list[str]:
    winners = [control.full_title for control in controls if control.outcome == "win"]
    if winners:
        return [
            f"Do not trust this set-up: {join_words(winners)} won, and no control should.",
            "Next, use a harder task or a stricter gate.",
        ]
    if not _judged(controls):
        return [
            f"This run shows nothing: the control {controls[0].full_title} {explain(controls[0]).predicate}."
        ]
    return [
        f"There is nothing to adopt: this run holds only controls, and none beats {_baselines(controls)}.",
        "That is as it should be, so next add the candidates that you want to test.",
    ]


def _replays_without_verdicts(report: Report) -> list[str]:
    """A sweep over cache lifetimes or models has no candidates, but still has a cheapest setting."""
    replays = [row for row in report.replays if row["replayed_usd"] and row["logged_usd"]]
    if not replays:
        return []

    def against_the_logs(row: Row) -> str:
        saving = round(row["logged_usd"] - row["replayed_usd"], 6)
        change = f"{phrases.dollars(abs(saving))} {'less' if saving > 0 else 'more'} than" if saving else "as"
        return f"{phrases.dollars(row['replayed_usd'])}, {change} in the logs"

    replays.sort(key=lambda row: row["replayed_usd"] / row["logged_usd"])
    cheapest, dearest = (report.full_title(row["point"]) for row in (replays[0], replays[-1]))
    sentences = [f"Replayed with {cheapest}, the bill is {against_the_logs(replays[0])}."]
    if len(replays) > 1:
        sentences.append(
            f"That is the cheapest of the {len(replays)} settings with a price; with {dearest} it is"
            f" {against_the_logs(replays[-1])}."
        )
    return [*sentences, "For a verdict on a compressor or a history policy, sweep it with its baseline."]


def _without_verdicts(report: Report) -> list[str]:
    conclusion = "This run gives no verdict, since it has no candidate to compare with a baseline."
    results = []
    for arm in report.arms[:_MAX_LISTED]:
        title = report.full_title(arm["point"])
        if report.names[arm["point"]].kind == "control":
            title = f"the control {title}"
        if arm["status"] != "ok":
            results.append(f"{title} did not run")
        elif (score := arm[arm["quality"]]) is not None:
            results.append(f"{title} scores {score:.1%} on {report.metrics[arm['quality']].heading}")
    first = report.names[report.arms[0]["point"]]
    sample = f"On {first.setting} ({count(report.arms[0]['items'] or 0, first.item)})"
    sample = sample if len(report.settings) == 1 else "As measured"
    findings = [f"{sample}, {join_words(results)}."] if results else []
    return [conclusion, *findings, "Next, run a candidate and a baseline together."]
