import time

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

import statclaims as sc
from statclaims.parallel import runner, workers
from statclaims.studies import running


@sc.simulator
def batched(rng, reps, *, n, shift=0.0):
    x = shift + rng.normal(size=(reps, n))
    return {"mean": x.mean(axis=1), "positive": x[:, 0] > 0}


@sc.simulator(batched=False)
def single(rng, *, n, shift=0.0):
    x = shift + rng.normal(size=n)
    return {"mean": x.mean(), "positive": x[0] > 0}


@sc.simulator(batched=False)
def fragile(rng, *, rate):
    u = rng.random()
    if u < rate:
        raise ValueError(f"drew {u}")
    return {"u": u, "high": u > 0.75, "tenth": int(10 * u)}


@sc.simulator
def fragile_batch(rng, reps, *, rate):
    u = rng.random(reps)
    if u.min() < rate:
        raise ValueError(f"drew {u.min()}")
    return u


@settings(max_examples=25)
@given(
    simulator=st.sampled_from([batched, single]),
    sizes=st.lists(st.integers(1, 300), min_size=1, max_size=3, unique=True),
    reps=st.integers(1, 700),
    seed=st.integers(0, 2**70),
)
def test_rows_are_the_simulations_whatever_the_grid_and_reps(simulator, sizes, reps, seed):
    with sc.settings(seed=seed):
        frame = sc.study(simulator, {"n": sizes}, reps=reps)
    assert list(frame) == ["n", "rep", "mean", "positive", "error"]
    assert frame["error"].isna().all()
    for n in sizes:
        rows, expected = frame[frame["n"] == n], simulator(n=n).sample(700, rng=seed)
        assert rows["rep"].tolist() == list(range(reps))
        for name, values in expected.items():
            np.testing.assert_array_equal(rows[name], values[:reps], strict=True)


def test_large_blocks_of_mixed_types_and_gaps_give_the_frame_that_a_store_does(tmp_path):
    @sc.simulator
    def mixed(rng, reps, *, kind):
        u = rng.random(reps)
        if reps > 5000 and u[0] < 0.2:
            raise ValueError
        return {
            "u": u,
            "k": (9 * u).astype(kind),
            kind: u < 0.5,
            "text": np.where(u < 0.5, "a", "b"),
        }

    grid = {"kind": ["int8", "float32"]}
    frame = sc.study(mixed, grid, reps=150_000)
    assert frame["error"].notna().any()
    assert_frame_equal(frame, sc.study(mixed, grid, reps=150_000, store=tmp_path), check_exact=True)


def test_a_block_of_several_calls_fails_and_replays_by_the_call():
    @sc.simulator
    def wide(rng, reps, *, rate):
        u = rng.random((reps, 3000))[:, 0]
        if u.min() < rate:
            raise ValueError(u.min())
        return u

    frame = sc.study(wide, {"rate": [0, 0.005]}, reps=1000)
    np.testing.assert_array_equal(frame["value"][:1000], wide(rate=0).sample(1000))
    failed = frame.dropna(subset="error")
    assert 0 < failed["error"].value_counts().max() <= 2**17 // 3000
    assert frame["value"].isna().equals(frame["error"].notna())
    for _, row in failed.drop_duplicates("error").iterrows():
        with pytest.raises(ValueError, match=row["error"].removeprefix("ValueError: ")):
            sc.study(wide, {"rate": [0, 0.005]}, reps=1000, replay=row)


def test_the_ways_to_write_a_grid_agree():
    listed = [{"n": n, "shift": 1.5} for n in (2, 3)]
    expected = sc.study(batched, listed, reps=5)
    for grid in [{"n": np.array([2, 3]), "shift": 1.5}, pd.DataFrame(listed), iter(listed)]:
        assert_frame_equal(sc.study(batched, grid, reps=5.0), expected)
    crossed = sc.study(batched, {"n": range(1, 3), "shift": [0, 9]}, reps=1)
    assert crossed[["n", "shift"]].to_numpy().tolist() == [[1, 0], [1, 9], [2, 0], [2, 9]]
    assert sc.study(batched, [{"n": 1}, {"n": 1, "shift": 2}], reps=1)["shift"].tolist() == [0, 2]


def test_objects_get_distinct_labels():
    simulator = sc.simulator(lambda rng, reps, *, law, f: f(law.rvs(reps, random_state=rng)))
    grid = {"law": [stats.expon(0, 2)], "f": [lambda x: x, lambda x: -x, np.sqrt]}
    frame = sc.study(simulator, grid, reps=1)
    assert frame["f"].tolist() == ["<lambda>", "<lambda> #2", "sqrt"]
    assert set(frame["law"]) == {"expon(0, 2)"}
    assert np.sign(frame["value"]).tolist() == [1, -1, 1]


def test_outputs_become_flat_columns_and_keep_their_names():
    @sc.simulator(batched=False)
    def outputs(rng, *, d):
        return {"w": rng.random(d), "error": 0.5, "z": 1 + 2j, "note": "ok"}

    frame = sc.study(outputs, {"d": [1, 2]}, reps=1)
    assert list(frame) == [
        *("d", "rep", "w[0]", "error", "z.real", "z.imag", "note", "w[1]", "error_")
    ]
    assert frame["w[1]"].isna().tolist() == [True, False]
    assert frame.loc[0, ["error", "z.imag", "note"]].tolist() == [0.5, 2, "ok"]


