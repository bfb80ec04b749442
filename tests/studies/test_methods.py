import copy
import dataclasses
import functools
import os
import random
import runpy
import shutil
import threading
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import statclaims as sc
from statclaims.parallel import workers
from statclaims.studies import store

GRID = {"n": [3, 8]}

# The methods below give these warnings on purpose. As errors, they would be recorded as failures.
pytestmark = pytest.mark.filterwarnings(
    "default::sklearn.exceptions.ConvergenceWarning",
    "default:invalid value encountered in log:RuntimeWarning",
)


def normals(rng, *, n):
    return rng.normal(size=n)


def fragile(x):
    if x[0] > 0.5:
        raise ValueError(f"drew {x[0]}")
    return {"estimate": x.mean()}


def doubtful(x):
    if x[0] < 0:
        warnings.warn("no convergence", ConvergenceWarning, stacklevel=1)
    return {"estimate": x.mean(), "first": x[0]}


METHODS = {
    "mean": lambda x: {"estimate": x.mean(), "first": x[0]},
    "fragile": fragile,
    "doubtful": doubtful,
    "sorting": lambda x: x.sort() or {"estimate": x[1]},
    "rng": lambda x, rng: {"noise": rng.random()},
    "rng too": lambda x, *, rng=None: {"noise": rng.random()},
    "numpy": lambda x: {"noise": np.random.random()},  # noqa: NPY002
    "python": lambda x: {"noise": random.random()},
    "copied state": lambda x: {"noise": copy.copy(random.random.__self__).random()},
    "strict": lambda x: {"estimate": len(np.seterr(all="raise")) / 2},
    "logarithm": lambda x: {"estimate": np.log(x[0])},
    "filtering": lambda x: warnings.simplefilter("error") or {"estimate": 0.0},
}


def run(names, reps=40, **options):
    return sc.study(normals, GRID, methods={n: METHODS[n] for n in names}, reps=reps, **options)


def of(frame, name):
    """A method's rows, without what differs from run to run or belongs to other methods."""
    rows = frame[frame["method"] == name].drop(columns="seconds")
    return rows.dropna(axis=1, how="all").reset_index(drop=True).sort_index(axis=1)


def assert_same(a, b):
    assert_frame_equal(a.drop(columns="seconds"), b.drop(columns="seconds"), check_exact=True)


def test_methods_share_the_data_and_fail_and_warn_on_their_own():
    frame = run(["fragile", "doubtful", "mean"])
    assert list(frame) == ["n", "method", "rep", "estimate", "first", "error", "warning", "seconds"]
    assert (frame["seconds"] > 0).all()
    for n, rows in frame.groupby("n"):
        x = sc.simulator(normals, batched=False)(n=n).sample(40, rng=1)
        failing, warning, sound = (rows for _, rows in rows.groupby("method", sort=False))
        np.testing.assert_allclose(sound["estimate"], x.mean(axis=1))
        assert sound[["error", "warning"]].isna().all(axis=None)
        assert failing["estimate"].isna().tolist() == list(x[:, 0] > 0.5)
        assert list(failing["error"].dropna()) == [
            f"ValueError: drew {v}" for v in x[:, 0] if v > 0.5
        ]
        assert warning["warning"].notna().tolist() == list(x[:, 0] < 0)
        assert set(warning["warning"].dropna()) == {"ConvergenceWarning: no convergence"}


@settings(max_examples=15)
@given(
    names=st.lists(st.sampled_from(list(METHODS)), min_size=1, unique=True), reps=st.integers(9, 70)
)
def test_a_methods_rows_depend_on_no_other_method_nor_on_reps(names, reps):
    whole, some = run(METHODS, reps=70), run(names, reps)
    for name in names:
        assert_frame_equal(of(some, name), of(whole[whole["rep"] < reps], name), check_exact=True)
    assert whole["noise"].dropna().is_unique


def test_a_methods_changes_to_how_warnings_are_handled_reach_no_other():
    frame = run(["strict", "filtering", "logarithm"])
    assert frame["error"].isna().all()
    assert frame["warning"].notna().equals(frame["estimate"].isna())
    assert frame["warning"].notna().any()


