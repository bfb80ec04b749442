"""Time to a verdict on one core, through a plain call."""

import itertools
import math
import time

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.random import SFC64, Generator
from scipy import stats

import statclaims as sc
from tests import fixed_size
from tests.benchmarks import jobs
from tests.benchmarks.jobs import HEADLINE
from tests.benchmarks.relations import RELATIONS

JOBS = jobs.JOBS | RELATIONS
SHARES = {"small": 0.05, "default": 0.02, "large": 0.005}
SIZED = [(n, s) for n in JOBS for s in SHARES if n != "1,000 components" or s == "small"]
ROUNDS = {"small": 20, "default": 20, "large": 5}


@pytest.mark.parametrize("way", ["numpy", "statclaims"])
@pytest.mark.parametrize(("name", "size"), SIZED)
def test_verdict(timed, name, size, way):
    job, share, group = JOBS[name], SHARES[size], f"{name}, {size}"
    rounds = 3 if job.draws >= 1000 else ROUNDS[size]
    if way == "numpy":
        reps = job.size(share)
        rounds = max(rounds // 4, 1)
        timed(
            group,
            lambda: job.fixed(share, reps),
            baseline=True,
            rounds=rounds,
            warm=size != "large",
        )
    else:
        timed(group, lambda: job.assertion(share), rounds=rounds)


def test_confidence_sequence(timed):
    """Robbins's normal mixture, told the variance and tuned to where it will stop."""
    job, share = HEADLINE["mean of 100 normals"], SHARES["default"]
    level = 2 * math.log(1 / fixed_size.FALSE_FAIL)
    rho = (level + math.log(level)) / share**2 / (level + math.log(1 + level))

    def run():
        total = n = 0
        for rows in job.batches(10**8):
            total, n = total + (rows.sum() - len(rows)) / 0.2, n + len(rows)
            if abs(total) + math.sqrt((n + rho) * (math.log1p(n / rho) + level)) < share * n:
                return n

    assert timed("mean of 100 normals, default", run, rounds=20)


def test_loop_under_joblib(timed):
    """A twentieth of the fixed-size test, one replication a task."""
    rng = np.random.default_rng(0)
    reps = fixed_size.for_mean(SHARES["default"]) // 20

    def run():
        return Parallel(1)(delayed(lambda: rng.normal(1, 2, 100).mean())() for _ in range(reps))

    means = timed("mean of 100 normals, default", run, rounds=3, scaled_by=20)
    assert np.mean(means) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("way", ["draws", "simulator"])
@pytest.mark.parametrize("name", HEADLINE)
def test_simulator_against_its_draws(timed, name, way):
    job, rng = HEADLINE[name], Generator(SFC64(0))
    reps, draw = 2**16 // job.draws, rng.random if "Hoeffding" in name else rng.standard_normal

    def run():
        if way == "draws":
            return [len(draw((reps, job.draws))) for _ in range(100)]
        return [len(rows) for rows in job.batches(100 * reps, rng)]

    assert timed(f"{name}, draws", run, baseline=way == "draws") == [reps] * 100


@pytest.mark.parametrize("assertion", ["mean", "probability", "distribution"])
def test_the_harness_share(timed, benchmark, assertion):
    """Of the time to a verdict, for about 1 µs a row."""
    inside = []

    @sc.simulator
    def mean(rng, reps):
        started = time.perf_counter()
        rows = rng.normal(size=(reps, 100)).mean(axis=1)
        inside.append(time.perf_counter() - started)
        return rows < 0 if assertion == "probability" else rows

    check = {
        "mean": lambda: sc.assert_mean(mean(), equals=0),
        "probability": lambda: sc.assert_probability(mean(), equals=0.5),
        "distribution": lambda: sc.assert_distribution(mean(), stats.norm(0, 0.1)),
    }[assertion]
    check()
    inside.clear()
    timed("the harness's share", check, rounds=20, warm=False)
    benchmark.extra_info["share"] = f"{1 - sum(inside) / benchmark.stats['total']:.1%}"


@pytest.mark.parametrize("way", ["loop", "statclaims"])
def test_one_at_a_time(timed, way):
    """About 100 µs a row, for the 14,000 rows that an unbounded mean needs."""

    def median(rng):
        return np.median(rng.normal(size=4000))

    def check():
        return sc.assert_mean(sc.simulator(median, batched=False)(), at_most=1).reps

    def loop():
        return len(list(map(median, itertools.repeat(Generator(SFC64(0)), reps))))

    reps = check()
    assert (
        timed("one at a time", loop if way == "loop" else check, baseline=way == "loop", rounds=4)
        == reps
    )
