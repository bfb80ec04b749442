"""Views whose rows would not mean what was written, and the limits on their size."""

import operator
import pickle

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import statclaims as sc
from statclaims.simulation.expressions import MAX_DEPTH
from tests.harness.support import evidence_of, normal, pair, rows


@pytest.mark.parametrize(
    "build_view",
    [
        lambda: abs(normal(mu=0) - normal(mu=0)) > 0.01,
        lambda: np.maximum(normal(), normal(mu=0.0)),
        lambda: normal() ** 2 < normal().named("control"),
        lambda: normal().map(np.exp) / normal().map(np.abs),
        lambda: normal().where(normal() > 0),
        lambda: sum(normal() for _ in range(3)),
        lambda: pair(rho=0)["x"] - pair(rho=0)["x"],
        lambda: (first := pair(rho=0))["x"] + first["y"] - pair(rho=0)["y"],
        lambda: pair(rho=0).map(operator.itemgetter("x")) - pair(rho=0)["x"],
        lambda: pair(rho=0)["x"].where(pair(rho=0)["x"] > 0),
        lambda: pair(rho=0).where(pair(rho=0)["x"] > 0)["x"],
    ],
)
def test_the_same_output_of_two_equal_calls_is_an_error(build_view):
    with pytest.raises(sc.UsageError, match=r"two equal calls.*return both from one simulator"):
        build_view()


def test_different_outputs_of_equal_calls_and_one_object_share_their_rows():
    sim = pair(rho=0.5)
    x, y, positive = sim.sample(100, rng=0).values()
    for view, expected in [
        (pair(rho=0.5)["x"] - pair(rho=0.5)["y"], x - y),
        (sim["x"] * sim["x"] + sim.map(operator.itemgetter("x")), x * x + x),
        (pair(rho=0.5)["y"].where(pair(rho=0.5)["x"] > 0), y[positive]),
        (pair(rho=0.5).where(pair(rho=0.5)["positive"])["y"], y[positive]),
        (sim["x"].where("positive") - pair(rho=0.5)["y"].where("positive"), (x - y)[positive]),
    ]:
        np.testing.assert_array_equal(view.sample(20, rng=0), expected[:20])


def test_equal_calls_may_be_compared_in_law():
    sc.assert_mean(normal() ** 2 + 1, above=normal() ** 2)


@pytest.mark.parametrize("compare", [operator.eq, operator.ne])
@pytest.mark.parametrize(
    "value", [0, 0.5, True, "heads", np.float64(0), np.zeros(2), [0, 1], pd.Series([0])], ids=repr
)
def test_equality_with_a_value_is_neither_true_nor_false(compare, value):
    for operands in [(normal(), value), (value, normal())]:
        with pytest.raises(sc.UsageError, match="has drawn nothing yet"):
            bool(compare(*operands))


log_z = normal(mu=-860)
wide = normal(sigma=12)  # exp(-x**2) underflows in 3% of rows


@pytest.mark.parametrize(
    "view",
    [
        np.exp(log_z),
        log_z.map(np.exp),
        0.5 * np.exp(log_z) ** 2,
        np.exp(log_z) * 1e300,
        (log_z > -857.5) * np.exp(log_z),
        np.exp(log_z / 2) * np.exp(log_z / 2),
        np.exp(log_z + np.array([860, 0])),
        (log_z / 7).map(lambda x: np.exp(x.astype(np.float32))),
        special.ndtr(log_z / 20),
        np.exp(log_z) <= np.exp(log_z - 1),
        np.exp(log_z - 1) >= np.exp(log_z),
        np.exp(-(wide**2)) > 0,
        wide.where(np.exp(-(wide**2)) > 0),
    ],
    ids=repr,
)
@pytest.mark.parametrize("budget", [None, 500])
def test_underflow_that_decides_the_rows_is_an_error(view, budget):
    with sc.settings(budget=budget), pytest.raises(sc.SimulatorError, match="underflows"):
        sc.assert_mean(view, equals=np.exp(-850))


def test_the_logarithm_of_an_underflow_is_an_error():
    with pytest.raises(sc.SimulatorError, match="underflows"):
        sc.assert_quantile(np.log(np.exp(log_z)), 0.5, at_most=-900)


@pytest.mark.parametrize("sigma", [12, 200])  # 3% and 89% of rows underflow
def test_underflow_among_normal_rows_is_harmless(sigma):
    x = normal(sigma=sigma)
    for kernel in (np.exp(-(x**2)), x.map(lambda x: np.exp(-(x**2)))):
        sc.assert_mean(kernel, equals=(1 + 2 * sigma**2) ** -0.5)
        sc.assert_always((kernel >= 0) & (kernel <= 1))
        expected = 2 * stats.norm.cdf(30**0.5 / sigma) - 1
        sc.assert_probability(kernel > np.exp(-30), equals=expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_cast_of_ordinary_values_is_no_underflow(dtype):
    sc.assert_mean(normal(sigma=0.01).map(lambda x: x.astype(dtype)), equals=0)


def test_exact_zeros_and_the_advised_rescaling_are_no_underflow():
    sc.assert_always(np.equal(0 * log_z, 0))
    sc.assert_mean(np.exp(log_z + 859.5), equals=1)


@pytest.mark.parametrize(
    ("sim", "reps"), [(normal(), 10**12), (rows(lambda rng, reps: rng.random((reps, 1000))), 10**6)]
)
def test_a_sample_over_the_limit_is_refused(sim, reps):
    with pytest.raises(sc.UsageError, match="at most 268,435,456 numbers"):
        sim.sample(reps)


def test_a_view_over_the_limits_is_refused_when_it_is_built():
    view = normal()
    with pytest.raises(sc.UsageError, match="limits are 10,000 and 200"):
        sum(view for _ in range(2000))
    with pytest.raises(sc.UsageError, match="limits are 10,000 and 200"):  # noqa: PT012
        for _ in range(100):
            view = view + view


def test_a_view_at_the_depth_limit_works_on_workers(eager_workers, said):
    sim = normal(mu=1)
    total = sum(sim for _ in range(MAX_DEPTH))
    assert pickle.loads(cloudpickle.dumps(total)).sample(1, rng=0) == total.sample(1, rng=0)
    expected = sc.assert_mean(total, equals=MAX_DEPTH)
    with sc.settings(n_jobs=2):
        assert evidence_of(sc.assert_mean, total, equals=MAX_DEPTH) == expected
    assert not said()


def test_underflow_is_an_error_in_a_verdict_on_few_rows():
    with pytest.raises(sc.SimulatorError, match="underflows"):
        sc.assert_quantile(np.exp(log_z), 0.5, at_most=np.exp(-900))


@pytest.mark.parametrize(
    "assertion",
    [
        lambda x, y: sc.assert_correlation(x, y, at_least=0.9),
        lambda x, y: sc.assert_covariance(x, y, equals=0),
        lambda x, y: sc.assert_independent(x, y),
    ],
)
def test_dependence_between_two_equal_calls_is_an_error(assertion):
    with pytest.raises(sc.UsageError, match="two equal calls"):
        assertion(normal(), normal())
