import errno
import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import statclaims as sc
from statclaims.simulation.blocks import Block
from statclaims.studies import reruns, store
from statclaims.studies.chunks import Chunk

FIXTURES = Path(__file__).parent / "fixtures"
mixed = runpy.run_path(str(FIXTURES / "mixed.py"))["mixed"]
GRID = {"d": [1, 2], "rate": [0.0, 0.4]}


@pytest.fixture
def drawn(monkeypatch):
    """The sizes of the blocks that were run because the store lacked them."""
    sizes, add = [], store.Store.add
    monkeypatch.setattr(store.Store, "add", lambda *a: sizes.append(a[2].size) or add(*a))
    return sizes


def assert_as_if_fresh(frame, simulator, grid):
    with sc.settings(seed=frame.attrs["seed"]):
        fresh = sc.study(simulator, grid, reps=frame["rep"].max() + 1)
    assert_frame_equal(frame, fresh, check_exact=True)


def test_only_new_work_is_run(tmp_path, drawn):
    with sc.settings(seed=3):
        sc.study(mixed, GRID | {"d": [2]}, reps=18, store=tmp_path)  # five blocks of four
    drawn.clear()
    grown = sc.study(mixed, GRID, reps=40, store=tmp_path)
    smaller = sc.study(mixed, GRID, reps=7, store=tmp_path)
    assert sum(drawn) == 2 * 40 + 2 * 20
    assert grown.attrs["seed"] == 3
    assert_as_if_fresh(grown, mixed, GRID)
    assert_as_if_fresh(smaller, mixed, GRID)


@pytest.mark.parametrize("fixture", ["store-1", "store-2"])
def test_every_format_opens_whole(tmp_path, drawn, fixture):
    shutil.copytree(FIXTURES / fixture, tmp_path, dirs_exist_ok=True)
    frame = sc.study(mixed, GRID, reps=12, store=tmp_path)
    assert not drawn
    assert frame["error"].notna().any()
    assert_as_if_fresh(frame, mixed, GRID)


