"""Whatever the user's code does while a report is illustrated, the run's outcome stands."""

import json
import logging

import pytest

HEADER = """
import sys, unittest
import numpy as np, pytest
import statclaims as sc

coin = sc.simulator(lambda rng, reps, p=0.5: rng.random(reps) < p)
"""


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setattr("statclaims.claiming.pictures.allowance.RUN_SHARE", 1e6)

    def run(source):
        pytester.makepyfile(HEADER + source)
        options = "--claims-profile=quick", "--claims-seed=1", "--claims-jobs=1"
        result = pytester.runpytest_inprocess("--claims-report=out", *options)
        return result.ret, json.loads((pytester.path / "out/results.json").read_text("utf-8"))

    return run


FIGURE = """
@sc.claim("It is fair.")
def test_fair():
    sc.assert_probability(coin(), equals={target})

@sc.figure(of=test_fair)
def figure(ax):
    {action}

@sc.claim("It is later.")
def test_later():
    assert coin
"""


@pytest.mark.parametrize("action", ["pytest.importorskip('absent')", "sys.exit(3)"])
def test_a_figure_that_skips_or_exits_is_reported_in_its_place(run, action):
    code, results = run(FIGURE.format(target=0.5, action=action))
    assert code == 0
    assert results["claims"][0]["figures"][0]["error"]


def test_a_figures_assertions_are_not_in_the_false_alarm_bound(run):
    _, results = run(FIGURE.format(target=0.5, action="sc.assert_mean(coin(), equals=0.5)"))
    assert results["false_alarm"]["assertions"] == 1


def test_ctrl_c_while_drawing_ends_the_run_and_keeps_the_verdict(run):
    code, results = run(FIGURE.format(target=0.9, action="raise KeyboardInterrupt"))
    assert code == pytest.ExitCode.INTERRUPTED
    assert [claim["verdict"] for claim in results["claims"]] == ["refuted", "interrupted"]


def test_drawing_leaves_the_global_generator_where_it_was(run):
    code, _ = run("""
@sc.claim("It draws.")
def test_first():
    np.random.seed(0) if not hasattr(coin, "seen") else np.random.random()
    coin.seen = True
    sc.assert_probability(coin(), equals=0.5)

sc.figure(of=test_first)(lambda ax: ax.plot(np.random.random(3)))

def test_second():
    assert np.random.random() == np.random.RandomState(0).random()
""")
    assert code == 0


def test_a_subtest_that_fails_in_a_picture_fails_nothing(run):
    code, results = run("""
@sc.claim("It is fair.")
def test_fair(subtests):
    with subtests.test():
        assert sc.assert_probability(coin(), equals=0.5).verdict == "holds"
""")
    assert (code, results["claims"][0]["verdict"]) == (0, "holds")


def test_a_test_whose_set_up_has_been_undone_is_not_measured(run):
    code, results = run("""
class Coins(unittest.TestCase):
    def setUp(self):
        self.p = 0.5
        self.addCleanup(setattr, self, "p", 0.1)

    @sc.claim("It is fair.")
    def test_fair(self):
        sc.assert_probability(coin(p=self.p), equals=0.5)
""")
    assert (code, results["claims"][0]["pictures"]) == (0, [])


LOGGED = """
import pathlib
from hypothesis import given, strategies as st

def log(text):
    with pathlib.Path("log.txt").open("a") as file:
        print(text, file=file)
"""


def read_log(pytester):
    path = pytester.path / "log.txt"
    return path.read_text().split() if path.exists() else []


@pytest.mark.parametrize("tags", [[], ["erratum"]])
@pytest.mark.parametrize("separator", ["\n    ", "; "])
def test_no_statement_after_a_refuted_assertion_runs(run, pytester, tags, separator):
    code, results = run(f"""{LOGGED}
@sc.false_claim("It is fair.", twin_of=sc.claim("Other.")(lambda: None), tags={tags})
@given(p=st.floats(0.1, 0.2))
def test_fair(p):
    sc.assert_probability(coin(p=p), equals=0.5){separator}log("published")
""")
    assert (code, read_log(pytester)) == (0, [])
    assert results["claims"][0]["pictures"]
    assert bool(results["claims"][0]["fresh"]) == bool(tags)


def test_a_picture_takes_no_branch_that_the_verdict_did_not(run, pytester):
    code, results = run(f"""{LOGGED}
def prepare(p):
    if p > 0.75:
        log("large")

@sc.claim("It lands heads with probability p.", cases=1)
@given(p=st.floats(0.1, 0.9))
def test_heads(p):
    try:
        prepare(p)
        if sc.assert_probability(coin(p=p), equals=p).verdict != "holds":
            log("undecided")
    except:
        log("handled")
        raise
""")
    assert (code, read_log(pytester)) == (0, [])
    [picture] = results["claims"][0]["pictures"]
    assert 0.5 < max(picture["charts"][0]["x"]) <= 0.75


def test_a_line_that_another_test_reached_is_still_not_run(run, pytester):
    _, results = run(f"""{LOGGED}
@pytest.mark.parametrize("limit", [1, 0])
@sc.claim("It is below the limit.", cases=1)
@given(p=st.floats(0.1, 0.9))
def test_below(limit, p):
    sc.assert_probability(coin(p=p), equals=p)
    assert p > 0.5 or limit
    log(limit)
""")
    assert [claim["verdict"] for claim in results["claims"]] == ["holds", "refuted"]
    assert set(read_log(pytester)) == {"1"}


@pytest.mark.parametrize(("target", "expected"), [(0.5, ["before", "after"]), (0.9, ["before"])])
def test_a_test_without_given_runs_once_and_has_a_picture(run, pytester, target, expected):
    _, results = run(f"""{LOGGED}
@sc.claim("It has this probability.")
def test_probability():
    log("before")
    sc.assert_probability(coin(), equals={target})
    log("after")
""")
    assert read_log(pytester) == expected
    [series] = results["claims"][0]["pictures"][0]["charts"][0]["series"]
    assert series["least"] == [target]


def test_a_simulator_whose_patch_has_been_undone_is_not_drawn(run):
    code, results = run("""
from unittest import mock
SHIFT = 100
shifted = sc.simulator(lambda rng, reps: SHIFT + rng.normal(size=reps))

@sc.claim("It is centred.")
def test_centred():
    with mock.patch.dict(globals(), SHIFT=0):
        sc.assert_mean(shifted(), equals=0)
""")
    assert (code, results["claims"][0]["pictures"]) == (0, [])


def test_the_figure_of_a_skipped_claim_is_not_drawn(run, pytester):
    run(f"""{LOGGED}
@sc.claim("It needs a library.")
def test_skipped():
    pytest.importorskip("absent")

sc.figure(of=test_skipped)(lambda ax: log("drawn"))
""")
    assert read_log(pytester) == []


def test_an_error_in_planning_pictures_is_logged(run, monkeypatch, caplog):
    monkeypatch.setattr("statclaims.claiming.pictures.planning._Plan.carry_out", lambda _: 1 / 0)
    monkeypatch.setattr(logging.getLogger("statclaims"), "handlers", [])
    code, _ = run(FIGURE.format(target=0.5, action="pass"))
    assert code == 0
    assert "The pictures of fair are incomplete: ZeroDivisionError" in caplog.text
