"""Test-set scores of two models, and the significance tests that compare them.

Every test is one-sided. A difference is B's error minus A's, so a large one says A is better.
"""

from math import comb

import numpy as np
from numpy.random import Generator
from scipy import special

import statclaims as sc
from simulators.methods.laws import Normal, correlated_pair

BOUNDARY = 0.1  # between the two classes on (0, 1), which leaves room for risks up to 0.9


def t_statistic(d: np.ndarray) -> np.ndarray:
    """d̄/(s/√n) for each row of differences; it has n − 1 degrees of freedom."""
    n = d.shape[1]
    return d.mean(axis=1) / (d.std(axis=1, ddof=1) / np.sqrt(n))


def two_sample_t_statistic(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The pooled t statistic for two samples of n; it has 2n − 2 degrees of freedom."""
    n = a.shape[1]
    pooled = (a.var(axis=1, ddof=1) + b.var(axis=1, ddof=1)) / 2
    return (b.mean(axis=1) - a.mean(axis=1)) / np.sqrt(2 * pooled / n)


def t_test(d: np.ndarray) -> np.ndarray:
    """The p-value of the t-test that each row of differences has mean 0."""
    return special.stdtr(d.shape[1] - 1, -t_statistic(d))


def z_test(d: np.ndarray, sigma: float) -> np.ndarray:
    """The p-value of the same test when the standard deviation is known."""
    z = d.mean(axis=1) / (sigma / np.sqrt(d.shape[1]))
    return special.ndtr(-z)


def chance_of_at_least(k: np.ndarray, n: int) -> np.ndarray:
    """P(Bin(n, ½) ≥ k), for k from 0 to n + 1: the sign test's p-value for k positive signs."""
    tails = [sum(comb(n, j) for j in range(i, n + 1)) / 2**n for i in range(n + 2)]
    return np.array(tails)[k]


def fisher_test(k_a: np.ndarray, k_b: np.ndarray, n: int) -> np.ndarray:
    """Fisher's exact p-value for k_a and k_b mistakes on two small test sets of n.

    It is the chance that A gets at most k_a when all the mistakes are dealt out at random.
    Counting in integers keeps a p-value of 1/20 from rounding to just over 0.05.
    """

    def p_value(a: int, b: int) -> float:
        return sum(comb(n, j) * comb(n, a + b - j) for j in range(a + 1)) / comb(2 * n, a + b)

    return np.array([[p_value(a, b) for b in range(n + 1)] for a in range(n + 1)])[k_a, k_b]


def two_proportion_test(k_a: np.ndarray, k_b: np.ndarray, n: int) -> np.ndarray:
    """The p-value of the pooled z-test for k_a and k_b mistakes on two large test sets of n."""
    pooled = (k_a + k_b) / (2 * n)
    z = (k_b / n - k_a / n) / np.sqrt(2 * pooled * (1 - pooled) / n)
    return special.ndtr(-z)


def mistakes_on_test_set(rng: Generator, reps: int, risk: float, m: int) -> np.ndarray:
    """The mistakes on m points x ~ U(0, 1) of a threshold that is `risk` away from the true one."""
    x = rng.random((reps, m))
    label, prediction = x > BOUNDARY, x > BOUNDARY + risk
    return (prediction != label).sum(axis=1)


@sc.simulator
def mistake_counts(
    rng: Generator, reps: int, *, risk_a: float, risk_b: float, m: int
) -> dict[str, np.ndarray]:
    """How many of m test examples each model gets wrong, each on a test set of its own."""
    return {
        "a": mistakes_on_test_set(rng, reps, risk_a, m),
        "b": mistakes_on_test_set(rng, reps, risk_b, m),
    }


@sc.simulator
def t_test_p_value(rng: Generator, reps: int, *, gap: float, sigma: float, n: int) -> np.ndarray:
    """The t-test's p-value on n differences from N(gap, σ²)."""
    return t_test(rng.normal(gap, sigma, (reps, n)))


@sc.simulator
def sign_test_rejects(
    rng: Generator, reps: int, *, gap: float, n: int, alpha: float
) -> dict[str, np.ndarray]:
    """Whether the sign test rejects at level α, on n differences from N(gap, 1).

    The p-value is the chance of as many positive signs or more. The faulty one counts only more.
    """
    positive = (rng.normal(gap, 1, (reps, n)) > 0).sum(axis=1)
    return {
        "proper": chance_of_at_least(positive, n) <= alpha,
        "faulty": chance_of_at_least(positive + 1, n) <= alpha,
    }


@sc.simulator
def z_test_rejects(
    rng: Generator, reps: int, *, gap: float, sigma: float, n: int, alpha: float
) -> dict[str, np.ndarray]:
    """Whether the z-test on n differences from N(gap, σ²) finds for A, and its mirror for B."""
    d = rng.normal(gap, sigma, (reps, n))
    return {"for_a": z_test(d, sigma) <= alpha, "for_b": z_test(-d, sigma) <= alpha}


@sc.simulator
def paired_comparison(
    rng: Generator,
    reps: int,
    *,
    means: tuple[float, float],
    sigma: float,
    rho: float,
    n: int,
    alpha: float,
) -> dict[str, np.ndarray]:
    """The mean difference of n correlated Gaussian error pairs, and which t-tests reject."""
    u, v = correlated_pair(rng, (reps, n), Normal(), rho)
    a, b = means[0] + sigma * u, means[1] + sigma * v
    d = b - a
    return {
        "difference": d.mean(axis=1),
        "paired": t_statistic(d) > special.stdtrit(n - 1, 1 - alpha),
        "unpaired": two_sample_t_statistic(a, b) > special.stdtrit(2 * n - 2, 1 - alpha),
    }


@sc.simulator
def small_test_sets(
    rng: Generator, reps: int, *, risk_a: float, risk_b: float, n: int
) -> dict[str, np.ndarray]:
    """Each model's mistakes on n examples of its own, and Fisher's p-value for A being better."""
    k_a = mistakes_on_test_set(rng, reps, risk_a, n)
    k_b = mistakes_on_test_set(rng, reps, risk_b, n)
    return {"a": k_a, "b": k_b, "p_value": fisher_test(k_a, k_b, n)}


@sc.simulator
def large_test_sets(
    rng: Generator, reps: int, *, risk_a: float, risk_b: float, n: int
) -> np.ndarray:
    """The z-test's p-value for A being better, when each model has n examples of its own."""
    # A million examples in each replication are affordable only as counts of mistakes. The claim
    # test-error-is-binomial checks their law on data.
    k_a, k_b = rng.binomial(n, risk_a, reps), rng.binomial(n, risk_b, reps)
    return two_proportion_test(k_a, k_b, n)