@pytest.mark.parametrize("rate", [0.3, 0.98])
def test_failures_stay_as_rows_and_nothing_is_redrawn(rate):
    def sound(rng, *, rate):
        return rng.random()

    sound.__name__ = "fragile"  # and so the same streams
    u = sc.simulator(sound, batched=False)(rate=rate).sample(300)
    frame = sc.study(fragile, {"rate": [rate]}, reps=300)
    np.testing.assert_array_equal(frame["u"], np.where(u < rate, np.nan, u))
    assert frame["error"].dropna().tolist() == [f"ValueError: drew {x}" for x in u[u < rate]]
    assert frame["high"].isna().tolist() == frame["tenth"].isna().tolist() == list(u < rate)


def test_a_condition_that_always_fails_leaves_the_others_alone():
    frame = sc.study(fragile_batch, {"rate": [1, 0]}, reps=40)
    assert frame["error"].notna().tolist() == [True] * 40 + [False] * 40
    np.testing.assert_array_equal(frame["value"][40:], fragile_batch(rate=0).sample(40))
    with pytest.warns(UserWarning, match="Every replication of fragile failed.*ValueError"):
        assert len(sc.study(fragile, {"rate": [1]}, reps=3)) == 3


@pytest.mark.parametrize(("simulator", "rate"), [(fragile, 0.3), (fragile_batch, 0.01)])
def test_replay_raises_a_rows_own_error_or_returns_it(simulator, rate):
    grid = {"rate": [0, rate]}
    with sc.settings(seed=11):  # the rows carry it
        frame = sc.study(simulator, grid, reps=200)
    failed = frame["error"].notna()
    for _, row in frame[failed].drop_duplicates("error").iterrows():
        with pytest.raises(ValueError, match=row["error"].removeprefix("ValueError: ")):
            sc.study(simulator, grid, reps=200, replay=row)
    row, output = frame[~failed].iloc[-1], frame.columns[2]
    again = sc.study(simulator, grid, reps=200, replay=row)
    assert again.set_index("rep").loc[row["rep"], output] == row[output]
    assert (len(again) == 1) == (simulator is fragile)


def own_generator(rng, reps, *, kind):
    return (rng if kind == "sound" else np.random.default_rng()).random(reps)


def own_generator_with_failures(rng, *, kind):
    return np.random.default_rng().random() / int(rng.random() < 0.5)


def shared_draw(rng, reps, *, kind):
    return rng.normal() + rng.normal(size=reps)


@pytest.mark.parametrize(
    ("simulator", "message"),
    [
        (sc.simulator(own_generator), "seeded=False"),
        (sc.simulator(own_generator_with_failures, batched=False), "seeded=False"),
        (sc.simulator(shared_draw), "not independent"),
        (sc.simulator(lambda rng, reps, *, kind: rng.random(3)), "one row per replication"),
        (sc.simulator(lambda rng, reps, *, kind: rng.random((reps, reps))), "changed its outputs"),
        (sc.simulator(lambda rng, *, kind: object(), batched=False), "columns hold numbers"),
    ],
)
def test_a_faulty_simulator_is_an_error_and_leaves_no_checkpoint(simulator, message, tmp_path):
    with pytest.raises(sc.SimulatorError, match=message):
        sc.study(simulator, {"kind": ["sound", "other"]}, reps=100, store=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("simulator", "grid", "options", "message"),
    [
        (batched(n=1), {}, {}, "pass it uncalled"),
        (batched, {"m": [1]}, {}, "It takes, by keyword: n, shift"),
        (batched, {"n": []}, {}, "no conditions"),
        (batched, [1, 2], {}, "dict of lists"),
        (batched, {"n": {1, 2}}, {}, "no order"),
        (batched, {"n": [1, 1]}, {}, "twice"),
        (batched, {"n": [1]}, {"reps": 0}, "at least 1"),
        (batched, {"n": [1]}, {"replay": 3}, "one row"),
        (batched, {"n": [1]}, {"replay": pd.Series({"n": 2, "rep": 0})}, "no condition"),
        (batched, {"n": [1]}, {"store": __file__}, "needs a folder"),
        (sc.simulator(lambda rng, reps, *, n: {"n": [n] * reps}), {"n": [1]}, {}, "both"),
    ],
)
def test_bad_calls(simulator, grid, options, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.study(simulator, grid, **{"reps": 4} | options)


@pytest.mark.parametrize("task_seconds", [running.TASK_SECONDS, 0.0])
def test_workers_share_small_conditions_and_change_nothing(monkeypatch, task_seconds):
    @sc.simulator(batched=False)
    def slow(rng, *, k):
        time.sleep(0.001)
        return k / int(10 * rng.random())

    grid, sent, dispatch = {"k": range(40)}, [], workers.Workers._dispatch
    alone = sc.study(slow, grid, reps=8)

    def recording(*args):
        results = dispatch(*args)
        sent.extend(result for task in results for result in task.results.values())
        return results

    monkeypatch.setattr(runner, "COLD_START", 0)
    monkeypatch.setattr(workers.Workers, "_dispatch", recording)
    monkeypatch.setattr(running, "TASK_SECONDS", task_seconds)
    with joblib.parallel_config("loky"), sc.settings(n_jobs=2):
        assert_frame_equal(sc.study(slow, grid, reps=8), alone, check_exact=True)
    assert any(result is not None for result in sent)
    assert task_seconds or None in sent  # overdue work came back, and was run again
