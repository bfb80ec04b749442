"""A budget coarsens the resolution, and nothing else."""

import json
import re
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from scipy import stats

import statclaims as sc
from statclaims import budget
from statclaims.rules import scale_free
from tests.harness.support import coin, evidence_of, normal, pair, rows, verdict_of

LAWS = {
    "normal": (stats.norm(), lambda rng: rng.normal()),
    "exponential": (stats.expon(), lambda rng: rng.exponential()),
    "chi-squared": (stats.chi2(1), lambda rng: rng.normal() ** 2),
    "lognormal": (stats.lognorm(1), lambda rng: rng.lognormal()),
}


class Costly:
    """A one-at-a-time simulator of a law, which counts its calls."""

    def __init__(self, name):
        (law, draw), self.calls = LAWS[name], 0
        self.mean, self.sd, upper = law.mean(), law.std(), law.ppf(0.95)

        @sc.simulator(batched=False)
        def fit(rng, *, n=1, shift=0):
            self.calls += 1
            x = draw(rng)
            return {"x": x + shift * self.sd, "covers": x < upper}

        self.fit = fit

    def claim(self, shift=0, **options):
        @sc.claim("It is unbiased and covers.", **options)
        @given(n=st.integers(10, 200))
        def test(n):
            sim = self.fit(n=n, shift=shift * (n > 30))
            sc.assert_mean(sim["x"], equals=self.mean)
            sc.assert_probability(sim["covers"], equals=0.95)

        return test


@pytest.mark.parametrize("law", LAWS)
def test_a_lone_assertion_reaches_a_fifth_of_a_standard_deviation(law):
    costly = Costly(law)
    for seed in range(5):
        with sc.settings(seed=seed, budget=2000):
            mean = sc.assert_mean(costly.fit()["x"], equals=costly.mean)
            chance = sc.assert_probability(costly.fit()["covers"], equals=0.95)
        assert 0.1 < mean.resolution_in_sd <= 0.2
        assert 0.1 < chance.resolution / (0.95 * 0.05) ** 0.5 <= 0.2
        assert 1e-3 < mean.rarest < 1e-2
    assert costly.calls <= 10 * 2300


@pytest.mark.parametrize("law", LAWS)
def test_a_claim_shares_its_budget_and_counts_every_call(law):
    costly, reported = Costly(law), 0
    for seed in range(5):
        test = costly.claim(budget=2000, seed=seed)
        test()
        search = test.statclaim.search
        reported += sum(case.calls for case in (*search.tried, *search.extra))
        assert all(entry.evidence.reps > 400 for case in search.tried for entry in case.entries)
    assert reported == costly.calls <= 5 * 2500


@pytest.mark.parametrize("shift", [1, -1])
@pytest.mark.parametrize("law", LAWS)
def test_a_claim_wrong_by_a_standard_deviation_is_refuted_and_shrunk(law, shift):
    costly = Costly(law)
    for seed in range(3):
        with pytest.raises(sc.Refuted, match=r"Smallest case: n=[34]\d\b"):
            costly.claim(shift, budget=2000, seed=seed)()
    assert costly.calls <= 3 * (2.5 + 8) * 2000  # to find and shrink it, and to confirm it


def test_shrinking_a_gross_error_adds_little_without_a_budget():
    costly = Costly("normal")
    test = costly.claim(100, profile="quick")
    with pytest.raises(sc.Refuted, match="Smallest case: n=31") as failure:
        test()
    held = sum(case.calls for case in test.statclaim.search.tried if case.verdict == "holds")
    assert failure.value.evidence.reps > 29_000
    assert costly.calls - held - failure.value.evidence.reps < 10_000


uniform, both = rows(lambda rng, reps: rng.random(reps)), pair(rho=0.5)
# Each is true when its argument is 0, and wrong by about that many standard deviations.
ASSERTIONS = {
    "mean": lambda e: sc.assert_mean(normal(), equals=e),
    "range": lambda e: sc.assert_mean(normal(), at_least=e, at_most=9),
    "strict": lambda e: sc.assert_mean(normal(mu=0.5), above=2 * e),
    "difference": lambda e: sc.assert_mean(normal(), equals=normal(mu=1.4 * e, sigma=1)),
    "vector": lambda e: sc.assert_mean(
        rows(lambda rng, reps: rng.normal(size=(reps, 3))), equals=[0, 0, e]
    ),
    "where": lambda e: sc.assert_mean(both["x"].where("positive"), equals=(2 / np.pi) ** 0.5 + e),
    "bounded": lambda e: sc.assert_mean(uniform, equals=0.5 + 0.3 * e, bounds=(0, 1)),
    "probability": lambda e: sc.assert_probability(coin(p=0.5), equals=0.5 + e / 2),
    "probabilities": lambda e: sc.assert_probability(
        coin(p=0.3), equals=coin(p=0.3 + e / 2 + 1e-9)
    ),
    "variance": lambda e: sc.assert_variance(normal(), equals=1 + 1.4 * e),
    "covariance": lambda e: sc.assert_covariance(both["x"], both["y"], equals=0.5 + e),
    "quantile": lambda e: sc.assert_quantile(normal(), 0.5, equals=e),
    "distribution": lambda e: sc.assert_distribution(normal(), stats.norm(e)),
    "two samples": lambda e: sc.assert_distribution(normal(), normal(mu=e)),
    "always": lambda e: sc.assert_always(coin(p=1 - e / 10)),
}