def test_each_method_is_timed_apart_from_the_data_and_the_others(monkeypatch):
    clock = [0.0]

    def taking(seconds):
        return lambda *_: clock.__setitem__(0, clock[0] + seconds) or 1

    monkeypatch.setattr("statclaims.studies.methods.perf_counter", lambda: clock[0])
    methods = {"a": taking(1), "b": taking(2), "failing": lambda x: taking(4)() / (x < 0.5)}
    frame = sc.study(lambda rng: taking(8)() * rng.random(), {}, methods=methods, reps=9)
    assert frame["error"].notna().any()
    assert frame["seconds"].tolist() == [1] * 9 + [2] * 9 + [4] * 9


@dataclasses.dataclass
class Trial:
    arms: dict


@pytest.mark.parametrize(
    ("wrap", "reach"),
    [
        (lambda x: (x, 1), lambda d: d[0]),
        (lambda x: {"x": x, "n": 3}, lambda d: d["x"]),
        (list, lambda d: d),
        (lambda x: [[x]], lambda d: d[0][0]),
        (lambda x: Trial({"a": [x]}), lambda d: d.arms["a"][0]),
        (np.ma.masked_invalid, lambda d: d),
        (pd.Series, lambda d: d),
        (lambda x: pd.DataFrame({"x": x, "t": "a"}), lambda d: d["x"].array),
        (lambda x: pd.DataFrame({"t": ["a"], "x": [list(x)]}), lambda d: d.at[0, "x"]),
        (lambda x: Trial({"a": pd.Series([x, x[:1]])}), lambda d: d.arms["a"][0]),
        (lambda x: np.array([None, x], object), lambda d: d[1]),
        (lambda x: (x, threading.Lock()), lambda d: d[1].acquire(timeout=1) and d[0]),  # uncopyable
    ],
)
def test_a_method_that_alters_its_data_does_not_affect_the_next(wrap, reach):
    def spoil(data):
        x = reach(data)
        first, x[0] = x[0], 99.0
        return first

    frame = sc.study(lambda rng: wrap(rng.random(3)), {}, methods={"a": spoil, "b": spoil}, reps=9)
    assert frame["error"].isna().all()
    assert frame["value"][:9].is_unique
    assert frame["value"][:9].tolist() == frame["value"][9:].tolist()


def test_a_method_cannot_alter_a_parameter_through_its_data():
    x = np.zeros(2)
    methods = {"adding": lambda d: np.add(*d, out=d[0])[0] - d[1]}
    frame = sc.study(lambda rng, *, x: (x, rng.random()), [{"x": x}], methods=methods, reps=9)
    assert not frame["value"].any()
    assert not x.any()


@pytest.mark.parametrize("own", [True, False])
def test_a_generator_inside_the_data_draws_from_the_methods_stream(own):
    def law(rng):
        frozen = stats.norm(rng.random())
        frozen.random_state = rng if own else None
        return frozen

    def noise(frozen):
        return frozen.rvs() - frozen.args[0]

    both = sc.study(law, {}, methods={"a": noise, "b": noise}, reps=9)
    assert both["value"].round(9).is_unique
    assert_frame_equal(of(both, "b"), of(sc.study(law, {}, methods={"b": noise}, reps=9), "b"))


def test_a_failing_or_warning_generator_shows_in_every_methods_row():
    def shaky(rng):
        u = rng.random()
        return np.log(u - 0.5) if u < 0.5 else 1 / int(u < 0.8)

    frame = sc.study(shaky, {}, methods={"a": abs, "b": abs}, reps=30)
    assert set(frame["error"].dropna()) == {"ZeroDivisionError: division by zero (in shaky)"}
    assert set(frame["warning"].dropna()) == {
        "RuntimeWarning: invalid value encountered in log (in shaky)"
    }
    assert_frame_equal(of(frame, "a").drop(columns="method"), of(frame, "b").drop(columns="method"))
    with pytest.raises(ZeroDivisionError):
        sc.study(
            shaky, {}, methods={"b": abs}, reps=30, replay=frame.dropna(subset="error").iloc[-1]
        )


def test_a_batched_generator_gives_each_method_one_row():
    batched = sc.simulator(lambda rng, reps: {"x": rng.random((reps, 5)), "y": rng.random(reps)})
    frame = sc.study(batched, {}, methods={"sizes": lambda d: d["x"].size + d["y"]}, reps=30)
    assert frame["value"].between(5, 6).all()
    assert frame["value"].is_unique


