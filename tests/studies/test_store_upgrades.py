"""Stores across upgrades of Python and libraries, and across changes to imports and data files."""

import ast
import functools
import importlib
import os
import runpy
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import interpolate, stats

import statclaims as sc
from statclaims.parallel import runner
from statclaims.simulation.identity import identify
from statclaims.studies import fingerprints, reruns, store
from statclaims.studies.syntax import read_syntax

FIXTURES = Path(__file__).parent / "fixtures"
UPGRADED = runpy.run_path(str(FIXTURES / "upgraded.py"))


@pytest.fixture
def row_counts(monkeypatch):
    """How many rows were added to a store, and how many stored ones were rerun."""
    counts, add, rerun = {"added": 0, "rerun": 0}, store.Store.add, reruns.rerun

    def count_added(self, number, chunk):
        counts["added"] += chunk.size
        add(self, number, chunk)

    def count_rerun(calls, seed, work):
        counts["rerun"] += sum(block.size for _, blocks in work.values() for block in blocks)
        return rerun(calls, seed, work)

    monkeypatch.setattr(store.Store, "add", count_added)
    monkeypatch.setattr(reruns, "rerun", count_rerun)
    return counts


def copy_old_store(name, tmp_path):
    return shutil.copytree(FIXTURES / "store-2-upgraded" / name, tmp_path / "store")


def simulate_upgrade(monkeypatch):
    monkeypatch.setattr(fingerprints, "_get_version", lambda package: "99")


@pytest.mark.filterwarnings("default:.*in the last digits:UserWarning")
@pytest.mark.parametrize("name", UPGRADED["STUDIES"])
def test_a_store_from_older_libraries_resumes_whole(tmp_path, row_counts, name):
    directory = copy_old_store(name, tmp_path)
    fresh = UPGRADED["run_study"](name).drop(columns="seconds", errors="ignore")
    for is_first in (True, False):
        row_counts["rerun"] = 0
        frame = UPGRADED["run_study"](name, store=directory)
        assert_frame_equal(frame[fresh.columns], fresh, rtol=1e-9)
        assert row_counts["added"] == 0
        if is_first and name == "spline":
            assert row_counts["rerun"] >= len(frame)
        else:
            assert row_counts["rerun"] < len(frame) / 2
    assert sc.load_study(directory).shape == frame.shape


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("import", "else -1", "else -2"),  # in a branch that no row takes
        ("globals", "[1.0, 2.0]", "[1.0, 2.001]"),
        ("globals", "[30, 40]", "[30, 41]"),
        ("globals", "q=0.25", "q=0.26"),
        ("globals", "sigma=2", "sigma=2.001"),
        ("spline", "[0, 2, 1]", "[0, 2, 1.001]"),
    ],
)
def test_a_store_from_older_libraries_refuses_an_edit(tmp_path, name, old, new):
    directory = copy_old_store(name, tmp_path)
    before = sorted(directory.rglob("*"))
    (tmp_path / "edited.py").write_text((FIXTURES / "upgraded.py").read_text().replace(old, new))
    with pytest.raises(sc.UsageError, match=r"different simulator.*sc\.load_study"):
        runpy.run_path(str(tmp_path / "edited.py"))["run_study"](name, store=directory)
    assert sorted(directory.rglob("*")) == before


def test_format_1_reruns_every_row_only_if_the_code_differs(tmp_path, row_counts):
    source = (FIXTURES / "objects.py").read_text()
    for i, text in enumerate([source, source.replace("return by(u)", "return by(u) + 1")]):
        (tmp_path / f"{i}.py").write_text(text)
        simulator = runpy.run_path(str(tmp_path / f"{i}.py"))["shifted"]
        directory = shutil.copytree(FIXTURES / "store-1-objects", tmp_path / str(i))
        row_counts["rerun"] = 0
        sc.study(simulator, {"by": [7]}, reps=40, store=directory)
        assert (row_counts["added"], row_counts["rerun"] >= 40) == (0, text != source)


def test_an_edited_parameter_gets_no_rows_of_an_older_store(tmp_path, row_counts):
    grid = {"by": [stats.Normal(sigma=3), interpolate.CubicSpline([0, 0.5, 1], [0, 2, 1.001])]}
    with pytest.warns(UserWarning, match="run as a new condition"):
        UPGRADED["run_study"]("objects", store=copy_old_store("objects", tmp_path), grid=grid)
    assert row_counts["added"] == 2 * 48


def create_spline_simulator(spline):
    return sc.simulator(lambda rng, *, n: float(spline(rng.random())) + n, batched=False)


