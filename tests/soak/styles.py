"""Sound simulators, written in as many ways as possible. No guard may accuse any of them."""

# ruff: noqa: NPY002

import random

import numpy as np
import pandas as pd
from scipy import fft, stats

import statclaims as sc

POPULATION = np.random.default_rng(0).gamma(2, size=200)


def rejection(rng, reps):
    x = np.empty(0)
    while len(x) < reps:
        proposal = rng.normal(size=reps)
        x = np.append(x, proposal[proposal > -0.5])
    return x[:reps]


def topped_up(rng, reps):
    x = np.empty(0)
    while (missing := reps - len(x)) > 0:
        proposal = rng.random(missing)
        x = np.append(x, proposal[rng.random(missing) < proposal])
    return x


def redrawn(rng, reps):
    x = rng.normal(size=reps)
    while (bad := x > 1).any():
        x[bad] = rng.normal(size=bad.sum())
    return x


def pool(rng, reps):
    x = np.empty(0)
    while len(x) < 3 * reps:
        proposal = rng.normal(size=5000)
        x = np.append(x, proposal[proposal > 0])
    return x[: 3 * reps].reshape(reps, 3).mean(axis=1)


def survivors(rng, reps):
    alive, age = np.arange(reps), np.zeros(reps)
    for _ in range(12):  # the draws shrink, and small calls reach a size of zero
        alive = alive[rng.random(len(alive)) < 0.5]
        age[alive] += 1
    return age


def branching(rng, reps):
    owner = np.arange(reps)
    for _ in range(4):
        owner = owner.repeat(rng.poisson(1.3, len(owner)))
    return np.bincount(owner, minlength=reps)


def compound_poisson(rng, reps):
    owner = np.arange(reps).repeat(rng.poisson(2, reps))
    return np.bincount(owner, rng.exponential(size=len(owner)), minlength=reps)


def masked_mixture(rng, reps):
    x, wide = rng.normal(size=reps), rng.random(reps) < 0.02
    x[wide] = rng.normal(0, 5, wide.sum())
    return x


def first_passage(rng, reps):
    total, steps = np.zeros(reps), np.zeros(reps, int)
    while (going := total < 2).any():
        total += rng.random(reps)
        steps += going
    return steps


def shuffled_mixture(rng, reps):
    heads = rng.binomial(reps, 0.3)
    return rng.permutation(np.append(rng.normal(5, size=heads), rng.normal(size=reps - heads)))


def shuffled_counts(rng, reps):
    faces = np.arange(6).repeat(rng.multinomial(reps, [1 / 6] * 6))
    rng.shuffle(faces)
    return faces


def shuffled_order_statistics(rng, reps):
    arrivals = rng.exponential(size=reps + 1).cumsum()
    return rng.permutation(arrivals[:-1] / arrivals[-1])


