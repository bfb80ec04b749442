"""A fixed seed that gives every replication the same data, and the sound code that resembles it."""

# ruff: noqa: NPY002

import functools
import random
import sys
import tempfile

import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from tests.soak.faults import FIXED_DRAWS
from tests.soak.styles import POPULATION, copied_state

METHODS = {"bootstrap": lambda data, rng: rng.choice(np.ravel(data), 5).mean() + rng.normal()}


@pytest.mark.parametrize("name", FIXED_DRAWS)
@pytest.mark.parametrize("budget", [None, 2000])
def test_a_batched_loop_over_one_data_set(name, budget):
    covers = sc.simulator(lambda rng, reps: [FIXED_DRAWS[name]() < 999 for _ in range(reps)])
    with sc.settings(budget=budget), pytest.raises(sc.SimulatorError, match="fixed inner seed"):
        sc.assert_probability(covers(), at_least=0.95)
    with pytest.raises(sc.SimulatorError, match="fixed inner seed"):
        sc.study(covers, {}, reps=10)
    assert "statclaims seed guard" not in map(sys.monitoring.get_tool, range(6))


@pytest.mark.parametrize("name", FIXED_DRAWS)
@pytest.mark.parametrize("batched", [False, True])
def test_random_methods_on_one_data_set(name, batched):
    def draw_batch(rng, reps):
        return [FIXED_DRAWS[name]() for _ in range(reps)]

    generator = sc.simulator(draw_batch) if batched else lambda rng: FIXED_DRAWS[name]()
    with pytest.raises(sc.SimulatorError, match="fixed inner seed"):
        sc.study(generator, {}, methods=METHODS, reps=10)


def draw_design():
    return np.random.default_rng(0).normal(size=5)


def read_temporary_file(rng):
    with tempfile.TemporaryFile():  # its name comes from a generator
        return np.arange(3)


SOUND_GENERATORS = {
    "grid": lambda rng: np.linspace(0, 1, 5),
    "number": lambda rng: 0,
    "observed data and rng": lambda rng: (POPULATION, rng.permutation(POPULATION)),
    "frozen law": lambda rng: stats.norm(1, 2).ppf([0.1, 0.5]),
    "temporary file": read_temporary_file,
    "design and rng": lambda rng: draw_design() + rng.normal(size=5),
    "design and np.random": lambda rng: draw_design() + np.random.normal(size=5),
    "design and random": lambda rng: draw_design() + random.gauss(),
    "design and copied state": lambda rng: draw_design() + copied_state().normal(size=5),
}


@pytest.mark.parametrize("name", SOUND_GENERATORS)
def test_constant_rows_and_fixed_designs_are_not_accused(name):
    generator = SOUND_GENERATORS[name]
    assert sc.study(generator, {}, methods=METHODS, reps=20)["value"].is_unique
    is_finite = sc.simulator(lambda rng, reps: [np.isfinite(generator(rng)).all()] * reps)
    sc.assert_probability(is_finite(), at_least=0.95)


def test_a_cached_data_set_must_be_a_parameter():
    load_data = functools.cache(draw_design)
    for generator in (lambda rng, n: load_data(), lambda rng, n: (POPULATION, POPULATION + n)):
        with pytest.raises(sc.SimulatorError, match=r"cached data set.*as a parameter"):
            sc.study(generator, {"n": 5}, methods=METHODS, reps=10)
    frame = sc.study(lambda rng, data: data, [{"data": POPULATION}], methods=METHODS, reps=10)
    assert frame["value"].is_unique


def test_a_data_set_may_hold_rng_for_the_methods_to_draw_from():
    methods = {"noise": lambda data: data[0].mean() + data[1].normal()}
    frame = sc.study(lambda rng: (draw_design(), rng), {}, methods=methods, reps=20)
    assert frame["value"].is_unique
