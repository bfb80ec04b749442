"""Outputs with labels or gaps, and conditions that only look alike."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

import statclaims as sc
from statclaims.simulation import calls
from statclaims.studies import grids


def single(function):
    return sc.simulator(function, batched=False)


def shuffled(rng, labelled, axis=0):
    return labelled.take(rng.permutation(labelled.shape[axis]), axis=axis)


def series(rng):
    return shuffled(rng, pd.Series([1, 2, 3], list("abc")) + rng.random() / 2)


def table(rng, reps):
    return pd.DataFrame({"a": 1, "b": 2, "c": 3}, range(reps)) + rng.random((reps, 3)) / 2


@pytest.mark.parametrize(
    "sim",
    [
        single(series)(),
        single(lambda rng: {"s": series(rng), "n": 1})()["s"],
        single(lambda rng: series(rng).to_frame("s"))()["s"],
        single(lambda rng: series(rng).sort_values(ascending=rng.random() < 0.5))(),
        sc.simulator(lambda rng, reps: [series(rng) for _ in range(reps)])(),
        sc.simulator(lambda rng, reps: {"s": shuffled(rng, table(rng, reps), 1)})()["s"],
    ],
)
def test_labels_in_varying_order_are_sorted(sim):
    for seed in range(5):
        assert (sim.sample(30, rng=seed).astype(int) == [1, 2, 3]).all()


def test_labels_in_one_order_keep_it_even_if_a_rare_row_differs():
    @sc.simulator(batched=False)
    def coefficients(rng):
        row = pd.Series([1, 2], ["slope", "const"]) + rng.random() / 2
        return row.sort_index() if rng.random() < 0.01 else row

    assert (coefficients().sample(1000).astype(int) == [1, 2]).all()


def test_counts_are_in_the_order_of_their_labels_in_every_condition():
    @sc.simulator(batched=False)
    def shares(rng, *, p):
        return pd.Series(rng.choice(["a", "b"], 200, p=[p, 1 - p])).value_counts(normalize=True)

    means = sc.study(shares, {"p": [0.2, 0.5, 0.8]}, reps=200).groupby("p")["value[0]"].mean()
    np.testing.assert_allclose(means, means.index, atol=0.01)  # 4 standard errors


def test_dicts_and_columns_go_by_name():
    by_dict = single(lambda rng: series(rng).to_dict())
    by_column = sc.simulator(lambda rng, reps: shuffled(rng, table(rng, reps), 1))
    for simulator in (by_dict, by_column):
        frame = sc.study(simulator, {}, reps=100)
        assert (frame[list("abc")].astype(int) == [1, 2, 3]).all(axis=None)


@pytest.mark.parametrize("first_label", [0, 100])
def test_a_batchs_series_are_paired_by_their_index(first_label):
    @sc.simulator
    def twice(rng, reps):
        x = pd.Series(rng.random(reps), range(first_label, first_label + reps))
        return {"x": shuffled(rng, x), "same": x.sort_values()}

    rows = twice().sample(100)
    np.testing.assert_array_equal(rows["x"], rows["same"])


def test_a_sorted_batch_is_put_back_and_a_sample_of_a_table_is_left_alone():
    ordered = sc.simulator(lambda rng, reps: pd.Series(rng.random(reps)).sort_values())
    plain = sc.simulator(lambda rng, reps: rng.random(reps))
    np.testing.assert_array_equal(ordered().sample(100, rng=1), plain().sample(100, rng=1))

    @sc.simulator
    def sampled(rng, reps):
        x = pd.Series(np.arange(50)).sample(reps, replace=True, random_state=rng)
        return {"x": x, "same": x.to_numpy()}

    rows = sampled().sample(100)
    np.testing.assert_array_equal(rows["x"], rows["same"])


def beside_an_array(rng, reps):
    x = rng.random(reps)
    return {"x": x, "same": pd.Series(x).sort_values()}


@pytest.mark.parametrize(
    ("simulator", "message"),
    [
        (single(lambda rng: pd.Series(rng.integers(3, size=3)).value_counts()), "reindex"),
        (single(lambda rng: series(rng).iloc[:2]), "cannot be matched"),
        (single(lambda rng: shuffled(rng, pd.Series([1, 2, 3], list("aab")))), "cannot be matched"),
        (sc.simulator(lambda rng, reps: table(rng, reps)[["a", "a"]]), "its own name"),
        (sc.simulator(beside_an_array), "cannot be paired"),
    ],
)
def test_what_cannot_be_aligned_is_an_error(simulator, message):
    with pytest.raises(sc.SimulatorError, match=message):
        simulator().sample(100)
    with pytest.raises(sc.SimulatorError, match=message):
        sc.study(simulator, {}, reps=100)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize("value", [1.5, True, 3, "text"])
@pytest.mark.parametrize("batched", [False, True])
def test_gaps_are_missing_values(tmp_path, gap, value, batched):
    def one(rng, *, rate):
        u = rng.random()
        return {"u": u, "x": gap if u < rate else value}

    def many(rng, reps, *, rate):
        u = rng.random(reps)
        return {"u": u, "x": [gap if v < rate else value for v in u]}

    simulator = sc.simulator(many if batched else one, batched=batched)
    for _ in range(2):
        frame = sc.study(simulator, {"rate": [0.05, 0.9, 1]}, reps=60, store=tmp_path)
        assert frame["x"].isna().equals(frame["u"] < frame["rate"])
        assert set(frame["x"].dropna()) == {value}
        assert frame["error"].isna().all()


def test_none_may_stand_for_a_vector_or_a_whole_row():
    @sc.simulator(batched=False)
    def patchy(rng):
        u = rng.random()
        return None if u < 0.3 else {"u": u, "w": None if u < 0.8 else rng.random(2)}

    for seed in range(5):
        with sc.settings(seed=seed):
            frame = sc.study(patchy, {}, reps=60)
        assert frame["w[1]"].notna().equals(frame["u"] >= 0.8)
        assert frame["u"].isna().equals(frame["error"].notna())


@sc.simulator
def noise(rng, reps, *, x):
    return rng.normal(size=reps)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 1.0, 0.5], ["1", "1.0", "0.5"]),
        ([0.0, -0.0], ["0.0", "-0.0"]),
        ([None, np.nan, 1], ["None", "nan", "1"]),
        ([1, np.int8(1)], ["1", "1 #2"]),
        ([2**60, 2**60 + 1, 0.5], [str(2**60), str(2**60 + 1), "0.5"]),
        (["1 #2", "1", 1], ["1 #2", "1", "1 #3"]),
        ([lambda x: x, lambda x: -x], ["<lambda>", "<lambda> #2"]),
        ([stats.Normal(sigma=1), stats.Normal(sigma=2)], None),
        ([DecisionTreeRegressor(max_features=k) for k in (1, 1.0)], None),
    ],
)
def test_conditions_that_look_alike_get_their_own_labels_streams_and_groups(values, labels):
    frame = sc.study(noise, {"x": values}, reps=16)
    assert labels in (None, frame["x"].unique().tolist())
    assert frame["value"].is_unique
    np.testing.assert_array_equal(frame["value"][:16], noise(x=values[0]).sample(16))
    assert set(sc.performance(frame, truth=0, estimate="value")["used"]) == {16}
    for attrs in (frame.attrs, {}):
        row = frame.iloc[-1]
        row.attrs = attrs
        assert sc.study(noise, {"x": values}, reps=16, replay=row)["value"].iloc[-1] == row["value"]


def test_identities_and_stream_keys_are_not_worked_out_for_each_block(monkeypatch):
    counts = []
    for module, name in ((grids, "identify"), (calls, "stream_key")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda x, f=original: counts.append(0) or f(x))
    simulator, grid = single(lambda rng, *, x: rng.random()), {"x": [1, 1.0]}
    sc.study(simulator, grid, reps=4)
    few = len(counts)
    sc.study(simulator, grid, reps=400)
    assert len(counts) == 2 * few


@sc.simulator
def intervals(rng, reps, *, n, mu):
    return {"t": rng.normal(mu, n**-0.5, reps), "se": np.full(reps, 0.5)}


def test_rows_of_several_conditions_are_never_pooled_unasked():
    frame = sc.study(intervals, {"n": [1, 9], "mu": [0, 1]}, reps=50)
    merged = frame.merge(pd.DataFrame({"mu": [0, 1], "truth": [0, 1]}))
    one = frame.query("n == 1 and mu == 0")
    models = pd.concat([one.assign(model=name) for name in "ab"])
    options = {"truth": "mu", "estimate": "t", "se": "se"}
    for mixed in [
        *(merged, merged.set_index(["n", "rep"]), models),
        *(frame.rename(columns={"n": "size"}), frame[["mu", "t", "se"]]),
    ]:
        with pytest.raises(sc.UsageError, match="by="):
            sc.performance(mixed, **options)
        with pytest.raises(sc.UsageError, match="shows one condition"):
            sc.plot_zip(mixed, **options)
    for unnumbered in (merged.drop(columns="rep"), models.drop(columns="rep")):
        with pytest.raises(sc.UsageError, match=r"would be pooled.*by="):
            sc.performance(unnumbered, **options)
    assert set(sc.performance(merged, **options, by=["n", "mu"])["used"]) == {50}
    assert set(sc.performance(merged, **options, by=[])["used"]) == {200}
    for whole in (frame, frame.drop(columns="rep"), merged.query("n == 1 and mu == 0")):
        assert set(sc.performance(whole, **options)["used"]) == {50}
