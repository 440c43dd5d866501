"""Seeded simulations: how often does the gate pass an arm at its margin, and one as good as the baseline?

It prints the tables in docs/methods.md.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import stats

from runner.analysis.checks import Check
from runner.analysis.looks import alpha_for_advice, alpha_for_look, spends_look
from runner.analysis.power import PlannedCheck, items_to_settle
from runner.evaluation.metrics import BUILT_IN

ALPHA = 0.05
FIRST_LOOK = alpha_for_look(ALPHA, 1)
MARGIN = 0.05
SAVING = 0.10
SIMULATIONS = 4000
SIZES = (8, 26, 62, 100, 200, 400, 1000)
# The most items that the simulated user will collect.
MOST_ITEMS = 3000


# Each scenario returns the baseline's scores, the candidate's scores, and each item's cluster.
def binary_losses(random, n):
    return np.ones(n), 1.0 * (random.random(n) >= MARGIN), np.arange(n)


def binary_both_ways(random, n):
    draw = random.random(n)
    return 1.0 * (draw >= 0.10), 1.0 * (draw < 1 - 0.10 - MARGIN), np.arange(n)


def graded_rare_losses(random, n):
    return np.ones(n), 1 - (random.random(n) < 2 * MARGIN) * random.random(n), np.arange(n)


def graded_noise(random, n):
    return random.beta(8, 2, n), random.beta(7.5, 2.5, n), np.arange(n)


def clusters_of_three(random, n):
    clusters = np.repeat(np.arange(n), 3)
    return np.ones(3 * n), 1.0 * (random.random(n) >= MARGIN)[clusters], clusters


def uneven_clusters(random, n):
    clusters = np.repeat(np.arange(n), random.geometric(0.3, n))
    return np.ones(len(clusters)), 1.0 * (random.random(n) >= MARGIN)[clusters], clusters


def losses_in_large_clusters(random, n):
    # A fifth of the clusters have ten items, which makes them 2 of every 2.8 items.
    large = random.random(n) < 0.2
    clusters = np.repeat(np.arange(n), np.where(large, 10, 1))
    lost = large & (random.random(n) < MARGIN * 2.8 / 2)
    return np.ones(len(clusters)), 1.0 - lost[clusters], clusters


def tokens(random, n):
    # Skewed costs, with a candidate that saves exactly the 10% that it must beat.
    baseline = random.lognormal(6, 1, n)
    return baseline, 0.9 * baseline * random.lognormal(-0.125, 0.5, n), np.arange(n)


def low_baseline(random, n, quality=0.1):
    # The candidate loses a fifth of the baseline's hits, which is what the relative margin allows.
    baseline = 1.0 * (random.random(n) < quality)
    return baseline, baseline * (random.random(n) >= 0.2), np.arange(n)


def baseline_of_a_quarter(random, n):
    # Here the fixed and the relative margin meet. The arms are unrelated, so many items differ.
    return 1.0 * (random.random(n) < 0.25), 1.0 * (random.random(n) < 0.2), np.arange(n)


def rare_misses(random, n, share=0.025):
    # A miss is charged the baseline's cost on top. The costs are dollars.
    baseline = random.lognormal(-6, 1, n)
    return baseline, baseline * (0.9 - share + (random.random(n) < share)), np.arange(n)


def frequent_misses(random, n):
    return rare_misses(random, n, 0.2)


def misses_on_the_costliest(random, n):
    # The costliest 3% of items are missed. They hold 19% of the baseline's cost.
    draw = random.normal(size=n)
    cutoff = stats.norm.isf(0.03)
    baseline = np.exp(6 + draw)
    return baseline, baseline * (0.9 - stats.norm.sf(cutoff - 1) + (draw > cutoff)), np.arange(n)


def very_long_tails(random, n):
    baseline = random.lognormal(6, 2, n)
    return baseline, 0.9 * baseline * random.lognormal(-0.5, 1, n), np.arange(n)


def rare_blow_ups(random, n):
    # One item in fifty costs about six times the baseline's.
    baseline = random.lognormal(6, 1, n)
    return baseline, baseline * (0.8 + 5 * (random.random(n) < 0.02)), np.arange(n)


QUALITIES = (
    binary_losses,
    binary_both_ways,
    graded_rare_losses,
    graded_noise,
    clusters_of_three,
    uneven_clusters,
    losses_in_large_clusters,
    low_baseline,
    baseline_of_a_quarter,
)
COSTS = (tokens, rare_misses, frequent_misses)
SCENARIOS = (*QUALITIES, *COSTS)
# Much of the cost is in items that a sample often lacks, so the error rate may not hold on these.
UNFORESEEABLE = (misses_on_the_costliest, very_long_tails, rare_blow_ups)


def evidence_gate(baseline, candidate, clusters):
    return Check(BUILT_IN["evidence"], "gate", -MARGIN, baseline, candidate, clusters)


def simulated_check(scenario, random, n):
    if scenario in QUALITIES:
        return evidence_gate(*scenario(random, n))
    return Check(BUILT_IN["context_tokens"], "primary", SAVING, *scenario(random, n))


def simulated_checks(scenario, n, count=SIMULATIONS):
    random = np.random.default_rng([n, (*SCENARIOS, *UNFORESEEABLE).index(scenario)])
    return (simulated_check(scenario, random, n) for _ in range(count))


def pass_rate(scenario, n, alpha=FIRST_LOOK, version=2):
    checks = simulated_checks(scenario, n)
    return np.mean([replace(check, rules_version=version).outcome(alpha) == "met" for check in checks])


def binary_gate(lost, equal, gained):
    counts = [lost, equal, gained]
    baseline, candidate = np.repeat([1.0, 1.0, 0.0], counts), np.repeat([0.0, 1.0, 1.0], counts)
    return evidence_gate(baseline, candidate, np.arange(sum(counts)))


def exact_power(n, differing, alpha, version=2):
    """The chance that an arm as good as the baseline passes, added up over the likely outcomes."""
    most = int(stats.binom.isf(1e-5, n, differing / 2))
    outcomes = [(lost, n - lost - gained, gained) for lost in range(most + 1) for gained in range(most + 1)]
    checks = (replace(binary_gate(*outcome), rules_version=version) for outcome in outcomes)
    chances = stats.multinomial.pmf(outcomes, n, [differing / 2, 1 - differing, differing / 2])
    return chances @ [check.outcome(alpha) == "met" for check in checks]


def follow_advice(draw, n, fresh=False):
    """Looks up to three times, at the sizes that are advised. Returns the outcome at each look.

    `draw(n)` makes a check on n clusters. A later look adds to them or, if `fresh`, replaces them.
    """
    check = draw(n)
    look = 1
    outcomes = [check.outcome(alpha_for_look(ALPHA, look))]
    while outcomes[-1] == "open" and len(outcomes) < 3:
        needed, look = _advice(check, n, look)
        if fresh:
            check = draw(needed)
        elif needed > n:
            check = _joined(check, draw(needed - n))
        n = needed
        outcomes.append(check.outcome(alpha_for_look(ALPHA, look)))
    return outcomes


def _advice(check, n, look):
    """Returns the size of the next run, and which look it will be."""
    needed = items_to_settle([check], alpha_for_advice(ALPHA, look), n) or MOST_ITEMS
    return min(needed, MOST_ITEMS), look + spends_look([check], ALPHA, look)


@cache
def _most_losses_that_pass(n, look):
    def fails(lost):
        return binary_gate(lost, n - lost, 0).outcome(alpha_for_look(ALPHA, look)) != "met"

    return bisect_left(range(int(n * MARGIN) + 1), True, key=fails) - 1


def exact_rate_over_looks(n, look=1, runs_left=3, items_so_far=0, lost_so_far=0):
    """The chance that an arm with binary losses at the margin passes, if items are added as advised."""
    added = stats.binom(n - items_so_far, MARGIN)
    most = _most_losses_that_pass(n, look)
    rate = added.cdf(most - lost_so_far)
    if runs_left > 1:
        for lost in range(max(most + 1, lost_so_far), lost_so_far + int(added.isf(1e-4)) + 1):
            check = binary_gate(lost, n - lost, 0)
            if check.outcome(alpha_for_look(ALPHA, look)) == "open":
                later = exact_rate_over_looks(*_advice(check, n, look), runs_left - 1, n, lost)
                rate += added.pmf(lost - lost_so_far) * later
    return rate


def _joined(first, second):
    return replace(
        first,
        baseline=np.append(first.baseline, second.baseline),
        candidate=np.append(first.candidate, second.candidate),
        clusters=np.append(first.clusters, second.clusters + first.clusters.max() + 1),
    )


def pass_rate_over_looks(scenario, n, fresh=False, count=SIMULATIONS):
    random = np.random.default_rng([n, SCENARIOS.index(scenario), fresh])

    def draw(size):
        return simulated_check(scenario, random, size)

    return np.mean([follow_advice(draw, n, fresh)[-1] == "met" for _ in range(count)])


def looks_until_an_equal_arm_passes(n, differing, count=SIMULATIONS // 2):
    """The share of runs that have passed by each look."""
    random = np.random.default_rng(n)

    def draw(size):
        return binary_gate(*random.multinomial(size, [differing / 2, 1 - differing, differing / 2]))

    runs = [follow_advice(draw, n) for _ in range(count)]
    passed_at = Counter(len(outcomes) for outcomes in runs if outcomes[-1] == "met")
    return np.cumsum([passed_at[look] for look in (1, 2, 3)]) / count


def _name(scenario):
    return scenario.__name__.replace("_", " ").capitalize()


def _print_table(corner, columns, rows):
    print(f"\n| {corner} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, cells in rows:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_error_rates():
    for scenarios in (SCENARIOS, UNFORESEEABLE):
        rows = ((_name(case), [f"{pass_rate(case, n):.1%}" for n in SIZES]) for case in scenarios)
        _print_table("Clusters", [f"{n:,}" for n in SIZES], rows)


def print_power():
    shares = (0.05, 0.10, 0.20)

    def cell(n, share):
        return f"{exact_power(n, share, FIRST_LOOK):.1%} ({exact_power(n, share, ALPHA, version=1):.1%})"

    rows = ((n, [cell(n, share) for share in shares]) for n in (60, 100, 300))
    _print_table("Items", [f"{share:.0%} differ" for share in shares], rows)
    counts = (1, 2, 4, 10, 20)
    rows = (
        (
            f"{share:.0%} differ",
            [f"{PlannedCheck(-MARGIN, FIRST_LOOK / m, share).items_needed():,}" for m in counts],
        )
        for share in (0, *shares)
    )
    _print_table("Candidates", list(map(str, counts)), rows)


def print_looks():
    sizes = (20, 40, 59, 60, 100, 200)
    rows = [("Binary losses, exact", [f"{exact_rate_over_looks(n):.1%}" for n in sizes])]
    for case, fresh in ((binary_both_ways, False), (binary_both_ways, True), (tokens, False)):
        rates = [f"{pass_rate_over_looks(case, n, fresh, SIMULATIONS // 2):.1%}" for n in sizes]
        rows.append((_name(case) + (", new items each time" if fresh else ""), rates))
    _print_table("Items at the first look", list(map(str, sizes)), rows)
    rows = ((n, [f"{rate:.0%}" for rate in looks_until_an_equal_arm_passes(n, 0.10)]) for n in (60, 100))
    _print_table("Items at the first look", ["Passed at once", "After two looks", "After three"], rows)


if __name__ == "__main__":
    print_error_rates()
    print_power()
    print_looks()
