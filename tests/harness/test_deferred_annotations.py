"""Simulators, maps and methods whose annotations and imports are evaluated late, or never."""

import importlib
import sys

import pytest
from pandas.testing import assert_frame_equal

import statclaims as sc

SOURCE = """
import dataclasses
import functools
from typing import TYPE_CHECKING

lazy import numpy as np
lazy from deferred_helpers import shift

import statclaims as sc

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray


def wrap(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def draw_batch(rng: Generator, reps: int, *, mu: float | NDArray = 0) -> NDArray[np.float64]:
    return shift(rng.normal(mu, size=reps))


def draw_row(rng: Generator, *, mu: float | NDArray = 0) -> NDArray:
    return shift(rng.normal(mu))


@dataclasses.dataclass
class Sampler:
    weights: NDArray | None = None

    def __call__(self, rng: Generator, reps: int, *, mu: NDArray = 0) -> NDArray:
        return draw_batch(rng, reps, mu=mu)


def negate(rows: NDArray) -> NDArray:
    return np.negative(rows)


def perturb(data: NDArray, rng: Generator) -> NDArray:
    return shift(data) + rng.normal()


SIMULATORS = {
    "batched": sc.simulator(draw_batch),
    "one at a time": sc.simulator(draw_row, batched=False),
    "wrapped": sc.simulator(wrap(draw_batch)),
    "partial": sc.simulator(functools.partial(draw_batch, mu=0)),
    "instance": sc.simulator(Sampler()),
    "bound method": sc.simulator(Sampler().__call__),
}
METHODS = {"plain": perturb, "wrapped": wrap(perturb), "partial": functools.partial(perturb)}
"""


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    (tmp_path / "deferred_simulators.py").write_text(SOURCE)
    (tmp_path / "deferred_helpers.py").write_text("def shift(x):\n    return x + 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("deferred_simulators")
    for name in ("deferred_simulators", "deferred_helpers"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "name", ["batched", "one at a time", "wrapped", "partial", "instance", "bound method"]
)
def test_a_simulator_and_a_map(user_module, name):
    simulator = user_module.SIMULATORS[name]
    assert "deferred_helpers" not in sys.modules
    assert "(mu)" in repr(simulator)
    sc.assert_mean(simulator(mu=2).map(user_module.negate), equals=-3, resolution=0.2)
    assert len(sc.study(simulator, {"mu": [0, 1]}, reps=5)["value"].dropna()) == 10
    with pytest.raises(sc.UsageError, match="It takes, by keyword: mu"):
        simulator(sigma=1)


def test_a_study_of_methods_is_stored_and_resumed(user_module, tmp_path):
    def run_study():
        options = {"methods": user_module.METHODS, "reps": 20, "store": tmp_path / "store"}
        return sc.study(user_module.draw_row, {"mu": [100]}, **options)

    frame = run_study()
    assert frame["value"].between(90, 110).all()
    assert_frame_equal(run_study(), frame)
