"""Looking closer when cases lean one way, and the advice that an undecided assertion gives."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from tests.harness.support import coin, normal, verdict_of

BIASED = {
    "mean": lambda x, bias: sc.assert_mean(normal(mu=x + bias), equals=x),
    "probability": lambda x, bias: sc.assert_probability(
        coin(p=x + bias * (x * (1 - x)) ** 0.5), equals=x
    ),
}


def claim(name, bias, seed, **options):
    @sc.claim("It is unbiased.", seed=seed, **options)
    @given(x=st.floats(0.2, 0.8))
    def test(x):
        sc.assert_always(coin(p=1))
        BIASED[name](x, bias)

    return test


@pytest.mark.parametrize("name", BIASED)
def test_a_fifth_of_the_resolution_in_every_case_is_refuted(name):
    verdicts = [
        verdict_of(claim(name, bias, seed)) for seed, bias in enumerate([0.004, -0.004] * 2)
    ]
    assert verdicts == ["refuted"] * 4


@pytest.mark.parametrize("budget", ["1h", 10**8])
def test_an_ample_budget_keeps_the_closer_look(budget):
    assert verdict_of(claim("mean", 0.006, seed=1, budget=budget)) == "refuted"


@pytest.mark.parametrize("name", BIASED)
def test_a_true_claim_is_left_alone(name):
    test = claim(name, 0, seed=1)
    test()
    assert not test.statclaim.search.extra


def test_an_explicit_resolution_is_left_alone():
    @sc.claim("It is unbiased.")
    @given(x=st.floats(0, 1))
    def test(x):
        sc.assert_mean(normal(mu=x + 0.004), equals=x, resolution=0.02)

    test()


def test_a_closer_look_that_stays_open_does_not_fail_a_plain_assert_on_its_evidence():
    @sc.claim("It is unbiased.", max_reps=10**6)
    @given(x=st.floats(0, 1))
    def test(x):
        assert sc.assert_mean(normal(mu=x + 0.004), equals=x).resolution > 0.01

    test()
    assert "closer" in test.statclaim.search.extra[0].settings


def test_a_closer_look_replays(pytester):
    def record():
        return json.loads((pytester.path / "out/results.json").read_text("utf-8"))["claims"][0]

    pytester.makepyfile("""
        import statclaims as sc
        from hypothesis import given, strategies as st

        @sc.claim("It is unbiased.", n_jobs=1)
        @given(n=st.integers(0, 1000))
        def test_unbiased(n):
            sim = sc.simulator(lambda rng, reps, *, n: rng.normal(0.005, size=reps))(n=n)
            sc.assert_mean(sim, equals=0)
    """)
    pytester.runpytest("--claims-seed=1", "--claims-report=out").stdout.fnmatch_lines(
        ["*leaned one way*"]
    )
    before = record()
    options = [
        word.replace('"', "") for word in before["replay"].split() if word.startswith("--claims")
    ]
    pytester.runpytest(*options, "--claims-report=out").assert_outcomes(failed=1)
    assert record()["cases"] == [before["counterexample"]]


OPEN = {
    "mean": lambda **kw: sc.assert_mean(normal(), equals=0, **kw),
    "variance": lambda **kw: sc.assert_variance(normal(), equals=1, **kw),
    "bounded": lambda **kw: sc.assert_mean(coin(p=0.5), equals=0.5, bounds=(0, 1), **kw),
    "probability": lambda **kw: sc.assert_probability(coin(p=0.95), equals=0.95, **kw),
    "quantile": lambda **kw: sc.assert_quantile(normal(), 0.5, equals=0, **kw),
    "distribution": lambda **kw: sc.assert_distribution(normal(), stats.norm(), **kw),
    "strict": lambda **kw: sc.assert_mean(normal(mu=0.03), above=0, **kw),
    "wrong": lambda **kw: sc.assert_mean(normal(mu=5), equals=0, **kw),
}


@pytest.mark.parametrize("max_reps", [2000, 20_000])
@pytest.mark.parametrize("name", OPEN)
def test_each_piece_of_advice_decides_the_assertion(name, max_reps):
    with sc.settings(max_reps=max_reps), pytest.raises(sc.Undecided) as failure:
        OPEN[name]()
    note = failure.value.evidence.note
    with sc.settings(max_reps=int(re.search(r"max_reps=(\d+) in", note)[1])):
        assert verdict_of(OPEN[name]) != "undecided"
    if resolution := re.search(r"resolution=([\d.e-]+\d)", note):
        with sc.settings(max_reps=max_reps):
            assert verdict_of(OPEN[name], resolution=float(resolution[1])) == "holds"


def test_no_resolution_is_advised_where_none_would_help():
    with sc.settings(max_reps=5000), pytest.raises(sc.Undecided, match="give budget=") as failure:
        OPEN["mean"](resolution=1e6)
    assert "resolution=" not in failure.value.evidence.note
