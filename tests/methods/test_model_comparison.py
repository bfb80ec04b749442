from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportions_ztest
from statsmodels.stats.weightstats import ztest

from simulators import model_comparison as methods

A, B = np.random.default_rng(0).normal(size=(2, 20, 7))


def test_paired_t_test_matches_scipy():
    reference = stats.ttest_rel(B, A, axis=1, alternative="greater")
    np.testing.assert_allclose(methods.t_statistic(B - A), reference.statistic)
    np.testing.assert_allclose(methods.t_test(B - A), reference.pvalue)


def test_two_sample_statistic_matches_scipy():
    reference = stats.ttest_ind(B, A, axis=1)
    np.testing.assert_allclose(methods.two_sample_t_statistic(A, B), reference.statistic)


def test_z_test_matches_statsmodels():
    d = 2.5 * A / A.std(axis=1, ddof=1, keepdims=True)
    np.testing.assert_allclose(methods.z_test(d, 2.5), ztest(d.T, alternative="larger")[1])


def test_sign_test_matches_scipy():
    expected = [stats.binomtest(k, 7, alternative="greater").pvalue for k in range(8)]
    np.testing.assert_allclose(methods.chance_of_at_least(np.arange(9), 7), [*expected, 0])


@pytest.mark.parametrize("n", [1, 3, 6])
def test_fisher_test_matches_scipy_on_every_table(n):
    counts = list(product(range(n + 1), repeat=2))
    expected = [
        stats.fisher_exact([[a, n - a], [b, n - b]], alternative="less").pvalue for a, b in counts
    ]
    np.testing.assert_allclose(methods.fisher_test(*np.transpose(counts), n), expected)


def test_two_proportion_test_matches_statsmodels():
    k_a, k_b = np.random.default_rng(0).integers(20, 60, (2, 10))
    expected = [
        proportions_ztest([a, b], [500, 500], alternative="smaller")[1]
        for a, b in zip(k_a, k_b, strict=True)
    ]
    np.testing.assert_allclose(methods.two_proportion_test(k_a, k_b, 500), expected)