def box_muller_halves(rng, reps):
    u, v = rng.random((2, (reps + 1) // 2))
    radius, angle = np.sqrt(-2 * np.log1p(-u)), 2 * np.pi * v
    return np.append(radius * np.cos(angle), radius * np.sin(angle))[:reps]


def radius_and_direction(rng, reps):
    x = rng.normal(size=reps)
    return x[::-1] / np.linalg.norm(x) * np.sqrt(rng.chisquare(reps))


def recentred(rng, reps):
    x = rng.normal(size=reps)
    return x - x.mean() + rng.normal(0, reps**-0.5)


def newton(rng, reps):
    a = rng.uniform(1, 9, reps)
    x = a.copy()
    while abs(x * x - a).max() > 1e-8:
        x = (x + a / x) / 2
    return np.column_stack([x, x * x - a])


def em(rng, reps, *, gap=2.0, n=20):
    """The weight of a mixture of two known normals. It stops when every row moves under 1e-3."""
    x = rng.normal(size=(reps, n)) + gap * (rng.random((reps, n)) < 0.3)
    ratio, weight = np.exp(gap * x - gap**2 / 2), np.full((reps, 1), 0.5)
    while True:
        new = (weight * ratio / (weight * ratio + 1 - weight)).mean(axis=1, keepdims=True)
        if (abs(new - weight) < 1e-3).all():
            return new[:, 0]
        weight = new


def short_chains(rng, reps):
    x = np.zeros(reps)
    for _ in range(10):
        y = x + rng.normal(size=reps)
        x = np.where(np.log(rng.random(reps)) < (x**2 - y**2) / 2, y, x)
    return x


def copied_state():
    """Numbers that follow np.random's state and leave it as it is, as emcee's do."""
    return np.random.default_rng(np.random.get_state()[1][:4])


def looped(rng, reps):
    return np.array([rng.gamma(2) if rng.random() < 0.1 else rng.normal() for _ in range(reps)])


def grouped(rng, reps):
    frame = pd.DataFrame({"rep": np.arange(reps).repeat(3), "y": rng.normal(size=3 * reps)})
    return frame.groupby("rep")["y"].mean()


def t_interval(x):
    half = stats.t.ppf(0.975, x.shape[1] - 1) * stats.sem(x, axis=1)
    return abs(x.mean(axis=1)) < half


def product(reps, dtype=float):
    """One number, whose last bits may depend on the row's place in the call."""
    return np.full((reps, 37), 0.1, dtype) @ np.linspace(0, 1, 37, dtype=dtype)


def one_rejection(rng):
    while (x := rng.normal()) < 0:
        pass
    return x


LOOPS = (
    *(rejection, topped_up, redrawn, pool, survivors, branching, compound_poisson, masked_mixture),
    *(first_passage, shuffled_mixture, shuffled_counts, shuffled_order_statistics, short_chains),
    *(box_muller_halves, radius_and_direction, recentred, newton, em, grouped),
)
BATCHED = {function.__name__.replace("_", " "): function for function in LOOPS} | {
    "normal": lambda rng, reps: rng.normal(size=reps),
    "t interval": lambda rng, reps: t_interval(rng.normal(size=(reps, 5))),
    "rare": lambda rng, reps: rng.random(reps) < 1e-3,
    "replication last": lambda rng, reps: rng.random((16, reps)).mean(axis=0),
    "flat": lambda rng, reps: rng.random(reps * 5).reshape(5, reps).mean(axis=0),
    "reshaped": lambda rng, reps: rng.random((reps, 6)).reshape(6, reps).mean(axis=0),
    "reversed": lambda rng, reps: rng.normal(size=reps)[::-1],
    "rolled": lambda rng, reps: np.roll(rng.normal(size=reps), reps // 2) + rng.random(reps),
    "hierarchical": lambda rng, reps: rng.poisson(rng.gamma(9, 9, reps), (4, reps)).mean(axis=0),
    "multivariate": lambda rng, reps: rng.multivariate_normal([0, 1], np.eye(2), reps),
    "dirichlet": lambda rng, reps: rng.dirichlet([1, 2, 3], reps),
    "matrices": lambda rng, reps: np.linalg.inv(rng.normal(size=(reps, 2, 2))),
    "bootstrap": lambda rng, reps: rng.choice(POPULATION, (reps, 5)).mean(axis=1),
    "permuted": lambda rng, reps: rng.permuted(np.tile(np.arange(5), (reps, 1)), axis=1)[:, 0],
    "bytes": lambda rng, reps: np.frombuffer(rng.bytes(reps), np.uint8),
    "raw bits": lambda rng, reps: rng.bit_generator.random_raw(reps),
    "into a buffer": lambda rng, reps: rng.random(out=np.empty(reps)),
    "shuffled": lambda rng, reps: rng.permutation(rng.normal(size=reps)),
    "orthogonal mixing": lambda rng, reps: fft.dct(rng.normal(size=reps), norm="ortho"),
    "shared folds": lambda rng, reps: rng.random((reps, 8))[:, rng.permutation(8)[:3]].sum(axis=1),
    "shared sign": lambda rng, reps: rng.choice([-1, 1]) * rng.normal(size=reps),
    "shared phase": lambda rng, reps: (rng.random() + rng.random(reps)) % 1,
    "unused draw": lambda rng, reps: (rng.normal(size=3), rng.random(reps))[1],
    "empty draw": lambda rng, reps: rng.normal(size=(reps, 0)).sum(axis=1) + rng.random(reps),
    "fixed design": lambda rng, reps: rng.random((reps, 9)) @ np.random.default_rng(0).random(9),
    "slow em": lambda rng, reps: em(rng, reps, gap=1.0, n=10),
    "seeded library": lambda rng, reps: np.random.RandomState(rng.integers(2**32)).rand(reps),
    "float seed": lambda rng, reps: np.random.default_rng(int(rng.uniform(0, 1e6))).random(reps),
    "reseeded global": lambda rng, reps: (
        np.random.seed(rng.integers(2**31)) or np.random.rand(reps)
    ),
    "spawn": lambda rng, reps: rng.spawn(1)[0].normal(size=reps),
    "np.random": lambda rng, reps: np.random.normal(size=(reps, 3)).std(axis=1),
    "np.random twice": lambda rng, reps: np.random.rand(reps) < np.random.beta(2, 2, reps),
    "random": lambda rng, reps: [random.random() for _ in range(reps)],
    "copied state": lambda rng, reps: copied_state().normal(size=reps) + rng.normal(size=reps),
    "scipy gamma": lambda rng, reps: stats.gamma.rvs(2, size=reps, random_state=rng),
    "scipy rejection": lambda rng, reps: stats.geninvgauss.rvs(1, 2, size=reps, random_state=rng),
    "scipy skew": lambda rng, reps: stats.skewnorm.rvs(3, size=reps, random_state=rng),
    "scipy new": lambda rng, reps: stats.Normal().sample(reps, rng=rng),
    "scipy unseeded": lambda rng, reps: stats.t.rvs(3, size=reps),
    "float16": lambda rng, reps: rng.normal(6, size=reps).astype(np.float16),
    "float32": lambda rng, reps: rng.standard_normal(reps, np.float32) + np.float32(1e4),
    "int8": lambda rng, reps: rng.integers(-128, 128, reps, np.int8),
    "huge": lambda rng, reps: 1e150 * rng.normal(size=reps),
    "tiny": lambda rng, reps: 1e-300 * rng.random(reps),
    "cauchy": lambda rng, reps: rng.standard_cauchy(reps) ** 3,
    "infinities": lambda rng, reps: rng.choice([0, 1, np.inf], reps),
    "censored": lambda rng, reps: np.where((x := rng.random(reps)) < 0.4, x, np.inf),
    "constant, from data": lambda rng, reps: np.full(reps, POPULATION.mean()),
    "sure event, fixed design": lambda rng, reps: (
        np.random.default_rng(0).random() + np.random.rand(reps) < 2
    ),
    "masked, nothing hidden": lambda rng, reps: np.ma.masked_invalid(rng.normal(size=reps)),
    "constant": lambda rng, reps: np.full(reps, 0.1),
    "rounded by position": lambda rng, reps: product(reps),
    "rounded by position, float32": lambda rng, reps: product(reps, np.float32),
    "rounded by position, cancelled": lambda rng, reps: product(reps) - 1.85,
    "rounding error": lambda rng, reps: ((x := rng.random((reps, 9))) @ np.ones(9)) - x.sum(axis=1),
}
ONE_AT_A_TIME = {
    "one normal": lambda rng: rng.normal(),
    "one rejection": one_rejection,
    "one ragged sample": lambda rng: rng.normal(size=rng.poisson(1)).sum(),
    "one sure event": lambda rng: rng.random() < 2,
    "one sure event, np.random": lambda rng: np.random.rand() < 2,
    "one rare event, random": lambda rng: random.random() < 0.002,
    "one float seed": lambda rng: np.random.default_rng(int(rng.uniform(0, 1e6))).normal(),
    "one copied state": lambda rng: copied_state().normal(),
    "one fixed design": lambda rng: np.random.default_rng(0).random(3) @ np.random.rand(3),
    "one sure event, copied state": lambda rng: copied_state().random() < 2,
    "one masked vector": lambda rng: np.ma.masked_invalid(rng.normal(size=2)),
    "one vector": lambda rng: rng.normal(size=2).cumsum(),
}
normal = sc.simulator(BATCHED["normal"])()

STYLES = {
    **{name: sc.simulator(function)() for name, function in BATCHED.items()},
    **{name: sc.simulator(function, batched=False)() for name, function in ONE_AT_A_TIME.items()},
    "looped": sc.simulator(looped)(),
    "seed for each row": sc.simulator(lambda rng, reps: [g.random() for g in rng.spawn(reps)])(),
    "unseeded": sc.simulator(
        lambda rng, reps: np.random.default_rng().random(reps), seeded=False
    )(),
    "data frame": sc.simulator(lambda rng, reps: pd.DataFrame({"a": rng.random(reps)}))()["a"],
    "calls of 5": sc.simulator(rejection, block=5)(),
    "where": normal.where(normal.map(lambda x: x > 0)),
    "view with underflow": np.exp(-((12 * normal) ** 2)),
    "map with underflow": normal.map(lambda x: np.exp(-((50 * x) ** 2))),
    "rare where": normal.where(normal.map(lambda x: x > 2)),
}
