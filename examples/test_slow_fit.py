"""Can I test a slow fit in a few seconds?"""

import numpy as np
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc

SLOPE = 0.3


@sc.simulator(batched=False)
def poisson_regression(rng, *, n, cov_type):
    """A Poisson GLM, fitted to counts that vary about four times as much as it assumes."""
    x = rng.uniform(-1, 1, n)
    y = rng.poisson(6 * np.exp(SLOPE * x) * rng.gamma(2, 1 / 2, n))
    fit = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit(cov_type=cov_type)
    low, high = fit.conf_int()[1]
    return {"slope": fit.params[1], "covers": low <= SLOPE <= high}


@sc.claim("The slope is all but unbiased, and its robust interval covers 93% or more.", budget=1200)
@given(n=st.integers(200, 400))
def test_robust_interval(n):
    sim = poisson_regression(n=n, cov_type="HC1")  # both assertions read the same fits
    sc.assert_mean(sim["slope"], at_least=0.99 * SLOPE, at_most=1.01 * SLOPE)
    sc.assert_probability(sim["covers"], at_least=0.93)


@sc.false_claim("So does the default interval.", twin_of=test_robust_interval, budget=1200)
def test_default_interval():
    sc.assert_probability(poisson_regression(n=200, cov_type="nonrobust")["covers"], at_least=0.93)
