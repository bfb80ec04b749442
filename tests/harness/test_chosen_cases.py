"""Cases chosen by hand: `--claims-case` and `sc.check`."""

import datetime
import enum
import functools
import math
import os
import shlex
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import statclaims as sc
from statclaims.claiming.notation import written
from statclaims.reports.reading import read_results
from statclaims.reports.wording import rounded
from statclaims.simulation.identity import identify
from tests.harness.support import coin
from tests.reports.records import AWKWARD


class Tail(enum.Enum):
    LEFT = -1
    RIGHT = 1


@dataclass(frozen=True)
class Model:
    link: object
    tail: Tail


class Point(NamedTuple):
    x: float
    y: float


def double(x):
    return 2 * x


def claim_on(strategy):
    @sc.claim("It runs.")
    @given(x=strategy, n=st.integers(2, 9))
    def test_it(x, n):
        assert n >= 2

    return test_it


def read(text, strategy):
    return sc.check(claim_on(strategy), f"x={text}").params["x"]


@sc.claim(f"It lands heads at most 60% of the time. {AWKWARD}", domain="p up to 0.5")
@given(p=st.floats(0.2, 0.5), label=st.sampled_from(["penny", "dime"]))
def heads(p, label):
    sc.assert_probability(coin(p=p), at_most=0.6)


@sc.false_claim("Every coin is fair.", twin_of=heads)
@given(p=st.floats(0.1, 0.3))
def fair(p):
    sc.assert_probability(coin(p=p), equals=0.5)


FLOATS = st.floats(-9, 9)
PRINTED = {
    "numbers": st.floats() | st.integers() | st.booleans() | st.none(),
    "text": st.text("a<>;'\"\\.…∞=, \n", max_size=9) | st.just("..."),
    "tuples": st.lists(st.tuples(FLOATS, FLOATS), max_size=9),
    "containers": st.dictionaries(st.text("ab"), st.frozensets(st.integers(0, 5)), max_size=2),
    "arrays": arrays(st.sampled_from([bool, np.int8, int]), st.sampled_from([3, 20, (2, 2), 0])),
    "long arrays": arrays(int, 50, elements=st.integers(-999, 999)),  # within LONGEST_VALUE
    "float arrays": arrays(float, (2, 2), elements=st.sampled_from([0.5, 1, np.inf, np.nan])),
    "laws": st.builds(stats.gamma, st.floats(1, 2), scale=st.just(2)) | st.just(stats.poisson(3)),
    "functions": st.sampled_from([np.median, np.sin, math.exp, double, max, lambda x: x]),
    "nested": st.tuples(st.sampled_from([np.mean, double]), st.just(stats.t(3))),
    "records": st.builds(Model, st.sampled_from([np.exp, double]), st.sampled_from(Tail)),
    "named tuples": st.builds(Point, FLOATS, FLOATS),
    "libraries": st.fractions(0, 1, max_denominator=9) | st.just(datetime.date(2000, 1, 2)),
    "partials": st.just(functools.partial(double, 2)),
}


@pytest.mark.parametrize("kind", PRINTED)
def test_whatever_is_printed_reads_back(kind):
    values = []

    @given(PRINTED[kind])
    def collect(value):
        values.append(value)

    collect()
    for value in values[:: max(len(values) // 4, 1)]:
        text = written(value)
        found = read(text, PRINTED[kind])
        assert type(found) is type(value)
        assert written(found) == text or found == value
        assert type(read(rounded(text), PRINTED[kind])) is type(value) or kind == "numbers"


@pytest.mark.parametrize(
    ("text", "strategy", "value"),
    [
        ("1e3", st.integers(1, 9), 1000),
        ("10**4", st.integers(1, 9), 10_000),
        ("2.5", st.integers(1, 9), 2.5),
        ("2", FLOATS, 2.0),
        ("≈0", FLOATS, 0.0),
        ("−∞", FLOATS, -math.inf),
        ("1/4; Draw 1: 3", FLOATS, 0.25),
        ("math.pi", FLOATS, math.pi),
        ("np.float32(0.5)", st.floats(width=32).map(np.float32), np.float32(0.5)),
        ("[1, 2]", st.tuples(FLOATS, FLOATS), (1.0, 2.0)),
        ("[[1], [2]]", arrays(float, (2, 1), elements=FLOATS), np.array([[1.0], [2.0]])),
        ("dime", st.sampled_from(["penny", "dime"]), "dime"),
        ("np.std", st.just(np.mean), np.std),
        ("Tail.LEFT", st.just(Tail.RIGHT), Tail.LEFT),
        ("Fraction(1, 3)", FLOATS, Fraction(1, 3)),
        ("stats.expon(scale=2)", st.just(stats.norm()), stats.expon(scale=2)),
    ],
)
def test_what_people_type_is_read_in_the_strategys_types(text, strategy, value):
    assert identify(read(text, strategy)) == identify(value)


def test_a_whole_replayed_case_keeps_its_types():
    assert written(sc.check(claim_on(FLOATS), "x=1, n=3.0").params) == "{'x': 1, 'n': 3.0}"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("xx=1", "no parameter 'xx'. Its parameters are x, n. Did you mean x?"),
        ("x=gama(2)", "Unknown name gama. Did you mean gamma?"),
        ("x=norm(1, 2, 3)", "Cannot read x .* TypeError"),
        ("n=1,000", "none within a number"),
        ("1000", "Write name=value"),
        ("n=1) + (2", "Write name=value"),
        ("n=1, n=2", "twice"),
        ("x=[(0.9, 0.7), (0.69 ..., n=3", "cut short"),
        ("x=<lambda>", "Several values are shown as <lambda>"),
        ("n=9**9**9", "at most 1000"),
        ("n=[0] * 9", "for numbers only"),
        ("n=[i for i in (1,)]", "A value is made of"),
        ("n=len('ab')", "Unknown name len"),
        ("n=__import__('math')", "Unknown name __import__"),
        ("n=double.__globals__", "Unknown name"),
        ("n=os.getpid()", "cannot be called"),
    ],
)
def test_a_faulty_case_gets_cause_and_cure(text, complaint):
    assert os  # which this module has, but whose functions a case may not call
    with pytest.raises(sc.UsageError, match=complaint):
        sc.check(claim_on(st.sampled_from([stats.norm(), lambda: 1, lambda: 2])), text)


