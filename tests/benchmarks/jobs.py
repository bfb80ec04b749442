"""The jobs to time, each as an assertion and as the smallest fixed-size test in plain NumPy.

Both run the same vectorised code. The fixed-size test has the same error rates and resolution,
is told the variance, and draws from `default_rng` in batches that fit the cache.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import statclaims as sc
from simulators.bayesian_regression import credible_interval_covers
from simulators.estimators import hoeffding_interval_covers, sample_mean
from simulators.generalisation import ols_errors
from simulators.methods.laws import Normal, Uniform
from simulators.regularisation import ridge_weights
from tests import fixed_size

W = (1.0,) * 5


class Job(NamedTuple):
    simulator: Callable
    params: dict
    draws: int  # random numbers in a row
    check: Callable  # of the simulation and the resolution's share
    size: Callable  # of the fixed-size test, for that share
    passes: Callable  # that test, given its rows and the share
    pick: Callable | None = None  # of the outputs

    def assertion(self, share):
        sim = self.simulator(**self.params)
        return self.check(sim.map(self.pick) if self.pick else sim, share)

    def batches(self, reps, rng=None):
        rng, batch = np.random.default_rng(rng), max(2**16 // self.draws, 1)
        for start in range(0, reps, batch):
            outputs = self.simulator.__wrapped__(rng, min(batch, reps - start), **self.params)
            yield self.pick(outputs) if self.pick else outputs

    def fixed(self, share, reps):
        assert self.passes(self.batches(reps), share, reps)


def close(total, reps, target, step):
    return np.all(abs(total / reps - target) < 0.6 * step)


def mean_job(simulator, params, draws, target, sd, **more):
    return Job(
        simulator,
        params,
        draws,
        lambda sim, share: sc.assert_mean(sim, equals=target, resolution=share * sd),
        lambda share: fixed_size.for_mean(share, components=np.size(target)),
        lambda rows, share, n: close(sum(x.sum(axis=0) for x in rows), n, target, share * sd),
        **more,
    )


def probability_job(simulator, params, draws, p):
    sd = math.sqrt(p * (1 - p))
    return Job(
        simulator,
        params,
        draws,
        lambda sim, share: sc.assert_probability(sim, equals=p, resolution=share * sd),
        lambda share: fixed_size.for_probability(p, share * sd),
        lambda rows, share, n: close(sum(map(np.count_nonzero, rows)), n, p, share * sd * 1.05),
    )


def _uniform_mean_within(radius, n):
    """By the Edgeworth series, whose next term is far below the resolution."""
    z = radius * math.sqrt(12 * n)
    return 2 * (stats.norm.cdf(z) + stats.norm.pdf(z) * (z**3 - 3 * z) / (20 * n)) - 1


HEADLINE = {
    "mean of 100 normals": mean_job(sample_mean, {"law": Normal(1, 2), "n": 100}, 100, 1, 0.2),
    "ridge weights": mean_job(
        ridge_weights,
        {"n": 50, "w": W, "sigma": 1.0, "lam": 10.0},
        50,
        np.full(5, 50 / 60),
        50**0.5 / 60,
    ),
    # At δ = 0.05 the interval all but always covers, which a few hundred rows settle.
    "Hoeffding interval covers": probability_job(
        hoeffding_interval_covers,
        {"law": Uniform(), "n": 100, "delta": 0.99},
        100,
        _uniform_mean_within(math.sqrt(math.log(2 / 0.99) / 200), 100),
    ),
    "credible interval covers": probability_job(
        credible_interval_covers,
        {"n": 20, "sigma": 1.0, "sigma0": 1.0, "w_mean": 0.0, "w_sd": 1.0},
        21,
        0.95,
    ),
    "training and test error": mean_job(
        ols_errors,
        {"n": 50, "w": W, "sigma": 1.0},
        100,
        np.array([0.9, 1.1]),
        np.sqrt([2 * 45, 2 * 45 + 8 * 5]) / 50,
        pick=lambda errors: np.column_stack([errors["train"], errors["test"]]),
    ),
}


@sc.simulator
def t_test_rejects(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return abs(x.mean(axis=1)) * n**0.5 > special.stdtrit(n - 1, 0.95) * x.std(axis=1, ddof=1)


@sc.simulator
def exponential_mean(rng, reps, *, n):
    return rng.exponential(size=(reps, n)).mean(axis=1)


@sc.simulator
def cauchy_median(rng, reps, *, n):
    return np.median(rng.standard_cauchy((reps, n)), axis=1)


@sc.simulator
def share_of_heads(rng, reps, *, n):
    return (rng.random((reps, n)) < 0.3).mean(axis=1)


@sc.simulator
def random_walk(rng, reps, *, steps):
    return rng.normal(size=(reps, steps)).cumsum(axis=1)


@sc.simulator
def two_means(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return {"all": x.mean(axis=1), "half": x[:, : n // 2].mean(axis=1)}


def _kolmogorov(rows, share, n):
    cdf = special.gammainc(30, 30 * np.sort(np.concatenate(list(rows))))
    return abs(cdf - np.arange(n) / n).max() < 0.3 * share


_SQUARES_SD = (2 + 6 / 40) ** 0.5 / 40
_PRODUCT_SD = 3**0.5 / 60

OTHERS = {
    "size of a t-test": probability_job(t_test_rejects, {"n": 25}, 25, 0.1),
    "variance of a mean": Job(
        exponential_mean,
        {"n": 40},
        40,
        lambda sim, share: sc.assert_variance(sim, equals=1 / 40, resolution=share * _SQUARES_SD),
        fixed_size.for_mean,
        lambda rows, share, n: close(
            np.concatenate(list(rows)).var(), 1, 1 / 40, share * _SQUARES_SD
        ),
    ),
    "median of Cauchy medians": Job(
        cauchy_median,
        {"n": 15},
        15,
        lambda sim, share: sc.assert_quantile(sim, 0.5, equals=0, resolution=share / 2),
        lambda share: fixed_size.for_probability(0.5, share / 2),
        lambda rows, share, n: close(sum((x <= 0).sum() for x in rows), n, 0.5, share / 2),
    ),
    "distribution of a mean": Job(
        exponential_mean,
        {"n": 30},
        30,
        lambda sim, share: sc.assert_distribution(
            sim, stats.gamma(30, scale=1 / 30), resolution=share / 2
        ),
        lambda share: fixed_size.for_distribution(share / 2),
        _kolmogorov,
    ),
    "bounded mean": mean_job(share_of_heads, {"n": 200}, 200, 0.3, (0.21 / 200) ** 0.5)._replace(
        check=lambda sim, share: sc.assert_mean(
            sim, equals=0.3, bounds=(0, 1), resolution=share * (0.21 / 200) ** 0.5
        )
    ),
    "covariance of two means": Job(
        two_means,
        {"n": 60},
        60,
        lambda sim, share: sc.assert_covariance(
            sim["all"], sim["half"], equals=1 / 60, resolution=share * _PRODUCT_SD
        ),
        fixed_size.for_mean,
        lambda rows, share, n: close(
            sum(x["all"] @ x["half"] for x in rows), n, 1 / 60, share * _PRODUCT_SD
        ),
    ),
    # No test can do with fewer rows than the fixed-size one here, so 1 is the best ratio possible.
    "always positive": Job(
        exponential_mean,
        {"n": 200},
        200,
        lambda sim, share: sc.assert_always(sim.map(lambda x: x > 0), resolution=share**2),
        lambda share: math.ceil(math.log(fixed_size.FALSE_PASS) / math.log1p(-(share**2))),
        lambda rows, share, n: all((x > 0).all() for x in rows),
    ),
    "1,000 components": mean_job(
        random_walk, {"steps": 1000}, 1000, np.zeros(1000), np.sqrt(np.arange(1, 1001))
    ),
}


@sc.simulator
def best_arm(rng, reps, *, n):
    return ARMS[rng.normal(size=(reps, len(ARMS), n)).mean(axis=2).argmax(axis=1)]


@sc.simulator
def ranking(rng, reps, *, n):
    return rng.normal(size=(reps, 4, n)).mean(axis=2).argsort(axis=1)


@sc.simulator
def hashed(rng, reps, *, buckets):
    return rng.integers(buckets, size=(reps, 30)).sum(axis=1) % buckets


@sc.simulator
def t_test_p_value(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return special.stdtr(n - 1, x.mean(axis=1) * n**0.5 / x.std(axis=1, ddof=1))


@sc.simulator
def both_means(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return np.column_stack([x.mean(axis=1), x[:, : n // 2].mean(axis=1)])


def frequency_job(simulator, params, draws, labels, number):
    """`number` numbers a batch's labels, from 0 up."""
    k = len(labels)
    step = (k / 6) ** 0.25 / 2

    def passes(rows, share, n):
        counts = sum(np.bincount(number(x), minlength=k) for x in rows)
        return special.chdtrc(k - 1, ((counts - n / k) ** 2).sum() / (n / k)) > 1e-12

    return Job(
        simulator,
        params,
        draws,
        lambda sim, share: sc.assert_frequencies(sim, labels, resolution=share * step),
        lambda share: fixed_size.for_frequencies(k, share * step),
        passes,
    )


