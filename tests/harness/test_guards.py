"""Each guard fires on its fault. `tests/soak` has the sound simulators, and faults by kind."""

import random

import numpy as np
import pytest

import statclaims as sc
from tests.harness.support import coin, evidence_of, normal, pair, rows

OUTSIDE = np.random.default_rng(0)
N = 16  # also the size of the first blocks


def least_squares(rng, reps):
    x = rng.normal(size=(30, 2))
    return np.linalg.lstsq(x, rng.normal(size=(30, reps)))[0][0]


def t_test_on_one_design(rng, reps):
    x = rng.normal(size=50)
    return abs(rng.normal(size=(reps, 50)) @ x) < 1.96 * 50**0.5


def hidden_shared_mean(rng, reps):
    inner = np.random.default_rng(rng.integers(2**63))
    return inner.normal() + inner.normal(size=reps)


def looped_shared_design(rng, reps):
    x = rng.normal(size=5)
    return np.array([x @ rng.normal(size=5) for _ in range(reps)])


FAULTY = {
    "unseeded": (lambda rng, reps: np.random.default_rng().random(reps) < 0.9, "seeded=False"),
    "closed over": (lambda rng, reps: rng.random(reps) + OUTSIDE.random(reps), "seeded=False"),
    "rarely outside": (lambda rng, reps: OUTSIDE.random(reps) < 1e-3, "seeded=False"),
    "fixed seed": (lambda rng, reps: np.random.default_rng(1).random(reps), "fixed inner seed"),
    "fixed flags": (lambda rng, reps: np.random.default_rng(1).random(reps) < 0.95, "inner seed"),
    "partly fixed": (
        lambda rng, reps: np.random.default_rng(1).random(reps) + rng.random(reps),
        "fixed inner seed",
    ),
    "wrong axis": (lambda rng, reps: rng.random((reps, N)).mean(axis=0), "axis=1"),
    "wrong axis, n=2": (lambda rng, reps: rng.random((reps, 2)).mean(axis=0), "axis=1"),
    "no axis": (lambda rng, reps: rng.random((reps, 5)).mean(), "one row per replication"),
    "transposed": (lambda rng, reps: rng.random((2, reps)), "axis"),
    "square": (lambda rng, reps: rng.random((reps, reps)), "changed its outputs"),
    "new names": (lambda rng, reps: {f"x{reps}": rng.random(reps)}, "changed its outputs"),
    "shared design": (least_squares, "not independent"),
    "shared design, flags": (t_test_on_one_design, "not independent"),
    "shared design, loop": (looped_shared_design, "not independent"),
    "shared scalar": (lambda rng, reps: rng.normal(rng.normal(0, 0.05), size=reps), "independent"),
    "shared chance": (lambda rng, reps: rng.binomial(1, rng.beta(2, 2), reps), "not independent"),
    "only shared": (lambda rng, reps: np.full(reps, rng.normal()), "not independent"),
    "hidden share": (hidden_shared_mean, "not independent"),
    "batch std": (lambda rng, reps: (x := rng.normal(size=(reps, 5)))[:, 0] / x.std(), "axis"),
    "batch mean": (lambda rng, reps: (x := rng.normal(size=reps)) > x.mean(), "not independent"),
    "repeated": (lambda rng, reps: rng.normal(size=reps).repeat(2)[:reps], "not independent"),
    "random walk": (lambda rng, reps: rng.normal(size=reps).cumsum(), "not independent"),
    "sorted": (lambda rng, reps: np.sort(rng.normal(size=reps)), "not independent"),
    "NaN": (lambda rng, reps: np.where(rng.random(reps) < 1e-3, np.nan, 0), r"NaN in \d+ of"),
    "masked": (lambda rng, reps: np.ma.masked_less(rng.random(reps), 0.1), "NaN"),
    "infinity": (lambda rng, reps: np.where(rng.random(reps) < 0.1, np.inf, 0), "infinity"),
    "text": (lambda rng, reps: rng.choice(["a", "b"], reps), "needs numbers"),
    "nothing": (lambda rng, reps: None, "returned None"),
    "raises": (lambda rng, reps: 1 / 0, "ZeroDivisionError"),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_simulator_is_named_with_its_parameters_and_the_cure(name, seed):
    function, cure = FAULTY[name]

    @sc.simulator
    def faulty(rng, reps, *, size):
        return function(rng, reps)

    sim = (
        faulty(size=3).map(lambda out: next(iter(out.values())))
        if "names" in name
        else faulty(size=3)
    )
    with sc.settings(seed=seed), pytest.raises(sc.SimulatorError, match=cure) as error:
        sc.assert_mean(sim, equals=0.123)
    assert "faulty(size=3)" in str(error.value)


def test_an_early_refutation_does_not_outrun_the_guards():
    with pytest.raises(sc.SimulatorError, match="not independent"):
        sc.assert_probability(rows(hidden_shared_mean).map(lambda x: x > 0), equals=0.99)


@pytest.mark.parametrize(
    "function",
    [
        lambda rng: random.Random().random(),
        lambda rng: np.random.default_rng(42).random(),
        lambda rng: {"a": 1} if rng.random() < 0.9 else {"b": 1},
        lambda rng: rng.random(rng.integers(1, 3)),
        lambda rng: 1.0 if rng.random() < 0.9 else None,
    ],
)
def test_faulty_one_at_a_time_simulators(function):
    sim = sc.simulator(function, batched=False)()
    with pytest.raises(sc.SimulatorError):
        sc.assert_mean(sim.map(lambda x: x["a"] if isinstance(x, dict) else x), equals=0.5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.mean(),
        lambda x: x > np.median(x),
        np.cumsum,
        np.sort,
        lambda x: x + OUTSIDE.random(len(x)),
    ],
)
def test_a_map_that_mixes_rows(function):
    with pytest.raises(sc.SimulatorError, match="mixes rows"):
        sc.assert_mean(normal().map(function), equals=0)


def test_a_map_may_work_in_place():
    x = pair(rho=0)["x"]
    evidence = evidence_of(sc.assert_mean, x.map(lambda x: np.add(x, 1, out=x)), equals=x)
    assert evidence.estimate == pytest.approx(1)


@pytest.mark.parametrize("p", [0, 1e-5])
def test_a_where_that_keeps_next_to_nothing(p):
    sim = coin(p=p)
    with pytest.raises(sc.SimulatorError, match=r"kept \d+ of .* Widen the condition"):
        sc.assert_mean(sim.where(sim), equals=1)


def test_rows_that_are_not_events():
    with pytest.raises(sc.SimulatorError, match="True or False"):
        sc.assert_probability(normal(), equals=0.5)
    sc.assert_probability(coin(p=0.5).map(lambda hit: hit * 1.0), equals=0.5)


def test_a_value_outside_the_bounds():
    with pytest.raises(sc.SimulatorError, match=r"normal\(\) gave .* outside bounds=\(-3, 3\)"):
        sc.assert_mean(normal(), equals=0, bounds=(-3, 3))


def test_a_nan_can_be_replayed_as_its_message_says():
    sim = rows(FAULTY["NaN"][0])
    with pytest.raises(sc.SimulatorError) as error:
        sc.assert_mean(sim, equals=0)
    call = str(error.value).split("call ")[1].removesuffix(" on it.")
    assert np.isnan(eval(f"sim{call}")).any()
