"""A small, seeded part of the soak, and other sound code that a guard once accused."""

# ruff: noqa: NPY002

import math
import random
import subprocess
import sys

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.tree import ExtraTreeRegressor

import statclaims as sc
from statclaims.guards import call_size, independence
from statclaims.guards.guard import Guard
from statclaims.simulation.blocks import Block
from statclaims.simulation.source import Source
from tests.harness.support import rows
from tests.soak import course, faults, styles
from tests.soak.trials import counting, hold, trial


@pytest.mark.parametrize("name", styles.STYLES)
def test_no_guard_accuses_a_sound_style(name):
    for seed, length in enumerate([100, 1000]):
        assert trial(styles.STYLES[name], seed, length)[1] == []


def test_the_command_runs_on_workers(pytestconfig):
    command = [sys.executable, "-m", "tests.soak", "--seed=1", "--seeds=2", "--jobs=2", "normal"]
    output = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert "| All | 2 | 2 | 0 | 0 |" in output


@sc.simulator
def bad_hypothesis_survives(rng, reps, *, hypotheses, risk, n):
    owners = np.repeat(np.arange(reps), hypotheses - 1)
    for _ in range(n):
        owners = owners.compress(rng.random(len(owners)) >= risk)
    return np.bincount(owners, minlength=reps) > 0


@pytest.mark.parametrize("seed", [27, 67])
def test_draws_that_shrink_to_nothing(seed):
    @sc.claim("Each of the wrong hypotheses survives n examples on its own.", seed=seed)
    @given(hypotheses=st.integers(2, 12), risk=st.floats(0.15, 0.7), delta=st.floats(0.1, 0.9))
    def test_pac_survival_probability(hypotheses, risk, delta):
        n = math.ceil(math.log(delta / hypotheses) / math.log(1 - risk))
        survives = bad_hypothesis_survives(hypotheses=hypotheses, risk=risk, n=n)
        sc.assert_probability(survives, equals=1 - (1 - (1 - risk) ** n) ** (hypotheses - 1))

    test_pac_survival_probability()


@pytest.mark.parametrize("name", ["em", "slow em", "newton"])
def test_a_loop_that_waits_for_every_row_passes_on_every_seed(name):
    for seed in range(10):
        assert trial(styles.STYLES[name], seed, 1000)[1] == []


def test_an_inner_seed_may_come_from_a_short_list():
    sim = sc.simulator(lambda rng, reps: np.random.default_rng(rng.integers(16)).random(reps))()
    block = Block(0, 0, 16)
    for seed in range(200):  # on some, the first other stream picks the same seed
        source = Source(sim._call, seed)
        Guard(source).see(block, source.draw(block))


@pytest.mark.parametrize(
    ("name", "most"),
    [("normal", 8), ("t interval", 10), ("redrawn", 20), ("np.random", 100), ("one normal", 24)],
)
def test_the_guards_cost_a_common_style_few_calls(name, most):
    with counting() as costs:
        assert hold(styles.STYLES[name], 16_000) == "holds"
    assert costs["guard calls"] <= most


@pytest.mark.parametrize("name", ["normal", "np.random", "seeded library", "one normal"])
def test_a_sure_event_exceeds_its_budget_by_at_most_a_quarter(name):
    with sc.settings(budget=2000), counting() as costs:
        sc.assert_probability(styles.STYLES[name] < 99, at_least=0.99)
    assert costs["rows"] + costs["guard rows"] <= 2500


def tree(rng, **options):
    x, y = rng.normal(size=(2, 8))
    return ExtraTreeRegressor(max_depth=1, **options).fit(x[:, None], y).predict([[0]])[0]


GLOBAL = {
    "np.random": lambda rng: np.random.normal(),
    "random": lambda rng: random.gauss(),
    "copied state": lambda rng: rng.normal() + styles.copied_state().normal(),
    "scipy": lambda rng: stats.norm.rvs(),
    "scikit-learn": tree,
}


@pytest.mark.parametrize("name", GLOBAL)
def test_global_generators_are_seeded_and_put_back(name, eager_workers):
    positive = sc.simulator(GLOBAL[name], batched=False)().map(lambda x: x > 0)
    estimates = set()
    for jobs, backend in (1, "loky"), (2, "threading"), (2, "loky"):
        np.random.normal(), random.gauss()  # each now holds half of a pair
        before = np.random.get_state(), random.getstate()
        with sc.settings(n_jobs=jobs), joblib.parallel_config(backend=backend):
            estimates.add(sc.assert_probability(positive, equals=0.5, resolution=0.2).estimate)
        np.testing.assert_equal((np.random.get_state(), random.getstate()), before)
    assert len(estimates) == 1


def test_a_copied_global_state_is_fresh_for_every_row():
    sim = sc.simulator(GLOBAL["copied state"], batched=False)()
    sc.assert_mean(sim, equals=0, resolution=0.1)