def test_new_internal_state_after_an_upgrade_costs_one_rerun(tmp_path, monkeypatch, row_counts):
    spline = interpolate.CubicSpline([0, 0.5, 1], [0, 2, 1])
    simulator = create_spline_simulator(spline)
    first = sc.study(simulator, {"n": [1, 2]}, reps=48, store=tmp_path)
    spline.added_by_the_upgrade = None
    with pytest.raises(sc.UsageError, match="different simulator"):
        sc.study(simulator, {"n": [1]}, reps=48, store=tmp_path)
    simulate_upgrade(monkeypatch)
    with pytest.raises(sc.UsageError, match="include a stored condition"):
        sc.study(simulator, {"n": [3]}, reps=48, store=tmp_path)
    for levels, is_exhaustive in [([1], True), ([1], False), ([2], True), ([1, 2], False)]:
        row_counts.update(added=0, rerun=0)
        frame = sc.study(simulator, {"n": levels}, reps=48, store=tmp_path)
        assert (row_counts["added"], row_counts["rerun"] >= 48) == (0, is_exhaustive)
    assert_frame_equal(frame, first, check_exact=True)


def test_a_parameter_and_a_method_are_found_after_an_upgrade(tmp_path, monkeypatch, row_counts):
    spline = interpolate.CubicSpline([0, 0.5, 1], [0, 2, 1])
    run_study = functools.partial(
        sc.study, lambda rng, *, f: f(rng.random(2)), {"f": [spline]}, reps=16, store=tmp_path
    )
    first = run_study(methods={"spline": lambda x: spline(x[0] / 3)})
    spline.added_by_the_upgrade = None
    simulate_upgrade(monkeypatch)
    row_counts["added"] = 0
    assert_frame_equal(run_study(methods={"spline": lambda x: spline(x[0] / 3)}), first)
    assert row_counts["added"] == 0


@pytest.mark.parametrize(
    "create_law",
    [
        lambda sigma: stats.Normal(sigma=sigma),
        lambda sigma: stats.truncate(sigma * stats.Normal(), 0, 5),
        lambda sigma: stats.Mixture([stats.Normal(sigma=sigma), stats.Normal(mu=1)]),
    ],
)
def test_the_caches_of_a_distribution_are_not_its_identity(tmp_path, row_counts, create_law):
    simulator = sc.simulator(lambda rng, reps, *, law: law.sample(reps, rng=rng))
    used = create_law(2)
    used.mean()
    assert identify(used) == identify(create_law(2)) != identify(create_law(3))
    for law in (create_law(2), used):
        sc.study(simulator, {"law": [law]}, reps=16, store=tmp_path)
    assert row_counts["added"] == 16


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_only_differences_in_the_last_digits_are_accepted(tmp_path, monkeypatch, scale):
    @sc.simulator
    def draw_normal(rng, reps):
        return scale * (rng.normal(size=reps) + float(os.environ["ERROR"]))

    monkeypatch.setenv("ERROR", "0")
    first = sc.study(draw_normal, {}, reps=1000, store=tmp_path)
    monkeypatch.setenv("ERROR", "1e-11")
    with pytest.warns(UserWarning, match="in the last digits") as caught:
        frame = sc.study(draw_normal, {}, reps=1000, store=tmp_path)
    assert caught[0].filename == __file__
    assert_frame_equal(frame, first, check_exact=True)
    monkeypatch.setenv("ERROR", "1e-7")
    with pytest.raises(sc.UsageError, match="no longer gives its rows"):
        sc.study(draw_normal, {}, reps=1000, store=tmp_path)


IMPORTING = """
from typing import TYPE_CHECKING
import statclaims as sc
if TYPE_CHECKING:
    from numpy.random import Generator
{}
class Options:
    rng: Generator
@sc.simulator
def draw_shifted(rng: Generator, reps: int) -> Generator:
    {}
    def draw(rng: Generator, options: Options = Options()): return rng.random(reps)
    return {}(draw(rng))
"""


