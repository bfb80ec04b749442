"""Another simulation as the target of a variance or a quantile, and what all comparisons share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc
from statclaims.assertions.targets import RELATIONS
from tests.harness.support import evidence_of, normal, pair, verdict_of

both = pair(rho=0.5)
x, y = both["x"], both["y"]


@sc.simulator
def poisson(rng, reps, *, mean):
    return rng.poisson(mean, reps)


def test_variances_are_compared_whatever_the_means():
    sc.assert_variance(x, equals=normal(mu=1e6))
    assert sc.assert_variance(x, equals=x + 5).resolution < 1e-11
    found = sc.assert_variance((x + y) / 2, below=x)
    assert found.interval[0] < -0.25 < found.interval[1]
    wrong = evidence_of(sc.assert_variance, x * [1, 1.1], at_most=y)
    assert (wrong.verdict, wrong.component) == ("refuted", (1,))
    assert wrong.estimate[1] == pytest.approx(0.21, abs=0.04)
    assert " minus variance of " in wrong.quantity


def test_pairing_sharpens_a_comparison_of_variances():
    assert verdict_of(sc.assert_variance, x * 1.0001, at_most=x) == "refuted"
    assert verdict_of(sc.assert_variance, x, above=y) == "undecided"


def test_quantiles_are_compared_in_the_rows_units():
    cauchy = x / (y - x / 2)
    assert sc.assert_quantile(cauchy, 0.5, equals=normal(sigma=1e-3)).exact
    sc.assert_quantile(x * [1, 1], [0.5, 0.9], at_most=normal(sigma=2))
    wrong = evidence_of(sc.assert_quantile, x * [1, 1], [0.5, 0.1], at_most=normal(sigma=2))
    assert (wrong.verdict, wrong.component) == ("refuted", (1,))
    assert 0 < wrong.interval[0][1] < 1.2816 < wrong.interval[1][1]


@pytest.mark.parametrize(
    ("a", "b", "verdicts"),
    [  # equals, at_least, at_most, above, below
        (x, normal(mu=0.2), "rrhrh"),
        (x, y, "hhhuu"),
        (poisson(mean=3), poisson(mean=3.2), "hhhrr"),
        (poisson(mean=4), poisson(mean=3), "rhrhr"),
        (poisson(mean=3) * 0.1, poisson(mean=3.2) / 10, "hhhrr"),
        (x, 0 * y, "hhhuu"),
        (1 / (x > 1), 1 / (y > 2), "hhhrr"),  # both medians are infinite
    ],
    ids=str,
)
def test_medians_are_ordered_as_they_should_be(a, b, verdicts):
    for relation, expected in zip(RELATIONS, verdicts, strict=True):
        with sc.settings(profile="quick", max_reps=100_000):
            found = evidence_of(sc.assert_quantile, a, 0.5, **{relation: b})
        assert found.verdict[0] == expected, relation
        assert found.interval[0] <= found.estimate <= found.interval[1]


def test_quantiles_that_differ_by_rounding_are_undecided():
    tenths = poisson(mean=3) / 10
    with pytest.raises(sc.Undecided, match="rounding"):
        sc.assert_quantile(tenths.map(np.float32), 0.5, equals=tenths)


def test_a_view_of_narrow_rows_keeps_their_rounding_in_mind():
    a = abs(x).map(np.float32)
    with pytest.raises(sc.Undecided, match="rounding"):
        sc.assert_mean(a.map(lambda a: a * np.float32(0.1)) - a / 10, equals=0)


def test_a_budget_coarsens_a_comparison():
    with sc.settings(budget=4000):
        assert 0.03 < sc.assert_quantile(x, 0.5, equals=normal()).resolution < 0.25
        assert verdict_of(sc.assert_quantile, x, 0.5, equals=normal(mu=1)) == "refuted"
        assert sc.assert_variance(x, equals=y).reps < 8000
        assert verdict_of(sc.assert_variance, x, equals=2 * y) == "refuted"


# Each is true for t = 0, and false for any t of 1 or more.
CHECKS = {
    "ratio": lambda t: sc.assert_ratio(x + 2 + t, y + 2, equals=1),
    "events": lambda t: sc.assert_ratio(x > -t, y > 0, at_most=1),
    "trend": lambda t: sc.assert_decreasing({1: x + 1, 2: normal(), 3: y - 0.5 + t}),
    "rate": lambda t: sc.assert_rate({1: normal(mu=4), 2: normal(mu=2 + t)}, equals=-1),
    "correlation": lambda t: sc.assert_correlation(x, y + t * x, equals=0.5),
    "independence": lambda t: sc.assert_independent(x, y - x / 2 + t * x**2),
    "matrix": lambda t: sc.assert_covariance(x * [1, 1 + t], equals=1),
    "variances": lambda t: sc.assert_variance(x * (1 + t), equals=normal()),
    "quantiles": lambda t: sc.assert_quantile(x + t, 0.3, equals=normal()),
}


def test_workers_give_the_same_evidence(eager_workers, said):
    for check in CHECKS.values():
        with sc.settings(profile="quick"):
            alone = check(0)
            with sc.settings(n_jobs=2):
                assert check(0) == alone
    assert not said()


@pytest.mark.parametrize("name", CHECKS)
def test_a_claim_shrinks_to_its_simplest_false_case(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @sc.claim("It is so for every t.")
    @given(t=st.integers(0, 9))
    def claim(t):
        CHECKS[name](t)

    with sc.settings(profile="quick"), pytest.raises(sc.Refuted) as caught:
        claim()
    assert "t=1" in "\n".join(caught.value.__notes__)
