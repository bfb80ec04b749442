"""`load_study`, and the limits on a study's size."""

import itertools
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import statclaims as sc
from statclaims.studies import store

FIXTURES = Path(__file__).parent / "fixtures"
mixed = runpy.run_path(str(FIXTURES / "mixed.py"))["mixed"]
GRID = {"d": [1, 2], "rate": [0.0, 0.4]}


@sc.simulator
def draw_uniform(rng, reps, *, x=7, y=None):
    return rng.random(reps)


@pytest.mark.parametrize(
    "grid",
    [
        {},
        {"x": [1, 2.5, np.nan, np.inf], "y": ["a", None]},
        {"x": [1, 1.0, True, np.int64(1)]},
        {"x": [lambda: 1, lambda: 2, stats.t(3), stats.Normal(sigma=2), (1, "é")], "y": [2**70, 0]},
        [{"y": pd.Series([1, 2])}, {"x": 3}],
    ],
)
def test_the_loaded_frame_is_the_fresh_one(tmp_path, grid):
    fresh = sc.study(draw_uniform, grid, reps=21, store=tmp_path)
    files = sorted(tmp_path.rglob("*"))
    loaded = sc.load_study(tmp_path)
    assert_frame_equal(loaded, fresh, check_exact=True)
    assert loaded.attrs == fresh.attrs
    sc.study(draw_uniform, grid, reps=21, store=tmp_path)
    assert sorted(tmp_path.rglob("*")) == files


def test_a_grown_study_of_methods_goes_to_performance_tables_and_plots(tmp_path):
    def draw_sample(rng, *, n):
        return rng.normal(size=n)

    def run_study(sizes, reps, methods):
        return sc.study(draw_sample, {"n": sizes}, methods=methods, reps=reps, store=tmp_path)

    run_study([9], 10, {"centre": np.mean, "least": min})
    fresh = run_study([3, 9], 30, {"least": min, "centre": np.median})
    loaded = sc.load_study(tmp_path)
    assert_frame_equal(loaded, fresh, check_exact=True)
    results = [sc.performance(frame, estimate="value", truth=0) for frame in (loaded, fresh)]
    assert sc.table(results[0]).equals(sc.table(results[1]))
    assert sc.plot_lollipop(results[0], "bias")


def test_an_interrupted_study_loads_only_its_finished_rows(tmp_path, monkeypatch):
    add, call_count = store.Store.add, itertools.count()

    def add_until_interrupted(*arguments):
        if next(call_count) == 7:
            raise KeyboardInterrupt
        add(*arguments)

    monkeypatch.setattr(store.Store, "add", add_until_interrupted)
    with sc.settings(seed=1):
        with pytest.raises(KeyboardInterrupt):
            sc.study(mixed, GRID | {"d": [1]}, reps=18, store=tmp_path)
        fresh = sc.study(mixed, GRID | {"d": [1]}, reps=18)
    assert_frame_equal(sc.load_study(tmp_path), fresh[: 18 + 8], check_exact=True)


@pytest.mark.parametrize("name", ["store-1", "store-2"])
def test_an_older_format_has_digests_unless_it_is_given_the_grid(name):
    with sc.settings(seed=1):
        fresh = sc.study(mixed, GRID, reps=12)
    assert_frame_equal(sc.load_study(FIXTURES / name, grid=GRID), fresh, check_like=True)
    unlabelled = sc.load_study(FIXTURES / name)
    assert unlabelled.groupby("condition").size().tolist() == [12] * 4
    assert len(sc.performance(unlabelled, estimate="tenth", truth=5).groupby("condition")) == 4
    with pytest.warns(UserWarning, match="1 of the 2 conditions"):
        partial = sc.load_study(FIXTURES / name, grid={"d": [1, 3], "rate": 0.0})
    assert (partial["d"].count(), partial["condition"].count()) == (12, 36)


def test_stores_from_older_libraries_load():
    studies = runpy.run_path(str(FIXTURES / "upgraded.py"))
    for name, (_, grid, _) in studies["STUDIES"].items():
        loaded = sc.load_study(FIXTURES / "store-2-upgraded" / name, grid=grid)
        fresh = studies["run_study"](name)
        columns = [*fresh.attrs["parameters"], "rep", "value"]
        assert_frame_equal(loaded[columns], fresh[columns], rtol=1e-9)
    assert sc.load_study(FIXTURES / "store-1-objects")["condition"].nunique() == 14


def test_the_committed_store_of_format_3_loads_and_resumes(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "store-3", tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(store.Store, "add", lambda *_: pytest.fail("a block was run afresh"))
    assert_frame_equal(sc.load_study(tmp_path), sc.study(mixed, GRID, reps=12, store=tmp_path))


def test_damaged_files_are_skipped_with_a_warning(tmp_path):
    shutil.copytree(FIXTURES / "store-2", tmp_path, dirs_exist_ok=True)
    min(tmp_path.glob("rows-*")).write_bytes(b"PAR1")
    (tmp_path / "_index-0" / "entry.json").write_text("{")
    with pytest.raises(sc.UsageError, match=r"sc\.load_study"):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    with pytest.warns(UserWarning, match="rows-.*_index-0"):
        assert len(sc.load_study(tmp_path)) == 24


@pytest.mark.parametrize("directory", [3, "absent-store", __file__])
def test_what_is_not_a_store_is_refused(directory):
    with pytest.raises(sc.UsageError, match="store="):
        sc.load_study(directory)


@pytest.mark.parametrize(
    ("grid", "reps"),
    [
        ({}, 10**12),
        ({"x": range(100)}, 10**8),
        ({"x": range(10**9)}, 1),
        ({"x": range(10**5), "y": range(10**4)}, 1),
        (itertools.repeat({"x": 1}), 1),
    ],
)
def test_a_study_beyond_the_limits_is_refused(grid, reps):
    with pytest.raises(sc.UsageError, match="limit is 1,000,000"):
        sc.study(draw_uniform, grid, reps=reps)
