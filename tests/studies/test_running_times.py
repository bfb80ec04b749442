"""A running time may differ between runs. No other output may, whatever it is called."""

import itertools
import os
import time
import timeit
from datetime import datetime
from time import perf_counter

import joblib
import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import cross_validate

import statclaims as sc
from statclaims.parallel import runner


def timed(clock, shown=lambda elapsed: elapsed):
    def fit(x):
        started = clock()
        return {"estimate": np.median(x), "cost": shown(clock() - started)}

    return fit


def in_a_tuple(x):
    return tuple(timed(perf_counter)(x).values())


def summed(x):
    return {"estimate": x[0], "cost": sum(timeit.repeat(x.mean, number=1, repeat=3))}


def sometimes(x):
    return timed(perf_counter)(x) if x[0] > 0 else {"estimate": x[0], "cost": None}


def study(fit, as_method, **options):
    if as_method:
        return sc.study(lambda rng: rng.normal(size=9), {}, methods={"m": fit}, reps=24, **options)
    simulator = sc.simulator(lambda rng: fit(rng.normal(size=9)), batched=False)
    return sc.study(simulator, {}, reps=24, **options)


@pytest.mark.parametrize("as_method", [False, True])
@pytest.mark.parametrize(
    "fit",
    [
        timed(perf_counter),
        timed(time.time, lambda t: 1000 * t),
        timed(time.process_time_ns),
        timed(datetime.now, lambda t: t.total_seconds()),
        *(in_a_tuple, summed, sometimes),
    ],
)
def test_a_running_time_trips_neither_the_guards_nor_a_store(fit, as_method, tmp_path):
    first = study(fit, as_method, store=tmp_path)
    assert first["error"].isna().all()
    assert first.equals(study(fit, as_method, store=tmp_path))


def test_a_library_may_do_the_timing():
    def fit(x):
        scores = cross_validate(DummyRegressor(), x[:, None], x, cv=2)
        return {"estimate": scores["test_score"][0], "cost": scores["fit_time"].mean()}

    assert study(fit, True)["cost"].count() == 24


def test_a_rounded_running_time_is_known_too(tmp_path, monkeypatch):
    def fit(x):
        started = perf_counter()
        time.sleep(float(os.environ["WAIT"]))
        return {"estimate": x[0], "cost": round(perf_counter() - started, 2)}

    for wait in ("0.01", "0"):
        monkeypatch.setenv("WAIT", wait)
        assert study(fit, False, store=tmp_path)["cost"].min() >= 0.01


def test_a_batch_may_share_out_its_running_time():
    @sc.simulator
    def means(rng, reps):
        started = perf_counter()
        estimate = rng.normal(size=(reps, 5)).mean(axis=1)
        return {"estimate": estimate, "cost": np.full(reps, (perf_counter() - started) / reps)}

    assert (sc.study(means, {}, reps=500)["cost"] > 0).all()


@pytest.mark.parametrize("as_method", [False, True])
@pytest.mark.parametrize(
    "stray",
    [
        lambda: np.random.default_rng().random(),
        lambda: 1e-5 * np.random.default_rng().exponential(),  # it looks like a time
        lambda: np.random.default_rng(time.perf_counter_ns()).random(),
        itertools.count().__next__,
        lambda count=itertools.count(1): 1 / next(count),  # noqa: B008
    ],
)
def test_an_irreproducible_output_beside_a_running_time_is_refused(stray, as_method):
    for fit in (
        lambda x: timed(perf_counter)(x) | {"seconds": stray()},
        lambda x: (*in_a_tuple(x), stray()),
    ):
        with pytest.raises(sc.SimulatorError, match="run twice"):
            study(fit, as_method)


def test_a_store_still_sees_a_change_beside_a_running_time(tmp_path, monkeypatch):
    def fit(x):
        return in_a_tuple(x + float(os.environ["SHIFT"]))

    monkeypatch.setenv("SHIFT", "0")
    study(fit, True, store=tmp_path)
    monkeypatch.setenv("SHIFT", "1")
    with pytest.raises(sc.UsageError, match=r"'value\[0\]' in replication"):
        study(fit, True, store=tmp_path)


@pytest.mark.parametrize("as_method", [False, True])
def test_workers_are_trusted_despite_a_running_time_and_nothing_else(
    eager_workers, monkeypatch, as_method
):
    reasons, stay = [], runner._Handover._stay
    monkeypatch.setattr(runner._log, "disabled", True)
    monkeypatch.setattr(runner._Handover, "_stay", lambda *a: reasons.append(str(a[1])) or stay(*a))
    with joblib.parallel_config("loky"), sc.settings(n_jobs=2):
        study(in_a_tuple, as_method)
        assert not reasons
        study(lambda x: (*in_a_tuple(x), os.getpid()), as_method)
    assert reasons == ["a worker that repeated a block got other rows"]
