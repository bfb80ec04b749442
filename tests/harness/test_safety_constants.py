"""What goes wrong without each of the numbers that keep nominal verdicts safe."""

import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from statclaims.rules.evalues import Unbounded
from tests.harness.support import coin, evidence_of, rows, verdict_of


def log_evidence(x, null, side, resolution):
    """For each line of `x`, that its mean lies on that side of `null`; whatever its length."""
    each = np.ones(len(x))
    moments = x.mean(axis=1), x.std(axis=1), x.min(axis=1), x.max(axis=1)
    bets = Unbounded(x.shape[1], *moments, resolution * each, rarest=1)
    return bets.log_e(null * each, side * each, np.arange(len(x)))


def test_a_mean_waits_for_an_event_as_rare_as_one_in_a_thousand():
    """`RAREST_EVENT`. The true mean is 1, but until the event comes it looks like 0."""
    sim = rows(lambda rng, reps: rng.normal(size=reps) + 1000 * (rng.random(reps) < 1e-3))
    for seed in range(60):
        with sc.settings(seed=seed, max_reps=20_000):
            assert verdict_of(sc.assert_mean, sim, at_most=0.4, resolution=0.5) != "holds"


def test_a_law_without_a_mean_gets_no_verdict_on_it():
    """`LARGEST_SHARE`."""
    cauchy = rows(lambda rng, reps: rng.standard_cauchy(reps))
    verdicts = []
    for seed in range(10):
        with sc.settings(seed=seed, max_reps=20_000):
            verdicts.append(verdict_of(sc.assert_mean, cauchy, equals=0, resolution=1000))
    assert set(verdicts) == {"undecided"}


def test_a_long_tail_that_has_not_shown_itself_is_allowed_for():
    """`UNSEEN_ROWS`. Most samples of this law have too small a mean, and too small a spread."""
    x = np.random.default_rng(0).pareto(1.5, size=(1000, 2000))
    looks = [log_evidence(x[:, :n], 2, -1, resolution=0.2) for n in (500, 1000, 1500, 2000)]
    assert np.mean(np.max(looks, axis=0) >= np.log(100)) <= 1 / 100


@pytest.mark.parametrize("count", [10, 40])
def test_a_run_of_luck_is_not_staked_on_too_heavily(count):
    """`LARGEST_STAKE`. Rows are −3 with chance ¼, or else 1. An e-value's mean is at most 1."""
    losses = np.arange(count + 1)
    x = np.where(np.arange(count) < losses[:, None], -3.0, 1.0)
    e_values = np.exp(log_evidence(x, 0, +1, resolution=0.5))
    assert stats.binom.pmf(losses, count, 1 / 4) @ e_values <= 1


def test_the_variance_of_a_fair_coin_is_decided():
    """`LEAST_SPREAD`. Its squared deviations are all but equal, which says nothing of the error."""
    for seed in range(5):
        with sc.settings(seed=seed, profile="quick", max_reps=20_000):
            sc.assert_variance(coin(p=0.5), equals=0.25)


def test_two_rows_about_their_own_mean_count_as_one():
    """`SMALLEST_CENTRED_BLOCK`. Counted as two, they would give too narrow an interval."""
    widths = []
    for block in (2, None):
        sim = sc.simulator(lambda rng, reps: rng.normal(size=reps), block=block)()
        with sc.settings(max_reps=8000):
            widths.append(np.ptp(evidence_of(sc.assert_variance, sim, equals=1).interval))
    assert widths[0] / widths[1] >= 0.9 * 2**0.5
