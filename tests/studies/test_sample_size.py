import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc
from statclaims import purpose


@sc.simulator
def any_six(rng, reps, *, n):
    return rng.binomial(n, 1 / 6, reps) > 0


def likely(n):
    sc.assert_probability(any_six(n=n), at_least=0.75)


def test_gives_the_evidence_on_both_sides():
    with sc.settings(seed=1, n_jobs=1):
        found = sc.sample_size(likely, 1, 1000)
    assert found.n == 8  # (5/6)⁷ = 0.279 and (5/6)⁸ = 0.233
    assert (found.evidence.verdict, found.evidence.params) == ("holds", {"n": 8})
    assert (found.evidence_below.verdict, found.evidence_below.params) == ("refuted", {"n": 7})
    assert "assuming" in repr(found)


@given(st.lists(st.integers(0, 10**9), min_size=3, max_size=3).map(sorted))
def test_finds_any_threshold_in_few_checks(ends):
    (low, threshold, high), calls = ends, []

    def check(n):
        calls.append(n)
        assert n >= threshold

    found = sc.sample_size(check, low, high)
    assert (found.n, found.monotone) == (threshold, True)
    assert len(set(calls)) == len(calls) < 80
    assert low <= min(calls) <= max(calls) <= high


def test_moves_past_saw_teeth():
    def check(n):
        assert n >= 15
        assert n not in (17, 18, 23)

    found = sc.sample_size(check, 1, 100)
    assert (found.n, found.monotone) == (24, False)
    assert "Not monotone" in repr(found)


def test_plain_assertions_count_wherever_they_are_made():
    scope = {}
    exec("def check(n): assert n > 3", scope)  # as Python compiles it, and not pytest
    assert sc.sample_size(scope["check"], 5, 9).n == 5
    assert sc.sample_size(lambda n: scope["check"](n), 1, 9).n == 4


def test_no_assertion_is_set_aside_inside_a_claim():
    def check(n):
        assert not purpose.current().in_claim

    with purpose.serving(in_claim=True):
        assert sc.sample_size(check, 1, 2).n == 1


def test_a_range_that_is_too_low_raises_the_refutation():
    with sc.settings(seed=1), pytest.raises(sc.Refuted, match="even at high=5"):
        sc.sample_size(likely, 1, 5)


@pytest.mark.parametrize(
    ("check", "low", "high", "message"),
    [
        (lambda n: n > 3, 1, 9, "Assert it instead"),
        (lambda n: any_six(n=n), 1, 9, "Assert it instead"),
        (lambda n: None, 1, 9, "asserted nothing"),
        (lambda n: print(any_six(n=n).sample(5)), 1, 9, "asserted nothing"),
        (lambda n: likely(n) if n > 12 else None, 1, 20, r"check\(1\) asserted nothing"),
        (lambda n: likely(n) if n < 4 else None, 1, 20, r"check\(7\) asserted nothing"),
        (likely, 9, 1, "at least 9"),
        (likely, 0.5, 9, "whole number"),
        (any_six(n=1), 1, 9, "function of n"),
    ],
)
def test_bad_calls(check, low, high, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.sample_size(check, low, high)


def test_assertions_and_sizes_load_no_tables_or_plots():
    code = (
        "import sys, statclaims as sc\n"
        "coin = sc.simulator(lambda rng, reps: rng.random(reps) < 0.5)\n"
        "sc.sample_size(lambda n: sc.assert_probability(coin(), equals=0.5), 1, 1)\n"
        "assert not {'pandas', 'matplotlib', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
