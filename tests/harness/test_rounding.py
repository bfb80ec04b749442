"""Rows are taken at face value. What rounding might explain is undecided, and never a verdict."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from tests.harness.support import evidence_of, normal, rows, verdict_of

EPS16 = float(np.finfo(np.float16).eps)


def narrow(dtype, mu, sigma):
    return normal(mu=mu, sigma=sigma).map(lambda x: x.astype(dtype))


def constant(value, dtype=float):
    return rows(lambda rng, reps: np.full(reps, value, dtype))


@pytest.mark.parametrize(
    ("assertion", "sim", "target"),
    [
        (sc.assert_mean, narrow(np.float16, 6, 1), 8),
        (sc.assert_mean, narrow(np.float16, 6, 1), 6.1),
        (sc.assert_mean, narrow(np.float32, 1e4, 1), 1e4 + 0.1),
        (sc.assert_mean, narrow(np.longdouble, 6, 1), 6.1),
        (sc.assert_variance, narrow(np.float16, 0, 1), 2),
        (sc.assert_variance, narrow(np.float16, 0, 1), 1.1),
        (sc.assert_variance, narrow(np.float32, 1e4, 1), 1.3),
        (lambda sim, equals: sc.assert_quantile(sim, 0.5, equals=equals), narrow("f2", 6, 1), 6.08),
        (
            lambda sim, equals: sc.assert_distribution(sim, equals),
            narrow("f2", 6, 1),
            stats.norm(6.08),
        ),
    ],
)
def test_a_narrow_dtype_widens_no_resolution(assertion, sim, target):
    assert verdict_of(assertion, sim, equals=target) == "refuted"


@pytest.mark.parametrize("bits", [1e8, 10**8])
def test_the_parameters_widen_no_resolution(bits):
    rate = sc.simulator(lambda rng, reps, *, bits: rng.binomial(int(bits), 1e-7, reps) / bits)
    assert verdict_of(sc.assert_mean, rate(bits=bits), equals=5e-7) == "refuted"
    sc.assert_mean(rate(bits=bits), equals=1e-7)


def test_a_miss_within_a_few_narrow_ulps_asks_for_a_resolution():
    two_point = rows(lambda rng, reps: (1 + EPS16 * (rng.random(reps) < 1 / 8)).astype("f2"))
    claim = {"equals": 1 + EPS16 / 2, "bounds": (1, 1.001)}
    with pytest.raises(sc.Undecided, match=r"may be mere rounding\. Give resolution=") as failure:
        sc.assert_mean(two_point, **claim)
    low, high = failure.value.evidence.interval
    assert low <= claim["equals"] <= high
    assert verdict_of(sc.assert_mean, two_point, **claim, resolution=1e-5) == "refuted"


NOISE = {
    "absolute": lambda x: abs(x.std(axis=1) ** 2 - x.var(axis=1)),
    "norm": lambda x: np.linalg.norm(np.log(np.exp(x)) - x, axis=1),
    "far from 0": lambda x: abs((x[:, 0] + 1e6) - 1e6 - x[:, 0]),
    "float32": lambda x: abs((y := x[:, 0].astype("f4")) / 3 * 3 - y),
}


@pytest.mark.parametrize("name", NOISE)
def test_tiny_rows_against_zero_ask_for_a_resolution(name):
    noise = rows(lambda rng, reps: NOISE[name](rng.normal(size=(reps, 5))))
    for assertion in (sc.assert_mean, sc.assert_variance):
        with pytest.raises(sc.Undecided, match=r"may be mere rounding\. Give resolution="):
            assertion(noise, equals=0)
    assert verdict_of(sc.assert_quantile, noise, 0.99, equals=0) == "undecided"


def test_an_explicit_resolution_is_taken_at_its_word():
    tiny = normal(mu=1e-20, sigma=1e-20)
    sc.assert_mean(tiny, equals=0, resolution=1e-12)
    assert verdict_of(sc.assert_mean, tiny, equals=0, resolution=1e-22) == "refuted"
    assert verdict_of(sc.assert_quantile, tiny, 0.5, equals=0, resolution=0.01) == "refuted"
    assert (
        verdict_of(sc.assert_mean, constant(1 / 3, "f2"), equals=1 / 3, resolution=1e-6) != "holds"
    )
    assert sc.assert_mean(narrow("f2", 0, 1), equals=0, resolution=0.02).resolution == 0.02


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_constant_matches_its_target_rounded_to_its_dtype(dtype):
    third, next_up = constant(1 / 3, dtype), constant(np.nextafter(dtype(1 / 3), dtype(1)), dtype)
    sc.assert_mean(third, equals=1 / 3)
    sc.assert_mean(third, equals=1 / 3, bounds=(0, 1 / 3))
    sc.assert_quantile(third, 0.5, equals=1 / 3)
    assert verdict_of(sc.assert_mean, next_up, equals=1 / 3) == "undecided"
    assert verdict_of(sc.assert_quantile, next_up, 0.5, equals=1 / 3) == "undecided"
    assert verdict_of(sc.assert_mean, third, above=1 / 3) == "undecided"


def test_bounds_are_not_widened_by_a_narrow_dtype():
    with pytest.raises(sc.SimulatorError, match="outside bounds"):
        sc.assert_mean(constant(1.05, "f2"), equals=1, bounds=(0, 1))


def test_a_distribution_that_only_rounding_moves_is_undecided():
    sc.assert_distribution(rows(lambda rng, reps: rng.random(reps, np.float32)), stats.uniform())
    assert (
        verdict_of(sc.assert_distribution, narrow("f2", 1000, 1), stats.norm(1000)) == "undecided"
    )
    tenths = rows(lambda rng, reps: rng.integers(10, size=reps) / 10)
    assert verdict_of(sc.assert_distribution, tenths.map(np.float32), tenths) == "undecided"


# Each takes the rows, the target and a power of two that both have been multiplied by.
ASSERTIONS = {
    "mean": lambda sim, t, k: evidence_of(sc.assert_mean, sim, equals=t * k),
    "at most": lambda sim, t, k: evidence_of(sc.assert_mean, sim, at_most=t * k),
    "bounded": lambda sim, t, k: evidence_of(
        sc.assert_mean, sim, equals=t * k, bounds=((t - 16) * k, (t + 16) * k)
    ),
    "variance": lambda sim, t, k: evidence_of(sc.assert_variance, sim, at_most=1e-6 * k * k),
    "median": lambda sim, t, k: evidence_of(sc.assert_quantile, sim, 0.5, equals=t * k),
    "law": lambda sim, t, k: evidence_of(
        sc.assert_distribution, sim, stats.norm(t * k, k), resolution=0.1
    ),
}


@pytest.mark.parametrize("name", ASSERTIONS)
@given(
    dtype=st.sampled_from([np.float16, np.float32, np.float64]),
    mu=st.sampled_from([0, 1e-7, 1 / 3, 6.1, 1000.3]),
    sigma=st.sampled_from([0, 1e-17, 1e-7, 1e-3, 1]),
    miss=st.sampled_from([0, 0, 0, 1e-15, 1e-7, 1e-4, 0.05]),
    power=st.integers(-200, 200),
)
@settings(max_examples=50)
def test_what_holds_is_not_refuted_once_cast_or_scaled(name, dtype, mu, sigma, miss, power):
    sim, check, k = narrow(dtype, mu, sigma), ASSERTIONS[name], 2.0**power
    with sc.settings(profile="quick", max_reps=60_000):
        if check(sim, mu + miss, 1).verdict == "holds":
            assert check(sim.map(np.float64), mu + miss, 1).verdict != "refuted"
            assert check(sim.map(lambda x: x.astype(float) * k), mu + miss, k).verdict != "refuted"
