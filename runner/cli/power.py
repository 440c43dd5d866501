"""Say how many items (questions or tasks) a verdict needs, and what they would cost. Nothing is run.

examples:
  ctxbench power                                   for any task, under the default rules
  ctxbench power arm=grep,graph corpus=django      for a sweep
  ctxbench power token_savings --differing 0.02    for a spec, if the arms differ on 2% of the items
"""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from runner.cli.main import Parser
from runner.errors import InputError
from runner.evaluation.rules import DEFAULT_ALPHA, DEFAULT_MARGIN
from runner.report.escaping import for_terminal

if TYPE_CHECKING:
    from runner.launcher.questions import PlannedQuestion

_DIFFERING = (0.0, 0.05, 0.10, 0.20)


def _number(low: float, high: float, example: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a number from {low:g} to {high:g}; write {example}"
            )
        return value

    return parse


def add_arguments(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="SPEC or key=value", help="as for `run`, or for a sweep")
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(
        "--differing",
        type=_number(0, 1, "10% as 0.1"),
        action="append",
        metavar="SHARE",
        help="the share of items on which the arms differ; may be repeated (default: 0, 0.05, 0.1 and 0.2)",
    )
    parser.add_argument(
        "--gain",
        type=_number(-1, 1, "5 points as 0.05"),
        default=0.0,
        metavar="SHARE",
        help="how much better the candidate truly is; negative if it is worse (default: 0)",
    )
    parser.add_argument(
        "--margin",
        type=_number(0, 0.99, "5 points as 0.05"),
        metavar="SHARE",
        help="the loss that a gate allows (default: the spec's, or 0.05)",
    )
    parser.add_argument(
        "--alpha",
        type=_number(1e-6, 0.49, "5% as 0.05"),
        help="the chance of a false win (default: the spec's, or 0.05)",
    )
    parser.add_count(
        "--candidates", "how many arms are compared with the baseline (default: the run's, or 1)"
    )
    parser.add_look("default: the spec's, or 1")


def run(arguments: argparse.Namespace) -> int:
    for share in arguments.differing or ():
        if share < abs(arguments.gain):
            raise InputError(
                f"arms that are {_points(abs(arguments.gain))} apart differ on at least that share of items;"
                " raise --differing"
            )
    questions = _planned_questions(arguments.words)
    sections = [_describe(_with_flags(question, arguments), arguments) for question in questions]
    print("\n\n".join([*sections, _legend(arguments.gain, questions)]))
    return 0


def _planned_questions(words: list[str]) -> list["PlannedQuestion"]:
    from runner.launcher.questions import PlannedQuestion, planned_questions

    if not words:
        return [PlannedQuestion("Any task", 1, DEFAULT_ALPHA, 1, {"quality": DEFAULT_MARGIN})]

    from runner.launcher.experiment import Experiment
    from runner.launcher.options import find_options
    from runner.launcher.overrides import parse_overrides
    from runner.launcher.spec import read_spec
    from runner.launcher.sweep import plan_sweep

    options = find_options()
    if "=" in words[0]:
        experiment = Experiment([parse_overrides(words, True, options)])
    else:
        experiment = read_spec(words[0], words[1:], options)
    return planned_questions(plan_sweep(experiment, options))


def _with_flags(question: "PlannedQuestion", arguments: argparse.Namespace) -> "PlannedQuestion":
    margins = question.margins
    return replace(
        question,
        candidates=arguments.candidates or question.candidates,
        alpha=arguments.alpha or question.alpha,
        look=arguments.look or question.look,
        margins=margins if arguments.margin is None else dict.fromkeys(margins, arguments.margin),
    )


def _describe(question: "PlannedQuestion", arguments: argparse.Namespace) -> str:
    title = for_terminal(question.title)
    if question.problem:
        return f"{title}: no verdict is possible, because {for_terminal(question.problem)}."
    sizes = question.cluster_sizes
    facts = [
        f"{question.candidates:,} candidate{'s' if question.candidates > 1 else ''}",
        f"alpha {question.alpha:g}",
        f"look {question.look}",
    ]
    lines = [f"{title}: {', '.join(facts)}."]
    if sizes:
        clusters = f" in {len(sizes):,} clusters of up to {max(sizes):,}" if max(sizes) > 1 else ""
        cost = "" if question.cost is None else f", and would cost {question.dollars_for(sum(sizes))}"
        lines.append(f"This run has {sum(sizes):,} item{'s' if sum(sizes) > 1 else ''}{clusters}{cost}.")
    if question.cost and question.cost.unpriced:
        from runner.models.price_names import with_suggestion

        model = for_terminal(with_suggestion(question.cost.unpriced[0]))
        lines.append(f"For dollars, give a price for {model} in a spec's prices.")

    if question.improvement:
        name, required = question.improvement
        goal = f"To show that {name} is better" + (f" by {_points(required)}" if required else "")
        lines.append(_table(goal, required, question, arguments))
    for margin in sorted(set(question.margins.values())):
        *others, last = (name for name, value in question.margins.items() if value == margin)
        names = f"any one of {', '.join(others)} and {last}" if others else last
        goal = f"To show that {names} is at most {_points(margin)} worse"
        lines.append(_table(goal, -margin, question, arguments))
    return "\n".join(lines)


def _table(goal: str, threshold: float, question: "PlannedQuestion", arguments: argparse.Namespace) -> str:
    from runner.analysis.looks import alpha_for_look
    from runner.analysis.power import MAX_ITEMS, PlannedCheck
    from runner.report.tables import format_rows

    gain = arguments.gain
    if gain <= threshold:
        return (
            f"\n{goal}, say how much better you expect the candidate to be: a --gain above {threshold + 0:g}."
        )
    sizes = question.cluster_sizes
    alpha = alpha_for_look(question.alpha, question.look) / question.candidates
    is_priced = question.cost is not None and not question.cost.unpriced
    rows = []
    for share in arguments.differing or sorted({min(1, abs(gain) + share) for share in _DIFFERING}):
        check = PlannedCheck(threshold, alpha, share, gain, sizes or (1,))
        needed = check.items_needed()
        row = {
            "items that differ": f"{100 * share:g}%",
            "items needed": f"{needed:,}" if needed else f"over {MAX_ITEMS:,}",
        }
        if is_priced:
            row["cost"] = question.dollars_for(needed) if needed else ""
        if sizes:
            row[f"chance with {sum(sizes):,}"] = f"{check.power(len(sizes)):.0%}"
        rows.append(row)
    table = format_rows(list(rows[0]), [list(row.values()) for row in rows], "table")
    return f"\n{goal}:\n{table.rstrip()}"


def _points(share: float) -> str:
    return f"{100 * share:g} point{'' if share == 0.01 else 's'}"


def _legend(gain: float, questions: list["PlannedQuestion"]) -> str:
    truth = "as good as"
    if gain:
        truth = f"{_points(abs(gain))} {'better' if gain > 0 else 'worse'} than"
    lines = [
        f"With that many items, a candidate that is truly {truth} the baseline passes 4 times in 5.",
        "An item differs if one arm gets it right and the other does not. If you cannot guess, plan for 10%.",
        "A saving must be shown too: one that is barely above the required saving needs more items.",
    ]
    if any(question.candidates > 1 for question in questions):
        lines.append("Candidates share alpha. If several of them win, each needs somewhat fewer items.")
    sources = [source for question in questions if question.cost for source in question.cost.sources]
    if sources:
        going_by = " and ".join(dict.fromkeys(sources))
        lines.append(f"Dollars are a rough estimate for all arms and trials, going by {going_by}.")
    return "\n".join(lines)
