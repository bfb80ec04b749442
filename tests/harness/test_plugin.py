"""The pytest plugin, through whole pytest runs."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from statclaims import config

HEADER = """
import os, pathlib, time
import numpy as np, pytest, statclaims as sc
from hypothesis import given, strategies as st

@sc.simulator
def coin(rng, reps, *, p):
    return rng.random(reps) < p
"""
FAIR = '''
@sc.claim("The coin is fair.", source="Notes: Coins", tags=["illustration"])
@given(p=st.floats(0.1, 0.9))
def test_fair(p):
    """By symmetry."""
    sc.assert_probability(coin(p=p), equals=p)

@sc.claim("Its mean is p too.", part_of=test_fair)
def test_mean():
    sc.assert_mean(coin(p=0.5), equals=0.5)

@sc.false_claim("Every coin is fair.", twin_of=test_fair)
@given(p=st.floats(0.1, 0.3))
def test_all_fair(p):
    sc.assert_probability(coin(p=p), equals=0.5)

def test_plain():
    sc.assert_probability(coin(p=0.5), equals=0.5)
'''
OPTIONS = ["--claims-profile=quick", "--claims-report=out", "-p", "no:cacheprovider"]


@pytest.fixture
def activated(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


@pytest.fixture
def run(pytester, activated):
    def run(body, *options, fresh=False):
        pytester.makepyfile(test_coins=HEADER + body)
        start = pytester.runpytest_subprocess if fresh else pytester.runpytest
        return start("--claims-seed=3", *OPTIONS, *options)

    return run


def results(pytester):
    return json.loads((pytester.path / "out/results.json").read_text())


def verdicts(pytester):
    return {claim["id"]: claim["verdict"] for claim in results(pytester)["claims"]}


def test_the_record_and_the_closing_table(run, pytester):
    outcome = run(FAIR)
    outcome.assert_outcomes(passed=4)
    outcome.stdout.re_match_lines(
        [r"fair +holds +4", r"all-fair +refuted \(twin\)", r"3 of 3 as expected. Seed 3, profile"]
    )
    outcome.stdout.fnmatch_lines(["*false alarm is at most 7e-12, over 7 assertions (1 with nom*"])
    fair, mean, twin = results(pytester)["claims"]
    assert (fair["source"], fair["explanation"]) == ("Notes: Coins", "By symmetry.")
    assert (mean["part_of"], twin["twin_of"]) == ("fair", "fair")
    assert twin["counterexample"]["params"] == {"p": "0.1"}
    assert "def coin" in fair["simulator_sources"]["coin"]
    assert fair["test_source"].startswith("@sc.claim")


def test_xdist_gives_the_same_record_and_a_crash_is_an_error(run, pytester):
    def record():
        return {c["id"]: c["cases"] for c in results(pytester)["claims"] if c["id"] != "crash"}

    run(FAIR, fresh=True)
    alone = record()
    crash = '\n@sc.claim("It survives.")\ndef test_crash():\n    os._exit(1)\n'
    run(FAIR + crash, "-n2", fresh=True).assert_outcomes(passed=4, failed=1)
    assert record() == alone
    assert verdicts(pytester)["crash"] == "error"
    assert results(pytester)["false_alarm"]["assertions"] == 7


def test_every_way_to_end(run, pytester):
    body = """
@sc.claim("No.")
def test_plain_assert():
    assert 1 == 2

@sc.claim("Tied.")
def test_tied():
    sc.assert_probability(coin(p=0.5), above=0.5)

@sc.claim("Broken.")
def test_broken():
    sc.assert_mean(coin(p="x"), equals=0)

@sc.claim("No fixture.")
def test_unready(missing): assert sc

@pytest.mark.skip
@sc.claim("Later.")
def test_later(): assert sc

@sc.false_claim("True after all.", twin_of=test_tied)
def test_toothless(): assert sc

class TestGroup:
    @pytest.mark.parametrize("p", [0.2])
    @sc.claim("In a class.")
    @given(q=st.just(0.2))
    def test_method(self, p, q):
        sc.assert_probability(coin(p=p), equals=q)

@sc.claim("Cut off.")
def test_cut():
    pytest.exit("enough")

@sc.claim("Never run.")
def test_unrun(): assert sc
"""
    run(body)
    assert verdicts(pytester) == {
        "plain-assert": "refuted",
        "tied": "undecided",
        "broken": "error",
        "unready": "error",
        "later": "skipped",
        "toothless": "holds",
        "method[0.2]": "holds",
        "cut": "interrupted",
        "unrun": "interrupted",
    }


def test_a_file_that_fails_to_import_is_in_the_record(run, pytester):
    run("import missing_module")
    assert verdicts(pytester) == {"test_coins.py": "error"}


@pytest.mark.parametrize(
    ("strategy", "relation"),
    [
        ("st.tuples(st.floats(0.1, 0.9), st.just('it\\'s $HOME \"`x`\"'))", "equals=min(v[0], .3)"),
        ("st.floats(0.1, 0.9).map(lambda p: np.array([p]))", "equals=min(v[0], .3)"),
        ("st.floats(0.1, 0.9).map(lambda p: np.array([p]))", "above=v[0] * (v[0] > .3)"),
    ],
    ids=["literal", "array", "undecided"],
)
def test_the_replay_command_gives_the_same_numbers_in_a_fresh_process(
    run, pytester, strategy, relation
):
    body = f"""
