"""Small models of faults that were reported in statistical libraries, each beside its cure.

Those of labels are in `test_frequencies`, and that of a random unitary in `test_dtypes`.
"""

import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from tests.harness.support import evidence_of, verdict_of

ENTROPY = np.random.default_rng(0)  # stands in for compiled code's own generator


@sc.simulator(seeded=False)
def rank_error(rng, reps, *, fair_coin):
    """Of the median of 0 to 1,023, from a sketch that keeps every other item six times over."""
    kept = np.tile(np.arange(1024, dtype=np.int16), (reps, 1))
    for _ in range(6):
        odd = ENTROPY.random((reps, 1)) < (0.5 if fair_coin else 1)
        kept = np.where(odd, kept[:, 1::2], kept[:, ::2])
    return (kept[:, 7] + kept[:, 8]) / 2 / 1023 - 0.5


def test_a_sketch_that_cannot_be_seeded_keeps_within_its_rank_error():
    held = sc.assert_probability(abs(rank_error(fair_coin=True)) <= 0.03, at_least=0.95)
    assert not held.replayable
    stuck = abs(rank_error(fair_coin=False)) <= 0.03
    assert verdict_of(sc.assert_probability, stuck, at_least=0.95) == "refuted"


@sc.simulator(batched=False)
def reweighted_variance(rng, *, corrected):
    """The last step of a minimum covariance determinant fit drops the outer 2.5% of the data."""
    x, cut = rng.normal(size=(400, 2)), -2 * np.log(0.025)
    variance = x[(x**2).sum(axis=1) < cut, 0].var(ddof=1)
    return variance / CONSISTENCY if corrected else variance


CONSISTENCY = stats.chi2.cdf(stats.chi2.isf(0.025, 2), 4) / 0.975


@pytest.mark.parametrize("seed", range(3))
def test_a_robust_variance_without_its_consistency_factor_under_a_budget(seed):
    with sc.settings(budget=2000, seed=seed):
        held = sc.assert_mean(reweighted_variance(corrected=True), equals=1)
        refuted = evidence_of(sc.assert_mean, reweighted_variance(corrected=False), equals=1)
    assert refuted.verdict == "refuted"
    assert refuted.interval[0] <= CONSISTENCY <= refuted.interval[1]
    assert max(held.reps, refuted.reps) <= 2000
