"""Rare events, constants, rounding and heavy tails, all under default settings."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from tests.harness.support import coin, evidence_of, normal, rows, verdict_of


def constant(value):
    return rows(lambda rng, reps: np.full(reps, value))


@pytest.mark.parametrize(
    ("p", "target", "verdict"),
    [
        (1e-4, 1e-4, "holds"),
        (1e-4, 2e-4, "refuted"),
        (1e-4, 0, "refuted"),
        (0, 0, "holds"),
        (1, 1, "holds"),
        (1, 1 + 2e-16, "holds"),
        (1 - 1e-4, 1, "refuted"),
        (1e-10, 1e-10, "undecided"),
        (1e-4, 1e-10, "refuted"),
        (0, 0.5, "refuted"),
    ],
)
def test_extreme_probabilities(p, target, verdict):
    assert verdict_of(sc.assert_probability, coin(p=p), equals=target) == verdict


def test_a_constant_that_matches_holds_and_one_that_misses_is_undecided():
    assert "Constant in 14," in sc.assert_mean(constant(0.1 + 0.2), equals=0.3).note
    with pytest.raises(sc.Undecided, match="Give bounds="):
        sc.assert_mean(constant(0.3), equals=0.4)
    assert verdict_of(sc.assert_mean, constant(0.3), above=0.3) == "undecided"
    assert verdict_of(sc.assert_mean, constant(1e-20), equals=2e-20) == "undecided"
    sc.assert_variance(constant(0.1), equals=0)
    sc.assert_quantile(constant(0.1 + 0.2), 0.5, equals=0.3)


def test_bounds_decide_a_constant():
    sc.assert_mean(constant(0.3), equals=0.3, bounds=(0, 1))
    sc.assert_mean(constant(0.0), equals=0, bounds=(0, 1))
    assert verdict_of(sc.assert_mean, constant(0.3), equals=0.31, bounds=(0, 1)) == "refuted"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("p", [1e-3, 1e-4])
def test_rows_that_are_nearly_always_zero(p, seed):
    spike = coin(p=p).map(lambda hit: hit / p)
    with sc.settings(seed=seed):
        sc.assert_mean(spike, equals=1)
        sc.assert_mean(spike, equals=1, bounds=(0, 1 / p))


@pytest.mark.parametrize("seed", range(4))
def test_a_side_met_on_constant_rows_is_void_once_a_spike_shows(seed):
    spike = coin(p=5e-5).map(lambda hit: hit / 5e-5)
    with sc.settings(seed=seed, max_reps=3 * 10**6):
        assert verdict_of(sc.assert_mean, spike, equals=0.3, resolution=0.25) != "holds"


def test_two_ways_to_compute_one_number_are_equal():
    x = rows(lambda rng, reps: rng.random((reps, 7)))
    sc.assert_mean(x.map(lambda x: x.mean(axis=1)), equals=x.map(lambda x: (x / 7).sum(axis=1)))


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e20, 1e200])
def test_verdicts_do_not_depend_on_the_unit(scale):
    sc.assert_mean(normal(mu=scale, sigma=scale), equals=scale)
    assert verdict_of(sc.assert_mean, normal(sigma=scale), equals=scale / 10) == "refuted"


def test_a_large_mean_with_a_small_spread():
    far = normal(mu=1e9, sigma=0.01)
    sc.assert_mean(far, equals=1e9)
    sc.assert_variance(far, equals=1e-4)
    sc.assert_quantile(far, 0.5, equals=1e9)
    sc.assert_distribution(far, stats.norm(1e9, 0.01))
    assert verdict_of(sc.assert_mean, far, equals=1e9 + 0.001) == "refuted"
    assert verdict_of(sc.assert_variance, far, equals=1.1e-4) == "refuted"
    with pytest.raises(sc.SimulatorError, match=r"normal\(mu=.*floating point resolves only"):
        sc.assert_mean(far, equals=1e9, resolution=1e-7)


@given(mu=st.floats(-1e3, 1e3), sigma=st.floats(min_value=0, allow_infinity=False))
@example(mu=0.0, sigma=5e-324)
@example(mu=1.0, sigma=1e-16)
@example(mu=1.0, sigma=1e-14)
@example(mu=0.0, sigma=1e-160)
@example(mu=0.0, sigma=1e308)
@settings(max_examples=40)
@pytest.mark.filterwarnings("ignore:overflow")
def test_any_spread_holds_or_is_an_overflow_that_names_the_parameters(mu, sigma):
    sim, overflow = normal(mu=mu, sigma=sigma), None
    with sc.settings(profile="quick"):
        try:
            sc.assert_mean(sim, equals=mu)
            sc.assert_variance(sim, equals=min(sigma * sigma, 1e308))
        except sc.SimulatorError as error:
            overflow = str(error)
    assert overflow is None or (sigma > 1e140 and f"sigma={sigma!r}" in overflow)


def test_ties_in_a_quantile():
    die = rows(lambda rng, reps: rng.integers(1, 7, reps))
    for median in (3, 3.5, 4):
        sc.assert_quantile(die, 0.5, equals=median)
    assert verdict_of(sc.assert_quantile, die, 0.4, equals=3.5) == "refuted"
    strict = evidence_of(sc.assert_quantile, die, 0.4, above=3)
    assert (strict.verdict, strict.interval[1]) == ("refuted", 3)


def test_the_variance_of_a_fair_coin():
    """Its centred squares are all but constant."""
    sc.assert_variance(coin(p=0.5), equals=0.25)
    assert verdict_of(sc.assert_variance, coin(p=0.45), equals=0.25) == "refuted"


@pytest.mark.parametrize("seed", range(2))
def test_heavy_tails_get_neither_verdict(seed):
    cauchy = rows(lambda rng, reps: rng.standard_cauchy(reps))
    pareto = rows(lambda rng, reps: rng.pareto(2.1, reps))
    with sc.settings(seed=seed):
        with pytest.raises(sc.Undecided, match=r"tails are too heavy.*quantile"):
            sc.assert_mean(cauchy, equals=0)
        with pytest.raises(sc.Undecided, match=r"tails are too heavy.*quantile"):
            sc.assert_variance(pareto, equals=stats.pareto(2.1).var())


def test_infinity_has_a_place_in_a_quantile():
    waits = rows(lambda rng, reps: np.where(rng.random(reps) < 0.2, np.inf, rng.random(reps)))
    sc.assert_quantile(waits, 0.4, equals=0.5)