def test_series_are_lined_up_by_label_and_own_columns_give_way():
    def counts(x):
        return {"count": pd.Series(np.sign([*x, 1, -1])).value_counts(), "warning": 1, "seconds": 2}

    frame = sc.study(normals, {"n": [5]}, methods={"counts": counts}, reps=30)
    x = sc.simulator(normals, batched=False)(n=5).sample(30, rng=1)
    assert frame["count[0]"].tolist() == list(1 + (x < 0).sum(axis=1))
    assert list(frame)[-5:] == ["warning", "seconds", "error", "warning_", "seconds_"]


def labelled(rng):
    x = rng.normal(size=(20, 2))
    return x, x[:, 0] + rng.normal(size=20) > 0


def logistic(data):
    return LogisticRegression(max_iter=6).fit(*data).coef_[0, 0]


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("action", ["default", "ignore", "error"])
def test_workers_give_the_same_rows_warnings_and_failures(
    eager_workers, monkeypatch, backend, action
):
    methods = {"logistic": logistic, "noisy": lambda d, rng: rng.random() + random.random()}
    expected = sc.study(labelled, {}, methods=methods, reps=40)["warning"].notna()
    assert 0 < expected.sum() < 40
    sent, dispatch = [], workers.Workers._dispatch
    monkeypatch.setattr(workers.Workers, "_dispatch", lambda *a: sent.append(0) or dispatch(*a))
    monkeypatch.setattr(
        "statclaims.parallel.runner._Handover._stay", lambda _, why: pytest.fail(str(why))
    )
    with warnings.catch_warnings(action=action, category=ConvergenceWarning):
        filters = list(warnings.filters)
        alone = sc.study(labelled, {}, methods=methods, reps=40)
        assert warnings.filters == filters
        with joblib.parallel_config(backend), sc.settings(n_jobs=2):
            assert_same(sc.study(labelled, {}, methods=methods, reps=40), alone)
    assert sent
    assert alone["error" if action == "error" else "warning"].notna().tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore:no convergence")
def test_replay_raises_a_methods_own_error_or_returns_its_row():
    def chancy(x, rng):
        if (u := rng.random() + random.random()) > 1:
            raise KeyError(u)
        return doubtful(x)

    methods = {"fragile": fragile, "chancy": chancy}
    with sc.settings(seed=11):
        frame = sc.study(normals, GRID, methods=methods, reps=11)
    for _, row in frame.iterrows():
        if pd.isna(row["error"]):
            again = sc.study(normals, GRID, methods=methods, reps=11, replay=row)
            assert len(again) == 1
            assert again.iloc[0].dropna().drop("seconds").equals(row.dropna().drop("seconds"))
        else:
            with pytest.raises((KeyError, ValueError), match=row["error"].split(": ")[1]):
                sc.study(normals, GRID, methods=methods, reps=11, replay=row)


@pytest.fixture
def drawn(monkeypatch):
    """The rows of each method that were run because the store lacked them."""
    rows, add = {}, store.Store.add

    def counting(self, number, chunk):
        name = self.calls[number].method.name
        rows[name] = rows.get(name, 0) + chunk.size
        add(self, number, chunk)

    monkeypatch.setattr(store.Store, "add", counting)
    return rows


@pytest.mark.filterwarnings("default:small:UserWarning")
def test_a_saved_store_of_methods_opens_whole(tmp_path, drawn):
    fixtures = Path(__file__).parent / "fixtures"
    shutil.copytree(fixtures / "store-2-methods", tmp_path, dirs_exist_ok=True)
    study = runpy.run_path(str(fixtures / "compared.py"))["study"]
    frame = study(store=tmp_path)
    assert not drawn
    assert frame[["error", "warning"]].notna().any().all()
    # Python has reworded this exception since the store was written, so only its type is compared.
    stored, fresh = (
        rows.assign(error=rows["error"].str.split(":").str[0]) for rows in (frame, study())
    )
    assert_same(stored, fresh)


