"""Evidence does not depend on workers, whatever happens to them."""

import functools
import os
import signal
import sys
import threading
import warnings

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from statclaims.parallel import workers
from tests.harness.support import evidence_of, rows

pytestmark = pytest.mark.usefixtures("eager_workers", "said")
SHIFT = 0.0


@functools.cache
def design():
    return np.linspace(0, 1, 40 * 3).reshape(40, 3) ** 2


@sc.simulator
def fit(rng, reps, *, log=None):
    if log and reps > 300:
        with open(log, "a") as file:
            print(os.getpid(), threading.get_ident(), file=file)
    y = rng.normal(SHIFT, size=(reps, 40))
    return {"w": y @ design(), "first": y[:, 0], "up": y[:, 1] > 0}


def every_assertion(sim):
    x = sim["first"]
    with sc.settings(profile="quick"):
        return [
            evidence_of(sc.assert_mean, sim["w"], equals=0),
            evidence_of(sc.assert_mean, x.where("up"), equals=0.06),
            evidence_of(sc.assert_mean, x.map(np.tanh), equals=0, bounds=(-1, 1)),
            evidence_of(sc.assert_probability, sim["up"], equals=0.5),
            evidence_of(sc.assert_variance, x, equals=1),
            evidence_of(sc.assert_quantile, x, 0.5, equals=0),
            evidence_of(sc.assert_distribution, x, stats.norm()),
            evidence_of(sc.assert_distribution, x, x.map(lambda x: -x)),
            evidence_of(sc.assert_always, x.map(lambda x: x < 3.7), resolution=1e-5),
        ]


def with_workers(n_jobs, sim):
    with sc.settings(n_jobs=n_jobs):
        return evidence_of(sc.assert_mean, sim, equals=0)


def helpers_in(log):
    return set(log.read_text().splitlines()) - {f"{os.getpid()} {threading.get_ident()}"}


@pytest.mark.parametrize(
    ("backend", "n_jobs"), [("threading", 2), ("threading", 3), ("loky", 3), ("loky", 2)]
)
def test_evidence_is_bit_identical(backend, n_jobs, tmp_path, said):
    sim = fit(log=str(tmp_path / "log"))
    alone = every_assertion(sim)
    assert not helpers_in(tmp_path / "log")
    with joblib.parallel_config(backend), sc.settings(n_jobs=n_jobs):
        assert every_assertion(sim) == alone
    assert not said()
    assert helpers_in(tmp_path / "log")


def test_workers_see_a_monkeypatched_module(monkeypatch, tmp_path):
    sim = fit(log=str(tmp_path / "log"))["first"]
    before = with_workers(2, sim)
    (tmp_path / "log").unlink()
    monkeypatch.setattr(sys.modules[__name__], "SHIFT", 0.008)
    assert with_workers(2, sim) == with_workers(1, sim) != before
    assert helpers_in(tmp_path / "log")


def test_a_monkeypatched_library_keeps_the_work_here(monkeypatch):
    monkeypatch.setattr(np, "cbrt", np.negative)
    sim = rows(lambda rng, reps: np.cbrt(rng.normal(size=(reps, 20))).mean(axis=1))
    assert with_workers(2, sim) == with_workers(1, sim)


def test_a_simulator_redefined_in_a_notebook():
    notebook, found = {"__name__": "__main__", "sc": sc}, []
    for factor in (1, 2):
        exec(f"def scale(): return {factor}", notebook)
        exec("@sc.simulator\ndef f(rng, reps): return scale() * rng.normal(size=reps)", notebook)
        found.append(with_workers(2, notebook["f"]()))
        assert found[-1] == with_workers(1, notebook["f"]())
    assert found[1].estimate == 2 * found[0].estimate


def test_an_unpicklable_simulator(said):
    with open(os.devnull, "wb") as file:
        sim = rows(lambda rng, reps: file.write(b"") + rng.normal(size=(reps, 20)).mean(axis=1))
        assert with_workers(2, sim) == with_workers(1, sim)
    assert said()


def test_a_simulator_that_is_not_thread_safe():
    def through_global_state(rng, reps):
        np.random.seed(rng.integers(2**32))  # noqa: NPY002
        return sum(np.random.normal(size=reps) for _ in range(5))  # noqa: NPY002

    sim = rows(through_global_state)
    assert with_workers(2, sim) == with_workers(1, sim)


def test_errors_come_in_block_order_with_their_traceback():
    def fails_rarely(rng, reps):
        x = rng.normal(size=reps)
        if x.max() > 3.9:
            raise ValueError(x.max())
        return x

    messages = []
    for n_jobs in (1, 2):
        with pytest.raises(sc.SimulatorError) as error:
            with_workers(n_jobs, rows(fails_rarely))
        assert isinstance(error.value.__cause__, ValueError)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    "strict", [np.errstate(over="raise"), warnings.catch_warnings(action="error")]
)
def test_workers_inherit_the_error_state(strict):
    overflows_late = rows(lambda rng, reps: rng.normal(size=reps) / np.exp(np.full(reps, reps / 5)))
    with strict, sc.settings(n_jobs=2), pytest.raises(sc.SimulatorError, match="overflow"):
        sc.assert_probability(overflows_late.map(np.signbit), equals=0.5)


needs_sigkill = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")


def dying(parent, marker=None):
    def simulate(rng, reps):
        if os.getpid() != parent and not (marker and marker.exists()):
            if marker:
                marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rng.normal(size=(reps, 20)).mean(axis=1)

    return rows(simulate)


@needs_sigkill
def test_a_killed_workers_blocks_run_again(tmp_path):
    sim = dying(os.getpid(), tmp_path / "died")
    assert with_workers(2, sim) == with_workers(1, sim)
    assert (tmp_path / "died").exists()


@needs_sigkill
def test_a_worker_that_always_dies_is_an_error_that_is_not_shrunk(monkeypatch):
    monkeypatch.setattr(workers, "ATTEMPTS", 2)
    cases = []

    @sc.claim("It holds.", n_jobs=2)
    @given(n=st.integers(0, 100))
    def test_claim(n):
        cases.append(n)
        if n:
            sc.assert_mean(dying(os.getpid()), equals=0)

    with pytest.raises(sc.SimulatorError, match=r"worker died every time it ran simulate\(\)"):
        test_claim()
    assert len(cases) == 2
