"""A report fails a claim exactly when pytest does, and says nothing of this machine."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statclaims.cli.main import main
from statclaims.plugin.paths import PathHider
from statclaims.plugin.replay import quote
from statclaims.reports.record import failed
from tests.harness.test_plugin import HEADER, activated, results, run, verdicts  # noqa: F401

# ruff: noqa: F811

ENDINGS = """
import functools, sys, unittest

def unfair():
    sc.assert_probability(coin(p=0.9), equals=0.5)

@pytest.fixture
def messy():
    yield
    raise OSError("in teardown")

def swallowing(test):
    @functools.wraps(test)
    def wrapper():
        try:
            test()
        except AssertionError:
            pass
    return wrapper

@sc.claim("It.")
def test_sound(): assert sc

@sc.claim("It.")
def test_handled():
    with pytest.raises(sc.Refuted):
        unfair()

@swallowing
@sc.claim("It.")
def test_swallowed(): unfair()

@sc.claim("It.")
@given(n=st.integers(0, 1000))
def test_skip_in_shrinking(n):
    if FOUND:
        pytest.skip("small")
    if n > 10:
        FOUND.append(n)
        unfair()
FOUND = []

@pytest.mark.xfail(reason="known")
@sc.claim("It.")
def test_xfailed(): unfair()

@pytest.mark.xfail(strict=False)
@sc.claim("It.")
def test_xpassed(): assert sc

@pytest.mark.xfail(strict=True)
@sc.claim("It.")
def test_strictly_xpassed(): assert sc

@pytest.mark.xfail(raises=KeyError)
@sc.claim("It.")
def test_failed_otherwise(): unfair()

@pytest.mark.xfail(strict=True)
@sc.false_claim("It.", twin_of=test_sound)
def test_xpassed_twin(): unfair()

@sc.claim("It.")
def test_holds_then_teardown(messy): assert sc

@sc.claim("It.")
def test_refuted_then_teardown(messy): unfair()

@sc.claim("It.")
def test_skipped_then_teardown(messy): pytest.skip()

@sc.false_claim("It.", twin_of=test_sound)
def test_twin_then_teardown(messy): unfair()

@sc.claim("It.")
def test_group():
    raise ExceptionGroup("both", [AssertionError("a"), AssertionError("b")])

@sc.claim("It.")
def test_exit(): sys.exit(0)

class TestUnit(unittest.TestCase):
    @sc.claim("It.")
    @given(n=st.integers(0, 100))
    def test_unit(self, n): self.assertLess(n, 10)

    @sc.claim("It.")
    def test_unit_skip(self): self.skipTest("no data")

    @unittest.expectedFailure
    @sc.claim("It.")
    def test_unit_expected(self): unfair()

    @unittest.expectedFailure
    @sc.claim("It.")
    def test_unit_unexpected(self): assert sc

    @sc.false_claim("It.", twin_of=test_sound)
    def test_unit_cleanup(self):
        self.addCleanup(lambda: 1 / 0)
        unfair()

    @sc.claim("It.")
    def test_unit_subtest(self):
        with self.subTest():
            unfair()
"""
EXPECTED = {
    "holds": "sound handled xpassed",
    "skipped": "swallowed xfailed unit-skip unit-expected",
    "refuted": "skip-in-shrinking failed-otherwise refuted-then-teardown group unit unit-subtest",
    "error": "strictly-xpassed xpassed-twin holds-then-teardown skipped-then-teardown "
    "twin-then-teardown exit unit-unexpected unit-cleanup",
}
SUBTESTS = """
from hypothesis import HealthCheck, settings

def unfair(subtests):
    with subtests.test():
        sc.assert_probability(coin(p=0.9), equals=0.5)
    with subtests.test():
        pass

@sc.claim("It.")
def test_refuted(subtests): unfair(subtests)

@sc.false_claim("It.", twin_of=test_refuted)
def test_twin(subtests): unfair(subtests)

@sc.claim("It.")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(n=st.integers(0, 100))
def test_shrunk(subtests, n):
    with subtests.test():
        assert n < 1