KILLED = """
import os, signal, sys
import statclaims as sc
from statclaims.studies import store

store.SHORTEST_INTERVAL = store.LONGEST_INTERVAL = 0

@sc.simulator(block=10)
def walk(rng, reps, *, n):
    return rng.normal(size=(reps, n)).sum(axis=1)

def die_while_writing(descriptor):
    if len(os.listdir(sys.argv[1])) == 15:  # the index, 13 files and a draft
        os.ftruncate(descriptor, 100)
        os.kill(os.getpid(), signal.SIGKILL)

if __name__ == "__main__":
    os.fsync = die_while_writing
    with sc.settings(seed=9, n_jobs=1):
        sc.study(walk, {"n": [1, 2, 3]}, reps=100, store=sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_resumes_within_a_condition_after_kill_9(tmp_path, drawn, monkeypatch):
    script, folder = tmp_path / "killed.py", tmp_path / "store"
    script.write_text(KILLED)
    assert subprocess.run([sys.executable, script, folder]).returncode == -signal.SIGKILL
    for name in ("SHORTEST_INTERVAL", "LONGEST_INTERVAL"):
        monkeypatch.setattr(store, name, 0)
    walk, grid = runpy.run_path(str(script))["walk"], {"n": [1, 2, 3]}
    frame = sc.study(walk, grid, reps=100, store=folder)
    assert sum(drawn) == 300 - 130
    assert_as_if_fresh(frame, walk, grid)


def test_resumes_after_a_full_disk(tmp_path, drawn, monkeypatch):
    write_table = pq.write_table

    def write_until_full(table, file, **options):
        if len(list(tmp_path.glob("rows-*"))) == 3:
            file.write(b"PAR1")
            raise OSError(errno.ENOSPC, "No space left on device")
        write_table(table, file, **options)

    with monkeypatch.context() as patch, sc.settings(seed=1):
        patch.setattr(store, "LONGEST_INTERVAL", 0)
        patch.setattr(pq, "write_table", write_until_full)
        with pytest.raises(OSError, match="the same call resumes"):
            sc.study(mixed, GRID, reps=20, store=tmp_path)
    assert len(list(tmp_path.iterdir())) == 4  # with the index
    drawn.clear()
    frame = sc.study(mixed, GRID, reps=20, store=tmp_path)
    assert sum(drawn) == 80 - 12
    assert_as_if_fresh(frame, mixed, GRID)


def test_ctrl_c_keeps_the_finished_blocks(tmp_path, drawn, monkeypatch):
    add = store.Store.add

    def interrupted(*arguments):
        if len(drawn) == 3:
            raise KeyboardInterrupt
        add(*arguments)

    with monkeypatch.context() as patch, sc.settings(seed=1):
        patch.setattr(store.Store, "add", interrupted)
        with pytest.raises(KeyboardInterrupt):
            sc.study(mixed, GRID, reps=20, store=tmp_path)
    sc.study(mixed, GRID, reps=20, store=tmp_path)
    assert sum(drawn) == 80


def test_refuses_another_seed_a_later_format_and_a_damaged_file(tmp_path):
    shutil.copytree(FIXTURES / "store-1", tmp_path, dirs_exist_ok=True)
    with sc.settings(seed=2), pytest.raises(sc.UsageError, match="seed 1, not 2"):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    path = min(tmp_path.iterdir())
    later = {"statclaims": json.dumps({"format": 4})}
    pq.write_table(pq.read_table(path).replace_schema_metadata(later), path)
    with pytest.raises(sc.UsageError, match="has format 4"):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(sc.UsageError, match="If it is damaged, delete it"):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    path.unlink()
    assert_as_if_fresh(sc.study(mixed, GRID, reps=12, store=tmp_path), mixed, GRID)


MODULE = '''
import enum
import functools
from dataclasses import dataclass, field
from typing import NamedTuple
import numpy as np
from scipy.stats import norm
import statclaims as sc

SCALE, TABLE, CACHE, CALLS = 2, {"shift": np.array([1.0]), "cap": 50}, {}, 0

class Side(enum.Enum):
    LEFT, RIGHT = -1, 1

class Limits(NamedTuple):
    most: float = 99.0

@dataclass
class Law:
    width: float
    steps: list = field(default_factory=lambda: [7])
    def draw(self, rng, reps):
        return self.width * rng.random(reps)
    @property
    def spare(self):
        return 0.25

@functools.cache
def offset():
    return 10

def helper(x):
    global CALLS
    CALLS += 1
    CACHE[len(x)] = True
    return SCALE * x + TABLE["shift"] + offset()

def rarely(x):
    if "a" in {"a", "b", "c", "d"} and not {Side.LEFT, Side.RIGHT} - SIDES:
        x = x + norm.cdf(Side.LEFT.value)
    return np.minimum(x, Limits().most)

SIDES = {Side.LEFT, Side.RIGHT, "left", "right"}

@sc.simulator
def draws(rng, reps):
    """Some draws."""
    x = helper(Law(3).draw(rng, reps)) + 1
    return rarely(x) if x.max() > 1000 else x
'''


def load(path, source):
    path.write_text(source)
    return runpy.run_path(str(path))["draws"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (") + 1", ") - 1"),
        ("SCALE * x", "SCALE / x"),
        ("= 2,", "= 4,"),
        ("[1.0]", "[1.5]"),
        ("return 10", "return 11"),
        ("rng.random(", "rng.standard_exponential("),
        ("@sc.simulator", "@sc.simulator(block=5)"),
        # The rest change no stored row.
        ("> 1000", ">= 1000"),
        ("and not", "and"),
        ("np.minimum", "np.maximum"),
        ("99.0", "98.0"),
        ("= -1, 1", "= -2, 1"),
        ("[7]", "[8]"),
        ("0.25", "0.5"),
        ('"cap": 50', '"cap": 51'),
    ],
)
def test_refuses_changed_code(tmp_path, old, new):
    sc.study(load(tmp_path / "a.py", MODULE), {}, reps=4, store=tmp_path / "s")
    changed = load(tmp_path / "b.py", MODULE.replace(old, new))
    with pytest.raises(sc.UsageError, match="different simulator"):
        sc.study(changed, {}, reps=4, store=tmp_path / "s")


def test_comments_layout_location_and_caches_are_no_change(tmp_path, drawn):
    first = load(tmp_path / "a.py", MODULE)
    sc.study(first, {}, reps=4, store=tmp_path / "s")
    drawn.clear()
    first().sample(500)
    tidied = MODULE.replace("Some", "Other").replace("(x):", "(\n x: float,\n):  # rescale")
    for simulator in (first, load(tmp_path / "b.py", "\n\n" + tidied)):
        sc.study(simulator, {}, reps=4, store=tmp_path / "s")
    assert not drawn


def test_a_file_edited_after_import_does_not_vouch_for_the_old_code(tmp_path):
    old = load(tmp_path / "a.py", MODULE)
    new = load(tmp_path / "a.py", MODULE.replace("SCALE * x", "SCALE  - x"))
    sc.study(old, {}, reps=4, store=tmp_path / "s")
    with pytest.raises(sc.UsageError, match="different simulator"):
        sc.study(new, {}, reps=4, store=tmp_path / "s")


def times(k):
    return lambda x: k * x


@sc.simulator(batched=False)
def applied(rng, *, f):
    x = rng.random((5, 1))
    return f(x).sum() if callable(f) else f.predict(x).sum()


@pytest.mark.parametrize(
    "pair",
    [
        (lambda x: x + 1, lambda x: x - 1),
        (eval("lambda x: x + 1"), eval("lambda x: x - 1")),
        (times(1), times(2)),
        (np.poly1d([1, 0]).__call__, np.poly1d([2, 0]).__call__),
        (Ridge().fit([[0], [1]], [0, 1]), Ridge().fit([[0], [1]], [0, 2])),
    ],
)
def test_opaque_parameters_are_never_confused(tmp_path, drawn, pair):
    with pytest.warns(UserWarning, match="run as a new condition") as caught:
        frames = [sc.study(applied, {"f": [f]}, reps=4, store=tmp_path) for f in (*pair, pair[0])]
    assert [warning.filename for warning in caught] == [__file__]
    assert sum(drawn) == 8
    assert not np.array_equal(frames[0]["value"], frames[1]["value"])
    assert_frame_equal(frames[0], frames[2], check_exact=True)


def test_parameters_that_cannot_be_recognised_are_refused(tmp_path):
    with pytest.raises(sc.UsageError, match="cannot tell"):
        sc.study(applied, {"f": [object(), object()]}, reps=4, store=tmp_path)
    with pytest.raises(sc.UsageError, match="cannot recognise"):
        sc.study(applied, {"f": [threading.Lock()]}, reps=4, store=tmp_path)


def test_a_model_that_the_simulator_fits_is_found_again(tmp_path, drawn):
    @sc.simulator(batched=False)
    def slope(rng, *, model):
        return model.fit(rng.random((5, 1)), rng.random(5)).coef_[0]

    used = Ridge()
    frames = [
        sc.study(slope, {"model": [model]}, reps=reps, store=tmp_path)
        for model, reps in [(used, 4), (used, 8), (used, 8), (Ridge(), 8)]
    ]
    assert sum(drawn) == 8
    assert_as_if_fresh(frames[-1], slope, {"model": [Ridge()]})


FRESH = """
import runpy, sys
import statclaims as sc
from statclaims.studies import store

