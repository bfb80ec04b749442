"""Jobs for ratios, rates, dependence and comparisons; see `jobs`."""

import math

import numpy as np
from scipy import special

import statclaims as sc
from tests import fixed_size
from tests.benchmarks.jobs import Job, both_means, close, two_means

SIZES = (10, 40, 160)


class Several(Job):
    """Its `params` are a list, with those of each simulation."""

    def assertion(self, share):
        return self.check([self.simulator(**params) for params in self.params], share)

    def batches(self, reps, rng=None):
        jobs = (Job(*self)._replace(params=params, draws=params["n"]) for params in self.params)
        return [np.concatenate(list(job.batches(reps, rng))) for job in jobs]


def several(simulator, params, check, size, passes):
    return Several(simulator, params, sum(p["n"] for p in params), check, size, passes)


@sc.simulator
def mean_and_variance(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return np.column_stack([x.mean(axis=1), x.var(axis=1)])


@sc.simulator
def noisy_count_is_high(rng, reps, *, n, extra):
    return (rng.random((reps, n)) < 0.5).sum(axis=1) + extra + rng.laplace(0, 20, reps) > n


@sc.simulator
def partial_sums(rng, reps, *, n):
    return rng.normal(size=(reps, 5, n)).sum(axis=2).cumsum(axis=1) / n**0.5


@sc.simulator
def normal_mean(rng, reps, *, n):
    return rng.normal(size=(reps, n)).mean(axis=1)


def _efficiency(rows, share, n):
    total = sum((x**2).sum(axis=0) for x in rows)
    return close(total[0], total[1], 0.5, share * 0.5**0.5)


_GROWTH = math.exp(1 / 20)
_CHANCE = math.exp(-5 / 4) * math.cosh(1 / 40) ** 50 / 2  # without the extra record
_PRIVACY_SD = math.sqrt(_GROWTH / _CHANCE * (1 + _GROWTH - 2 * _GROWTH * _CHANCE))
_WALK = np.minimum.outer(np.arange(1, 6), np.arange(1, 6))
_WALK_SD = np.sqrt(np.outer(np.diag(_WALK), np.diag(_WALK)) + _WALK**2)
_SLOPE_SD = math.sqrt(math.pi - 2) / math.log(4)

# The assertion's events, in ten bins: below a cut, between two neighbouring cuts, or central.
_LEVELS = np.array([1, 2, 4, 6, 8, 10, 12, 14, 15]) / 16
_RANGES = [(0, i) for i in range(1, 10)] + [(i, i + 1) for i in range(1, 9)]
_RANGES += [(i, 10 - i) for i in range(1, 5)]
_EVENTS = np.array([[i <= k < j for k in range(10)] for i, j in _RANGES])
_CUTS = special.ndtri(_LEVELS) / 30**0.5, special.chdtri(29, 1 - _LEVELS) / 30


def _independent(rows, share, n):
    cells = (_CUTS[0].searchsorted(x[:, 0]) * 10 + _CUTS[1].searchsorted(x[:, 1]) for x in rows)
    table = sum(np.bincount(cell, minlength=100) for cell in cells).reshape(10, 10) / n
    p, q = _EVENTS @ table.sum(axis=1), _EVENTS @ table.sum(axis=0)
    scale = np.sqrt(np.outer(p * (1 - p), q * (1 - q)))
    return close(_EVENTS @ table @ _EVENTS.T - np.outer(p, q), scale, 0, share)


def _steps(share):
    """Each mean is below the last by two resolutions, the least that is sure to be shown."""
    return -2 * share * np.cumsum([0, (1 / 10 + 1 / 40) ** 0.5, (1 / 40 + 1 / 160) ** 0.5])


RELATIONS = {
    "ratio of squared errors": Job(
        both_means,
        {"n": 60},
        60,
        lambda sim, share: sc.assert_ratio(
            sim[:, 0] ** 2, sim[:, 1] ** 2, equals=0.5, resolution=share * 0.5**0.5
        ),
        fixed_size.for_mean,
        _efficiency,
    ),
    "privacy bound": several(
        noisy_count_is_high,
        [{"n": 50, "extra": 1}, {"n": 50, "extra": 0}],
        lambda sims, share: sc.assert_ratio(*sims, at_most=_GROWTH, resolution=share * _PRIVACY_SD),
        lambda share: fixed_size.for_mean(share, components=1 / 2),  # it has one side
        lambda rows, share, n: close(rows[0].sum(), rows[1].sum(), _GROWTH, share * _PRIVACY_SD),
    ),
    "correlation of two means": Job(
        two_means,
        {"n": 60},
        60,
        lambda sim, share: sc.assert_correlation(
            sim["all"], sim["half"], equals=0.5**0.5, resolution=share / 2
        ),
        fixed_size.for_mean,
        lambda rows, share, n: close(
            np.corrcoef(np.hstack([[x["all"], x["half"]] for x in rows]))[0, 1],
            1,
            0.5**0.5,
            share / 2,
        ),
    ),
    "covariance matrix of 5": Job(
        partial_sums,
        {"n": 10},
        50,
        lambda sim, share: sc.assert_covariance(sim, equals=_WALK, resolution=share * _WALK_SD),
        lambda share: fixed_size.for_mean(share, components=15),
        lambda rows, share, n: close(sum(x.T @ x for x in rows), n, _WALK, share * _WALK_SD),
    ),
    "independent mean and variance": Job(
        mean_and_variance,
        {"n": 30},
        30,
        lambda sim, share: sc.assert_independent(sim[:, 0], sim[:, 1], resolution=share),
        lambda share: fixed_size.for_mean(share, components=len(_EVENTS) ** 2),
        _independent,
    ),
    "two variances": several(
        normal_mean,
        [{"n": 30}, {"n": 120}],
        lambda sims, share: sc.assert_variance(sims[0], equals=2 * sims[1], resolution=share / 15),
        fixed_size.for_mean,
        lambda rows, share, n: close(rows[0].var(), 1, 4 * rows[1].var(), share / 15),
    ),
    # One of the two might be a constant, so no test needs fewer rows than one for a number does.
    "two medians": several(
        normal_mean,
        [{"n": 30}, {"n": 31}],
        lambda sims, share: sc.assert_quantile(sims[0], 0.5, equals=sims[1], resolution=share / 2),
        lambda share: fixed_size.for_probability(0.5, share / 2),
        lambda rows, share, n: close((rows[0] <= np.median(rows[1])).sum(), n, 0.5, share),
    ),
    "decreasing mean": several(
        normal_mean,
        [{"n": n} for n in SIZES],
        lambda sims, share: sc.assert_decreasing(
            {n: sim + step for n, sim, step in zip(SIZES, sims, _steps(share), strict=True)},
            resolution=-np.diff(_steps(share)) / 2,
        ),
        lambda share: fixed_size.for_mean(2 * share),
        lambda rows, share, n: (np.diff(np.mean(rows, axis=1) + _steps(share)) < 0).all(),
    ),
    "rate of an error": several(
        normal_mean,
        [{"n": n} for n in SIZES],
        lambda sims, share: sc.assert_rate(
            dict(zip(SIZES, map(abs, sims), strict=True)), equals=-0.5, resolution=share * _SLOPE_SD
        ),
        lambda share: fixed_size.for_mean(share, components=2),
        lambda rows, share, n: close(
            np.diff(np.log(np.abs(rows).mean(axis=1))), math.log(4), -0.5, share * _SLOPE_SD
        ),
    ),
}