@sc.claim("It is 0.3 at most.", cases=20)
@given(v={strategy})
def test_capped(v):
    sc.assert_probability(coin(p=v[0]), {relation})
"""
    outcome = run(body)
    (before,) = results(pytester)["claims"]
    outcome.stdout.fnmatch_lines(["E *claimed *", "E *estimate *interval*", "E *ase: v=*"])
    assert f"Replay: {before['replay']}" in outcome.stdout.str()
    assert subprocess.run(f"{before['replay']} --claims-report=out", shell=True).returncode == 1
    (after,) = results(pytester)["claims"]
    assert after["cases"] == [before["counterexample"]]


def test_an_id_selects_its_parts_and_twins(run, pytester):
    run(FAIR, "--claims-id=fair").assert_outcomes(passed=3, deselected=1)
    run(FAIR, "--claims-id=test_all_fair").assert_outcomes(passed=1, deselected=3)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--claims-id=fare", "Unknown claim id 'fare'. Did you mean fair?"),
        ("--claims-profile=fast", "Unknown profile 'fast'"),
        ("--claims-seed=abc", "seed='abc' must be a whole number"),
        ("--claims-jobs=0", "would run nothing"),
        ("--claims-case=p=0.5", "belongs to one claim"),
        ("--claims-report=test_coins.py/out", "Cannot write a report"),
        ("--claims-syllabus=test_coins.py", "Cannot read the syllabus"),
    ],
)
def test_a_bad_option_is_refused_before_the_run(run, pytester, option, message):
    outcome = run(FAIR, option)
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    assert message in outcome.stderr.str()
    assert not (pytester.path / "out/results.json").exists()


def test_the_seed_is_fresh_except_under_ci(pytester, monkeypatch):
    pytester.makepyfile(test_coins=HEADER + '\n@sc.claim("Yes.")\ndef test_yes(): assert sc')
    pytester.makeini("[pytest]\nclaims_report = out")

    def distinct_seeds(profile):
        seeds = set()
        for _ in range(2):
            pytester.runpytest(f"--claims-profile={profile}")
            seeds.add(results(pytester)["seed"])
        return len(seeds)

    for name in [*config._CI_VARIABLES, *config._CI_FLAGS]:
        monkeypatch.delenv(name, raising=False)
    assert distinct_seeds("quick") == 2
    monkeypatch.setenv("CI", "true")
    assert (distinct_seeds("quick"), distinct_seeds("nightly")) == (1, 2)


def test_an_unrelated_run_loads_nothing_heavy_and_prints_nothing(pytester):
    pytester.makepyfile(
        "import sys\ndef test(): assert not {'numpy', 'scipy', 'joblib'} & set(sys.modules)"
    )
    outcome = pytester.runpytest_subprocess("-q")
    outcome.assert_outcomes(passed=1)
    assert "claims" not in outcome.stdout.str()


def test_plain_assertions_load_neither_pandas_nor_matplotlib_nor_scipy():
    code = (
        "import sys, statclaims as sc\n"
        "sc.assert_mean(sc.simulator(lambda rng, reps: rng.random(reps))(), equals=0.5)\n"
        "sys.exit(bool({'pandas', 'matplotlib', 'scipy', 'pytest'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and process groups")
def test_ctrl_c_leaves_no_process_and_writes_what_finished(pytester):
    slow = """
@sc.simulator(batched=False)
def slow(rng, *, parent):
    if os.getpid() != parent:
        pathlib.Path("working").touch()
        time.sleep(600)
    time.sleep(0.01)
    return rng.random() < 0.5

@sc.claim("It takes ages.")
def test_slow():
    sc.assert_probability(slow(parent=os.getpid()), equals=0.5)
"""
    pytester.makepyfile(test_coins=HEADER + FAIR + slow)
    command = shlex.join([sys.executable, "-m", "pytest", *OPTIONS, "--claims-jobs=2"])
    # A shell's background jobs ignore SIGINT, and a child would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = psutil.Popen(shlex.split(command), start_new_session=True)
    signal.signal(signal.SIGINT, previous)
    try:
        while not (pytester.path / "working").exists():
            assert process.poll() is None
            time.sleep(0.05)
        children = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == pytest.ExitCode.INTERRUPTED
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    assert (verdicts(pytester)["fair"], verdicts(pytester)["slow"]) == ("holds", "interrupted")
