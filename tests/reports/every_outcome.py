"""Coins and <b>averages</b>.

A user's claims, with every outcome that a report must show. It ends as if by Ctrl-C.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc


@sc.simulator
def heads(rng, reps, *, p):
    return rng.random(reps) < p


@sc.simulator
def z_interval_covers(rng, reps, *, n, known):
    x = rng.normal(size=(reps, n))
    sd = 1 if known else x.std(axis=1, ddof=1)
    return abs(x.mean(axis=1)) <= 1.959964 * sd / np.sqrt(n)


@sc.claim(
    "A coin lands heads with probability p.", domain="p from 0.1 to 0.9", source="Stats 1: Coins"
)
@given(p=st.floats(0.1, 0.9))
def test_coin(p):
    """Each flip is one uniform draw."""
    sc.assert_probability(heads(p=p), equals=p)


@sc.figure(of=test_coin)
def running_share(ax):
    """The share of heads settles."""
    ax.plot(np.cumsum(heads(p=0.5).sample(20)) / np.arange(1, 21))
    ax.set_axis_off()


@sc.figure(of=test_coin)
def broken(ax):
    raise ValueError("no ink")


@sc.claim("With σ known, x̄ ± 1.96σ/√n covers 95%.", source="Stats 1: Intervals", tags=["coverage"])
@given(n=st.integers(2, 9))
def test_known_sigma(n):
    sc.assert_probability(z_interval_covers(n=n, known=True), equals=0.95)


@sc.false_claim("Every coin is fair.", twin_of=test_coin, source="Stats 1: Coins", tags=["erratum"])
@given(p=st.floats(0.1, 0.3))
def test_all_fair(p):
    """Only p = ½ is."""
    sc.assert_probability(heads(p=p), equals=0.5)


@sc.claim("With σ estimated, it still does.", part_of=test_known_sigma, tags=["coverage"])
@given(n=st.integers(3, 9))
def test_estimated_sigma(n):
    sc.assert_probability(z_interval_covers(n=n, known=False), equals=0.95)


@sc.false_claim("It covers 90% or more.", twin_of=test_known_sigma)
def test_weak_twin():
    sc.assert_probability(z_interval_covers(n=4, known=True), at_least=0.9)


@sc.claim("A fair coin favours heads.")
def test_tie():
    sc.assert_probability(heads(p=0.5), above=0.5)


@sc.claim("<script>alert(1)</script> | $x$ and *y* cost $5 — 平均 Ελληνικά")
@pytest.mark.parametrize("k", [1, 2])
def test_arithmetic(k):
    assert k * k == k, "squares grow"


def column(name):
    return {}[name]


@sc.simulator
def survey(rng, reps):
    return rng.choice(column("no such column"), size=reps)


@sc.claim("This one raises.")
def test_faulty():
    sc.assert_mean(survey(), equals=0)


@sc.claim("This one is skipped.", source="Stats 1: Bootstrap")
def test_skipped():
    pytest.skip("needs the survey data")


@sc.claim("This one is cut off.", source="Stats 1: Regression")
def test_cut_off():
    raise KeyboardInterrupt


@sc.claim("This one never starts.")
def test_never_started():
    sc.assert_probability(heads(p=0.5), equals=0.5)
