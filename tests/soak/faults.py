"""Faulty simulators, by kind. Each must be refused, or at least never given a wrong verdict."""

# ruff: noqa: NPY002

import random

import numpy as np
from scipy import stats
from sklearn.datasets import make_regression

import statclaims as sc

GRID = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)


def draw_with_temporary_seed():
    state = np.random.get_state()
    np.random.seed(0)
    value = np.random.normal()
    np.random.set_state(state)
    return value


def draw_with_bound_method():
    draw = random.Random(0).random
    return draw()


# Each draws one number from a fixed seed.
FIXED_DRAWS = {
    "default_rng": lambda: np.random.default_rng(0).normal(),
    "RandomState": lambda: np.random.RandomState(0).normal(),
    "Random": lambda: random.Random(0).gauss(),
    "np.random.seed": lambda: np.random.seed(0) or np.random.normal(),
    "random.seed": lambda: random.seed(0) or random.gauss(),
    "both seeds": lambda: random.seed(0) or np.random.seed(0) or np.random.normal(),
    "scipy": lambda: stats.norm.rvs(random_state=0),
    "scikit-learn": lambda: make_regression(2, 1, random_state=0)[0][0, 0],
    "temporary seed": draw_with_temporary_seed,
    "bound method": draw_with_bound_method,
}


def shuffled(rng):
    values = GRID.copy()
    rng.shuffle(values)
    return values[0]


# Ways to draw one standard normal, or as good as one.
SHARED = {
    "normal": lambda rng: rng.normal(),
    "choice": lambda rng: rng.choice(GRID, 50, replace=False).mean() * 7.25,
    "permutation": lambda rng: rng.permutation(GRID)[0],
    "shuffle": shuffled,
    "bytes": lambda rng: GRID[int.from_bytes(rng.bytes(4)) % 1000],
    "spawn": lambda rng: rng.spawn(1)[0].normal(),
    "scipy": lambda rng: stats.norm.rvs(random_state=rng),
    "np.random": lambda rng: np.random.normal(),
    "random": lambda rng: random.gauss(),
    "seeded library": lambda rng: np.random.RandomState(rng.integers(2**31)).normal(),
}
WAYS = [*SHARED, "first row"]


@sc.simulator
def shared(rng, reps, *, way, share):
    """Standard normals, of whose variance this `share` comes from one draw for the whole call."""
    common = rng.normal(size=reps)[0] if way == "first row" else SHARED[way](rng)
    return share**0.5 * common + (1 - share) ** 0.5 * rng.normal(size=reps)


SAMPLES = {
    "rng": lambda rng, reps, n: rng.normal(100, size=(reps, n)),
    "two draws": lambda rng, reps, n: (
        rng.normal(50, 0.6, (reps, n)) + rng.normal(50, 0.8, (reps, n))
    ),
    "replication last": lambda rng, reps, n: rng.normal(100, size=(n, reps)).T,
    "scipy": lambda rng, reps, n: stats.norm.rvs(100, size=(reps, n), random_state=rng),
    "np.random": lambda rng, reps, n: np.random.normal(100, size=(reps, n)),
}


@sc.simulator
def pooled(rng, reps, *, way, n):
    """An interval for a mean of 100, with x.std() where x.std(axis=1) was meant."""
    x = SAMPLES[way](rng, reps, n)
    error, se = x.mean(axis=1) - 100, x.std(ddof=1) / n**0.5
    return {"t": error / se, "upper": 100 + error + 1.96 * se, "covers": abs(error) < 1.96 * se}


@sc.simulator
def chain(rng, reps, *, rho):
    """Successive states of a Markov chain whose law is the standard normal."""
    x = rng.normal(size=reps)
    for i in range(1, reps):
        x[i] = rho * x[i - 1] + (1 - rho**2) ** 0.5 * x[i]
    return x


# Each is true of standard normals.
CLAIMS = {
    "mean": lambda z: sc.assert_mean(z, equals=0),
    "bounded mean": lambda z: sc.assert_mean(z.map(np.tanh), equals=0, bounds=(-1, 1)),
    "probability": lambda z: sc.assert_probability(z.map(lambda x: x > 1.6449), equals=0.05),
    "variance": lambda z: sc.assert_variance(z, equals=1),
    "quantile": lambda z: sc.assert_quantile(z, 0.5, equals=0),
    "distribution": lambda z: sc.assert_distribution(z, stats.norm()),
    "two simulations": lambda z: sc.assert_mean(z, equals=shared(way="normal", share=0)),
}
# Each is false of them, by its resolution.
FALSE_CLAIMS = {
    "false mean": lambda z: sc.assert_mean(z, at_least=0.05, resolution=0.05),
    "false quantile": lambda z: sc.assert_quantile(z, 0.5, at_least=0.06, resolution=0.02),
    "false variance": lambda z: sc.assert_variance(z, at_most=0.93, resolution=0.07),
}


def outcome(claim, sim, seed, **settings):
    with sc.settings(seed=seed, n_jobs=1, **settings):
        try:
            claim(sim)
        except sc.SimulatorError as error:
            if "not independent" not in str(error):
                raise
            return "refused"
        except (sc.Refuted, sc.Undecided) as failure:
            return failure.evidence.verdict
    return "holds"
