import numpy as np
import pytest
from scipy import stats

from simulators.methods import laws

REFERENCES = [
    (laws.Normal(1.5, 2), stats.norm(1.5, 2)),
    (laws.Gamma(2, 3), stats.gamma(2, scale=3)),
    (laws.Poisson(1.5), stats.poisson(1.5)),
    (laws.Uniform(), stats.uniform()),
    (laws.Beta(2, 0.5), stats.beta(2, 0.5)),
    (laws.Bernoulli(0.3), stats.bernoulli(0.3)),
    (laws.ThreePoint(0.2), stats.rv_discrete(values=([-1, 0, 1], [0.1, 0.8, 0.1]))),
]


@pytest.mark.parametrize(("law", "reference"), REFERENCES, ids=[repr(law) for law, _ in REFERENCES])
def test_law_matches_scipy(law, reference):
    assert (law.mean, law.variance) == pytest.approx((reference.mean(), reference.var()))
    x = law.draw(np.random.default_rng(0), (1000, 100))
    points = reference.ppf([0.05, 0.25, 0.5, 0.75, 0.95])
    assert [np.mean(x <= t) for t in points] == pytest.approx(reference.cdf(points), abs=0.01)


def test_correlated_pair_is_standardised():
    pair = laws.correlated_pair(np.random.default_rng(0), (200_000,), laws.Gamma(4, 3), -0.6)
    np.testing.assert_allclose(np.mean(pair, axis=1), 0, atol=0.02)
    np.testing.assert_allclose(np.cov(pair), [[1, -0.6], [-0.6, 1]], atol=0.03)
