"""What decides a claim's cases and report: case text, loaded modules, CI and the syllabus."""

import json
import logging
import os
import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc

HEADER = """
from hypothesis import given, settings, strategies as st
import statclaims as sc
"""


@sc.claim("Its parameters are not None.")
@given(p=st.floats(0, 1), n=st.integers(1, 10))
def claim_of_two(p, n):
    assert None not in (p, n)


@pytest.mark.parametrize(
    "text", ["p=0.5; n=1000", "p=0.5;n=1000;", "p=0.5; Draw 1: 3; n=1000", "n=10**3;\np=1/2"]
)
def test_a_semicolon_separates_parameters(text):
    assert sc.check(claim_of_two, text).params == {"p": 0.5, "n": 1000}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p=0.5; n: 1000", "Cannot read"),
        ("p=0.5; m=1000", "no parameter 'm'"),
        ("n=1; n=2", "twice"),
        ("n=((9**999)**999)**999", r"below 2\*\*4096"),
        ("n=" + "*".join(["9**999"] * 99), r"below 2\*\*4096"),
        ("n=(int64(9)**999)**999", r"below 2\*\*4096"),
        ("n=set(range(10**30))", "at most 1,000,000"),
        ("n=array(['a'], dtype='U99999999')", "1,024 bytes"),
        ("n=bytes_(10**12)", "Cannot read"),
        ("n=" + "-" * 5000 + "1", "Cannot read"),
        ("n=" + "+".join("1" * 2000), "Cannot read"),
        ("n=" + "1" * 10**6, "limit is 100,000"),
    ],
    ids=lambda value: value[:30],
)
def test_case_text_is_refused_rather_than_misread(text, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.check(claim_of_two, text)


def run_claims(pytester, *arguments):
    outcome = pytester.runpytest_subprocess("--claims-report=out", *arguments)
    return outcome, json.loads((pytester.path / "out/results.json").read_bytes())["claims"]


def list_cases(claim):
    return [case["params"] for case in claim["cases"]]


def test_deferred_annotations_and_lazy_imports_work_on_a_claim(pytester):
    pytester.makepyfile(
        shapes="SIZE = 7\ndef double(n): return 2 * n",
        test_deferred=HEADER
        + """
from typing import TYPE_CHECKING
lazy import math
lazy import absent_module
lazy from shapes import SIZE, double
if TYPE_CHECKING:
    from pathlib import Path
    from numpy.random import Generator
    from absent_module import Count

@sc.simulator
def uniform(rng: Generator, reps: int, *, n: Count):
    return n * rng.random(reps)

@sc.claim("Its mean is n/2.")
@given(n=st.integers(1, 5))
def test_mean(tmp_path_factory: Path, n: Count) -> Count:
    sc.assert_mean(uniform(n=n), equals=n / 2)

@sc.claim("Its mean is a half.")
def test_half(tmp_path: Path):
    sc.assert_mean(uniform(n=1), equals=0.5)

def test_notebook_functions():
    checked = sc.check(test_mean, "n=double(SIZE) + math.pi", tmp_path_factory=None)
    assert checked.params["n"] == 14 + math.pi
    assert sc.check(test_half, tmp_path=None)
    assert sc.plot_claim(test_mean, "n", [1, 2], case={"tmp_path_factory": None}).axes
""",
    )
    outcome, claims = run_claims(pytester, "--claims-profile=quick", "-Werror")
    outcome.assert_outcomes(passed=3)
    assert all(claim["test_source"] for claim in claims)


def test_derandomize_is_obeyed_in_ci_only_where_the_test_sets_it(pytester, monkeypatch):
    monkeypatch.setenv("CI", "true")
    claim = "@sc.claim('Small.')\n{}\n@given(x=st.floats(0, 1))\ndef test_{}(x): assert x <= 1\n"
    decorators = ["@settings(derandomize=True)", "@settings(deadline=None)", ""]
    pytester.makepyfile(HEADER + "".join(map(claim.format, decorators, "abc", strict=True)))
    first, second = (run_claims(pytester, f"--claims-seed={seed}")[1] for seed in (1, 2))
    is_fixed = [list_cases(a) == list_cases(b) for a, b in zip(first, second, strict=True)]
    assert is_fixed == [True, False, False]


def test_a_replay_has_the_same_cases_and_keeps_the_report(pytester, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    pytester.makeini("[pytest]\nclaims_report = out")
    pytester.makepyfile(
        constants=f"VALUES = {list(range(1000, 9000, 37))}",
        test_other="import constants",
        test_small=HEADER
        + "@sc.claim('Small.', cases=200)\n@given(n=st.integers(0, 10**4))\n"
        + "def test_small(n): assert n <= 10**4",
    )
    _, [claim] = run_claims(pytester)
    report = (pytester.path / "out/results.json").read_bytes()
    command = shlex.split(claim["replay"], posix=sys.platform != "win32")
    assert pytester.run(*command).ret == 0
    assert (pytester.path / "out/results.json").read_bytes() == report
    assert pytester.run(*command, "--claims-report=again").ret == 0
    [again] = json.loads((pytester.path / "again/results.json").read_bytes())["claims"]
    assert list_cases(again) == list_cases(claim)


def run_with_syllabus(pytester, slides, source="Notes: Means"):
    pytester.makefile(".toml", syllabus=f'[[course]]\nname = "Notes"\nslides = {slides}')
    pytester.makepyfile(HEADER + f"@sc.claim('True.', source={source!r})\ndef test(): assert sc")
    return pytester.runpytest("--claims-report=out", "--claims-syllabus=syllabus.toml")


@pytest.mark.parametrize(
    ("slides", "message"),
    [
        ('[{ title = "Means", reason = true }]', "reason = True must be text"),
        ('[{ title = "Means", reason = 2027-01-01 }]', "must be text"),
        ('[{ title = ["Means"] }]', "must be text"),
        ('[{ title = "Means", reasons = "None" }]', "did you mean 'reason'"),
        ('["Means"]', "must be a list of tables"),
    ],
)
def test_a_bad_syllabus_is_refused_before_the_run(pytester, slides, message):
    outcome = run_with_syllabus(pytester, slides)
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    assert message in outcome.stderr.str()


@pytest.mark.parametrize(
    ("source", "warns"),
    [("Notes: Maens", True), ("Note: Means", True), ("Notes: Means", False), ("Book: X", False)],
)
def test_a_misspelt_slide_gets_a_warning(pytester, monkeypatch, source, warns):
    monkeypatch.setattr(logging.getLogger("statclaims"), "handlers", [])
    outcome = run_with_syllabus(pytester, '[{ title = "Sums" }, { title = "Means" }]', source)
    assert outcome.ret == 0
    assert ("The nearest is 'Notes: Means'" in outcome.stdout.str()) == warns