@pytest.mark.parametrize("name", ASSERTIONS)
def test_every_assertion_takes_a_budget(name):
    with sc.settings(budget=4000):
        held = ASSERTIONS[name](0)
        assert verdict_of(ASSERTIONS[name], 0.7) == "refuted"
    assert (held.budget, held.reps <= 6500) == (4000, True)
    assert name == "always" or held.resolution_in_sd <= 0.5


@pytest.mark.parametrize("name", ASSERTIONS)
def test_a_budget_that_is_too_small_names_one_that_would_do(name):
    with sc.settings(budget=130), pytest.raises(sc.Undecided, match="would do") as failure:
        ASSERTIONS[name](0)
    with sc.settings(budget=re.search(r"budget=(\d+)", failure.value.evidence.note)[1]):
        assert ASSERTIONS[name](0).verdict == "holds"


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a simulator draws, at `clock.pace` seconds a row."""

    class Clock:
        now, pace = 0.0, 0.01

        def monotonic(self):
            return self.now

    clock, run = Clock(), sc.simulation.calls.Call.run

    def slowly(call, rng, sizes, *more):
        clock.now += clock.pace * sum(sizes)
        return run(call, rng, sizes, *more)

    monkeypatch.setattr(budget, "time", clock)
    monkeypatch.setattr(sc.simulation.calls.Call, "run", slowly)
    return clock


@pytest.mark.parametrize("error", [0, 0.7])
@pytest.mark.parametrize("name", ASSERTIONS)
def test_a_time_budget_is_kept_and_replays_on_a_slower_machine(name, error, clock):
    with sc.settings(budget="40s"):
        timed = evidence_of(ASSERTIONS[name], error)
    assert timed.verdict == ("refuted" if error else "holds")
    assert clock.now <= (9 * 40 if error else 70)  # only what looks wrong may take long over it
    clock.pace *= 7
    with sc.settings(budget=timed.budget):
        assert evidence_of(ASSERTIONS[name], error) == timed


def test_a_claim_fits_its_cases_to_the_time(clock):
    for seconds, fewest, most in [(30, 2, 5), (300, 10, 20)]:
        clock.now, test = 0, Costly("normal").claim(budget=timedelta(seconds=seconds))
        test()
        assert 0.8 * seconds <= clock.now <= 1.3 * seconds
        assert fewest <= len(test.statclaim.search.tried) <= most


def test_a_slow_start_does_not_make_a_time_budget_seem_too_small(clock):
    costly, started = Costly("normal"), []

    @sc.simulator(batched=False)
    def fit(rng, *, n):
        started.append(n)
        clock.now += 8 * (len(started) == 12)  # as when workers start
        return costly.fit.__wrapped__(rng)["covers"]

    @sc.claim("It covers.", budget="30s")
    @given(n=st.integers())
    def test(n):
        sc.assert_probability(fit(n=n), equals=0.95)

    test()
    assert clock.now < 40


@pytest.mark.parametrize("name", ASSERTIONS)
def test_a_slow_machine_goes_over_a_time_budget_to_reach_a_verdict(name, clock, capsys):
    with sc.settings(budget="4s"):  # 400 rows
        timed = ASSERTIONS[name](0)
    assert clock.now <= 8 * 4
    assert capsys.readouterr().err.count("goes over its time budget") == 1
    with sc.settings(budget=timed.budget):
        assert ASSERTIONS[name](0) == timed


@pytest.mark.parametrize("pace", [1e-4, 1e-3, 2e-3, 3e-3])
def test_a_true_claim_holds_under_a_time_budget_at_any_load(pace, clock):
    clock.pace = pace
    Costly("exponential").claim(budget="0.6s")()
    assert clock.now <= 8 * 0.6


def test_a_pilot_that_was_sized_by_too_short_a_time_is_drawn_again(clock):
    noise = rows(lambda rng, reps: rng.normal(size=(reps, 2)))
    with sc.settings(budget="10s"):
        timed = sc.assert_independent(noise[:, 0], noise[:, 1])
    assert 10 < clock.now <= 80
    with sc.settings(budget=timed.budget):
        assert sc.assert_independent(noise[:, 0], noise[:, 1]) == timed


@pytest.mark.parametrize("size", [6000, "60s"])
def test_constant_rows_that_miss_stay_within_eight_budgets(size, clock):
    constant = sc.simulator(lambda rng, *, n: 1.0, batched=False, seeded=False)

    @sc.claim("It is 4.", budget=size)
    @given(n=st.integers())
    def test(n):
        sc.assert_mean(constant(n=n), equals=4)

    with pytest.raises(sc.Undecided, match="constant"):
        test()
    assert clock.now <= 8 * 60


@pytest.mark.parametrize("size", [1000, "10s"])
def test_a_case_remembered_from_a_large_budget_stays_within_eight_budgets(size, clock):
    errors, database = [0.05], InMemoryExampleDatabase()

    @sc.claim("It is centred.", cases=1)
    @settings(database=database, derandomize=False)
    @given(n=st.just(1))
    def test(n):
        sc.assert_mean(normal(), equals=errors[0])

    with sc.settings(budget=60_000), pytest.raises(sc.Refuted):
        test()
    errors[0] = clock.now = 0
    with sc.settings(budget=size):
        test()
    [remembered] = test.statclaim.search.extra
    assert 7000 < remembered.calls < 9000


def test_an_ample_budget_stops_at_the_profiles_resolution():
    with sc.settings(budget=10**7):
        evidence = sc.assert_mean(normal(), equals=0)
    assert (evidence.resolution_in_sd, evidence.reps < 300_000) == (0.02, True)


def test_rows_without_a_variance_get_no_verdict_under_a_budget_either():
    cauchy = rows(lambda rng, reps: rng.standard_cauchy(reps))
    for seed in range(10):
        with sc.settings(budget=2000, seed=seed):
            evidence = evidence_of(sc.assert_mean, cauchy, equals=3)
        assert (evidence.verdict, "too heavy" in evidence.note) == ("undecided", True)


def test_an_explicit_resolution_stays_a_requirement():
    with sc.settings(budget=2000):
        assert sc.assert_mean(normal(), equals=0, resolution=0.3).resolution == 0.3
        with pytest.raises(sc.Undecided, match="for the resolution= that was given"):
            sc.assert_mean(normal(), equals=0, resolution=0.05)


def test_a_budget_never_confirms_a_target_nearer_to_an_end_than_its_resolution():
    with sc.settings(budget=2000):
        assert verdict_of(sc.assert_probability, coin(p=0.997), at_least=0.999) != "holds"
        assert verdict_of(sc.assert_mean, coin(p=0.992), at_least=0.998) != "holds"
        assert (
            verdict_of(sc.assert_mean, rows(lambda rng, reps: np.ones(reps)), equals=2)
            == "undecided"
        )
        sc.assert_mean(rows(lambda rng, reps: np.ones(reps)), equals=1)


@given(
    n=st.integers(1, 40), p=st.floats(0.01, 0.99), delta=st.floats(0.1, 1), level=st.floats(0.3, 4)
)
@settings(max_examples=25)
def test_the_scale_free_rule_keeps_its_rate_on_any_two_point_law(n, p, delta, level):
    low, high = (np.array([0, 1]) - p) / (p * (1 - p)) ** 0.5 - delta
    held = [
        scale_free.finest_resolution(np.repeat([high, low], [k, n - k]), level) <= delta
        for k in range(n + 1)
    ]
    assert stats.binom.pmf(np.arange(n + 1), n, p) @ held <= np.exp(-level)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        *[(form, 2000) for form in (2000, 2e3, np.int64(2000), "2000", " 2,000", "2_000", "2e3")],
        *[(form, timedelta(seconds=90)) for form in ("90s", "1.5m", "1.5 min", "0.025H")],
        *[(form, timedelta(seconds=90)) for form in (pd.Timedelta("90s"), np.timedelta64(90, "s"))],
    ],
)
def test_the_ways_to_write_a_budget(given, meant):
    assert sc.config.checked_settings(budget=given) == {"budget": meant}


@pytest.mark.parametrize(
    "bad", [0, -5, 2.5, True, "", "soon", "30 days", "0s", timedelta(-1), [30]]
)
def test_a_bad_budget(bad):
    with pytest.raises(sc.UsageError, match="budget="), sc.settings(budget=bad):
        pass


SLOW = """
import os, time, statclaims as sc
from hypothesis import given, strategies as st