def cdf_job(simulator, params, draws, claim, cdfs, sides=2):
    """`cdfs` gives the reference's CDF at the rows, along each direction that is compared."""

    def passes(rows, share, n):
        gaps = np.sort(cdfs(np.concatenate(list(rows)))) - np.arange(n) / n
        return abs(gaps).max() < claim.get("within", 0) + 0.35 * share

    return Job(
        simulator,
        params,
        draws,
        lambda sim, share: sc.assert_distribution(sim, **claim, resolution=share / 2),
        lambda share: fixed_size.for_distribution(share / 2, sides),
        passes,
    )


ARMS = np.array(list("abcde"))
_ORDERS = list(itertools.permutations(range(4)))
_ORDER_NUMBERS = np.zeros(4**4, int)
_ORDER_NUMBERS[np.array(_ORDERS) @ 4 ** np.arange(4)] = range(24)
_BOTH = stats.multivariate_normal([0, 0], np.array([[1, 1], [1, 2]]) / 60)
_ANGLES = np.arange(9) * np.pi / 9  # as many directions as the assertion takes
_ALONG = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG /= np.sqrt(np.vecdot(_ALONG @ _BOTH.cov, _ALONG))[:, None]

# Each claim of a range is true only just, which is when a sequential test gains least.
LAWS = {
    "frequencies of 5 strings": frequency_job(best_arm, {"n": 10}, 50, ARMS, ARMS.searchsorted),
    "frequencies of 24 orders": frequency_job(
        ranking, {"n": 10}, 40, _ORDERS, lambda x: _ORDER_NUMBERS[x @ 4 ** np.arange(4)]
    ),
    "frequencies of 4,096 buckets": frequency_job(
        hashed, {"buckets": 4096}, 30, range(4096), lambda x: x
    ),
    "joint law of two means": cdf_job(
        both_means, {"n": 60}, 60, {"reference": _BOTH}, lambda x: special.ndtr(_ALONG @ x.T), 18
    ),
    "nearly normal mean": cdf_job(
        exponential_mean,
        {"n": 50},
        50,
        {"reference": stats.norm(1, 50**-0.5), "within": 0.019},
        lambda x: special.ndtr((x - 1) * 50**0.5),
    ),
    "valid p-value": cdf_job(
        t_test_p_value, {"n": 25}, 25, {"at_least": stats.uniform()}, lambda p: p, 1
    ),
}
JOBS = HEADLINE | OTHERS | LAWS