@sc.claim("It.")
def test_partly_skipped(subtests):
    with subtests.test():
        pytest.skip()
    assert sc

@pytest.fixture
def checked(subtests):
    with subtests.test():
        assert False

@sc.claim("It.")
def test_in_a_fixture(checked): assert sc
"""


def assert_failures_are_pytests(pytester):
    tests = ElementTree.parse(pytester.path / "junit.xml").iter("testcase")
    by_pytest = {t.get("name") for t in tests if {"failure", "error"} & {c.tag for c in t}}
    claims = results(pytester)["claims"]
    assert {c["node"].rpartition("::")[2] for c in claims if failed(c)} == by_pytest


@pytest.mark.parametrize("processes", [0, 2])
def test_every_ending(run, pytester, processes):
    options = [f"-n{processes}", "--junitxml=junit.xml"]
    outcome = run(ENDINGS, *options, fresh=bool(processes))
    assert verdicts(pytester) == {n: v for v, names in EXPECTED.items() for n in names.split()}
    assert_failures_are_pytests(pytester)
    outcome.stdout.fnmatch_lines(["*Replay: *TestUnit::test_unit *--claims-case=*"])


@pytest.mark.parametrize("processes", [0, 1])
def test_subtests(run, pytester, processes):
    run(SUBTESTS, f"-n{processes}", "--junitxml=junit.xml", fresh=bool(processes))
    assert verdicts(pytester) == {
        "refuted": "refuted",
        "twin": "refuted",
        "shrunk": "refuted",
        "partly-skipped": "holds",
        "in-a-fixture": "error",
    }
    assert_failures_are_pytests(pytester)
    assert results(pytester)["claims"][2]["counterexample"]["params"] == {"n": "1"}


def test_an_inherited_claim_has_an_id_in_each_class(run, pytester):
    body = """
class Coin:
    @sc.claim("It is fair.")
    def test_fair(self):
        assert self.p == 0.5

    @sc.false_claim("It is certain.", twin_of=test_fair)
    def test_certain(self):
        assert self.p == 1

class TestFair(Coin): p = 0.5
class TestBent(Coin): p = 0.6
"""
    run(body)
    bent = "@test_coins.py::TestBent"
    assert [(c["id"], c["verdict"], c["twin_of"]) for c in results(pytester)["claims"]] == [
        ("fair", "holds", None),
        ("certain", "refuted", "fair"),
        (f"fair{bent}", "refuted", None),
        (f"certain{bent}", "refuted", f"fair{bent}"),
    ]
    assert main(["compare", "out", "out"]) == 0


def test_a_remembered_failure_replays_with_the_seed_that_found_it(pytester, activated, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    body = """
@pytest.mark.parametrize("bent", [True, False])
@sc.claim("It is fair.")
@given(p=st.floats(0.6, 0.9))
def test_fair(bent, p):
    sc.assert_probability(coin(p=p), equals=0.5 if bent else p, resolution=0.05)
"""
    pytester.makepyfile(test_coins=HEADER + body)
    pytester.makeconftest("import hypothesis; hypothesis.settings.load_profile('default')")
    found = []
    for seed in (1, 2):
        pytester.runpytest_subprocess(f"--claims-seed={seed}", "--claims-report=out")
        found.append(results(pytester)["claims"][0])
    assert "--claims-seed=1 " in found[1]["replay"]
    assert found[1]["cases"] == [found[0]["counterexample"]]


@pytest.mark.parametrize(
    ("file", "table"), [("pyproject.toml", "tool.pytest"), ("pytest.toml", "pytest")]
)
@pytest.mark.parametrize("value", ["7", "0", "'7'", "true"])
def test_numbers_in_native_toml(pytester, file, table, value):
    pytester.makepyfile(HEADER + '\n@sc.claim("Yes.")\ndef test_yes(): assert sc')
    (pytester.path / file).write_text(f"[{table}]\nclaims_seed = {value}\nclaims_jobs = 1")
    outcome = pytester.runpytest()
    if value == "true":
        assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    else:
        outcome.stdout.fnmatch_lines([f"*Seed {value.strip(chr(39))},*"])


def test_no_report_names_a_folder_of_this_machine(run, pytester, monkeypatch):
    body = """
