"""The pictures that a claim gets with no drawing code."""

import contextlib
import json
import math
import time
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import stats

import statclaims as sc
from statclaims.claiming.domain import Domain
from statclaims.claiming.pictures import allowance, planning
from statclaims.claiming.pictures.allowance import RUN_SHARE
from statclaims.claiming.typical import survey
from statclaims.reports import charts
from statclaims.rules import estimates


@pytest.fixture(autouse=True)
def _time_to_spare(monkeypatch):
    monkeypatch.setattr(allowance, "RUN_SHARE", 1e6)
    monkeypatch.setattr(planning, "CLAIM_SHARE", 1e6)
    monkeypatch.setattr(planning, "EXTRAS_SECONDS", 1e6)
    yield
    pyplot.close("all")


@sc.simulator
def normal(rng, reps, *, mu=0.0, sigma=1.0, n=1):
    return rng.normal(mu, sigma, size=(reps, n)).mean(axis=1)


@sc.simulator
def pair(rng, reps, *, rho=0.6):
    x, e = rng.normal(size=(2, reps))
    return {"x": x, "y": rho * x + math.sqrt(1 - rho**2) * e, "e": e}


def claimed(test, **options):
    return sc.claim("It is so.", cases=2, profile="quick", **options)(test)


def fields_of(test, **fixtures):
    with contextlib.suppress(AssertionError):
        test(**fixtures)
    return json.loads(json.dumps(planning.picture_fields(test.statclaim), allow_nan=False))


def pictures_of(test, **fixtures):
    return {picture["parameter"]: picture for picture in fields_of(test, **fixtures)["pictures"]}


def misses(series):
    """By how many half-widths of its interval each estimate lies outside the claimed range."""
    y, low, high, least, most = np.array(
        [series[name] for name in ("y", "low", "high", "least", "most")], float
    )
    return np.fmax(np.fmax(least - y, y - most), 0) / np.maximum((high - low) / 2, 1e-12)


def test_points_follow_the_claimed_curve_along_each_parameter():
    @claimed
    @given(n=st.integers(1, 30), sigma=st.floats(0.5, 4))
    def test(n, sigma):
        sc.assert_variance(normal(n=n, sigma=sigma).named("the mean"), equals=sigma**2 / n)

    found = pictures_of(test)
    assert set(found) == {"n", "sigma"}
    [chart] = found["n"]["charts"]
    [series] = chart["series"]
    assert (chart["x_label"], charts.y_title(chart)) == ("n", "variance of the mean")
    sigma = float(found["n"]["held"]["sigma"])
    np.testing.assert_allclose(series["least"], sigma**2 / np.array(chart["x"]), rtol=1e-4)
    assert len(chart["x"]) >= 6
    assert misses(series).max() < 2.5


def test_a_twins_wrong_curve_is_drawn_where_it_was_refuted():
    @sc.false_claim("It falls like 1/n².", twin_of=claimed(lambda: None), profile="quick")
    @given(n=st.integers(2, 30), sigma=st.floats(0.5, 4))
    def twin(n, sigma):
        sc.assert_variance(normal(n=n, sigma=sigma), equals=sigma**2 / n**2)

    picture = pictures_of(twin)["n"]
    assert picture["held"]["sigma"] == twin.statclaim.search.decisive.params["sigma"]
    assert misses(picture["charts"][0]["series"][0]).min() > 5


