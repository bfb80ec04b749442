"""Mutants change no file of the project, and tolerate threads started at import."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from statclaims.errors import UsageError
from statclaims.mutation import workspaces

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="mutants run in forks")

LIBRARY = """\
from pathlib import Path

def add(x):
    return x + 2

def double(x):
    return x * 2

def publish(value):
    Path(__file__).with_name("beside.csv").write_text(str(value))
"""
WRITING_TESTS = """\
import os, sqlite3, subprocess
from pathlib import Path
import pytest
from library import add, double, publish

def test_writes():
    assert not Path("cache").exists() and Path("published.csv").read_text() == "original"
    assert Path("../sibling.txt").read_text() == Path("data/large.txt").read_text() == "input"
    value = add(3), double(3)
    for path in ["published.csv", "absolute_link", os.environ["OUTPUT_FILE"]]:
        Path(path).write_text(str(value))
    publish(value)
    os.remove("deleted.txt")
    os.mkdir("cache")
    subprocess.run("echo changed > published.csv", shell=True, check=True)
    database = sqlite3.connect("results.db")
    database.execute("create table results (value)")
    database.close()
    for path in [ROOT + "/published.csv", "data/large.txt"]:
        with pytest.raises(PermissionError, match="copy of the project"):
            Path(path).write_text(str(value))
        with pytest.raises(PermissionError, match="copy of the project"):
            os.remove(path)
    assert add(3) == 5
"""
# As setuptools installs an editable project.
EDITABLE_FINDER = """\
import importlib.util, sys

class Finder:
    def find_spec(name, path=None, target=None):
        if name == "library":
            return importlib.util.spec_from_file_location(name, ROOT + "/src/library.py")

sys.meta_path.append(Finder)
"""
THREADED_TESTS = """\
import os
from concurrent.futures import ThreadPoolExecutor
import pandas as pd
from library import add, double

DATA = pd.read_parquet("data.parquet")
POOL = ThreadPoolExecutor(1)
POOL.submit(int).result()
calls = []

def test_add():
    calls.append(1)
    assert len(calls) == 1
    assert POOL.submit(add, DATA.x[0]).result(timeout=60) > -5

def test_double():
    calls.append(1)
    assert len(calls) == 1
    if double(3) != 6:
        os._exit(0)
"""


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text.replace("ROOT", repr(str(directory))))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_mutants(project, *options, **variables):
    """Return the outcome and the claim by function."""
    outcomes_file = project.parent / "outcomes.json"
    command = [sys.executable, "-m", "statclaims", "mutants", "src", "--seed=1", "--jobs=1"]
    run = subprocess.run(
        [*command, f"--outcomes={outcomes_file}", *options],
        cwd=project,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1, run.stderr
    entries = json.loads(outcomes_file.read_text())
    return {entry["function"]: (entry["outcome"], entry["claim"]) for entry in entries}


def test_writes_reach_neither_the_project_nor_the_next_mutant(tmp_path):
    project = tmp_path / "project"
    files = {
        "src/library.py": LIBRARY,
        "claims/test_it.py": WRITING_TESTS,
        "conftest.py": EDITABLE_FINDER,
        "published.csv": "original",
        "deleted.txt": "original",
        "data/large.txt": "input",
        "../sibling.txt": "input",
    }
    write_files(project, files)
    (project / "absolute_link").symlink_to(project / "published.csv")
    expected_files = read_files(project)
    outcomes = run_mutants(project, "--read-only=data", OUTPUT_FILE=str(project / "output.csv"))
    assert outcomes == {
        "add": ("refuted", "claims/test_it.py::test_writes"),
        "double": ("survived", ""),
    }
    assert read_files(project) == expected_files


def test_threads_started_at_import_work_with_warnings_as_errors(tmp_path):
    project = tmp_path / "project"
    files = {
        "src/library.py": LIBRARY,
        "claims/test_it.py": THREADED_TESTS,
        "pytest.ini": "[pytest]\nfilterwarnings = error\npythonpath = src",
    }
    write_files(project, files)
    pd.DataFrame({"x": [1.0]}).to_parquet(project / "data.parquet")
    assert run_mutants(project, PYTHONWARNINGS="error") == {
        "add": ("survived", ""),
        "double": ("error", "claims/test_it.py::test_double"),
    }


def test_project_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    project, scratch = tmp_path / "project", tmp_path / "scratch"
    write_files(project, {"data/a": "x" * 20_000, "env/pyvenv.cfg": "x" * 30_000, "a.py": ""})
    scratch.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setattr(workspaces, "MAX_PROJECT_BYTES", 10_000)
    with pytest.raises(UsageError, match="--read-only data"):
        workspaces.Workspaces(scratch, [])
    workspace = workspaces.Workspaces(scratch, [project / "data"]).acquire()
    assert {path.name for path in workspace.iterdir() if path.is_symlink()} == {"data", "env"}
