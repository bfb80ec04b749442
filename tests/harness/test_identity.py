import cmath
import dataclasses
import enum
import functools
import math
import pickle
import threading
from collections import OrderedDict, defaultdict, deque
from decimal import Decimal
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special, stats
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import statclaims as sc
from statclaims.simulation import identity
from statclaims.simulation.identity import identify


class Point(NamedTuple):
    x: int
    y: int = 0


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


@dataclasses.dataclass
class Law:
    width: float
    dist: object = stats.norm
    notes: list = dataclasses.field(default_factory=list)

    def draw(self):
        return self.width

    @functools.cached_property
    def area(self):
        return self.width**2


class Forgetful:
    __slots__ = ("secret",)

    def __init__(self, secret):
        self.secret = secret

    def __getstate__(self):
        return {}


class Tagged(np.ndarray):
    pass


def tagged(tag):
    array = np.zeros(2).view(Tagged)
    array.tag = tag
    return array


def times(k):
    return lambda x: k * x


def ring(*values):
    nodes = [[value] for value in values]
    for node, following in zip(nodes, nodes[1:] + nodes[:1], strict=True):
        node.append(following)
    return nodes[0]


def nest(back_to):
    levels = [[[[]]]]
    levels += [levels[0][0], levels[0][0][0]]
    levels[-1].append(levels[back_to])
    return levels[0]


def poked(array, value):
    array[len(array) // 2] = value
    return array


def dates(**options):
    return pd.date_range("2020-01-01", periods=2, **options)


X = np.arange(8.0).reshape(4, 2)
SENTINELS = object(), object()
TWINS = [dataclasses.make_dataclass("Twin", ["x"]) for _ in range(2)]
UFUNCS = [np.frompyfunc(times(k), 1, 1) for k in (1, 2)]
CACHED = [functools.cache(times(k)) for k in (1, 2)]


def distinct_values():
    """Built afresh at each call. No two are the same."""
    return [
        *(1, 1.0, True, "1", b"1", 1 + 0j, 0.0, -0.0, math.nan, None, 10**5000, Decimal(1)),
        *(np.int8(1), np.int64(1), np.float32(1), np.float64(1), np.longdouble(1), np.str_("1")),
        *(np.longdouble(2), np.str_(""), np.datetime64(1, "D"), np.datetime64(1, "s")),
        *([1], [1.0], [True], (1,), {1}, frozenset({1}), deque([1]), range(1, 2), [0.0], [-0.0]),
        *([np.int8(1)], [np.int64(1)], [[1], 2], [1, [2]], [], [np.array([1])], [math.nan]),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, OrderedDict(a=1, b=2), {0, 8}, set([8, 0])),  # noqa: C405
        *(defaultdict(int), defaultdict(list), SimpleNamespace(a=1), SimpleNamespace(a=1.0)),
        *(np.array(1), np.array([1]), np.array([[1]]), np.array([1], "i1"), np.array([1], ">i8")),
        *(np.array([1], object), np.array([1.0], object), np.array(["a"]), np.array(["a"], "T")),
        *(X.copy(), np.asfortranarray(X), X[::-1], X[:, 0], np.zeros((0, 2)), np.zeros((2, 0))),
        *(poked(np.zeros(10**5), value) for value in (0, 1e-300)),
        *(np.array([(1, k)], np.dtype("i1,f8", align=True)) for k in (1, 2)),
        *(np.ma.array([1, 2], mask=mask) for mask in ([0, 0], [0, 1], [1, 0])),
        *(tagged("a"), tagged("b")),
        *(pd.Series([1, 2], **o) for o in ({}, {"index": [1, 0]}, {"name": "a"}, {"dtype": "i1"})),
        *(pd.Series([1, v], dtype="Int64") for v in (2, None)),
        *(pd.Series(["a", v]) for v in ("b", "None", None)),
        *(pd.Series([1, 2], dtype=pd.CategoricalDtype(c)) for c in ([1, 2], [2, 1], [1, 2, 3])),
        pd.Series([1, 2], dtype=pd.CategoricalDtype([1, 2], ordered=True)),
        *(pd.Series(dates(tz=zone)) for zone in (None, "UTC", "Europe/London")),
        *(dates(), dates(freq="h"), pd.Index([1, 2]), pd.Index([1, 2], name="a")),
        *(pd.MultiIndex.from_tuples([(1, k)]) for k in (1, 2)),
        *(pd.Series(pd.cut([1, 2], bins)) for bins in (2, 3)),
        *(pd.DataFrame(X, columns=list(names)) for names in ("ab", "ba")),
        *(pd.DataFrame(X, index=list("wxyz")), pd.DataFrame(X), pd.DataFrame(X).astype({0: "f4"})),
        *(sparse.csr_array(X), sparse.csr_matrix(X), sparse.csc_array(X), sparse.csr_array(2 * X)),
        *(sparse.coo_array(X), sparse.dok_array(X), sparse.dok_array(2 * X), sparse.lil_array(X)),
        *(functools.partial(max, 1), functools.partial(max, 1.0), functools.partial(min, 1)),
        *(times(1), times(1.0), times(times(1)), times(times(2)), *UFUNCS, *CACHED),
        *(lambda x: x + 1, lambda x: x - 1, lambda x: x + 1.0, lambda x, k=1: x, lambda x, k=2: x),
        *(lambda x: np.sin(x), lambda x: np.cos(x), math.sqrt, cmath.sqrt, np.sqrt, np.mean),
        *(np.exp2, special.exp2, np.vectorize(times(1)), np.vectorize(times(2)), math, cmath),
        *(Law(1), Law(2), Law(1, stats.t), Law(1).draw, Law(2).draw, [1].count, [2].count),
        *(Point(1), Point(1, 1), (1, 0), Level.LOW, Level.HIGH, Point, Level),
        *(Forgetful(1), Forgetful(2), *SENTINELS, *TWINS, *(twin(1) for twin in TWINS)),
        *(ring(1, 2), ring(2, 1), ring(1), nest(0), nest(1)),
        *(stats.norm, stats.norm(0, 1), stats.norm(0, 2), stats.t(1), stats.norm(0, 2).cdf),
        *(stats.Normal(sigma=1), stats.Normal(sigma=2), stats.multivariate_normal([0, 1])),
        *(stats.rv_discrete(values=([0, 1], [p, 1 - p]))() for p in (0.25, 0.5)),
        *(np.random.default_rng(seed) for seed in (1, 2)),
        *(DecisionTreeRegressor(max_features=k) for k in (1, 1.0)),
        *(DecisionTreeRegressor(random_state=0).fit(X, y) for y in X.T),
        *(make_pipeline(StandardScaler(), Ridge(alpha)).fit(X, X[:, 0]) for alpha in (1, 2)),
    ]


