"""Ratios of means, trends and rates."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statclaims as sc
from statclaims.rules.comoments import CoMoments
from statclaims.rules.summaries import Moments
from tests.harness.support import coin, evidence_of, normal, pair, rows, verdict_of

both = pair(rho=0.5)
x, y = both["x"], both["y"]
SIZES = (10, 40, 160)


@sc.simulator
def map_error(rng, reps, *, n, lam):
    return rng.normal(2, size=(reps, n)).sum(axis=1) / (n + lam) - 2


@sc.simulator
def location(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return {"mean": x.mean(axis=1), "median": np.median(x, axis=1)}


@sc.simulator
def laplace_mechanism(rng, reps, *, count, scale):
    return count + scale * rng.laplace(size=reps)


def test_the_map_bias_falls_like_one_over_n():
    errors = {n: map_error(n=n, lam=1) for n in SIZES}
    sc.assert_increasing(errors)  # from below, towards 0
    found = sc.assert_rate(errors, at_least=-1.1, at_most=-0.9)
    slopes = np.log([11 / 41, 41 / 161]) / np.log(4)
    assert (found.interval[0] < slopes).all()
    assert (slopes < found.interval[1]).all()
    assert found.grid == SIZES


def test_a_penalty_that_grows_with_n_is_refuted_at_a_named_pair():
    errors = {n: map_error(n=n, lam=n).named("error") for n in SIZES}
    with pytest.raises(sc.Refuted) as caught:
        sc.assert_rate(errors, at_least=-1.1, at_most=-0.9)
    headline, claimed = str(caught.value).splitlines()[:2]
    assert headline == "refuted: log-log slope of the mean from error at 40 to error at 160"
    assert "between -1.1 and -0.9" in claimed
    assert caught.value.evidence.estimate == pytest.approx([0, 0], abs=0.01)


def test_the_absolute_error_falls_like_the_root_of_n():
    errors = {n: abs(location(n=n)["mean"]) for n in SIZES}
    sc.assert_decreasing(errors)
    sc.assert_rate(errors, equals=-0.5)
    wrong = evidence_of(sc.assert_rate, errors, equals=-1)
    assert wrong.verdict == "refuted"
    assert wrong.estimate == pytest.approx([-0.5, -0.5], abs=0.03)


def test_the_efficiency_of_the_median():
    sim = location(n=101)
    errors = sim["mean"] ** 2, sim["median"] ** 2
    sc.assert_ratio(*errors, at_least=0.62, at_most=0.66)
    wrong = evidence_of(sc.assert_ratio, *errors, at_least=0.73, at_most=0.77)
    assert wrong.verdict == "refuted"
    assert 0.55 < wrong.interval[0] < 2 / np.pi < wrong.interval[1] < 0.73
    assert "ratio of the means of location(n=101)['mean']**2 and" in str(wrong)


@pytest.mark.parametrize(
    ("scale", "verdict", "ratio"),
    [(1, "holds", np.e), (0.5, "refuted", np.e**2), (0, "refuted", np.inf)],
)
def test_the_laplace_mechanism_is_private_only_with_enough_noise(scale, verdict, ratio):
    """With no noise it is a fault that diffprivlib once had."""
    a, b = (laplace_mechanism(count=count, scale=scale) >= 1 for count in (1, 0))
    found = evidence_of(sc.assert_ratio, a, b, at_most=np.e)
    assert (found.verdict, found.exact) == (verdict, True)
    assert found.interval[0] <= ratio <= found.interval[1]
    assert (found.interval[0] > np.e) == (verdict == "refuted")


@pytest.mark.parametrize(
    "claim", [{"equals": 0.5}, {"at_least": 1}, {"at_most": 1}, {"above": -3}, {"below": 0}]
)
@pytest.mark.parametrize("budget", [None, 1000])
def test_a_denominator_of_mean_zero_gets_no_verdict(claim, budget):
    cases = [(x, y, None), (x + 1, y, None), (x + 1, 0 * y, None), (x > 9, y > 9, None)]
    for a, b, bounds in [*cases, (abs(np.tanh(x)), np.tanh(y), (-1, 1))]:
        with (
            sc.settings(max_reps=100_000, budget=budget),
            pytest.raises(sc.Undecided, match="be 0"),
        ):
            sc.assert_ratio(a, b, **claim, bounds=bounds)


@settings(max_examples=15)
@given(
    means=st.tuples(*[st.sampled_from([-3, -0.5, 0.5, 2])] * 2),
    units=st.tuples(*[st.sampled_from([1e-40, 1, 1e9])] * 2),
)
def test_ratios_keep_their_direction_in_any_units_and_signs(means, units):
    a, b = (x + means[0]) * units[0], (y + means[1]) * units[1]
    ratio = means[0] * units[0] / (means[1] * units[1])
    with sc.settings(profile="quick", max_reps=500_000):
        found = sc.assert_ratio(a, b, equals=ratio)
        assert found.interval[0] < ratio < found.interval[1]
        assert found.resolution <= abs(ratio) / 4
        sc.assert_ratio(a, b, below=ratio + abs(ratio) / 2)
        assert verdict_of(sc.assert_ratio, a, b, at_least=ratio + abs(ratio) / 2) == "refuted"


def test_bounds_make_a_ratio_exact_whatever_the_signs():
    a, b = np.tanh(x) / 2 + 0.3, np.tanh(y) / 2 - 0.4
    assert sc.assert_ratio(a, b, equals=-0.75, bounds=(-1, 1)).exact
    assert verdict_of(sc.assert_ratio, a, b, at_most=-0.8, bounds=(-1, 1)) == "refuted"
    with pytest.raises(sc.SimulatorError, match="outside bounds"):
        sc.assert_ratio(a, b, equals=-0.75, bounds=(0, 1))


@pytest.mark.parametrize("seed", range(3))
def test_rare_events_do_not_hold_at_a_resolution_as_large_as_their_ratio(seed):
    with sc.settings(seed=seed, max_reps=2 * 10**6):
        assert verdict_of(sc.assert_ratio, coin(p=2e-4), coin(p=1e-4), at_most=1.1) != "holds"
        assert verdict_of(sc.assert_ratio, coin(p=2e-4), coin(p=0.5), at_most=1e-4) != "holds"


def test_rows_in_proportion_are_judged_up_to_rounding():
    b = x**2
    assert sc.assert_ratio(b / 3, b, equals=1 / 3).resolution < 1e-12
    sc.assert_ratio(b / 3, b, at_least=1e-3, at_most=1e6)
    assert verdict_of(sc.assert_ratio, b / 3, b, equals=0.33333) == "refuted"
    narrow = b.map(np.float32)
    with pytest.raises(sc.Undecided, match="rounding"):
        sc.assert_ratio(narrow.map(lambda b: b * np.float32(0.1)), narrow, equals=0.1)


def test_vectors_are_judged_by_component():
    a, b = (x + 2) * [1, 2, 3], y.map(lambda y: (y > 0).astype("uint8") + 1)
    sc.assert_ratio(a, b, equals=pd.Series([4, 8, 12]) / 3)
    assert evidence_of(sc.assert_ratio, a, b, equals=[4 / 3, 3, 4]).component == (1,)
    sims = {n: abs(x) * [1 / n, 1 / min(n, 2)] for n in (1, 2, 4)}
    sc.assert_rate(sims, equals=[[-1, -1], [-1, 0]])
    wrong = evidence_of(sc.assert_rate, sims, equals=-1)
    assert (wrong.verdict, wrong.component) == ("refuted", (1, 1))
    assert re.search(r"at 2 to .* at 4, component \[1\]\n", str(wrong))


def test_a_trend_is_sorted_by_its_parameter_and_names_the_pair_that_breaks_it():
    means = {0.3: 1.0, np.float64(0.1): 3.0, 0.4: 1.5, 0.2: 2.0}
    wrong = evidence_of(sc.assert_decreasing, {t: normal(mu=mu) for t, mu in means.items()})
    assert (
        wrong.quantity == "change in the mean from normal(mu=1.0) at 0.3 to normal(mu=1.5) at 0.4"
    )
    assert wrong.verdict == "refuted"
    assert wrong.estimate == pytest.approx([-1, -1, 0.5], abs=0.05)
    assert verdict_of(sc.assert_increasing, {1: x, 2: y}) == "undecided"


def test_trends_and_rates_of_events_are_exact():
    events = {n: coin(p=0.4 / n) for n in (1, 2, 4)}
    assert sc.assert_decreasing(events).exact
    assert sc.assert_rate(events, equals=-1).exact
    assert verdict_of(sc.assert_rate, events, equals=-0.8) == "refuted"


@pytest.mark.parametrize("budget", [None, 2000])
@pytest.mark.parametrize(
    ("later", "message"),
    [(normal(mu=-0.5), "changes sign"), (normal(mu=0), "may be 0"), (0 * x, "may be 0")],
)
def test_a_mean_that_changes_sign_or_vanishes_has_no_rate(later, message, budget):
    for claim in ({"equals": -1}, {"at_most": 0}, {"at_least": 0}):
        with (
            sc.settings(max_reps=150_000, budget=budget),
            pytest.raises(sc.Undecided, match=message),
        ):
            sc.assert_rate({1: normal(mu=1), 2: later}, **claim)


def test_a_budget_coarsens_a_ratio_or_a_rate():
    errors = {n: abs(location(n=n)["mean"]) for n in (1, 16)}
    with sc.settings(budget=3000):
        ratio, rate = sc.assert_ratio(x + 2, y + 4, equals=0.5), sc.assert_rate(errors, equals=-0.5)
        assert 0.01 < ratio.resolution < 0.06
        assert 0.02 < rate.resolution[0] <= 0.25
        assert max(ratio.reps, rate.reps) < 5000
        assert verdict_of(sc.assert_ratio, x + 2, y + 4, equals=0.6) == "refuted"
        assert verdict_of(sc.assert_rate, errors, equals=-1) == "refuted"
        sc.assert_decreasing(errors)


def test_guards_see_a_draw_that_a_ratio_shares_between_rows():
    sim = rows(lambda rng, reps: rng.normal(size=(reps, 2)) + 3 + [rng.normal(), 0])
    with pytest.raises(sc.SimulatorError, match="not independent"):
        sc.assert_ratio(sim[:, 0], sim[:, 1], equals=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sc.assert_ratio(x, 2, equals=1), "needs a simulation"),
        (lambda: sc.assert_ratio(x, y, equals=x), "must be a number"),
        (lambda: sc.assert_ratio(x, y), "no target"),
        (lambda: sc.assert_ratio(x * 1j, y, equals=1), "complex"),
        (lambda: sc.assert_decreasing([x, y]), "dict from two or more numbers"),
        (lambda: sc.assert_decreasing({1: x}), "dict from two or more numbers"),
        (lambda: sc.assert_increasing({"9": x, "10": y}), "dict from two or more numbers"),
        (lambda: sc.assert_increasing({1: x, 2: normal}), "Call it first"),
        (lambda: sc.assert_rate({0: x, 1: y}, equals=1), "above 0"),
        (lambda: sc.assert_rate({1: x, 2: y}, equals=[1, 2]), "does not fit"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(sc.UsageError, match=message):
        call()


@given(st.integers(0, 99), st.integers(1, 59), st.sampled_from([1e-150, 1, 1e150]))
def test_comoments_merge_and_combine_as_the_rows_do(seed, cut, unit):
    rng = np.random.default_rng(seed)
    terms, weights = rng.exponential(size=(3, 2, 60)).cumsum(axis=0) * unit, rng.normal(size=(3, 2))
    first, second = (
        CoMoments.of(part, Moments.of(part.reshape(6, -1))) for part in np.split(terms, [cut], 2)
    )
    found = (first + second).combined(weights, np.arange(2))
    direct = Moments.of(np.einsum("tk,tkn->kn", weights, terms))
    np.testing.assert_allclose([found.mean, found.root], [direct.mean, direct.root], rtol=1e-9)
    assert (found.low <= direct.low + 1e-9 * unit).all()
    assert (found.high >= direct.high - 1e-9 * unit).all()