def test_the_rest_of_the_case_is_typical_and_the_evidence_is_shown():
    result = sc.check(heads, p=0.25)
    assert result
    assert result.params == {"p": 0.25, "label": "penny"}
    assert result.evidence[0].estimate == pytest.approx(0.25, abs=0.1)
    for shown in (repr(result), result._repr_html_()):
        assert "p=0.25" in shown
        assert "at most 0.6" in shown
    assert "<script" not in result._repr_html_()


def test_a_case_outside_the_domain_is_run_and_its_refutation_is_a_result():
    result = sc.check(heads, p=np.float64(0.9))
    assert (result.verdict, bool(result)) == ("refuted", False)
    assert "Its domain: p up to 0.5" in repr(result)


def test_a_twin_that_holds_at_a_chosen_case_is_explained():
    assert sc.check(fair).verdict == "refuted"
    assert "can be true at some cases" in repr(sc.check(fair, p=0.5))


def test_draws_assumptions_examples_and_fixtures():
    @sc.claim("A draw is below n.")
    @given(n=st.integers(1, 9), m=st.integers(1, 9), data=st.data(), random=st.randoms())
    def drawing(limit, n, m, data, random):
        assume(n != 13)
        assert data.draw(st.integers(n, n + m)) + random.random() < limit, "too large"

    assert "Draw 1: 100" in repr(sc.check(drawing, n=100, limit=200))
    assert "too large" in repr(sc.check(drawing, n=100, limit=50))
    with pytest.raises(sc.UsageError, match=r"n=13, m=\d.* fails an assume"):
        sc.check(drawing, n=13, limit=50)
    with pytest.raises(sc.UsageError, match="takes limit from pytest"):
        sc.check(drawing)

    @sc.claim("Its example is typical.")
    @given(a=FLOATS, b=FLOATS)
    @example(a=7.0, b=8.0)
    def exemplified(a, b):
        assert 1 / a

    assert sc.check(exemplified, a=1).params == {"a": 1.0, "b": 8.0}
    with pytest.raises(ZeroDivisionError):
        sc.check(exemplified, a=0)


def test_a_claim_without_parameters_and_what_is_no_claim():
    @sc.claim("It forgets its assertion.")
    def forgetful():
        coin(p=0.5)

    with pytest.raises(sc.UsageError, match="checked nothing"):
        sc.check(forgetful)
    with pytest.raises(sc.UsageError, match=r"no parameter 'n'\. It has none"):
        sc.check(forgetful, n=1)
    with pytest.raises(sc.UsageError, match=r"not a claim.*sc\.course"):
        sc.check("sample-mean-unbiased")
    with pytest.raises(sc.UsageError, match="Name the parameter"):
        sc.check(heads, 0.5)


FILE = """
from hypothesis import given, strategies as st
from scipy import stats
import statclaims as sc

draws = sc.simulator(lambda rng, reps, *, law: law.rvs(reps, random_state=rng))

@sc.claim("The mean is at most the limit.")
@given(law=st.builds(stats.norm, st.floats(-1, 1)), limit=st.integers(2, 9))
def test_mean(law, limit):
    sc.assert_mean(draws(law=law), at_most=limit)

@sc.claim("One is one.")
def test_one():
    pass
"""


def test_pytest_shows_the_whole_case_and_its_evidence_and_replays_it(pytester):
    pytester.makepyfile(test_it=FILE)
    outcome = pytester.runpytest("-k", "mean", "--claims-case=limit=30", "--claims-profile=quick")
    outcome.assert_outcomes(passed=1)
    outcome.stdout.fnmatch_lines(["Case: law=norm(0.0), limit=30", "  claimed    at most 30"])

    first = pytester.runpytest("-k", "mean", "--claims-case=law=expon(5)", "--claims-case=limit=4")
    first.assert_outcomes(failed=1)
    command = next(line for line in first.outlines if "Replay: " in line)
    again = pytester.runpytest(*shlex.split(command[command.index("test_it.py") :]))
    estimates = [[s for s in run.outlines if s.startswith("  estimate")] for run in (first, again)]
    assert estimates[0] == estimates[1] != []

    pytester.runpytest("-k", "mean", "--claims-case=limit=30", "--claims-report=.")
    assert read_results(pytester.path)["claims"][0]["replay"].endswith('-case="limit=30"')

    refused = pytester.runpytest("-k", "one", "--claims-case=n=1")
    refused.stderr.fnmatch_lines(["*one has no parameters*"])
