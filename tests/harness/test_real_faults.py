"""Faults in real libraries and habits, each beside its sound control, under default settings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import statclaims as sc
from tests.harness.support import coin, evidence_of, rows, verdict_of

NUMPY = np.lib.NumpyVersion(np.__version__)


def legacy(rng):
    return np.random.RandomState(rng.bit_generator)


def refuted_near(value, assertion, *args, **kwargs):
    evidence = evidence_of(assertion, *args, **kwargs)
    low, high = evidence.interval
    return evidence.verdict == "refuted" and low <= value <= high


def test_the_legacy_binomial_loses_a_tiny_probability():
    zero = rows(lambda rng, reps: legacy(rng).binomial(10**16, 5e-17, reps) == 0)
    assert refuted_near(1, sc.assert_probability, zero, equals=np.exp(-0.5))


@pytest.mark.skipif(NUMPY < "2.4.0", reason="Generator.binomial shares the fault")
def test_the_generators_binomial_keeps_it():
    zero = rows(lambda rng, reps: rng.binomial(10**16, 5e-17, reps) == 0)
    sc.assert_probability(zero, equals=np.exp(-0.5))


def test_the_legacy_wald_gives_impossible_values():
    impossible = rows(lambda rng, reps: legacy(rng).wald(1e8, 1, reps) <= 0)
    assert refuted_near(0.2, sc.assert_probability, impossible, equals=0)


@pytest.mark.skipif(NUMPY < "2.3.4", reason="Generator.wald shares the fault")
def test_the_generators_wald_does_not():
    sc.assert_probability(rows(lambda rng, reps: rng.wald(1e8, 1, reps) <= 0), equals=0)


def test_the_pooled_t_test_with_unequal_variances():
    @sc.simulator
    def rejects(rng, reps, *, pooled):
        a, b = rng.normal(0, 3, (reps, 10)), rng.normal(0, 1, (reps, 40))
        return stats.ttest_ind(a, b, axis=1, equal_var=pooled).pvalue < 0.05

    assert refuted_near(0.25, sc.assert_probability, rejects(pooled=True), equals=0.05)
    sc.assert_probability(rejects(pooled=False), at_least=0.04, at_most=0.06)


def test_kolmogorov_smirnov_with_fitted_parameters():
    critical, ranks = stats.kstwo.isf(0.05, 50), np.arange(50)

    @sc.simulator
    def rejects(rng, reps, *, fitted):
        x = np.sort(rng.normal(size=(reps, 50)), axis=1)
        cdf = special.ndtr(stats.zscore(x, axis=1, ddof=1) if fitted else x)
        return np.maximum(cdf - ranks / 50, (ranks + 1) / 50 - cdf).max(axis=1) > critical

    assert refuted_near(0.0003, sc.assert_probability, rejects(fitted=True), equals=0.05)
    sc.assert_probability(rejects(fitted=False), equals=0.05)


def test_the_wald_interval_for_a_proportion():
    @sc.simulator
    def covers(rng, reps, *, n, p):
        k = (rng.random((reps, n)) < p).sum(axis=1)
        tail = np.minimum(stats.binom.cdf(k, n, p), stats.binom.sf(k - 1, n, p))
        return {
            "wald": abs(k / n - p) <= 1.96 * np.sqrt(k * (n - k) / n**3),
            "clopper_pearson": tail > 0.025,
        }

    sim = covers(n=12, p=0.5)
    assert refuted_near(0.854, sc.assert_probability, sim["wald"], at_least=0.95)
    sc.assert_probability(sim["clopper_pearson"], at_least=0.95)


def test_the_percentile_bootstrap_on_a_small_skewed_sample():
    @sc.simulator(batched=False)
    def bootstrap_covers(rng):
        x = rng.exponential(size=10)
        result = stats.bootstrap((x,), np.mean, method="percentile", n_resamples=999, rng=rng)
        return result.confidence_interval.low <= 1 <= result.confidence_interval.high

    @sc.simulator
    def gamma_covers(rng, reps):
        total = rng.exponential(size=(reps, 10)).sum(axis=1)
        low, high = stats.gamma(10).ppf([0.025, 0.975])
        return (total / high <= 1) & (total / low >= 1)

    assert refuted_near(0.86, sc.assert_probability, bootstrap_covers(), equals=0.95)
    sc.assert_probability(gamma_covers(), equals=0.95)


def test_nan_in_half_of_the_rows_is_an_error_with_the_count():
    half = rows(lambda rng, reps: np.where(rng.random(reps) < 0.5, np.nan, 1))
    with pytest.raises(sc.SimulatorError, match=r"NaN in \d+ of a block's 16 rows"):
        sc.assert_probability(half, at_least=0.9)


def test_a_closed_over_generator_is_refused_with_workers_too():
    outside = np.random.default_rng(0)
    with sc.settings(n_jobs=2), pytest.raises(sc.SimulatorError, match="seeded=False"):
        sc.assert_mean(rows(lambda rng, reps: outside.random(reps)), equals=0.5)


@given(mu=st.floats(-1, 1))
@settings(max_examples=3)
def test_np_random_serves_although_hypothesis_resets_it(mu):
    sim = rows(lambda rng, reps: np.random.normal(mu, size=reps))  # noqa: NPY002
    sc.assert_mean(sim, equals=mu)


def test_a_coverage_of_nearly_one_has_an_interval_of_some_width():
    low, high = sc.assert_probability(coin(p=1 - 2e-6), at_least=0.95).interval
    assert low < 1 - 2e-6 < high


def test_an_endless_interval_covers_but_fails_on_its_width():
    endless = rows(lambda rng, reps: {"covers": np.ones(reps), "width": np.full(reps, np.inf)})
    sc.assert_probability(endless["covers"], at_least=0.95)
    assert verdict_of(sc.assert_quantile, endless["width"], 0.5, at_most=10) == "refuted"


def test_a_hundred_cases_neither_flake_nor_miss_a_wrong_divisor():
    @sc.simulator
    def mean(rng, reps, *, mu, n, extra):
        return rng.normal(mu, size=(reps, n)).sum(axis=1) / (n + extra)

    def search(extra):
        @sc.claim("The mean is unbiased.", cases=100, profile="quick")
        @given(mu=st.floats(-10, 10), n=st.integers(1, 20))
        def test_mean(mu, n):
            sc.assert_mean(mean(mu=mu, n=n, extra=extra), equals=mu)

        test_mean()

    search(extra=0)
    with pytest.raises(sc.Refuted):
        search(extra=1)