def test_the_advice_for_a_library_that_refuses_rng_works():
    with pytest.raises(sc.SimulatorError, match=r"random_state=rng\.integers\(2\*\*31\)") as error:
        hold(sc.simulator(lambda rng: tree(rng, random_state=rng), batched=False)(), 100)
    assert "Recorder" not in str(error.value)
    advised = sc.simulator(lambda rng: tree(rng, random_state=rng.integers(2**31)), batched=False)
    assert hold(advised(), 100) == "holds"


ODD_OUTPUTS = {
    "rare text": lambda rng: "diverged" if rng.random() < 0.01 else None,
    "text or number": lambda rng: "failed" if rng.random() < 0.01 else int(rng.integers(2)),
    "text or flag": lambda rng: "failed" if rng.random() < 0.01 else True,
    "text or NaN": lambda rng: "failed" if rng.random() < 0.01 else np.nan,
    "missing number": lambda rng: rng.random() if rng.random() < 0.5 else None,
    "labels": lambda rng: rng.choice(["a", "b", "ccc"]),
}


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("name", ODD_OUTPUTS)
def test_a_study_may_have_text_and_gaps(name, batched):
    def one(rng):
        return {"x": rng.random(), "note": ODD_OUTPUTS[name](rng)}

    def many(rng, reps):
        notes = [ODD_OUTPUTS[name](rng) for _ in range(reps)]
        return {"x": np.random.rand(reps), "note": notes}

    for seed in range(3):
        with sc.settings(seed=seed):
            frame = sc.study(
                sc.simulator(many if batched else one, batched=batched), [{}], reps=600
            )
        assert frame["error"].isna().all()


LAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy": lambda rng, shape: np.exp(5 * rng.normal(size=shape)),
    "event": lambda rng, shape: rng.random(shape) < 0.1,
}


@pytest.mark.parametrize("law", LAWS)
def test_the_independence_test_bets_fairly(law):
    """Each component is a test of its own. A fair bet seldom multiplies its stake by 20."""
    rng = np.random.default_rng(0)
    test = independence.IndependenceTest(LAWS[law](rng, (4000, 16)), rounding=0)
    test.see(*LAWS[law](rng, (2, 4000, 100)), fresh=True)
    assert 0 < (test.evidence >= np.log(20)).mean(axis=1).max() <= 1 / 20 / 4


@pytest.mark.parametrize("law", LAWS)
def test_the_call_size_test_keeps_a_loose_rate(law, monkeypatch):
    monkeypatch.setattr(call_size, "FALSE_ALARM_RATE", 0.2)
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        test = call_size.CallSizeTest(LAWS[law](rng, (1, 64)), mixed_rows=True, affordable=0)
        looks = (test.see(*LAWS[law](rng, (2, 1, 200))) or test.differs for _ in range(8))
        alarms += any(looks)
    assert alarms <= 20


@pytest.mark.parametrize("way", faults.SAMPLES)
def test_rows_are_paired_across_call_sizes_and_keep_their_law(way):
    def sample(seed, reps):
        rng = call_size.InStep(np.random.SFC64(seed), reps, {0: way == "replication last"})
        np.random.seed(seed)
        return faults.SAMPLES[way](rng, reps, 3)

    np.testing.assert_equal(sample(0, 7)[0], sample(0, 1)[0])
    samples = np.array([sample(seed, 7).ravel() - 100 for seed in range(500)])
    np.testing.assert_allclose(samples.T @ samples / 500, np.eye(21), atol=0.25)


def test_threads_may_add_up_in_any_order():
    wobble = np.random.default_rng(0)
    sim = rows(lambda rng, reps: rng.normal(size=reps) + 1e-9 * wobble.random(reps))
    assert hold(sim, 1000) == "holds"


def test_a_converging_loop_on_the_global_generator():
    def converged(rng, reps):
        goal, x = np.random.normal(size=reps), np.zeros(reps)
        while abs(goal - x).max() > 0.03:
            x += 0.7 * (goal - x)
        return x

    assert hold(rows(converged), 5000) == "holds"


def test_the_last_rows_of_a_call_may_cancel_differently():
    sim = rows(lambda rng, reps: 1e-17 * (np.arange(reps) >= reps - 8) * np.arange(reps))
    assert trial(sim, 0, 1000)[1] == []


def test_rows_that_are_rounded_by_their_place_are_no_fixed_seed():
    sim = rows(lambda rng, reps: np.where(np.arange(reps) % 2, 0.1 + 0.2, 0.3))
    assert hold(sim, 1000) == "holds"


def test_an_error_in_a_claims_body_stops_the_soak():
    @sc.claim("The body is faulty.")
    def test_faulty():
        rows(styles.BATCHED["normal"]).sample(0)

    with pytest.raises(sc.UsageError, match="reps=0"):
        course.run_claim_body(test_faulty)
