"""The gate rarely passes, and rarely fails, an arm that truly sits at its margin."""

import numpy as np
import pytest
from scipy import stats

from scripts.error_rates import ALPHA, MARGIN, SCENARIOS, SIMULATIONS, SIZES, evidence_gate, simulated_checks

MAX_ERROR_RATE = 0.075


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.slow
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
