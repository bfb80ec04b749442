"""Integer rows are compared exactly, at any offset."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from statclaims.rules.integers import Thresholds, subtract_exactly
from tests.harness.support import evidence_of, rows, verdict_of

TIMESTAMP = 1_700_000_000_123_456_789
at_offsets = pytest.mark.parametrize(
    "offset", [0, 2**50, 2**53 + 1, TIMESTAMP, -(2**63), 2**63 - 17, 2**64 - 17]
)


def get_verdict(*args, **kwargs):
    return verdict_of(sc.assert_distribution, *args, **kwargs)


@sc.simulator
def uniform_integer(rng, reps, *, offset, lowered=0.0, coupled=0.0, shape=()):
    """Uniform on 16 values, but with the upper half moved down with probability `lowered`."""
    k = rng.integers(16, size=(reps, *shape))
    k = np.where(rng.random(k.shape) < lowered, k % 8, k)
    if coupled:
        k = np.where(rng.random((reps, 1)) < coupled, k[:, :1], k)
    dtype = np.uint64 if offset >= 2**63 else np.int64
    return k.astype(dtype) + dtype(offset)


@at_offsets
@pytest.mark.parametrize("kind", ["limits", "loc", "table", "simulation"])
def test_distributions_and_order(kind, offset):
    fair, low = uniform_integer(offset=offset), uniform_integer(offset=offset, lowered=0.2)
    reference = {
        "limits": lambda: stats.randint(offset, offset + 16),
        "loc": lambda: stats.randint(0, 16, loc=offset),
        "table": lambda: stats.rv_discrete(values=(range(16), [1 / 16] * 16))(loc=offset),
        "simulation": lambda: fair,
    }[kind]()
    sc.assert_distribution(fair, reference, resolution=0.03)
    sc.assert_distribution(low, at_most=reference)
    assert get_verdict(low, reference) == "refuted"
    assert get_verdict(low, reference, within=0.05) == "refuted"
    note = evidence_of(sc.assert_distribution, low, at_least=reference).note
    assert any(f"P(X < {offset + k})" in note for k in range(1, 16))


def test_whole_floats_are_not_tied_with_their_neighbours():
    fair, low = (uniform_integer(offset=2**50, lowered=p).map(np.float64) for p in (0, 0.2))
    for reference in (fair, stats.randint(2**50, 2**50 + 16)):
        sc.assert_distribution(fair, reference, resolution=0.03)
        assert get_verdict(low, at_least=reference) != "holds"


def test_two_distant_clusters_are_both_exact():
    def add_sentinel(sim):
        return sim.map(lambda x: np.where(x[:, 1] < TIMESTAMP + 10, -1, x[:, 0]))

    fair, low = (
        uniform_integer(offset=TIMESTAMP, shape=(2,)).map(lambda x, d=d: x - [d, 0]) for d in (0, 2)
    )
    assert get_verdict(add_sentinel(low), at_least=add_sentinel(fair)) == "refuted"


@at_offsets
def test_joint_laws_and_independence(offset):
    free, coupled = (uniform_integer(offset=offset, coupled=p, shape=(2,)) for p in (0, 0.5))
    sc.assert_distribution(free, free, resolution=0.05)
    assert get_verdict(coupled, free, within=0.05) == "refuted"
    sc.assert_independent(free[:, 0], free[:, 1], resolution=0.1)
    assert verdict_of(sc.assert_independent, coupled[:, 0], coupled[:, 1]) == "refuted"


@at_offsets
def test_quantiles_and_their_differences(offset):
    fair, low = uniform_integer(offset=offset), uniform_integer(offset=offset, lowered=0.5)
    sc.assert_quantile(fair, 0.4, equals=offset + 6)
    sc.assert_quantile(fair, 0.4, at_least=offset, at_most=offset + 6)
    sc.assert_quantile(fair, 0.4, above=offset + 5)
    for claim in ({"equals": offset + 5}, {"at_least": offset + 7}, {"below": offset + 6}):
        assert verdict_of(sc.assert_quantile, fair, 0.4, **claim) == "refuted"
    assert sc.assert_quantile(fair, 0.4, above=low).estimate > 0
    assert verdict_of(sc.assert_quantile, fair, 0.4, equals=low) == "refuted"


def test_a_float_target_that_may_have_been_rounded_refutes_nothing():
    sim = uniform_integer(offset=TIMESTAMP)
    assert verdict_of(sc.assert_quantile, sim, 0.4, equals=float(TIMESTAMP + 6)) == "undecided"


def test_an_integer_is_not_a_rounded_float16():
    sim = uniform_integer(offset=2042)
    assert verdict_of(sc.assert_quantile, sim, 0.4, equals=2049) == "refuted"


@at_offsets
def test_frequencies(offset):
    labels = range(offset, offset + 16)
    sc.assert_frequencies(uniform_integer(offset=offset), labels, resolution=0.05)
    for sim in (uniform_integer(offset=offset, lowered=0.2), uniform_integer(offset=offset + 1)):
        assert verdict_of(sc.assert_frequencies, sim, labels) == "refuted"


def test_float_rows_against_labels_that_floats_cannot_distinguish():
    sim = uniform_integer(offset=TIMESTAMP).map(np.float64)
    with pytest.raises(sc.UsageError, match="too narrow"):
        sc.assert_frequencies(sim, range(TIMESTAMP, TIMESTAMP + 16))


@pytest.mark.parametrize(
    "limits",
    [
        (-(2**62), 2**62),
        (-(2**63), 2**63 - 1),
        (0, 2**63),
        (0, 2**64),
        (np.int32(-(2**31)), np.int32(2**31 - 1)),
        (np.int8(-100), np.int8(100)),
    ],
)
def test_limits_of_randint_that_overflow_in_scipy(limits):
    low, high = map(int, limits)
    dtype = np.uint64 if high > 2**63 else np.int64
    uniform = rows(lambda rng, reps: rng.integers(low, high, reps, dtype))
    sc.assert_distribution(uniform, stats.randint(*limits), resolution=0.03)
    assert get_verdict(uniform.map(lambda x: x >> 1 << 1), stats.randint(*limits)) == "refuted"
    assert get_verdict(uniform * 0, stats.randint(*limits)) == "refuted"


def test_integers_against_a_continuous_law():
    timestamps = rows(lambda rng, reps: TIMESTAMP + rng.integers(10**9, size=reps))
    sc.assert_distribution(timestamps, stats.uniform(TIMESTAMP, 1e9))
    with pytest.raises(sc.UsageError, match="common offset"):
        sc.assert_distribution(uniform_integer(offset=TIMESTAMP), stats.uniform(TIMESTAMP, 1000))


def _make_arrays(dtype):
    info = np.iinfo(dtype)
    values = st.integers(info.min, info.max) | st.sampled_from([info.min, info.max])
    return st.lists(values, min_size=1, max_size=5).map(lambda x: np.array(x, dtype))


integer_arrays = st.sampled_from([np.int8, np.int64, np.uint64]).flatmap(_make_arrays)
float_arrays = st.lists(st.floats(allow_nan=False), min_size=1, max_size=5).map(np.array)


@given(x=integer_arrays, edges=integer_arrays | float_arrays, inclusive=st.booleans())
def test_thresholds_agree_with_pythons_exact_comparisons(x, edges, inclusive):
    with np.errstate(over="ignore"):
        events = Thresholds(edges[None], np.full(len(edges), inclusive))
    expected = [sum(v <= e if inclusive else v < e for v in x.tolist()) for e in edges.tolist()]
    assert events.count_rows(np.sort(x)[None]).tolist() == [expected]


@given(x=integer_arrays, origin=integer_arrays)
def test_subtraction_rounds_only_its_result(x, origin):
    expected = [float(value - int(origin[0])) for value in x.tolist()]
    np.testing.assert_allclose(subtract_exactly(x, origin[:1]), expected, rtol=2**-52)


def test_python_integers_in_an_object_array_stay_exact():
    simulation = rows(lambda rng, reps: (2**60 + rng.integers(3, size=reps)).astype(object))
    sc.assert_quantile(simulation, 0.5, equals=2**60 + 1)
    assert verdict_of(sc.assert_quantile, simulation, 0.5, equals=2**60 + 2) == "refuted"
