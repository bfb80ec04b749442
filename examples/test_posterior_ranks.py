"""Is my posterior calibrated?

Draw the parameter from the prior and the data given it. Among draws from a correct posterior,
the parameter's rank is then uniform (simulation-based calibration).
"""

from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc

DRAWS = 19


@sc.simulator
def rank(rng, reps, *, n, laplace=False):
    """A Poisson rate with a Gamma(2, 1) prior, after n counts."""
    rate = rng.gamma(2, size=(reps, 1))
    a, b = 2 + rng.poisson(n * rate), 1 + n
    if laplace:
        draws = stats.norm.rvs((a - 1) / b, (a - 1) ** 0.5 / b, (reps, DRAWS), random_state=rng)
    else:
        draws = stats.gamma.rvs(a, scale=1 / b, size=(reps, DRAWS), random_state=rng)
    return (draws < rate).sum(axis=1)


@sc.claim("Draws from the conjugate posterior give uniform ranks.")
@given(n=st.integers(1, 50))
def test_conjugate_posterior(n):
    sc.assert_frequencies(rank(n=n), range(DRAWS + 1))


@sc.false_claim("So do draws from its Laplace approximation.", twin_of=test_conjugate_posterior)
@given(n=st.integers(1, 3))
def test_laplace_approximation(n):
    sc.assert_frequencies(rank(n=n, laplace=True), range(DRAWS + 1))
