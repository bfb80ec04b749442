"""The laws on which error rates are measured. Their true values come from SciPy."""

import functools

import numpy as np
from scipy import stats

import statclaims as sc

SHARE = 0.05  # of the standard deviation; true claims get it as the quick profile's default


def _spiked(chance):
    """Uniform on (0, 1), but for a spike that carries half of the mean."""
    far = 0.5 / chance
    weights, edges = [1 - chance, 0, chance], [0, 1, far, far + 1]

    def draw(rng, n):
        return rng.random(n) + far * (rng.random(n) < chance)

    return stats.rv_histogram((weights, edges), density=False)(), draw


LAWS = {
    "normal": (stats.norm(), lambda rng, n: rng.normal(size=n)),
    "Student t(3)": (stats.t(3), lambda rng, n: rng.standard_t(3, n)),
    "exponential": (stats.expon(), lambda rng, n: rng.exponential(size=n)),
    "lognormal(1)": (stats.lognorm(1), lambda rng, n: rng.lognormal(0, 1, n)),
    "lognormal(2)": (stats.lognorm(2), lambda rng, n: rng.lognormal(0, 2, n)),
    "Pareto(2.1)": (stats.lomax(2.1), lambda rng, n: rng.pareto(2.1, n)),
    "spike of 1%": _spiked(0.01),
    "spike of 0.1%": _spiked(0.001),
    "fair coin": (stats.bernoulli(0.5), lambda rng, n: rng.integers(2, size=n)),
    "Poisson(2)": (stats.poisson(2), lambda rng, n: rng.poisson(2, n)),
    "uniform": (stats.uniform(), lambda rng, n: rng.random(n)),
    "beta(0.2, 1)": (stats.powerlaw(0.2), lambda rng, n: rng.random(n) ** 5),
}
# A true claim about these may end undecided in the audit's rows. For any other law that is a fault.
HEAVY_TAILED = {"Student t(3)", "lognormal(1)", "lognormal(2)", "Pareto(2.1)", "spike of 0.1%"}


@sc.simulator
def draws(rng, reps, *, law):
    return LAWS[law][1](rng, reps)


@sc.simulator
def with_noise(rng, reps, *, law, sd):
    x = LAWS[law][1](rng, reps)
    return {"x": x, "y": x + rng.normal(0, sd, reps)}


@sc.simulator
def moved(rng, reps, *, law, cut, chance, to):
    """The law with some of its mass at or below `cut` moved to just above it."""
    x = LAWS[law][1](rng, reps)
    return np.where((x <= cut) & (rng.random(reps) < chance), to, x)


class Truth:
    def __init__(self, law):
        self.law = d = LAWS[law][0]
        self.mean, self.variance = float(d.mean()), float(d.var())
        self.sd = self.variance**0.5

        # Moments of the law clipped at 1e-4 in each tail, by integrating its survival function.
        self.bounds = tuple(d.ppf([1e-4, 1 - 1e-4]))
        grid = np.linspace(*self.bounds, 1_000_001)
        x, tail = (grid[1:] + grid[:-1]) / 2, d.sf((grid[1:] + grid[:-1]) / 2) * np.diff(grid)

        def clipped_mean_of(f, slope):
            return f(grid[0]) + (slope(x) * tail).sum()

        self.clipped_mean = clipped_mean_of(lambda x: x, np.ones_like)
        m = self.clipped_mean
        second = clipped_mean_of(lambda x: (x - m) ** 2, lambda x: 2 * (x - m))
        fourth = clipped_mean_of(lambda x: (x - m) ** 4, lambda x: 4 * (x - m) ** 3)
        self.clipped_sd = second**0.5
        self.sd_of_squares = max(max(fourth - second**2, 0) ** 0.5, second / 4)


truth = functools.cache(Truth)
