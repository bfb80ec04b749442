"""What can I claim of a fit that sometimes fails?"""

import numpy as np
from scipy import optimize, special

import statclaims as sc


def fit_dispersion(y):
    """The negative binomial MLE of α. It raises if the counts vary no more than Poisson ones."""

    def score(size):
        gain = special.digamma(y + size).mean() - special.digamma(size)
        return gain - np.log1p(y.mean() / size)

    return 1 / optimize.brentq(score, 1e-3, 1e4)


@sc.simulator(batched=False)
def dispersion(rng, *, alpha, n):
    y = rng.negative_binomial(1 / alpha, 1 / (1 + 3 * alpha), n)  # with a mean of 3
    try:
        return {"failed": False, "estimate": fit_dispersion(y)}
    except ValueError:  # only the failure that is expected, so that a bug still stops the test
        return {"failed": True, "estimate": np.nan}


@sc.claim("At α = 0.5, under 5% of fits fail, and the rest are biased by under 10%.", budget=4000)
def test_strong_dispersion():
    sim = dispersion(alpha=0.5, n=30)
    sc.assert_probability(sim["failed"], at_most=0.05)
    sc.assert_mean(sim["estimate"].where(~sim["failed"]), at_least=0.45, at_most=0.55)


@sc.false_claim("At α = 0.05 too, the rest are.", twin_of=test_strong_dispersion, budget=4000)
def test_weak_dispersion():
    """The fits that fail are those with the least dispersion, so the rest are too high."""
    sim = dispersion(alpha=0.05, n=30)
    sc.assert_mean(sim["estimate"].where(~sim["failed"]), at_least=0.045, at_most=0.055)