import json, sys
HERE = pathlib.Path(__file__).parent

@sc.claim("It reads.")
def test_missing(): open(HERE / "data" / "x.csv")

@sc.claim("It is elsewhere.")
@given(file=st.just(np.__file__), folder=st.just(os.path.expanduser("~")))
def test_elsewhere(file, folder): assert not file

@pytest.mark.parametrize("file", [str(HERE / "a.csv"), np.__file__, json.__file__])
@sc.claim("It is named.")
def test_named(file): assert sc

@sc.figure(of=test_named)
def broken(ax): raise OSError(sys.executable)

@pytest.fixture
def messy():
    yield
    json.loads("{")

@sc.claim("It is tidy.")
def test_tidy(messy): assert sc
"""
    monkeypatch.setenv("PATH", os.defpath)
    pytester.makepyfile(test_broken="import json; json.loads('{')")
    outcome = run(body, "--continue-on-collection-errors")
    outcome.stdout.fnmatch_lines(["*Replay: *test_missing*"])
    folders = [pytester.path, sys.prefix, Path(json.__file__).parent, Path.home()]
    for file in (pytester.path / "out").iterdir():
        text = file.read_text(encoding="utf-8")
        assert [f for f in folders if Path(f).as_posix() in text.replace("\\\\", "/")] == []
        assert "../" not in text
    claims = results(pytester)["claims"]
    assert "'data/x.csv'" in claims[0]["message"]
    assert claims[0]["replay"].startswith("python -m pytest test_coins.py::test_missing ")
    assert "blob:" in claims[1]["replay"]
    assert len({claim["id"] for claim in claims}) == 7


def test_text_that_only_resembles_a_path_is_left_alone(tmp_path):
    root = tmp_path / "my project"
    hide = PathHider(root).hide
    for text in ["(n-1)/var/2", "x /var", "https://example.com/usr/a", "../tmp/a.py", r"'n:\n'"]:
        assert hide(text) == text
    assert hide(f"{root / 'a' / 'b.py'}:3: in {str(root)!r}") == "a/b.py:3: in '.'"


def test_a_test_on_another_drive_still_gets_its_replay_command(run, pytester, monkeypatch):
    def apart(*paths):
        raise ValueError("Paths don't have the same drive")

    monkeypatch.setattr("statclaims.plugin.replay.commonpath", apart)
    run('\n@sc.claim("No.")\ndef test_no(): assert False').assert_outcomes(failed=1)
    assert "pytest test_coins.py::test_no " in results(pytester)["claims"][0]["replay"]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("tests/test_a.py::test_b", "tests/test_a.py::test_b"),
        ("my tests/a.py::b[1-x]", '"my tests/a.py::b[1-x]"'),
        ("--claims-case=n=3, law='a & b'", "\"--claims-case=n=3, law='a & b'\""),
        ("a.py::b[it's $5]", "'a.py::b[it''s $5]'"),
        ("a.py::b[%PATH%]", "'a.py::b[%PATH%]'"),
    ],
)
def test_quoting_for_windows(word, quoted):
    assert quote(word, "win32") == quoted


@given(st.sampled_from(["", "--claims-case=n="]), st.text("a ='\"$`\\!*;\n[é"))
def test_quoting_for_posix(start, text):
    assert shlex.split(quote(start + text, "linux")) == [start + text]


def test_a_refutation_prints_under_cp1252(pytester, monkeypatch):
    body = """
from scipy import stats

@sc.claim("x̄ is normal.")
@given(name=st.just("σ"))
def test_normal(name):
    try:
        sc.assert_distribution(coin(p=0.5).map(lambda x: x - 9.0), stats.norm())
    except sc.Refuted as refutation:
        str(refutation).encode("cp1252")
        raise
"""
    pytester.makepyfile(test_coins=HEADER + body)
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "pytest", "--claims-report=out", "--claims-seed=1"]
    assert subprocess.run(command, capture_output=True).returncode == 1
    assert verdicts(pytester) == {"normal": "refuted"}