def test_equal_contents_are_the_same_and_nothing_else_is():
    first = list(map(identify, distinct_values()))
    stats.norm.rvs()  # moves the global generator, to which SciPy's laws refer
    second = list(map(identify, distinct_values()))
    assert [i for i, found in enumerate(first) if found.unreadable] == []
    assert [i for i, found in enumerate(second) if first.index(found) != i] == []


_ATOMS = st.none() | st.booleans() | st.integers(-1, 1) | st.sampled_from([0.0, -0.0, 1.0, "", "1"])
_NESTS = st.recursive(
    _ATOMS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(_ATOMS, inner),
    max_leaves=4,
)


@given(_NESTS, _NESTS)
def test_plain_data_are_the_same_exactly_when_they_print_alike(a, b):
    assert identify(a) == identify(pickle.loads(pickle.dumps(a)))
    assert (identify(a) == identify(b)) == (repr(a) == repr(b))


def test_a_frame_is_the_same_however_it_was_built_or_used():
    whole = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "c": ["x", None]}, index=[5, 6])
    grown = pd.DataFrame({"a": [0.0, 1.0, 2.0], "c": ["w", "x", None]}, index=[4, 5, 6]).iloc[1:]
    grown.insert(1, "b", [3.0, 4.0])
    grown.loc[5], grown.describe(), grown.index.is_unique
    assert identify(whole) == identify(grown)


def test_it_is_a_snapshot():
    model, array, law = Ridge(), np.zeros(3), Law(2)
    before = [identify(value) for value in (model, array, law, times(array))]
    model.fit(X, X[:, 0])
    array[1], law.area = 1, 5  # a cache can be assigned to, so it counts
    after = [identify(value) for value in (model, array, law, times(array))]
    assert not set(before) & set(after)


def test_what_cannot_be_read_is_only_itself():
    def deep():
        return functools.reduce(lambda inner, _: [inner], range(5000), [])

    for make in (threading.Lock, lambda: (x for x in "a"), deep):
        one = make()
        assert identify(one).unreadable
        assert identify(one) == identify(one)
        assert len({identify(make()) for _ in range(5)}) == 5


def test_large_data_are_not_read_value_by_value(monkeypatch):
    read, digest = [], identity.Reader.digest
    monkeypatch.setattr(identity.Reader, "digest", lambda *a: read.append(0) or digest(*a))
    x = np.arange(10_000)
    frame = pd.DataFrame({"x": x, "text": x.astype(str), "when": pd.to_datetime(x, utc=True)})
    identify([x.tolist(), list(x), dict.fromkeys(x.tolist()), frame, frame.astype("category")])
    assert len(read) < 1000


@sc.simulator(batched=False)
def stump_score(rng, *, model):
    x = rng.normal(size=(30, 4))
    model.set_params(random_state=int(rng.integers(2**31)))
    return model.fit(x, x[:, 0]).score(x, x[:, 0])


def test_models_that_differ_in_a_type_are_not_compared_with_themselves():
    one, every = (DecisionTreeRegressor(max_depth=1, max_features=k) for k in (1, 1.0))
    with pytest.raises(sc.Refuted):
        sc.assert_mean(stump_score(model=one), equals=stump_score(model=every), bounds=(0, 1))


def test_one_object_stays_paired_as_its_cache_fills():
    @sc.simulator
    def sides(rng, reps, *, law):
        x = law.area * rng.random(reps)
        return {"x": x, "high": x > 2}

    law = Law(2)
    first = sides(law=law)
    first.sample(4)
    assert first["x"].where(sides(law=law)["high"]).sample(50).min() > 2
