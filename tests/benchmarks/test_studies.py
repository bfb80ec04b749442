"""A study against calling its simulator, and `performance` against the pandas group-by."""

import functools
import itertools
import timeit

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.random import SFC64, Generator

import statclaims as sc

ROWS = 1_000_000
SIZES = [25, 50, 100, 200]


def mean_and_se(rng, reps, *, n):
    x = rng.normal(size=(reps, n))
    return {"mean": x.mean(axis=1), "se": x.std(axis=1, ddof=1) / n**0.5}


def one_mean(rng, *, n):
    return rng.normal(size=n).mean()


def timed(benchmark, group, job, *, baseline=False):
    benchmark.group = group
    if baseline:
        benchmark.extra_info["baseline"] = True
    return benchmark.pedantic(job, rounds=3)


def test_batched_directly(benchmark):
    def job():
        rng = Generator(SFC64(0))
        return [mean_and_se(rng, 1000, n=n) for n in SIZES for _ in range(ROWS // 4000)]

    blocks = timed(benchmark, "study, batched", job, baseline=True)
    assert sum(len(block["mean"]) for block in blocks) == ROWS


@pytest.mark.parametrize("stored", [False, True])
def test_batched_study(benchmark, tmp_path_factory, stored):
    def job():
        store = tmp_path_factory.mktemp("store") if stored else None
        return sc.study(sc.simulator(mean_and_se), {"n": SIZES}, reps=ROWS // 4, store=store)

    assert len(timed(benchmark, "study, batched", job)) == ROWS


def test_one_at_a_time_directly(benchmark):
    def job():
        rng = Generator(SFC64(0))
        return [one_mean(rng, n=n) for n in SIZES for _ in range(ROWS // 4)]

    assert len(timed(benchmark, "study, one at a time", job, baseline=True)) == ROWS


def test_one_at_a_time_study(benchmark):
    def job():
        return sc.study(sc.simulator(one_mean, batched=False), {"n": SIZES}, reps=ROWS // 4)

    assert len(timed(benchmark, "study, one at a time", job)) == ROWS


def normals(rng, *, n):
    return rng.normal(size=n)


def reweighted(x, steps):
    """Huber's estimate of location, by a fixed number of steps."""
    centre = 0.0
    for _ in range(steps):
        weights = 1 / np.maximum(abs(x - centre), 1)
        centre = weights @ x / weights.sum()
    return {"estimate": centre, "se": (weights @ (x - centre) ** 2) ** 0.5 / len(x)}


def methods_of(microseconds):
    """Three methods that take about so long here, since the target is for 100 µs or more."""
    x = np.zeros(SIZES[0])
    step = min(timeit.repeat(lambda: reweighted(x, 100), number=5, repeat=20)) / 500
    return dict.fromkeys(
        "abc", functools.partial(reweighted, steps=round(microseconds / 1e6 / step))
    )


@pytest.fixture(scope="module", params=[100, 1000])
def compared(request):
    return f"study, 3 methods of {request.param} µs", methods_of(request.param)


def test_methods_directly(benchmark, compared):
    def job():
        rng, rows = Generator(SFC64(0)), []
        for n, rep in itertools.product(SIZES[:2], range(1000)):
            x = normals(rng, n=n)
            rows += [{"n": n, "method": k, "rep": rep, **f(x)} for k, f in compared[1].items()]
        return pd.DataFrame(rows)

    assert len(timed(benchmark, compared[0], job, baseline=True)) == 6000


def test_methods_study(benchmark, compared):
    def job():
        return sc.study(normals, {"n": SIZES[:2]}, methods=compared[1], reps=1000)

    assert len(timed(benchmark, compared[0], job)) == 6000


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_methods_on_workers(benchmark, compared, n_jobs):
    def job():
        with joblib.parallel_config("loky"), sc.settings(n_jobs=n_jobs):
            return sc.study(normals, {"n": SIZES}, methods=compared[1], reps=reps)

    reps = 4000 if "100 " in compared[0] else 400  # about 5 s of work
    job()  # starts the pool
    group = f"{compared[0]}, on workers"
    assert len(timed(benchmark, group, job, baseline=n_jobs == 1)) == 12 * reps


TINY = [{"n": n, "shift": shift} for n in range(10, 50) for shift in range(25)]


def shifted_mean(rng, reps, *, n, shift, table=None):
    return mean_and_se(rng, reps, n=n) | {"truth": np.full(reps, shift)}


@pytest.mark.parametrize("reps", [100, 1000])
def test_tiny_conditions_directly(benchmark, reps):
    def job():
        rng = Generator(SFC64(0))
        return [shifted_mean(rng, reps, **condition) for condition in TINY]

    assert len(timed(benchmark, f"study, 1,000 conditions of {reps}", job, baseline=True)) == 1000


@pytest.mark.parametrize("reps", [100, 1000])
def test_tiny_conditions_study(benchmark, reps):
    def job():
        return sc.study(sc.simulator(shifted_mean), TINY, reps=reps)

    assert len(timed(benchmark, f"study, 1,000 conditions of {reps}", job)) == 1000 * reps


def one_draw(rng, reps, *, n):
    return rng.normal(size=reps)


def test_one_draw_a_row_directly(benchmark):
    def job():
        rng = Generator(SFC64(0))
        return [one_draw(rng, ROWS, n=n) for n in SIZES]

    assert len(timed(benchmark, "study, one draw a row", job, baseline=True)) == 4


def test_one_draw_a_row_study(benchmark):
    def job():
        return sc.study(sc.simulator(one_draw), {"n": SIZES}, reps=ROWS)

    assert len(timed(benchmark, "study, one draw a row", job)) == 4 * ROWS


@pytest.mark.parametrize("conditions", [20, 200])
@pytest.mark.parametrize("with_table", [False, True])
def test_unused_table(benchmark, conditions, with_table):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=10_000), "arm": rng.choice(["a", "b"], 10_000)})

    def job():
        table.loc[0, "x"] += 1  # so that nothing is remembered from the last round
        grid = {
            "n": SIZES,
            "shift": range(conditions // 4),
            "table": [table if with_table else None],
        }
        return sc.study(sc.simulator(shifted_mean), grid, reps=1000)

    group = f"study of {conditions} conditions, with an unused DataFrame"
    assert len(timed(benchmark, group, job, baseline=not with_table)) == 1000 * conditions


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([SIZES, list("abcde"), range(ROWS // 20)])
    keys = index.to_frame(index=False, name=["n", "method", "rep"])
    return keys.assign(t=rng.normal(1, 1, ROWS), se=rng.uniform(0.9, 1.1, ROWS))


def test_pandas_group_by(benchmark, frame):
    """The means and variances from which the same measures follow."""

    def job():
        keys, error, reach = ["n", "method"], frame["t"] - 1, 1.96 * frame["se"]
        table = frame.assign(error=error, square=error**2, se2=frame["se"] ** 2)
        bias = table.groupby(keys)["error"].transform("mean")
        table = table.assign(
            covers=error.abs() <= reach,
            debiased=(error - bias).abs() <= reach,
            rejects=frame["t"].abs() > reach,
        )
        moments = {name: ["mean", "var"] for name in ("error", "square", "se2")}
        shares = dict.fromkeys(("covers", "debiased", "rejects"), "mean")
        return table.groupby(keys).agg(moments | shares)

    assert len(timed(benchmark, "performance", job, baseline=True)) == 20


def test_performance(benchmark, frame):
    def job():
        return sc.performance(frame, truth=1, estimate="t", se="se", by=["n", "method"])

    assert len(timed(benchmark, "performance", job)) == 20 * 10
