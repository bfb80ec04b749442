"""Workers give the rows of one process, whatever has been patched or set in it."""

import contextlib
import decimal
import functools
import importlib
import math
import os
import pickle
import re
import sqlite3
import statistics
import subprocess
import sys
import warnings
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.constants
import scipy.special
import sklearn
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

import statclaims as sc
from statclaims.parallel import runner, transfer, workers
from statclaims.simulation.blocks import Block
from tests.harness.rare_jobs import Rarely, ask

pytestmark = pytest.mark.usefixtures("eager_workers", "said")

LIBRARY = """
import array, contextvars, enum, pathlib, threading
import numpy as np
import pandas as pd

LIMIT = 1.0
TABLE = {"a": 1.0, "nested": {"b": 1.0}}
WEIGHTS = np.ones(3)
ORDER = [1.0, 2.0]
NAMES = ["1.0", "2.0"]
LARGE = np.ones(10**5)
MASKED, OBJECTS = np.ma.ones(10**4), np.array([1, None])
BYTES, DOUBLES = bytearray([1]), array.array("d", [1])
FRAME, SERIES = pd.DataFrame({"x": np.ones(10**4), "name": "a"}), pd.Series([1.0])
DEEP = {"a": {"b": [{"c": {"d": {"e": {"f": 1.0, "g": np.ones(2)}}}}]}}
DEEP["cycle"] = DEEP

def get_innermost():
    return DEEP["a"]["b"][0]["c"]["d"]["e"]
FILE, FOLDER = "/data/1.0", pathlib.Path("/data/1.0")
Kind = enum.Enum("Kind", "A B")
BY_KIND = {Kind.A: 1.0, Kind.B: 1.0}
_EXTRA = {}
_precision = 1.0
_local = threading.local()
level = contextvars.ContextVar("level", default=1.0)

def one(x=1.0, *, y=0.0):
    return x + y

def two():
    return 2.0

def set_precision(value):
    global _precision
    _precision = value

class Base:
    scale = 1.0
    def value(self):
        return 1.0

class Model(Base):
    @staticmethod
    def static():
        return 1.0
    @property
    def size(self):
        return 1.0

model = Model()

def everything():
    own = getattr(_local, "value", 1.0), level.get(), _precision, _EXTRA.get("c", 1.0)
    code = one(), model.value(), model.static(), model.size, abs(-1.0)
    data = LIMIT, TABLE.get("a", 2.0), TABLE["nested"]["b"], WEIGHTS[1], ORDER[0], model.scale
    texts = NAMES[0], FILE[-3:], FOLDER.name
    data += MASKED[0], OBJECTS[0], BYTES[0], DOUBLES[0], FRAME.x[0], SERIES[0]
    data += get_innermost()["f"], get_innermost()["g"][0]
    return max(*own, *code, *data, *map(float, texts), LARGE[0], BY_KIND[Kind.B], Model.scale)
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment") / "site-packages"
    folder.mkdir()
    (folder / "some_library.py").write_text(LIBRARY)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("some_library")
    del sys.modules["some_library"]


@contextlib.contextmanager
def changed(do, undo):
    do()
    try:
        yield
    finally:
        undo()


def set_in_place(values, index=0):
    set_value = functools.partial(values.__setitem__, index)
    return changed(functools.partial(set_value, 2), functools.partial(set_value, values[index]))


def doubled(*args):
    return 2.0


PATCHES = {
    "function": lambda m: mock.patch.object(m, "one", doubled),
    "mock": lambda m: mock.patch.object(m, "one", return_value=2.0),
    "autospec": lambda m: mock.patch.object(m, "one", autospec=True, return_value=2.0),
    "another of its functions": lambda m: mock.patch.object(m, "one", m.two),
    "defaults": lambda m: changed(
        lambda: setattr(m.one, "__defaults__", (2.0,)),
        lambda: setattr(m.one, "__defaults__", (1.0,)),
    ),
    "keyword defaults": lambda m: mock.patch.dict(m.one.__kwdefaults__, y=1.0),
    "method": lambda m: mock.patch.object(m.Base, "value", doubled),
    "inherited method": lambda m: mock.patch.object(m.Model, "value", staticmethod(m.two)),
    "an object's method": lambda m: mock.patch.object(m.model, "value", m.two),
    "static method": lambda m: mock.patch.object(m.Model, "static", staticmethod(m.two)),
    "property": lambda m: mock.patch.object(m.Model, "size", property(doubled)),
    "class attribute": lambda m: mock.patch.object(m.Base, "scale", 2.0),
    "inherited attribute": lambda m: mock.patch.object(m.Model, "scale", 2.0),
    "an object's attribute": lambda m: mock.patch.object(m.model, "scale", 2.0),
    "constant": lambda m: mock.patch.object(m, "LIMIT", 2.0),
    "builtin": lambda m: mock.patch.object(m, "abs", doubled, create=True),
    "entry": lambda m: mock.patch.dict(m.TABLE, a=2.0),
    "nested entry": lambda m: mock.patch.dict(m.TABLE["nested"], b=2.0),
    "added entry": lambda m: mock.patch.dict(m._EXTRA, c=2.0),
    "deleted entry": lambda m: changed(lambda: m.TABLE.pop("a"), lambda: m.TABLE.update(a=1.0)),
    "array": lambda m: changed(lambda: m.WEIGHTS.fill(2), lambda: m.WEIGHTS.fill(1)),
    "list": lambda m: changed(m.ORDER.reverse, m.ORDER.reverse),
    "list of names": lambda m: mock.patch.object(m, "NAMES", m.NAMES[::-1]),
    "large array": lambda m: mock.patch.object(m, "LARGE", 2 * m.LARGE),
    "large array in place": lambda m: set_in_place(m.LARGE),
    "masked array in place": lambda m: set_in_place(m.MASKED),
    "object array in place": lambda m: set_in_place(m.OBJECTS),
    "bytearray in place": lambda m: set_in_place(m.BYTES),
    "array.array in place": lambda m: set_in_place(m.DOUBLES),
    "frame in place": lambda m: set_in_place(m.FRAME.iloc, (0, 0)),
    "series in place": lambda m: set_in_place(m.SERIES),
    "deeply nested entry": lambda m: set_in_place(m.get_innermost(), "f"),
    "deeply nested array": lambda m: set_in_place(m.get_innermost()["g"]),
    "file name": lambda m: mock.patch.object(m, "FILE", "/data/2.0"),
    "path": lambda m: mock.patch.object(m, "FOLDER", m.FOLDER.with_name("2.0")),
    "entry for a member": lambda m: mock.patch.dict(m.BY_KIND, {m.Kind.B: 2.0}),
    "partial": lambda m: mock.patch.object(m, "one", functools.partial(m.one, y=1.0)),
    "wrapper": lambda m: mock.patch.object(m, "one", functools.wraps(m.one)(lambda: 2.0)),
    "setter": lambda m: changed(lambda: m.set_precision(2.0), lambda: m.set_precision(1.0)),
    "thread-local": lambda m: mock.patch.object(m._local, "value", 2.0, create=True),
    "context variable": lambda m: changed(lambda: m.level.set(2.0), lambda: m.level.set(1.0)),
    "module": lambda m: mock.patch.dict(sys.modules, some_library=mock.Mock(everything=m.two)),
}


@pytest.mark.parametrize("patch", PATCHES.values(), ids=PATCHES)
def test_a_patch_keeps_the_work_here_until_it_is_undone(library, patch, said):
    def question():
        import some_library

        return float(some_library.everything())

    assert ask(question) == ("1.0", True)
    with patch(library):
        assert ask(question) == ("2.0", False)
    assert "some_library" in "".join(said())
    assert ask(question) == ("1.0", True)


@pytest.mark.parametrize(
    ("owner", "name", "value", "question"),
    [
        (np, "mean", np.median, lambda: np.mean([0, 0, 3])),
        (np, "sin", np.cos, lambda: np.sin(0)),
        (math, "pi", 3.0, lambda: math.pi),
        (math, "floor", math.ceil, lambda: math.floor(0.5)),
        (os, "getcwd", os.getcwdb, lambda: type(os.getcwd())),
        (stats.norm, "ppf", stats.norm.isf, lambda: stats.norm.ppf(0.1)),
        (stats, "norm", stats.cauchy, lambda: stats.norm.ppf(0.1)),
        (scipy.constants, "g", 10.0, lambda: scipy.constants.g),
        (pd.Series, "mean", pd.Series.median, lambda: pd.Series([0, 0, 3]).mean()),
    ],
)
def test_patches_of_real_libraries(owner, name, value, question, said):
    before, on_worker = ask(question)
    assert on_worker, said()
    with mock.patch.object(owner, name, value):
        assert ask(question)[0] == repr(question()) != before


def test_a_library_that_patches_another_as_it_is_imported(library, said):
    path = os.path.join(os.path.dirname(library.__file__), "some_extension.py")
    with open(path, "w") as file:
        file.write("import some_base\nsome_base.one = lambda: 2.0")
    with open(path.replace("extension", "base"), "w") as file:
        file.write("def one(): return 1.0")
    importlib.invalidate_caches()
    base = importlib.import_module("some_extension").some_base
    assert ask(lambda: base.one()) == ("2.0", True), said()


def test_a_users_module_imported_inside_the_simulator(tmp_path, monkeypatch):
    (tmp_path / "late_helpers.py").write_text("SHIFT = 1")
    monkeypatch.syspath_prepend(tmp_path)
    helpers = importlib.import_module("late_helpers")

    def question():
        import late_helpers

        return late_helpers.SHIFT

    assert ask(question) == ("1", True)
    monkeypatch.setattr(helpers, "SHIFT", 2)
    assert ask(question) == ("2", False)
    assert ask(lambda: helpers.SHIFT) == ("2", True)
    del sys.modules["late_helpers"]


def test_a_mock_in_the_users_own_module():
    with mock.patch(f"{__name__}.doubled", return_value=3.0):
        assert ask(lambda: doubled())[0] == "3.0"


def test_a_rare_patch_is_refuted_with_any_number_of_workers(monkeypatch):
    @sc.simulator(batched=False)
    def agrees(rng):
        x = rng.random(3)
        return abs(statistics.fmean(x) - x.mean()) < 1e-9

    monkeypatch.setattr(statistics, "fmean", lambda x: x.mean() + (x[0] < 1e-4))
    found = []
    for n_jobs in (1, 2):
        with sc.settings(n_jobs=n_jobs), pytest.raises(sc.Refuted) as refuted:
            sc.assert_always(agrees(), resolution=1e-5)
        found.append(refuted.value.evidence)
    assert found[0] == found[1]


def test_array_edited_after_a_parallel_run_is_refuted(library, said):
    @sc.simulator
    def is_one(rng, reps):
        import some_library

        return rng.choice(some_library.LARGE, reps) == 1

    with sc.settings(n_jobs=2):
        sc.assert_always(is_one(), resolution=1e-5)
    assert not said()
    evidence = []
    for n_jobs in (1, 2):
        edit = set_in_place(library.LARGE, 54_321)
        with edit, sc.settings(n_jobs=n_jobs), pytest.raises(sc.Refuted) as refuted:
            sc.assert_always(is_one(), resolution=1e-6)
        evidence.append(refuted.value.evidence)
    assert evidence[0] == evidence[1]


def test_environment_variables_and_the_working_directory(monkeypatch, tmp_path):
    def question():
        return os.environ.get("STATCLAIMS_TEST"), "PATH" in os.environ, os.getcwd()

    for change in [
        lambda: None,
        lambda: monkeypatch.setenv("STATCLAIMS_TEST", "1"),
        lambda: monkeypatch.setenv("STATCLAIMS_TEST", "2"),
        lambda: monkeypatch.delenv("STATCLAIMS_TEST"),
        lambda: monkeypatch.delenv("PATH"),
        lambda: monkeypatch.chdir(tmp_path),
    ]:
        change()
        assert ask(question) == (repr(question()), True)


def test_workers_are_left_as_they_were(monkeypatch):
    ask(int)
    monkeypatch.setenv("STATCLAIMS_LATER", "1")
    with np.errstate(all="raise"):
        assert ask(int)[1]
    look = joblib.delayed(lambda: (os.environ.get("STATCLAIMS_LATER"), np.geterr()["over"]))
    assert set(joblib.Parallel(2, max_nbytes=None)(look() for _ in range(8))) == {(None, "warn")}


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize(
    ("setting", "question"),
    [
        (lambda: np.errstate(under="raise"), lambda: np.exp(-1e4)),
        (lambda: np.printoptions(precision=2), lambda: str(np.array([np.pi]))),
        (lambda: scipy.special.errstate(singular="raise"), lambda: scipy.special.gammaln(0)),
        (lambda: sklearn.config_context(assume_finite=True), lambda: sklearn.get_config()),
        (lambda: pd.option_context("display.precision", 2), lambda: str(pd.Series([np.pi]))),
        (lambda: decimal.localcontext(prec=3), lambda: decimal.Decimal(1) / 3),
    ],
)
def test_settings_go_to_workers(backend, setting, question, said):
    before = repr(question())
    with setting():
        expected = Rarely(question)(Block(7, 0, 1))[0]
        assert expected != before
        assert ask(question, backend) == (expected, True), said()
    assert ask(question, backend) == (before, True), said()


class ModuleWarning(UserWarning):
    pass


def local_warning():
    class LocalWarning(UserWarning):
        pass

    return LocalWarning


@pytest.mark.parametrize("category", [ConvergenceWarning, ModuleWarning, local_warning()])
def test_warning_filters_of_any_class(category):
    class Narrower(category):
        pass

    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", category)
        assert ask(lambda: warnings.warn("", Narrower, stacklevel=1)) == ("Narrower", True)
        assert ask(lambda: warnings.warn("", local_warning(), stacklevel=1)) == ("None", True)


def test_a_filter_that_a_library_adds_on_a_worker_does_not_come_first(library):
    path = library.__file__.replace("some_library", "some_warner")
    with open(path, "w") as file:
        file.write("import warnings\nwarnings.simplefilter('ignore', FutureWarning)")
    importlib.invalidate_caches()

    def question():
        import some_warner  # noqa: F401

        warnings.warn("", FutureWarning, stacklevel=1)

    with warnings.catch_warnings():
        question()
        warnings.simplefilter("error", FutureWarning)
        assert ask(question) == ("FutureWarning", True)


def test_a_study_has_the_same_failed_rows(said):
    @sc.simulator(batched=False)
    def fit(rng):
        if rng.random() < 0.01:
            warnings.warn("no", ConvergenceWarning, stacklevel=1)
        return rng.normal()

    frames = []
    for n_jobs in (1, 2):
        with warnings.catch_warnings(action="error"), sc.settings(n_jobs=n_jobs):
            frames.append(sc.study(fit, [{}], reps=4000).drop(columns="seconds", errors="ignore"))
    pd.testing.assert_frame_equal(*frames)
    assert frames[0]["error"].notna().any()
    assert not said()


def test_what_cannot_be_pickled_matters_only_when_it_is_used(tmp_path, monkeypatch, said):
    (tmp_path / "locked_helpers.py").write_text(
        "import queue, sqlite3, threading\n"
        "LOCK, NESTED, LOCAL = threading.Lock(), threading.RLock(), threading.local()\n"
        "DATABASE, QUEUE, SHIFT = sqlite3.connect(':memory:'), queue.Queue(), 0\n"
        "def shift():\n"
        "    with LOCK, NESTED: return SHIFT + LOCAL.shift"
    )
    monkeypatch.syspath_prepend(tmp_path)
    helpers = importlib.import_module("locked_helpers")
    helpers.SHIFT, helpers.LOCAL.shift = 1, 2

    def careless():
        with contextlib.suppress(BaseException):
            return helpers.DATABASE.execute("select 1").fetchone()

    with contextlib.closing(helpers.DATABASE):
        assert ask(lambda: helpers.shift()) == ("3", True)
        assert ask(lambda: helpers.DATABASE.execute("select 1").fetchone()) == ("(1,)", False)
        assert ask(careless) == ("(1,)", False)
        assert ask(lambda: helpers.QUEUE.put(1)) == ("None", False)
    assert sqlite3.Connection.__name__ in said()[0]
    del sys.modules["locked_helpers"]


def test_a_large_parameter_is_not_sent_with_each_task(monkeypatch):
    table, sizes, dispatch = np.arange(transfer.SMALL * 10.0), [], workers.Workers._dispatch

    def measuring(self, function, shared, tasks):
        sizes.append(len(pickle.dumps(shared)))
        return dispatch(self, function, shared, tasks)

    monkeypatch.setattr(workers.Workers, "_dispatch", measuring)
    assert ask(lambda: int(table[-1])) == (str(len(table) - 1), True)
    assert max(sizes) < table.nbytes / 10


def test_an_idle_pool_is_cold(monkeypatch):
    assert ask(int)[1]
    monkeypatch.setattr(runner, "COLD_START", math.inf)
    assert ask(int)[1]
    monkeypatch.setattr(workers._Pool, "last_used", workers._Pool.last_used - workers.IDLE_SECONDS)
    assert not ask(int)[1]


def test_a_fallback_is_said_once(said):
    with mock.patch.object(math, "tau", 6):
        assert not ask(int)[1]
        assert not ask(int)[1]
    assert len(said()) == 1
    assert re.search(r"in one process, because math\.tau is patched", said()[0])


SCRIPT = """
import statistics
statistics.fmean = sum
import statclaims as sc
from statclaims.parallel import runner
runner.TIMING = runner.WARM_START = runner.COLD_START = 0

def draw(rng, reps):
    return rng.normal(size=reps) + statistics.fmean([0])

def test():
    with sc.settings(n_jobs=2, seed=1):
        sc.assert_mean(sc.simulator(draw)(), equals=0)

if __name__ == "__main__":
    test()
"""


@pytest.mark.parametrize("command", [["-Werror"], ["-m", "pytest", "-Werror"]])
def test_a_patch_made_before_the_import_is_shown_and_fails_nothing(tmp_path, command):
    (tmp_path / "test_early.py").write_text(SCRIPT)
    run = [sys.executable, *command, "test_early.py"]
    done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout + done.stderr).count("because statistics.fmean is patched") == 1


def test_caches_that_numpy_fills_in_one_process_are_not_patches(said, tmp_path):
    np.savetxt(tmp_path / "data.txt", [1.0])
    stats.norminvgauss(1.25, 0.5).cdf([0.1, 0.2])  # through a numpy.vectorize
    assert ask(lambda: float(stats.norm.cdf(0))) == ("0.5", True), said()
