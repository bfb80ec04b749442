"""Operators, ufuncs, indices and names on a simulation."""

import math
import operator
import pickle
from fractions import Fraction

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import statclaims as sc
from tests.harness.support import evidence_of, normal, pair, rows, verdict_of

both = pair(rho=0.5)
x, y = both["x"], both["y"]


@sc.simulator
def shaped(rng, reps):
    return {
        "s": rng.normal(size=reps),
        "v": rng.normal(size=(reps, 3)),
        "m": rng.normal(size=(reps, 3, 3)),
    }


@sc.simulator
def listed(rng, reps, *, values, dtype):
    return np.array(values, dtype)[rng.integers(len(values), size=reps)]


def formulas(leaves, forms):
    return st.recursive(
        st.sampled_from(leaves),
        lambda inner: st.builds(str.format, st.sampled_from(forms), inner, inner),
        max_leaves=6,
    )


NUMBERS = formulas(
    ["shaped()['s']", "shaped()['v']", "shaped()['v'][:, 1]", "(2 - shaped()['m'][:, 0, ::-1])"],
    [
        *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "/", "//", "%")),
        *("(-{})", "({}**2)", "((-2)**floor({}))", "(2.0**-{})", "abs({})", "hypot({}, {})"),
        *("hypot({}, [1, 2, 3])", "(1.0 * ({} > 0.5))", "(1.0 * ~(({} < 0) | ({} >= 1)))"),
    ],
)


@settings(max_examples=150)
@given(NUMBERS, st.sampled_from([1, 3, 16]))
def test_a_view_is_its_formula_on_each_row_and_prints_as_that_formula(formula, reps):
    names, sim = {"hypot": np.hypot, "floor": np.floor}, shaped()
    view = eval(formula, names | {"shaped": lambda: sim})
    reread = eval(repr(view), names | {"shaped": lambda: sim})
    assert repr(reread) == repr(view)
    assert len(repr(view)) <= len(formula)
    outputs = shaped().sample(reps, rng=0)
    by_row = formula.replace("[:, ", "[")
    with np.errstate(all="ignore"):
        expected = [
            eval(by_row, names | {"shaped": lambda i=i: {n: v[i] for n, v in outputs.items()}})
            for i in range(reps)
        ]
    for same in (view, reread, pickle.loads(cloudpickle.dumps(view))):
        try:
            np.testing.assert_allclose(same.sample(reps, rng=0), expected, rtol=1e-9)
        except sc.SimulatorError as error:
            assert "NaN" in str(error)  # noqa: PT017
            assert any(symbol in formula for symbol in "<>")


@pytest.mark.parametrize(
    ("view", "text"),
    [
        (abs(normal()) <= 1.96, "abs(normal()) <= 1.96"),
        (np.float64(2) * normal(mu=1) ** 2, "2.0 * normal(mu=1)**2"),
        (np.arange(2) - np.sqrt(normal()), "[0, 1] - sqrt(normal())"),
        (x.named("train") - (y - 1).named("test"), "train - test"),
        (2 * (x - y).named("x - y"), "2 * (x - y)"),
        (x.where("positive"), "pair(rho=0.5)['x'].where('positive')"),
        ((x.named("x") + 1).where(y.named("y") > 0), "(x + 1).where(y > 0)"),
        (x.where(y > 0).named("kept") + 1, "kept + 1"),
        (normal().map(math.erf)[:, None], "normal().map(erf)[:, None]"),
    ],
)
def test_views_print_as_written(view, text):
    assert repr(view) == text


def test_views_reach_assertions_and_their_messages():
    sc.assert_probability(abs(x) <= 1.959964, equals=0.95)
    sc.assert_mean((x - y) ** 2, equals=1)
    sc.assert_probability((x > 0) & ~(y <= 0), equals=1 / 3)
    sc.assert_mean(special.ndtr(x), equals=0.5)
    with pytest.raises(sc.Refuted, match=r"^refuted: mean of training error\n"):
        sc.assert_mean((x**2).named("training error"), equals=2)


WHOLE = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]


