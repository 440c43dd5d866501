"""Before a paid run, says whether it has enough items for a verdict, and what enough would cost."""

import logging

from runner.analysis.looks import alpha_for_look
from runner.analysis.power import TARGET_POWER, PlannedCheck
from runner.cli.price_hints import suggest_priced_models
from runner.launcher.questions import PlannedQuestion, planned_questions
from runner.launcher.sweep import Sweep

log = logging.getLogger(__name__)

# The share of items that one arm gets right and the other does not, as `power` advises planning for.
_DIFFERING = 0.10
# Below this chance, a run is only worth making as a trial of the set-up.
_HOPELESS = 0.05


def log_chance_of_a_verdict(sweep: Sweep) -> None:
    for cell in sweep.cells:
        if cell.trial == 1 and (reason := cell.not_applicable or cell.unavailable):
            log.warning("%s will not run: %s", cell.names.name, reason)
    questions = planned_questions(sweep)
    suggest_priced_models(name for question in questions if question.cost for name in question.cost.unpriced)
    if not sweep.comparisons:
        log.info("this run has one arm, so it gives a cost and no verdict")
        return
    for question in questions:
        if question.cost and question.margins and question.cluster_sizes:
            log.info("%s", _describe(question))


def _describe(question: PlannedQuestion) -> str:
    sizes = question.cluster_sizes
    alpha = alpha_for_look(question.alpha, question.look) / question.candidates
    check = PlannedCheck(-min(question.margins.values()), alpha, _DIFFERING, cluster_sizes=sizes)
    chance = check.power(len(sizes))
    items = f"{sum(sizes):,} item{'s are' if sum(sizes) > 1 else ' is'}"
    if chance >= TARGET_POWER:
        opening = f"{items} enough for a verdict"
    elif chance >= _HOPELESS:
        opening = f"{items} probably too few for a verdict"
    else:
        opening = f"{items} too few for a win, though enough to try the set-up or to see a large loss"
    text = (
        f"{opening}. If the arms are equally good and differ on {_DIFFERING:.0%} of items, the chance of"
        f" showing that no quality is lost is {chance:.0%}"
    )
    needed = check.items_needed() if chance < TARGET_POWER else None
    if needed:
        text += f"; {TARGET_POWER:.0%} takes {needed:,} items"
        if question.cost and not question.cost.unpriced:
            text += f", for {question.dollars_for(needed)}"
    return text
