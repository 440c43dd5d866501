"""A seeded simulation: how often does the gate pass an arm that truly sits at its margin?

It prints the table in docs/verdicts.md.
"""

import numpy as np

from runner.analysis.checks import Check
from runner.evaluation.metrics import BUILT_IN

ALPHA = 0.05
MARGIN = 0.05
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


if __name__ == "__main__":
    print("| Clusters |", " | ".join(f"{n:,}" for n in SIZES), "|")
    for scenario in SCENARIOS:
        name = scenario.__name__.replace("_", " ").capitalize()
        print(f"| {name} |", " | ".join(f"{outcome_rate(scenario, n, 'met'):.1%}" for n in SIZES), "|")