@settings(max_examples=200)
@given(
    st.data(), st.sampled_from(["?", "i1", "u1", "i2", "u4", "i8", "u8"]), st.sampled_from(WHOLE)
)
def test_whole_numbers_are_exact_or_refused(data, dtype, function):
    low, high = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    ends = st.integers(low, high) | st.sampled_from([low, high])
    a, b = (data.draw(ends.filter(bool)) for _ in range(2))
    sim = rows(lambda rng, reps: np.tile(np.array([a, b], dtype), (reps, 1)))
    for view in (function(sim[:, 0], sim[:, 1]), function(a, sim[:, 1]), function(sim[:, 0], b)):
        if -(2**63) <= function(a, b) < 2**63:
            assert view.sample(1).tolist() == [function(a, b)]
        else:
            with pytest.raises(sc.SimulatorError, match="overflows"):
                view.sample(1)


@pytest.mark.parametrize(
    ("value", "dtype", "function", "expected"),
    [
        (-128, "i1", abs, 128),
        (3, "u1", operator.neg, -3),
        (200, "u1", np.square, 40_000),
        (2, "i1", np.sqrt, math.sqrt(2)),
        (4, "i8", np.reciprocal, 0.25),
        (4, "i8", lambda k: k**-1, 0.25),
        (4, "i8", lambda k: k // 0, math.inf),
        (100, "i1", lambda k: k << 4, 1600),
        (2**64 - 1, "u8", lambda h: h >> 60, 15),
        (2**64 - 1, "u8", lambda h: h / 2**64, 1),
        (2**70 + 3, object, lambda h: h % 8, 3),
        (True, bool, lambda b: b + b, 2),
        (1, "i8", operator.invert, False),
        (300, "f2", np.square, 90_000),
        (1e4, "f4", lambda v: v - 10_000.0003, 1e4 - 10_000.0003),
        (-0.1, "f4", lambda v: abs(v) <= 0.1, True),
        (Fraction(1, 4), object, np.sqrt, 0.5),
        ("heads", str, lambda side: np.equal(side, "heads"), True),
    ],
)
def test_no_type_wraps_or_truncates(value, dtype, function, expected):
    assert function(listed(values=[value], dtype=dtype)).sample(1).tolist() == [expected]


@pytest.mark.parametrize("reps", [3, 16])
def test_constants_and_products_act_within_rows(reps):
    sim, c, a = shaped(), np.array([1.0, 2, 3]), np.arange(9.0).reshape(3, 3)
    s, v, m = sim.sample(reps, rng=0).values()
    for view, expected in [
        (sim["s"] * c, np.outer(s, c)),
        (pd.Series(c) - sim["v"], c - v),
        (np.subtract(pd.Series(c), sim["v"]), c - v),
        (pd.Series(c) < sim["v"], c < v),
        (pd.DataFrame(a) * sim["m"], a * m),
        (sim["v"] @ c, v @ c),
        (a @ sim["v"], v @ a.T),
        (sim["v"] @ pd.DataFrame(a), v @ a),
        (sim["v"] @ sim["v"], (v**2).sum(axis=1)),
        (sim["m"] @ sim["v"], np.einsum("rij,rj->ri", m, v)),
        (np.vecdot(sim["m"], sim["v"]), np.einsum("rij,rj->ri", m, v)),
        (sim["m"] - sim["v"], m - v[:, None]),
    ]:
        np.testing.assert_allclose(view.sample(reps, rng=0), expected)


def test_a_constant_is_copied():
    shift = np.zeros(1)
    view = x + shift
    shift += 5
    sc.assert_mean(view, equals=0)


@pytest.mark.parametrize("batched", [True, False])
def test_labels_in_another_order_are_not_paired_by_position(batched):
    def fit(rng, reps=None):
        frame = pd.DataFrame(rng.normal([5, 0], size=(reps or 1, 2)), columns=["slope", "level"])
        frame = frame if batched else frame.iloc[0]
        return {"fit": frame, "flipped": frame[["level", "slope"]]}

    sim = sc.simulator(fit if batched else lambda rng: fit(rng), batched=batched)()
    truth = pd.Series({"slope": 5, "level": 0})
    assert abs((sim["fit"] - truth).sample(20)).max() < 4
    for view, target in [
        (sim["fit"] - truth[::-1], 0),
        ((sim["fit"] - sim["flipped"])[:, 0], 0),
        (sim["fit"], truth[::-1]),
        (2 * sim["fit"], sim["flipped"]),
    ]:
        with pytest.raises(sc.UsageError, match="reindex"):
            sc.assert_mean(view, equals=target)
    with pytest.raises(sc.UsageError, match="reindex"):
        (sim["fit"] - truth[::-1]).sample(1)
    with sc.settings(budget=600):
        sc.assert_mean(sim["fit"], equals=truth)
        sc.assert_mean(sim["fit"], equals=sim["flipped"][:, ::-1])


def test_equality_and_hashing_keep_their_meaning():
    assert x == x
    assert x != y
    assert {x: 1, y: 2}[y] == 2
    assert y in [None, x, y]


def test_equal_conditions_pair_their_rows():
    a, b = x.where(x > 0).where(y < 1), y.where(y.named("y") < 1).where(x > 0)
    expected = (x - y).where((x > 0) & (y < 1)).sample(50, rng=0)
    np.testing.assert_array_equal((a - b).sample(50, rng=0), expected)
    shifted = (x + 1e-3).where(x > 0)
    assert verdict_of(sc.assert_mean, shifted, above=x.where(x > 0)) == "holds"


def test_nan_is_not_hidden_by_a_comparison():
    root = np.sqrt(x)
    with pytest.raises(sc.SimulatorError, match="NaN"):
        sc.assert_probability(root > 10, at_most=0.05)
    sc.assert_always((root >= 0).where(np.isfinite(root)))


def test_a_map_inside_an_operation_is_still_checked():
    with pytest.raises(sc.SimulatorError, match="mixes rows"):
        sc.assert_mean(y + x.map(lambda x: x - x.mean()), equals=0)


def test_workers_give_the_same_evidence(eager_workers, said):
    view = (special.expit(x) * pd.Series([1, 2]) - y**2).where(abs(y) < 2).named("score")
    alone = evidence_of(sc.assert_mean, view, at_most=1)
    with sc.settings(n_jobs=2):
        assert evidence_of(sc.assert_mean, view, at_most=1) == alone
    assert not said()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: x - pair(rho=0.6)["x"], "different simulations"),
        (lambda: np.maximum(x, normal()), "different simulations"),
        (lambda: x.where(y > 0) - y, "different rows"),
        (lambda: x.where(y > 0) - y.where(y > 1), "different rows"),
        (lambda: (x == 1) & (y > 0), "np.equal"),
        (lambda: (x == y) & (y > 0), "np.equal"),
        (lambda: x.where(x == y), "np.equal"),
        (lambda: (x != 1) * y, "np.equal"),
        (lambda: x.where(y == 1), "np.equal"),
        (lambda: x > 0 & y, "brackets"),
        (lambda: 0 < x < 1, "Join conditions"),
        (lambda: x + None, "cannot be combined"),
        (lambda: x + [y, y], "cannot be combined"),  # noqa: RUF005
        (lambda: x + pd.Series([1, None], dtype=object), "cannot be combined"),
        (lambda: np.mean(x), "not a ufunc"),
        (lambda: pd.DataFrame(np.eye(3)) @ shaped()["v"], "not an array"),
        (lambda: np.where(x > 0, x, y), "not an array"),
        (lambda: np.add.reduce(x), "plain call"),
        (lambda: np.modf(x), "plain call"),
        (lambda: x[..., ::-1], "starts with a colon"),
        (lambda: x[:, [0, 1]], "starts with a colon"),
        (lambda: x.named(" "), "some text"),
        (lambda: x[:, 0].sample(2), "does not fit"),
        (lambda: (both + 1).sample(2), "Pick one"),
        (lambda: (x @ np.ones(16)).sample(16), "within each row"),
        (lambda: np.vecdot(x, y).sample(16), "within each row"),
        (lambda: (shaped()["v"] + np.ones(16)).sample(16), "within each row"),
    ],
)
def test_misuse_is_explained(make, message):
    with pytest.raises(sc.UsageError, match=message):
        make()


def test_only_events_can_be_joined():
    with pytest.raises(sc.SimulatorError, match="True or False"):
        (x & (y > 0)).sample(5)
    with pytest.raises(sc.SimulatorError, match="overflows"):
        (2 ** listed(values=[10**12], dtype=int)).sample(1)