if sys.argv[3] == "reopen":
    store.Store.add = None
objects = runpy.run_path(sys.argv[1])
draws = runpy.run_path(sys.argv[2] + ".py")["draws"]
with sc.settings(n_jobs=1):
    sc.study(objects["shifted"], objects["grid"](), reps=8, store=sys.argv[2] + "-objects")
    sc.study(draws, {}, reps=8, store=sys.argv[2])
"""


def test_a_fresh_process_finds_its_rows(tmp_path):
    (tmp_path / "s.py").write_text(MODULE)
    for hash_seed, step in [("1", "write"), ("2", "reopen")]:
        command = [sys.executable, "-c", FRESH, FIXTURES / "objects.py", tmp_path / "s", step]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": hash_seed})


@pytest.mark.parametrize("reps", [100, 400])
@pytest.mark.parametrize("batched", [True, False])
def test_refuses_a_change_that_no_code_shows(tmp_path, reps, batched):
    data = tmp_path / "mean.txt"

    def reads(rng, size=None):
        return rng.normal(float(data.read_text()), size=size)

    simulator = sc.simulator(reads if batched else lambda rng: reads(rng), batched=batched)
    data.write_text("1")
    first = sc.study(simulator, {}, reps=100, store=tmp_path / "s")
    data.write_text("100")
    with pytest.raises(sc.UsageError, match=r"no longer gives its rows \('value' in replication"):
        sc.study(simulator, {}, reps=reps, store=tmp_path / "s")
    data.write_text("1")
    assert_frame_equal(sc.study(simulator, {}, reps=100, store=tmp_path / "s"), first)


@pytest.mark.parametrize(
    ("outcome", "before", "after"),
    [
        (lambda u, limit: u < limit, "0.99", "1"),
        (lambda u, limit: u < limit, "0.95", "0.85"),
        (lambda u, limit: {"u": u, "covers": u < limit}, "0.99", "1"),
        (lambda u, limit: min(u, limit), "1", "0.8"),
        (lambda u, limit: u / (u < limit), "0.99", "1"),
        (lambda u, limit: {"u": u if u < limit else None}, "0.99", "1"),
    ],
)
def test_the_rerun_looks_at_rare_values_and_failures(tmp_path, monkeypatch, outcome, before, after):
    @sc.simulator(batched=False)
    def limited(rng):
        return outcome(rng.random(), float(os.environ["LIMIT"]))

    for seed in range(5):
        with sc.settings(seed=seed):
            monkeypatch.setenv("LIMIT", before)
            sc.study(limited, {}, reps=1000, store=tmp_path / str(seed))
            monkeypatch.setenv("LIMIT", after)
            with pytest.raises(sc.UsageError, match="no longer gives its rows"):
                sc.study(limited, {}, reps=1000, store=tmp_path / str(seed))


def test_the_rerun_looks_at_the_extremes_of_a_continuous_output():
    x, blocks = np.random.default_rng(0).random(80), [Block(i, 4 * i, 4) for i in range(20)]
    x[[30, 61]] = -1, 2
    assert reruns.Rows([Chunk(0, 80, {"x": x}, {})], 80).telling(blocks) == [blocks[7], blocks[15]]


def test_reopening_reruns_a_small_share(tmp_path):
    calls = []

    @sc.simulator(batched=False)
    def counted(rng):
        calls.append(0)
        return rng.random()

    sc.study(counted, {}, reps=1000, store=tmp_path)
    calls.clear()
    sc.study(counted, {}, reps=1000, store=tmp_path)
    assert 4 < len(calls) < 110


def at_first_save(monkeypatch, rival):
    """Let another writer run when a store that has been opened is about to be written to."""
    add = store.Store.add

    def interleaved(*arguments):
        if store.Store.add is interleaved:
            monkeypatch.setattr(store.Store, "add", add)
            rival()
        add(*arguments)

    monkeypatch.setattr(store.Store, "add", interleaved)


def test_two_writers_agree_on_one_seed_and_on_separate_streams(tmp_path, monkeypatch):
    frames = []

    def run(f):
        frames.append(sc.study(applied, {"f": [f]}, reps=8, store=tmp_path))

    monkeypatch.setattr(store, "seed_in_force", iter(range(100, 200)).__next__)
    at_first_save(monkeypatch, lambda: run(times(2)))
    with pytest.warns(UserWarning, match="run as a new condition"):
        run(times(1))
    both = sc.study(applied, {"f": [times(2), times(1)]}, reps=8, store=tmp_path)
    assert {frame.attrs["seed"] for frame in (*frames, both)} == {101}
    assert both["value"].tolist() == pd.concat(frames)["value"].tolist()
    assert not np.allclose(frames[0]["value"], 2 * frames[1]["value"])


def test_the_loser_of_a_race_is_refused_if_it_chose_another_seed(tmp_path, monkeypatch):
    def run(seed):
        with sc.settings(seed=seed):
            return sc.study(mixed, GRID, reps=8, store=tmp_path)

    at_first_save(monkeypatch, lambda: run(5))
    with pytest.raises(sc.UsageError, match="seed 5, not 6"):
        run(6)
    assert_as_if_fresh(run(5), mixed, GRID)


def test_conditions_added_apart_get_their_own_streams_and_replay(tmp_path):
    with pytest.warns(UserWarning, match="run as a new condition"):
        one, two = (sc.study(applied, {"f": [times(k)]}, reps=8, store=tmp_path) for k in (1, 2))
    assert not np.allclose(2 * one["value"], two["value"])
    grid = {"f": [times(2), times(1)]}
    both = sc.study(applied, grid, reps=8, store=tmp_path)
    assert both["value"].tolist() == [*two["value"], *one["value"]]
    for _, row in both.iloc[[3, 13]].iterrows():
        assert sc.study(applied, grid, reps=8, replay=row)["value"].item() == row["value"]
        row.attrs = {}
        again = sc.study(applied, grid, reps=8, replay=row, store=tmp_path)
        assert again["value"].item() == row["value"]


def test_a_damaged_index_is_named_and_can_be_written_again(tmp_path, drawn):
    shutil.copytree(FIXTURES / "store-2", tmp_path, dirs_exist_ok=True)
    (tmp_path / "_index-0" / "entry.json").write_text("{")
    with pytest.raises(sc.UsageError, match="delete every _index folder"):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    shutil.rmtree(tmp_path / "_index-0")
    sc.study(mixed, GRID, reps=12, store=tmp_path)
    assert not drawn
    assert (tmp_path / "_index-0").exists()


def test_format_1_opens_whole_with_objects_as_parameters(tmp_path, drawn):
    shutil.copytree(FIXTURES / "store-1-objects", tmp_path, dirs_exist_ok=True)
    objects = runpy.run_path(str(FIXTURES / "objects.py"))
    shifted, grid = objects["shifted"], objects["grid"]()[::-1]
    for reps in (40, 40, 60):
        with pytest.warns(UserWarning, match="same random numbers"):
            frame = sc.study(shifted, grid, reps=reps, store=tmp_path)
        assert reps == 60 or not drawn
        alone = [shifted(**params).sample(reps, rng=1) for params in grid]
        np.testing.assert_array_equal(frame["value"], np.concatenate(alone))


def test_format_1_gives_a_new_lambda_neither_the_rows_nor_the_stream_of_an_old_one(tmp_path, drawn):
    shutil.copytree(FIXTURES / "store-1-objects", tmp_path, dirs_exist_ok=True)
    shifted = runpy.run_path(str(FIXTURES / "objects.py"))["shifted"]
    with pytest.warns(UserWarning, match="none are reused"):
        frame = sc.study(shifted, {"by": [lambda u: u * (u < 0.9)]}, reps=40, store=tmp_path)
    assert sum(drawn) == 40
    assert not set(frame["value"]) & set(shifted(by=lambda u: u).sample(40, rng=1))


def test_format_1_is_refused_after_a_change_and_left_as_it_was(tmp_path):
    folder = shutil.copytree(FIXTURES / "store-1", tmp_path / "s")
    (tmp_path / "m.py").write_text((FIXTURES / "mixed.py").read_text().replace("(10)", "(100)"))
    with pytest.raises(sc.UsageError, match="no longer gives its rows"):
        sc.study(runpy.run_path(str(tmp_path / "m.py"))["mixed"], GRID, reps=20, store=folder)
    assert len(list(folder.iterdir())) == 2


def test_format_1_with_two_seeds_opens_under_either(tmp_path, drawn):
    shutil.copytree(FIXTURES / "store-1", tmp_path, dirs_exist_ok=True)
    table = pq.read_table(min(tmp_path.iterdir()))
    about = json.loads(table.schema.metadata[b"statclaims"]) | {"seed": 2}
    other = table.replace_schema_metadata({"statclaims": json.dumps(about)})
    pq.write_table(other, tmp_path / "rows-other.parquet")
    with pytest.raises(sc.UsageError, match="seed 1 and 2"):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    with sc.settings(seed=1):
        sc.study(mixed, GRID, reps=12, store=tmp_path)
    assert not drawn
