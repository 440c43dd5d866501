"""A seeded simulation: how often does the gate pass an arm that truly sits at its margin?

Run this file as a script to print the table in docs/verdicts.md.
"""

import numpy as np
import pytest
from scipy import stats

from runner.analysis.checks import Check
from runner.evaluation.metrics import BUILT_IN

ALPHA = 0.05
MARGIN = 0.05
MAX_ERROR_RATE = 0.075
SIMULATIONS = 4000
SIZES = (8, 26, 62, 100, 200, 400, 1000)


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


SCENARIOS = (
    binary_losses,
    binary_both_ways,
    graded_rare_losses,
    graded_noise,
    clusters_of_three,
    uneven_clusters,
    losses_in_large_clusters,
    tokens,
)


def evidence_gate(baseline, candidate, clusters):
    return Check(BUILT_IN["evidence"], "gate", -MARGIN, baseline, candidate, clusters)


def simulated_checks(scenario, n):
    random = np.random.default_rng([n, SCENARIOS.index(scenario)])
    for _ in range(SIMULATIONS):
        if scenario is tokens:
            yield Check(BUILT_IN["context_tokens"], "primary", 0.10, *scenario(random, n))
        else:
            yield evidence_gate(*scenario(random, n))


def outcome_rate(scenario, n, outcome):
    return np.mean([check.outcome(ALPHA) == outcome for check in simulated_checks(scenario, n)])


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_an_arm_at_its_margin_is_rarely_passed_or_failed(scenario):
    for n in SIZES:
        results = [
            (check.outcome(ALPHA), check.gain - check.threshold) for check in simulated_checks(scenario, n)
        ]
        outcomes, excess = zip(*results, strict=True)
        assert max(map(outcomes.count, ("met", "missed"))) <= MAX_ERROR_RATE * SIMULATIONS
    assert np.mean(excess) == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize("candidates", [1, 4, 20])
def test_the_exact_rate_for_binary_losses_at_every_size(candidates):
    alpha = ALPHA / candidates
    losses = 0
    rates = []
    for n in range(8, 1001):
        # Finds the fewest losses that do not pass. That number never falls as n grows.
        items = np.arange(n)
        while evidence_gate(np.ones(n), 1.0 * (items >= losses), items).outcome(alpha) == "met":
            losses += 1
        rates.append(stats.binom.cdf(losses - 1, n, MARGIN))
    assert alpha / 2 < max(rates) <= MAX_ERROR_RATE / candidates


@pytest.mark.parametrize(("clusters", "outcome"), [(52, "open"), (53, "met"), (100, "met")])
@pytest.mark.parametrize("size", [1, 3])
def test_identical_arms_pass_once_there_are_enough_clusters(clusters, size, outcome):
    scores = np.random.default_rng(0).random(clusters * size)
    check = evidence_gate(scores, scores, np.repeat(np.arange(clusters), size))
    assert check.outcome(ALPHA) == outcome


if __name__ == "__main__":
    print("| Clusters |", " | ".join(f"{n:,}" for n in SIZES), "|")
    for scenario in SCENARIOS:
        name = scenario.__name__.replace("_", " ").capitalize()
        print(f"| {name} |", " | ".join(f"{outcome_rate(scenario, n, 'met'):.1%}" for n in SIZES), "|")