VECTOR = sc.simulator(lambda rng, reps: rng.normal(size=(reps, 2)) * [1, 2])()
FRAME = sc.simulator(lambda rng, reps: pd.DataFrame({"a": rng.random(reps, np.float32)}))()
SINGLE = sc.simulator(lambda rng: rng.integers(2), batched=False)()
COMPLEX = sc.simulator(lambda rng, reps: np.exp(1j * rng.uniform(0, np.pi, reps)))()
LETTER = sc.simulator(lambda rng, reps: rng.choice(["a", "b"], reps, p=[0.3, 0.7]))()
COUNT = sc.simulator(lambda rng, reps: rng.poisson(3, reps))()
SQUARES = {n: normal(n=n) ** 2 for n in (1, 4, 16)}
KINDS = {
    "mean": lambda: sc.assert_mean(normal(mu=3), equals=3),
    "frame": lambda: sc.assert_mean(FRAME["a"], equals=0.5),
    "one at a time": lambda: sc.assert_probability(SINGLE, equals=0.5),
    "complex": lambda: sc.assert_mean(COMPLEX, equals=2j / np.pi),
    "where": lambda: sc.assert_mean((x := normal()).where(x > 0), equals=(2 / np.pi) ** 0.5),
    "range": lambda: sc.assert_probability(normal() > 0, at_least=0.49, at_most=0.51),
    "variance": lambda: sc.assert_variance(VECTOR, equals=[1, 4]),
    "covariance": lambda: sc.assert_covariance(pair()["x"], 2 * pair()["y"], equals=1.2),
    "matrix": lambda: sc.assert_covariance(VECTOR, equals=[[1, 0], [0, 4]]),
    "correlation": lambda: sc.assert_correlation(pair()["x"], 2 * pair()["y"], equals=0.6),
    "ratio": lambda: sc.assert_ratio(normal(mu=6), normal(mu=3), equals=2),
    "quantile": lambda: sc.assert_quantile(normal(), 0.975, equals=1.959964),
    "density": lambda: sc.assert_distribution(normal(sigma=2), stats.norm(0, 2)),
    "counts": lambda: sc.assert_distribution(COUNT, stats.poisson(3)),
    "margins": lambda: sc.assert_distribution(VECTOR, stats.norm(0, [1, 2])),
    "joint": lambda: sc.assert_distribution(VECTOR, stats.multivariate_normal([0, 0], [1, 4])),
    "labels": lambda: sc.assert_frequencies(LETTER, {"a": 0.3, "b": 0.7}),
    "independence": lambda: sc.assert_independent(pair()["x"], pair()["e"]),
    "rate": lambda: sc.assert_rate(SQUARES, equals=-1),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_true_assertion_lies_on_its_claim(kind):
    [chart] = pictures_of(claimed(lambda: KINDS[kind]()))[""]["charts"]
    [series] = chart["series"]
    assert None not in series["y"] + series["least"]
    assert misses(series).max() < 3
    assert charts.layout(chart).series[0].claimed
    assert sc.plot_claim(claimed(lambda: KINDS[kind]())).axes[0].lines


def test_a_comparison_shows_both_sides_under_names_that_differ():
    @claimed
    @given(mu=st.floats(1, 2))
    def test(mu):
        sc.assert_mean(normal(mu=mu, n=2), below=normal(mu=2 * mu, n=2))

    [chart] = pictures_of(test)["mu"]["charts"]
    np.testing.assert_allclose(chart["series"][1]["y"], 2 * np.array(chart["x"]), atol=0.1)
    assert charts.claim_in_words(chart) == (
        "the mean for “normal (mu=…)” is below that for “normal (mu=…)”"
    )


def test_coverage_is_measured_on_fresh_rows_to_half_a_point():
    @given(level=st.floats(0.5, 0.99))
    def test(level):
        sc.assert_probability(abs(normal()) < stats.norm.ppf(0.5 + level / 2), at_least=0.01)

    test = claimed(test, tags=["coverage"])
    [chart] = pictures_of(test)["level"]["charts"]
    [series] = chart["series"]
    assert test.statclaim.search.tried[0].rows < 1000
    assert (np.subtract(series["high"], series["low"]) / 2).max() <= 0.005
    np.testing.assert_allclose(series["y"], chart["x"], atol=0.01)


def test_an_erratum_is_measured_again_at_the_component_that_refuted_it():
    @sc.false_claim("Both are 1.", twin_of=claimed(lambda: None), tags=["erratum"])
    def erratum():
        sc.assert_mean(normal(), equals=0)
        sc.assert_variance(VECTOR, equals=1)

    fresh = fields_of(erratum)["fresh"]
    assert fresh["reps"] == 40_000
    assert fresh["charts"][0]["series"][0]["y"] == [pytest.approx(4, abs=0.15)]


@pytest.mark.parametrize("budget", [300, 2000])
def test_pictures_take_at_most_a_quarter_of_a_budget(budget):
    calls = []
    coin = sc.simulator(lambda rng, *, p, q: calls.append(p) or rng.random() < p, batched=False)

    @given(p=st.floats(0.3, 0.7), q=st.integers(0, 20))
    def test(p, q):
        sc.assert_probability(coin(p=p, q=q), at_least=0.01)

    test = claimed(test, budget=budget)
    test()
    calls.clear()
    found = planning.picture_fields(test.statclaim)["pictures"]
    assert len(calls) <= budget / 4
    assert bool(found) == (budget == 2000)


def test_a_run_with_no_time_to_spare_runs_no_test_again(monkeypatch):
    monkeypatch.setattr(allowance, "RUN_SHARE", 0)
    runs = []
    test = claimed(lambda: runs.append(sc.assert_mean(normal(), equals=0)))
    assert pictures_of(test) == {}
    assert len(runs) == 1


def test_pictures_stop_when_their_time_is_up(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(allowance, "RUN_SHARE", RUN_SHARE)
    monkeypatch.setattr(planning, "_RUN", allowance.RunAllowance())
    planning._RUN.started = 0.0

    @sc.simulator(batched=False)
    def slow(rng, *, p, q):
        clock[0] += 1
        return rng.random() < p

    @claimed
    @given(p=st.floats(0.3, 0.7), q=st.integers(0, 20))
    def test(p, q):
        sc.assert_probability(slow(p=p, q=q), equals=p, resolution=0.15)

    test()
    verdict = clock[0]
    planning.picture_fields(test.statclaim)
    assert verdict < clock[0] <= 1.5 * verdict


def test_a_test_that_is_run_again_keeps_its_fixtures_patches_and_arguments(capsys):
    @claimed
    @mock.patch("math.tau", 5.0)
    @given(mu=st.floats(1, 2), seen=st.just([]).map(list))
    def test(offset, mu, seen):
        print("noise")
        seen.append(1)
        sc.assert_mean(normal(mu=mu + offset + len(seen)), equals=mu + math.tau)

    test(offset=4)
    capsys.readouterr()
    [picture] = planning.picture_fields(test.statclaim)["pictures"]
    assert misses(picture["charts"][0]["series"][0]).max() < 2.5
    assert capsys.readouterr().out == ""


def test_points_off_the_domain_are_left_out():
    @claimed
    @given(n=st.integers(1, 30), far=st.floats(2, 9) | st.floats(-9, -2))
    def test(n, far):
        assume(n < 12)
        sc.assert_mean(normal(mu=far, n=n), equals=far)

    found = pictures_of(test)
    assert max(found["n"]["charts"][0]["x"]) < 12
    assert min(map(abs, found["far"]["charts"][0]["x"])) >= 1.9


def test_a_test_that_draws_as_it_runs_gets_no_picture():
    @claimed
    @given(data=st.data())
    def test(data):
        mu = data.draw(st.floats(0, 1))
        sc.assert_mean(normal(mu=mu), equals=mu)

    assert pictures_of(test) == {}


def surveyed(test):
    test = claimed(test)
    return survey(Domain(test.statclaim.test, test, (), {}))


@pytest.mark.parametrize("low", [-1e6, -0.37, 0, 1e-4, 0.9, 12345.678])
@pytest.mark.parametrize("width", [1e-3, 0.099, 7, 1e6])
def test_a_range_is_followed_within_its_ends(low, width):
    found = surveyed(given(x=st.floats(low, low + width))(lambda x: None))
    values = found.along("x")
    assert values == sorted(set(values))
    assert all(low <= value <= low + width for value in [*values, found.typical["x"]])


def test_the_typical_case_is_off_the_edges_or_is_the_first_example():
    domain = given(p=st.floats(0, 1), odd=st.integers(0, 30).map(lambda k: 2 * k + 1))
    found = surveyed(domain(lambda p, odd: None))
    assert 0.2 < found.typical["p"] < 0.8
    assert found.typical["odd"] > 1
    assert all(value % 2 for value in found.along("odd"))
    chosen = surveyed(example(p=0.1, odd=7)(domain(lambda p, odd: None)))
    assert chosen.typical == {"p": 0.1, "odd": 7}


@pytest.mark.parametrize(
    ("estimate", "truth"),
    [
        (lambda x, y: estimates.mean(x**2), 1),
        (lambda x, y: estimates.chance(x > 1), stats.norm.sf(1)),
        (estimates.covariance, 0.6),
        (estimates.correlation, 0.6),
        (lambda x, y: estimates.ratio(x + 2, y + 4), 0.5),
        (lambda x, y: estimates.quantile(x, np.full(len(x), 0.9)), stats.norm.ppf(0.9)),
    ],
)
def test_intervals_cover_about_95_percent(estimate, truth):
    x, e = np.random.default_rng(0).normal(size=(2, 2000, 500))
    _, low, high = estimate(x, 0.6 * x + 0.8 * e)
    assert 0.93 < np.mean((low <= truth) & (truth <= high)) < 0.975


def variance_of_the_mean(n, sigma):
    sc.assert_variance(normal(n=n, sigma=sigma), equals=sigma**2 / n)


VARIANCE = claimed(given(n=st.integers(1, 30), sigma=st.floats(0.5, 4))(variance_of_the_mean))


def test_a_claim_is_plotted_at_the_values_given():
    figure = sc.plot_claim(VARIANCE, "n", np.array([100, 1, 10]), case={"sigma": 10})
    claim = figure.axes[0].lines[-1]
    np.testing.assert_allclose(claim.get_xydata(), [[1, 100], [10, 10], [100, 1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"along": "m"}, "no parameter 'm'. It has n, sigma"),
        ({"along": "n", "values": 5}, "a list of its values"),
        ({"along": "n", "values": []}, "a list of its values"),
        ({"along": "n", "values": [-1]}, "is not a variance"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(arguments, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.plot_claim(VARIANCE, **arguments)


def test_a_test_that_acts_on_verdicts_gets_no_picture():
    @claimed
    def test():
        with pytest.raises(sc.Refuted):
            sc.assert_probability(normal() > 0, equals=0.9)

    assert pictures_of(test) == {}


def test_a_chosen_case_is_the_one_that_is_held():
    test = claimed(given(n=st.integers(1, 30), sigma=st.floats(0.5, 4))(variance_of_the_mean))
    test.statclaim.replay = "sigma=10"
    assert float(pictures_of(test)["n"]["held"]["sigma"]) == 10


@pytest.mark.parametrize("batched", [True, False])
def test_rows_from_the_global_generator_are_not_repeated(batched):
    drawn = []

    def draw(size=None):
        drawn.extend(np.atleast_1d(rows := np.random.random(size)))  # noqa: NPY002
        return rows

    many, one = sc.simulator(block=50), sc.simulator(batched=False)
    uniform = many(lambda rng, reps: draw(reps)) if batched else one(lambda rng: draw())
    sc.plot_claim(claimed(lambda: sc.assert_mean(uniform(), equals=0.5)), reps=500)
    assert len(set(drawn)) == len(drawn) >= 500


def test_the_assertion_and_the_component_that_failed_are_drawn():
    wide = sc.simulator(lambda rng, reps, mu: rng.normal(mu, size=(reps, 100)))

    @claimed
    @given(mu=st.floats(1, 2))
    def test(mu):
        for level in (0.2, 0.4, 0.6, 0.8):
            sc.assert_quantile(normal(mu=mu), level, equals=stats.norm(mu).ppf(level))
        sc.assert_mean(wide(mu=mu), equals=mu + (np.arange(100) == 50))

    found = pictures_of(test)
    assert set(found) == {"", "mu"}
    for picture in found.values():
        assert max(misses(series).max() for series in picture["charts"][0]["series"]) > 5


WRONG_IN_THE_SECOND = {
    "margins": lambda: sc.assert_distribution(VECTOR, stats.norm(0, [1, 3])),
    "one law": lambda: sc.assert_distribution(VECTOR, stats.norm()),
    "joint": lambda: sc.assert_distribution(VECTOR, stats.multivariate_normal([0, 0], [1, 9])),
    "independence": lambda: sc.assert_independent(VECTOR, VECTOR[:, 1] ** 2),
    "rate": lambda: sc.assert_rate(
        {n: VECTOR**2 / [n, n**2] for n in (1, 4, 16)}, equals=-1, resolution=0.1
    ),
    "matrix": lambda: sc.assert_covariance(VECTOR, equals=np.eye(2)),
}


@pytest.mark.parametrize("kind", WRONG_IN_THE_SECOND)
def test_an_erratum_about_a_vector_shows_the_component_that_is_wrong(kind):
    found = fields_of(claimed(lambda: WRONG_IN_THE_SECOND[kind](), tags=["erratum"]))
    assert misses(found["pictures"][0]["charts"][0]["series"][0]).max() > 3
    [series] = found["fresh"]["charts"][0]["series"]
    assert misses(series).min() > 3
    assert "[1" in series["name"]


def test_fresh_rows_that_agree_with_an_erratum_are_not_its_evidence():
    shift = [1.0]
    is_below = sc.simulator(lambda rng, reps: rng.normal(size=reps) < 9 - 9 * shift[0])
    test = claimed(lambda: sc.assert_probability(is_below(), equals=1))
    test.statclaim.tags = ["erratum"]
    with pytest.raises(sc.Refuted):
        test()
    shift[0] = 0.0  # as if the event that refuted it were too rare to come again
    assert planning.picture_fields(test.statclaim)["fresh"] is None


@pytest.mark.parametrize(("mu", "sigma"), [(1e9, 5e-3), (0, 1e25), (0, 1e-25)])
def test_a_histogram_spans_its_rows_at_any_scale(mu, sigma):
    law = stats.norm(mu, sigma)
    test = claimed(lambda: sc.assert_distribution(normal(mu=mu, sigma=sigma), law))
    [chart] = pictures_of(test)[""]["charts"]
    assert 4 < np.ptp(chart["x"]) / sigma < 5


@pytest.mark.parametrize(("low", "high"), [(1e-30, 1e-20), (0, 1e-12), (1e10, 1e11)])
def test_a_range_of_very_small_or_large_numbers_is_followed(low, high):
    values = surveyed(given(x=st.floats(low, high))(lambda x: None)).along("x")
    assert len(values) > 2
    assert all(low <= value <= high for value in values)


def test_a_plot_reads_its_case_and_values_as_check_does():
    figure = sc.plot_claim(VARIANCE, "n", np.logspace(0, 2, 3), case="sigma=10")
    np.testing.assert_allclose(figure.axes[0].lines[-1].get_ydata(), [100, 10, 1])


def test_a_plot_takes_fixtures_and_says_which_values_it_left_out():
    class Tests:
        @claimed
        @given(n=st.integers(1, 30))
        def test(self, sigma, n):
            variance_of_the_mean(n, sigma)

    with pytest.warns(UserWarning, match="at n=0, .* ZeroDivisionError"):
        figure = sc.plot_claim(Tests().test, "n", [0, 1, 4], case={"sigma": 2})
    np.testing.assert_allclose(figure.axes[0].lines[-1].get_xydata(), [[1, 4], [4, 1]])


def test_an_infinite_parameter_is_on_no_numeric_axis():
    @claimed
    @example(x=math.inf)
    @given(x=st.floats(0, 3))
    def test(x):
        sc.assert_probability(normal() < x, equals=stats.norm.cdf(x))

    assert max(pictures_of(test)["x"]["charts"][0]["x"]) <= 3
    ticks = sc.plot_claim(test, "x", [0, math.inf]).axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["0", "inf"]


SEVENTHS = [k / 7 for k in range(40)]


@pytest.mark.parametrize(
    "strategy", [st.sampled_from(SEVENTHS), st.integers(0, 39).map(lambda k: k / 7)]
)
def test_no_value_is_made_up_between_those_of_a_discrete_domain(strategy):
    found = surveyed(given(x=strategy)(lambda x: None))
    assert len(found.along("x")) > 5
    assert {found.typical["x"], *found.along("x")} <= set(SEVENTHS)


def test_a_rare_condition_gets_rows_enough():
    test = claimed(lambda: sc.assert_mean((x := normal()).where(x > 2), above=2))
    assert pictures_of(test)[""]["reps"] > 50