def test_a_store_runs_only_the_methods_and_rows_that_it_lacks(tmp_path, drawn):
    first = run(["fragile", "doubtful", "rng"], reps=20, store=tmp_path)
    drawn.clear()
    assert_frame_equal(run(["fragile", "doubtful", "rng"], reps=20, store=tmp_path), first)
    assert not drawn
    grown = run(["numpy", "rng", "doubtful"], store=tmp_path)
    assert drawn == {"numpy": 80, "rng": 40, "doubtful": 40}
    assert_same(grown, run(["numpy", "rng", "doubtful"]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (lambda x: x.mean(), lambda x: x.max()),
        (lambda x: min(x[0], 50), lambda x: min(x[0], 51)),  # no row shows it
        (functools.partial(np.quantile, q=0.5), functools.partial(np.quantile, q=0.6)),
        (np.mean, np.median),
    ],
)
def test_a_store_runs_an_edited_method_afresh(tmp_path, drawn, old, new):
    def study(method, **options):
        return sc.study(normals, GRID, methods={"kept": max, "m": method}, reps=8, **options)

    before = study(old, store=tmp_path)
    drawn.clear()
    assert_same(study(new, store=tmp_path), study(new))
    assert_frame_equal(study(old, store=tmp_path), before)
    assert drawn == {"m": 16}


def test_a_store_refuses_a_method_whose_rows_have_changed_unseen(tmp_path, monkeypatch):
    methods = {"kept": max, "shifted": lambda x: x[0] + float(os.environ["SHIFT"])}
    monkeypatch.setenv("SHIFT", "0")
    sc.study(normals, GRID, methods=methods, reps=8, store=tmp_path)
    monkeypatch.setenv("SHIFT", "1")
    with pytest.raises(sc.UsageError, match=r"'shifted' on normals.*no longer gives.*new name"):
        sc.study(normals, GRID, methods=methods, reps=8, store=tmp_path)
    with pytest.raises(sc.UsageError, match="normals with methods=, not normals"):
        sc.study(sc.simulator(normals, batched=False), GRID, reps=8, store=tmp_path)


def test_a_store_knows_a_method_that_refits_its_own_model(tmp_path, drawn):
    def refitting(model):
        return lambda data: model.fit(*data).coef_[0, 0]

    used = refitting(LogisticRegression())
    for method in (used, used, refitting(LogisticRegression())):
        sc.study(labelled, {}, methods={"m": method}, reps=8, store=tmp_path)
    assert drawn == {"m": 8}


def reseeding(rng):
    random.seed(0)
    return random.random()


def centred(rng, reps):
    x = rng.normal(size=(reps, 3))
    return x - x.mean(axis=0)


@pytest.mark.parametrize(
    ("generate", "method", "message"),
    [
        (lambda rng: rng.random(), lambda x: np.random.default_rng().random(), "'b' on .* twice"),
        (lambda rng: np.random.default_rng().random(), abs, "twice"),
        (lambda rng: np.random.default_rng(0).random(), abs, "fixed inner seed"),
        (reseeding, abs, "fixed inner seed"),
        (lambda rng: lambda: rng.random(), lambda draw: draw(), "twice"),  # no copy separates them
        (sc.simulator(centred), max, "not independent"),
        (lambda rng: rng.random(), lambda x: object(), "columns hold numbers"),
    ],
)
def test_the_guards_watch_the_generator_and_each_method(generate, method, message):
    methods = {"a": lambda x: x() if callable(x) else 0, "b": method}
    with pytest.raises(sc.SimulatorError, match=message):
        sc.study(generate, {}, methods=methods, reps=30)


def test_constant_and_unseeded_methods_are_allowed_where_they_are_sound():
    frame = sc.study(lambda rng: random.random(), {}, methods={"zero": lambda x: 0}, reps=300)
    assert not frame["value"].any()
    unseeded = sc.simulator(lambda rng: os.urandom(4), batched=False, seeded=False)
    frame = sc.study(unseeded, {}, methods={"a": bytes.hex, "b": bytes.hex}, reps=9)
    assert frame["value"][:9].tolist() == frame["value"][9:].tolist()


def test_a_method_that_always_fails_is_pointed_out():
    with pytest.warns(UserWarning, match=r"the method 'b' failed.*IndexError.*iloc\[4\]"):
        frame = sc.study(normals, GRID, methods={"a": max, "b": lambda x: x[9]}, reps=4)
    assert frame["value"].count() == 8


@pytest.mark.parametrize(
    ("grid", "methods", "message"),
    [
        ({}, [max], "dict from names"),
        ({}, {}, "dict from names"),
        ({}, {"a": 1}, "not a function"),
        ({}, {"a": lambda x, y: 1}, "cannot be called.*'y'"),
        ({"method": "a"}, {"a": abs}, "Rename that parameter"),
        ({}, {"a": lambda x: {"method": x}}, "Rename that output"),
    ],
)
def test_bad_calls(grid, methods, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.study(lambda rng, method=None: rng.random(), grid, methods=methods, reps=4)