@sc.simulator(batched=False)
def fit(rng, *, n):
    time.sleep(float(os.environ["PACE"]))
    return rng.normal() + float(os.environ["SHIFT"]) * (n > 5)

@sc.claim("It is centred.", budget="1s", n_jobs=1)
@given(n=st.integers(1, 100))
def test_centred(n):
    sc.assert_mean(fit(n=n), equals=0)
"""


@pytest.mark.parametrize("shift", ["0", "3"])
def test_a_timed_claims_replay_command_gives_the_same_numbers(pytester, monkeypatch, shift):
    def claim():
        return json.loads((pytester.path / "out/results.json").read_text("utf-8"))["claims"][0]

    pytester.makepyfile(SLOW)
    monkeypatch.setenv("SHIFT", shift)
    monkeypatch.setenv("PACE", "0")
    outcome = pytester.runpytest_subprocess("--claims-report=out")
    before = claim()
    assert before["verdict"] == ("holds" if shift == "0" else "refuted")
    outcome.stdout.re_match_lines([r"centred +\w+ +\d+ +[\d,]+ +0\.\d+ sd +1 in \d+"])
    monkeypatch.setenv("PACE", "1e-5")
    arguments = before["replay"].partition("pytest ")[2]
    subprocess.run(f'"{sys.executable}" -m pytest {arguments} --claims-report=out', shell=True)
    assert claim()["cases"] == (before["cases"] if shift == "0" else [before["counterexample"]])
