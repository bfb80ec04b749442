"""Does my interval cover, and is it narrow enough to be of use?"""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

import statclaims as sc


@sc.simulator
def interval(rng, reps, *, method, n, p):
    limits = proportion_confint(np.arange(n + 1), n, alpha=0.05, method=method)
    low, high = np.array(limits)[:, rng.binomial(n, p, reps)]
    return {"covers": (low <= p) & (p <= high), "width": high - low}


@sc.claim("The Clopper–Pearson interval covers at least 95%, and is at most 2.2/√n wide.")
@given(n=st.integers(10, 100), p=st.floats(0.05, 0.95))
def test_clopper_pearson(n, p):
    exact = interval(method="beta", n=n, p=p)
    sc.assert_probability(exact["covers"], at_least=0.95)
    # Coverage alone would pass the useless interval [0, 1].
    sc.assert_always(exact["width"] <= 2.2 / np.sqrt(n))


@sc.false_claim("So does statsmodels' default, Wald's interval.", twin_of=test_clopper_pearson)
def test_wald_interval():
    sc.assert_probability(interval(method="normal", n=12, p=0.5)["covers"], at_least=0.95)
