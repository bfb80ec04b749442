"""A masked entry is a missing value in a study, and an error in an assertion."""

import numpy as np
import pytest

import statclaims as sc


def draw_masked(rng, shape, dtype=float):
    """Return ones, with -999 under the mask in about 30% of entries."""
    return np.ma.masked_equal(np.where(rng.random(shape) < 0.3, -999, 1).astype(dtype), -999)


def build_object_array(values):
    return np.fromiter(values, object)


ONE_AT_A_TIME = {
    "vector": lambda rng: draw_masked(rng, 2),
    "integers": lambda rng: draw_masked(rng, 2, np.int16),
    "float32": lambda rng: draw_masked(rng, (2, 2), np.float32),
    "scalar": lambda rng: draw_masked(rng, 1)[0],
    "zero-dimensional": lambda rng: draw_masked(rng, ()),
    "list of scalars": lambda rng: list(draw_masked(rng, 2)),
    "tuple of vectors": lambda rng: (draw_masked(rng, 2), draw_masked(rng, 2)),
    "masked for a vector": lambda rng: np.ma.masked if rng.random() < 0.3 else np.ones(2),
}
BATCHED = {
    "array": lambda rng, reps: draw_masked(rng, reps),
    "booleans": lambda rng, reps: draw_masked(rng, reps) > 0,
    "list of rows": lambda rng, reps: list(draw_masked(rng, (reps, 2))),
    "nested lists": lambda rng, reps: [[draw_masked(rng, 2)] for _ in range(reps)],
    "objects": lambda rng, reps: build_object_array(draw_masked(rng, reps)),
}


def build_simulator(name, in_dict):
    function = (ONE_AT_A_TIME | BATCHED)[name]

    def simulate(rng, *reps):
        return {"x": function(rng, *reps)} if in_dict else function(rng, *reps)

    if name in BATCHED:
        return sc.simulator(lambda rng, reps: simulate(rng, reps))
    return sc.simulator(lambda rng: simulate(rng), batched=False)


@pytest.mark.parametrize("in_dict", [False, True])
@pytest.mark.parametrize("name", ONE_AT_A_TIME | BATCHED)
def test_masked_entries_are_missing(name, in_dict):
    simulator = build_simulator(name, in_dict)
    with pytest.raises(sc.SimulatorError, match="NaN"):
        sc.assert_mean(simulator()["x"] if in_dict else simulator(), at_most=1)
    values = sc.study(simulator, {}, reps=300).drop(columns=["rep", "error"]).astype(float)
    assert set(values.stack().dropna()) == {1}
    assert values.isna().mean().between(0.15, 0.45).all()


def test_a_method_and_a_map_may_return_masked_arrays():
    methods = {"mask": lambda x: np.ma.masked_less(x, 0)}
    frame = sc.study(lambda rng: rng.normal(size=2), {}, methods=methods, reps=100)
    assert frame["value[0]"].min() > 0
    assert frame["value[0]"].isna().any()
    view = sc.simulator(lambda rng, reps: rng.normal(size=reps))().map(np.ma.log)
    with pytest.raises(sc.SimulatorError, match="NaN"):
        sc.assert_mean(view, at_most=1)


def test_masked_text_is_missing_and_an_empty_mask_changes_nothing():
    def draw_labels(rng, reps):
        labels = np.ma.masked_equal(rng.choice(["a", "b", "?"], reps), "?")
        return {"label": labels, "count": np.ma.array(rng.integers(9, size=reps))}

    frame = sc.study(sc.simulator(draw_labels), {}, reps=100)
    assert set(frame["label"].fillna("missing")) == {"a", "b", "missing"}
    assert frame["count"].dtype == np.int64
    with pytest.raises(sc.SimulatorError):
        sc.assert_frequencies(sc.simulator(draw_labels)()["label"], {"a": 0.5, "b": 0.5})