@pytest.mark.parametrize(
    "statements",
    [
        ("lazy from store_helpers import shift", "", "shift"),
        ("lazy import store_helpers", "", "store_helpers.shift"),
        ("", "from store_helpers import shift", "shift"),
        ("", "import store_helpers as helpers", "helpers.shift"),
    ],
)
def test_a_helper_counts_however_it_is_imported(tmp_path, monkeypatch, statements):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "main.py").write_text(IMPORTING.format(*statements))

    def run_study(limit):
        source = f"def shift(x):\n    return x + 1 if x.max() < {limit} else x\n"
        (tmp_path / "store_helpers.py").write_text(source)
        importlib.invalidate_caches()
        simulator = runpy.run_path(str(tmp_path / "main.py"))["draw_shifted"]
        try:
            return sc.study(simulator, {}, reps=16, store=tmp_path / "store")
        finally:
            del sys.modules["store_helpers"]

    assert_frame_equal(run_study(5), run_study(5))
    with pytest.raises(sc.UsageError, match="different simulator"):
        run_study(50)


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("population.npy", np.save, np.load),
        ("population.bin", lambda path, x: x.tofile(path), np.fromfile),
        ("population.csv", lambda p, x: pd.Series(x).to_csv(p), lambda p: pd.read_csv(p)["0"]),
    ],
)
def test_one_changed_record_of_a_data_file_is_refused(tmp_path, monkeypatch, name, write, read):
    @sc.simulator
    def draw_records(rng, reps):
        return rng.choice(read(Path("data", name)), reps)

    (tmp_path / "a" / "data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a")
    population = np.arange(10_000.0)
    write(Path("data", name), population)
    first = sc.study(draw_records, {}, reps=100, store="store")
    monkeypatch.chdir(shutil.copytree(tmp_path / "a", tmp_path / "b"))
    assert_frame_equal(sc.study(draw_records, {}, reps=100, store="store"), first)
    population[1234] += 1
    write(Path("data", name), population)
    with pytest.raises(sc.UsageError, match=rf"data file .*b.data.{name}.*sc\.load_study"):
        sc.study(draw_records, {}, reps=100, store="store")


def test_a_named_file_that_python_does_not_open_is_checked_by_every_row(tmp_path):
    path = tmp_path / "population.npy"

    def run_study(population):
        np.save(path, population)
        load = functools.cache(lambda: np.load(path))
        load()
        simulator = sc.simulator(lambda rng: rng.choice(load()), batched=False)
        return sc.study(simulator, {}, reps=1000, store=tmp_path / "store")

    population = np.arange(10_000.0)
    population[int(run_study(population)["value"].sort_values().iloc[500])] += 0.5
    with pytest.raises(sc.UsageError, match="no longer gives its rows"):
        run_study(population)


def test_a_joined_path_that_compiled_code_opens_is_checked_by_every_row(tmp_path):
    @sc.simulator
    def draw_records(rng, reps):
        return rng.choice(pd.read_parquet(tmp_path / "data" / "population.parquet")["x"], reps)

    def run_study(population):
        population.to_parquet(tmp_path / "data" / "population.parquet")
        return sc.study(draw_records, {}, reps=2000, store=tmp_path / "store")

    (tmp_path / "data").mkdir()
    population = pd.DataFrame({"x": np.arange(100_000.0)})
    population.loc[int(run_study(population)["value"].iloc[-1])] += 0.5
    with pytest.raises(sc.UsageError, match="no longer gives its rows"):
        run_study(population)


def test_files_that_the_simulator_writes_are_not_inputs(tmp_path, row_counts):
    scratch, log = tmp_path / "scratch.txt", tmp_path / "log.txt"

    @sc.simulator(batched=False)
    def draw_through_file(rng):
        scratch.write_text(str(rng.random()))
        with log.open("a") as file:
            file.write("called\n")
        return float(scratch.read_text())

    with sc.settings(n_jobs=1):
        for _ in range(3):
            sc.study(draw_through_file, {}, reps=48, store=tmp_path / "store")
    assert row_counts["added"] == 48
    assert row_counts["rerun"] < 48


def test_a_condition_with_a_new_file_reruns_only_a_sample(tmp_path, row_counts):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path in paths:
        path.write_text("1")
    simulator = sc.simulator(lambda rng, *, p: rng.random() + int(p.read_text()), batched=False)
    for count in (1, 2, 2):
        sc.study(simulator, {"p": paths[:count]}, reps=48, store=tmp_path / "store")
    assert row_counts["rerun"] < 48


def test_a_file_that_only_a_worker_opens_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "COLD_START", 0)
    monkeypatch.setattr(runner, "WARM_START", 0)
    main_process = os.getpid()

    @sc.simulator(batched=False)
    def draw_slowly(rng):
        time.sleep(0.002)
        if os.getpid() != main_process:
            (tmp_path / "data.txt").read_text()
        return rng.random()

    (tmp_path / "data.txt").write_text("1")
    with sc.settings(n_jobs=2):
        sc.study(draw_slowly, {}, reps=400, store=tmp_path / "store")
        (tmp_path / "data.txt").write_text("2")
        with pytest.raises(sc.UsageError, match=r"data file .*data\.txt"):
            sc.study(draw_slowly, {}, reps=400, store=tmp_path / "store")


def test_a_notebook_cell_has_the_syntax_of_the_same_code_in_a_file(tmp_path):
    source = "import math\ndef f(x):\n    return math.sqrt(x) + 1\n"
    (path := tmp_path / "cell.py").write_text(source)
    namespace = {}
    for statement in ast.parse(source).body:  # as IPython runs a cell
        exec(compile(ast.Module([statement], []), path, "exec"), namespace)
    expected = read_syntax(runpy.run_path(str(path))["f"].__code__)
    assert expected is not None
    assert read_syntax(namespace["f"].__code__) == expected
