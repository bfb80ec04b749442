"""`statclaims mutants`, on a tiny project whose mutants end in every possible way."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from statclaims.cli import mutants
from statclaims.cli.main import main

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="mutants run in forks")

LIBRARY = """\
import functools
import os

RATE = 1 / 4


def noisy(rng, reps):
    return 1 + rng.standard_normal(reps)


def tied(rng, reps):
    return rng.normal(1 + 1, size=reps)


@functools.cache
def cached(x):
    return x * 2


def only_for_twin(x):
    return x + 1


def countdown(n):
    while n:
        n -= 1


def crashes(x):
    if not x:
        os._exit(0)


def empty(n):
    return n - n


def unused(x):
    return "<b>" * x
"""
CLAIMS = """\
import statclaims as sc
from hypothesis import given, strategies as st
from library import RATE, cached, countdown, crashes, empty, noisy, only_for_twin, tied

calls = []


@sc.claim("The mean is 1.")
def test_mean():
    sc.assert_mean(sc.simulator(noisy)(), equals=1)


@sc.claim("The mean is positive.", max_reps=30_000)
def test_sign():
    sc.assert_mean(sc.simulator(tied)(), above=0)


def test_fills_the_cache():
    calls.append(cached(3))
    assert len(calls) == 1


@sc.claim("Doubling doubles.")
@given(st.integers(0, 100))
def test_doubling(n):
    calls.append(n)
    assert n >= 0 and cached(3) == 6
    assert n == 0 or RATE == 0.25


@sc.false_claim("It is small.", twin_of=test_doubling)
def test_small():
    assert only_for_twin(1) < 1


def test_plain():
    countdown(3)
    crashes(True)
    bytearray(empty(2**30))
"""
EXPECTED = {
    "<module>": ("refuted", "doubling"),
    "noisy": ("survived", ""),
    "tied": ("undecided", "sign"),
    "cached": ("refuted", "doubling"),
    "only_for_twin": ("twin held", "small"),
    "countdown": ("time-out", "claims/test_it.py::test_plain"),
    "crashes": ("error", "claims/test_it.py::test_plain"),
    "empty": ("error", "claims/test_it.py::test_plain"),
    "unused": ("unreached", ""),
}
LIST = "claims/equivalent_mutants/library.toml"


def command(folder, *options):
    """In a new process, with less patience for an endless loop."""
    script = (
        "from statclaims.cli.main import main; from statclaims.mutation import trials; "
        "trials.SPARE_SECONDS = 1; raise SystemExit(main())"
    )
    arguments = ["mutants", "library.py", "--seed=1", "--jobs=2", "--memory=1", *options]
    return subprocess.run(
        [sys.executable, "-B", "-c", script, *arguments], cwd=folder, capture_output=True, text=True
    )


def files_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


PROJECT = {
    "library.py": LIBRARY,
    "claims/test_it.py": CLAIMS,
    "pytest.ini": "[pytest]\naddopts = -n 2 --junit-xml=junit.xml\nclaims_report = page\n"
    "filterwarnings = error\n",
}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "claims").mkdir()
    for name, text in PROJECT.items():
        (folder / name).write_text(text)
    return folder, command(folder)


@pytest.fixture
def project(first_run, tmp_path, monkeypatch):
    """A copy after the first run, with both of its survivors pasted into the list."""
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path(LIST).parent.mkdir()
    Path(LIST).write_text(first_run[1].stdout.replace('= ""', '= "Same <i>law</i>."'))
    return tmp_path


def test_each_mutant_ends_as_it_should(first_run):
    folder, run = first_run
    assert run.returncode == 1, run.stderr
    saved = json.loads((folder / "reports/mutants.json").read_text())
    found = {entry["function"]: (entry["outcome"], entry["claim"]) for entry in saved}
    if sys.platform != "linux":  # which alone limits memory
        found["empty"] = EXPECTED["empty"]
    assert found == EXPECTED
    survivors = [entry["function"] for entry in tomllib.loads(run.stdout)["equivalent"]]
    assert {"noisy", "unused"} <= set(survivors) <= {"noisy", "unused", "empty"}


def test_the_project_is_left_as_it_was(first_run):
    files = files_in(first_run[0])
    del files["reports/mutants.json"]
    assert files == PROJECT


def test_listed_survivors_pass_and_reach_the_report(project, capsys):
    Path("page").mkdir()
    shutil.copy(Path(__file__).parents[1] / "reports/format-1.json", "page/results.json")
    assert main(["mutants", "library.py", "--survivors", "--report=page"]) == 0
    printed = capsys.readouterr().out
    assert "Trying 0 of 9" in printed
    assert main(["report", "page"]) == 0
    section = Path("page/index.html").read_text("utf-8").partition('<section id="mutants">')[2]
    assert "Same &lt;i&gt;law&lt;/i&gt;." in section
    assert "&lt;b&gt;" in section
    assert f"Caught as: {printed.partition('Caught as: ')[2].splitlines()[0]}" in section
    assert "Earlier runs supplied 9" in section


def test_a_listed_mutant_that_is_caught_fails_the_run(project, capsys):
    with Path(LIST).open("a") as file:
        file.write('[[equivalent]]\nfunction = "cached"\nreason = "None."\n')
        file.write('original = "return x * 2"\nmutated = "return x / 2"\n')
    assert main(["mutants", "library.py", "--survivors"]) == 1
    assert "since doubling caught it (refuted)" in capsys.readouterr().out


@pytest.mark.parametrize("gone", ["function", "file"])
def test_a_stale_entry_fails_the_run(project, capsys, gone):
    if gone == "function":
        Path("library.py").write_text(LIBRARY.partition("def unused")[0])
    else:
        shutil.copy(LIST, Path(LIST).with_stem("deleted"))
    assert main(["mutants", "library.py", "--survivors"]) == 1
    assert "the code has no such mutant" in capsys.readouterr().out


def test_a_failing_baseline_scores_nothing(project):
    Path("library.py").write_text(LIBRARY.replace("return 1 + rng", "return 2 + rng"))
    run = command(project, "--function=noisy")
    assert (run.returncode, "caught" in run.stdout) == (2, False)
    assert "With no mutant, mean fails (quick profile, seed 1" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("missing.py", "not a Python file"),
        ("library.py --claims tests", "no file or folder tests"),
        ("library.py --function noisey", "Did you mean noisy"),
        ("library.py --jobs 0", "at least 1"),
        ("library.py --report page", "First run pytest"),
        ("library.py --report page --function noisy", "whole files"),
        ("library.py --outcomes pytest.ini", "not JSON"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(project, capsys, arguments, complaint):
    before = files_in(project)
    assert main(["mutants", *arguments.split()]) == 2
    assert complaint in capsys.readouterr().err
    assert files_in(project) == before


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setattr(mutants, "find_spec", lambda name: None)
    assert main(["mutants", "library.py"]) == 2
    assert "statclaims[mutants]" in capsys.readouterr().err
