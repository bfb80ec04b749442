"""Correlations, covariance matrices and independence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statclaims as sc
from statclaims.rules.association import EventCorrelation
from tests.harness.support import evidence_of, normal, pair, rows, verdict_of

both = pair(rho=0.5)
x, y = both["x"], both["y"]
other = y - x / 2  # independent of x
DESIGN = np.vander(np.linspace(0, 1, 12), 3)


@sc.simulator
def summary(rng, reps, *, law, n):
    x = getattr(rng, law)(size=(reps, n))
    return {"mean": x.mean(axis=1), "variance": x.var(axis=1, ddof=1)}


@sc.simulator
def order_statistics(rng, reps, *, n):
    return np.sort(rng.random((reps, n)), axis=1)


@sc.simulator
def least_squares(rng, reps, *, sigma):
    y = DESIGN @ [1, 2, 3] + rng.normal(0, sigma, (reps, len(DESIGN)))
    weights, squares = np.linalg.lstsq(DESIGN, y.T)[:2]
    return {"weights": weights.T, "squares": squares}


@pytest.mark.parametrize("n", [3, 30])
def test_mean_and_variance_are_independent_only_for_normal_data(n):
    sim = summary(law="normal", n=n)
    found = sc.assert_independent(sim["mean"], sim["variance"])
    assert (found.exact, found.interval[0], found.resolution) == (True, 0, 0.02)
    sim = summary(law="uniform", n=n)
    sc.assert_correlation(sim["mean"], sim["variance"], equals=0)
    with pytest.raises(sc.Refuted, match=r"The events .*x.* and .*y.* have the correlation") as e:
        sc.assert_independent(sim["mean"], sim["variance"])
    assert 0 < e.value.evidence.interval[0] < e.value.evidence.estimate < 1


def test_neighbouring_order_statistics_have_their_correlation():
    sim, i = order_statistics(n=5), np.arange(1, 5)
    known = np.sqrt(i * (5 - i) / ((i + 1) * (6 - i)))
    sc.assert_correlation(sim[:, :-1], sim[:, 1:], equals=known)
    wrong = evidence_of(sc.assert_correlation, sim[:, 1], sim[:, 2], equals=0)
    assert wrong.verdict == "refuted"
    assert 0.6 < wrong.interval[0] < known[1] < wrong.interval[1] < 0.8
    assert "correlation of order_statistics(n=5)[:, 1] and" in str(wrong)


def test_least_squares_weights_have_their_covariance():
    fit, matrix = least_squares(sigma=2), 4 * np.linalg.inv(DESIGN.T @ DESIGN)
    found = sc.assert_covariance(fit["weights"], equals=matrix)
    np.testing.assert_allclose(found.estimate, matrix, rtol=0.03)
    with pytest.raises(sc.Refuted, match=r"covariance matrix of .*, component \[0, 1\]"):
        sc.assert_covariance(fit["weights"], equals=np.diag(np.diag(matrix)))
    assert sc.assert_independent(fit["weights"], fit["squares"]).estimate.shape == (3, 1)


def test_a_large_covariance_matrix_is_judged_in_every_entry():
    sim, matrix = rows(lambda rng, reps: rng.normal(size=(reps, 20)) + 1e6), np.eye(20)
    with sc.settings(profile="quick"):
        sc.assert_covariance(sim, equals=matrix)
        matrix[19, 18] = 0.2
        assert evidence_of(sc.assert_covariance, sim, equals=matrix).component == (19, 18)


@settings(max_examples=20)
@given(
    rho=st.sampled_from([-0.999999, -0.7, 0, 0.2, 0.99]),
    unit=st.sampled_from([1e-100, 1, 1e100]),
    offset=st.sampled_from([0, 1e6]),
)
def test_a_correlation_has_no_units(rho, unit, offset):
    sim, step = pair(rho=rho), 0.1 * (1 - rho**2)
    a, b = (sim["x"] + offset) * unit, sim["y"] / 7
    with sc.settings(profile="quick", max_reps=500_000):
        found = sc.assert_correlation(a, b, equals=rho)
        assert found.interval[0] < rho < found.interval[1] < found.interval[0] + 2 * step
        assert verdict_of(sc.assert_correlation, a, b, at_least=rho + step) == "refuted"


def test_a_perfect_correlation_holds_and_a_nearly_perfect_one_is_told_from_it():
    sc.assert_correlation(x, 1 - 3 * x, equals=-1)
    assert verdict_of(sc.assert_correlation, x, x + other / 1000, equals=1) == "refuted"
    narrow = x.map(np.float32), (x / 3).map(np.float32)
    assert verdict_of(sc.assert_correlation, *narrow, equals=1) != "refuted"


@pytest.mark.parametrize("budget", [None, 1000])
@pytest.mark.parametrize("constant", [0 * y, 0 * y + 0.1, y + 0.3 - y, y > 9])
def test_a_constant_gets_no_verdict(constant, budget):
    with sc.settings(max_reps=40_000, budget=budget):
        with pytest.raises(sc.Undecided, match="constant"):
            sc.assert_correlation(y, constant, equals=0)
        with pytest.raises(sc.Undecided, match="constant"):
            sc.assert_independent(constant, y)


def test_rare_events_do_not_hold_as_uncorrelated():
    a, b = x > 3.2, (x > 3.5) | (other > 2.9)
    assert verdict_of(sc.assert_correlation, a, b, equals=0) == "refuted"
    assert verdict_of(sc.assert_independent, a, b) == "refuted"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (x, abs(x)),
        (x, x * np.sign(other)),
        (x, np.sin(30 * x)),
        (x, other * (1 + 0.2 * abs(x))),
        (np.floor(x) % 3, np.floor(x) % 2),
        (x * [1, 0] + other * [0, 1], other * [1, 0] + x * [0, 1]),
    ],
    ids=str,
)
def test_dependence_without_correlation_is_refuted(a, b):
    assert verdict_of(sc.assert_independent, a, b) == "refuted"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (abs(x), x > 0),
        (x > 2, other > -2),
        (np.floor(x).map(np.int8), np.maximum(other, 0).map(np.float16)),
        (1 / np.floor(x), np.tan(9 * other) * 1e200),
        (np.floor(x) / 10 + other - other, other),  # rounding smears the atoms by `other`
        (np.exp(1j * x), other),
        (x.where(other > 0), other.where(other > 0)),
    ],
    ids=str,
)
def test_independent_outputs_hold_whatever_their_ties_tails_or_types(a, b):
    with sc.settings(profile="quick"):
        sc.assert_independent(a, b)


@pytest.mark.parametrize(("p", "q"), [(0.5, 0.5), (0.06, 0.06), (0.03, 0.9), (0.01, 0.5)])
@pytest.mark.parametrize("rho", [0, 0.05, -0.03])
def test_event_correlations_keep_their_rate_at_every_look(p, q, rho):
    """On both sides of the truth, at a level of 10%. They must also reject a little further out."""
    joint = p * q + rho * np.sqrt(p * (1 - p) * q * (1 - q))
    chances, runs, level = [joint, p - joint, q - joint, 1 - p - q + joint], 400, np.log(10)
    cells = np.random.default_rng(0).multinomial(1000, chances, (40, 2 * runs)).cumsum(axis=0)
    side, every, ever = np.repeat([1.0, -1.0], runs), np.arange(2 * runs), False
    for look, (a, b, c, _) in enumerate(cells.transpose(0, 2, 1), 1):
        shares = np.array([a + b, a + c, a]) / (1000 * look)
        with np.errstate(all="ignore"):
            found = EventCorrelation(1000 * look, shares, np.full(2 * runs, 0.03), level + 1)
            rejects = found.log_e(np.full(2 * runs, rho), side, every) >= level
            assert (rejects == (found.reach(side, level) <= -side * rho)).all()
        ever |= rejects
    assert ever.reshape(2, -1).mean(axis=1).max() < 0.1
    assert (found.log_e(rho - 0.05 * side, side, every) >= level).mean() > 0.95


def test_a_budget_coarsens_them():
    with sc.settings(budget=6000):
        found = sc.assert_independent(x, other)
        assert 0.05 < found.resolution < 0.5
        assert "left out events" in found.note
        assert verdict_of(sc.assert_independent, x, x**2) == "refuted"
    with sc.settings(budget=2000):
        assert 0.05 < sc.assert_correlation(x, y, equals=0.5).resolution < 0.25
        assert verdict_of(sc.assert_correlation, x, y, equals=0) == "refuted"
        vector = x * [1, 0] + y * [0, 1]
        assert sc.assert_covariance(vector, equals=[[1, 0.5], [0.5, 1]]).reps < 5000
        assert verdict_of(sc.assert_covariance, vector, equals=np.eye(2)) == "refuted"
    with sc.settings(budget=500):
        assert verdict_of(sc.assert_independent, x, x**2) != "holds"


@pytest.mark.parametrize(
    "check",
    [
        lambda sim: sc.assert_correlation(sim[:, 0], sim[:, 1], equals=0),
        lambda sim: sc.assert_independent(sim[:, 0], sim[:, 1]),
        lambda sim: sc.assert_covariance(sim, equals=np.eye(2)),
    ],
)
def test_guards_see_a_dependence_that_is_drawn_once_for_a_call(check):
    @sc.simulator
    def signed(rng, reps):
        z = rng.normal(size=reps)
        return np.column_stack([z, z * rng.choice([-1, 1])])

    with pytest.raises(sc.SimulatorError, match="not independent"):
        check(signed())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sc.assert_correlation(x, normal(), equals=0), "same replications"),
        (lambda: sc.assert_independent(x, y.where(x > 0)), "same replications"),
        (lambda: sc.assert_independent(x, 3), "needs a simulation"),
        (lambda: sc.assert_independent(both, y), "Pick one"),
        (lambda: sc.assert_independent(x * np.ones(30), y * np.ones(30)), "over the limit"),
        (lambda: sc.assert_correlation(x, y, equals=1.5), "not a correlation"),
        (lambda: sc.assert_covariance(x, equals=1), "needs vectors"),
        (lambda: sc.assert_covariance(x * [1, 2], equals=[1, 4]), "must be a matrix"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(sc.UsageError, match=message):
        call()
