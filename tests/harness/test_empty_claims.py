"""A claim or a size holds only if an assertion ran."""

import json
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import statclaims as sc
from tests.harness.support import coin

HEADER = """
import unittest, warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
import numpy as np, pandas as pd, pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_less as is_less
from scipy import stats
import statclaims as sc

@sc.simulator
def normal(rng, reps, *, n):
    check_positive(n)
    np.testing.assert_array_less(0, n)
    return rng.normal(size=reps)

def check_positive(n):
    assert n > 0

def assert_nothing(n):
    return n > 0

@st.composite
def validated(draw):
    assert (value := draw(st.integers(1, 3)))
    return value
"""
ASSERTING_BODIES = [
    "assert n",
    "assert n > 0, 'message'",
    "assert (\n    n\n    > 0\n)",
    "é = 'é'; assert 0 < n < 10 and é",
    "for k in range(n): assert k < n",
    "check_positive(n)",
    "normal(n=n).sample(2); check_positive(n)",
    "with ThreadPoolExecutor(1) as pool: pool.submit(check_positive, n).result()",
    "np.testing.assert_allclose(n, n)",
    "is_less(0, n)",
    "pd.testing.assert_frame_equal(pd.DataFrame([n]), pd.DataFrame([n]))",
    "unittest.TestCase().assertEqual(n, n)",
    "with unittest.TestCase().assertRaises(ZeroDivisionError): n / 0",
    "mock.Mock().assert_not_called()",
    "with pytest.raises(ZeroDivisionError): n / 0",
    "pytest.raises(ZeroDivisionError, lambda: n / 0)",
    "with pytest.warns(UserWarning): warnings.warn('expected')",
    "if n < 0: raise AssertionError(n)",
    "if not n > 0:\n    pytest.fail('negative')",
    "sc.assert_mean(normal(n=n), at_most=1)",
    "sc.sample_size(check_positive, 0, 9)",
]
EMPTY_BODIES = [
    "pass",
    "np.isclose(n, 0)",
    "np.isclose(normal(n=n).sample(9).mean(), 5)",
    "n == pytest.approx(0)",
    "if n > 100: assert n < 0",
    "if n > 100:\n    sc.assert_mean(normal(n=n), equals=5)",
    "for k in range(0):\n    assert k",
    "try:\n    n + 1\nexcept TypeError:\n    assert n",
    "for k in range(n):\n    if k > 100:\n        assert k",
    "def never_called():\n    assert n",
    "pytest.raises(ValueError)",
    "assert_nothing(n)",
    "'assert n'",
    "stats.ttest_1samp([1, 2, n], 0); pd.DataFrame({'a': [n]}).groupby('a').size()",
    "from sklearn.linear_model import Ridge; Ridge().fit([[0], [n]], [0, 1])",
]


@pytest.mark.parametrize("assert_mode", ["rewrite", "plain"])
def test_only_claims_that_run_an_assertion_hold(pytester, assert_mode):
    bodies = [*ASSERTING_BODIES, *EMPTY_BODIES]
    claims = (
        f"@sc.claim({body!r})\n@given(n=validated())\ndef test_{index}(n):\n"
        + textwrap.indent(body, "    ")
        for index, body in enumerate(bodies)
    )
    pytester.makepyfile("\n".join([HEADER, *claims]))
    pytester.runpytest_subprocess(f"--assert={assert_mode}", "--claims-report=out", "--tb=no")
    results = json.loads((pytester.path / "out/results.json").read_bytes())
    verdicts = {claim["statement"]: claim["verdict"] for claim in results["claims"]}
    assert verdicts == {body: "error" if body in EMPTY_BODIES else "holds" for body in bodies}
    for claim in results["claims"][len(ASSERTING_BODIES) :]:
        assert "ran no assertion" in claim["message"]


def test_a_test_file_may_be_edited_during_the_run(pytester):
    pytester.makepyfile("""
import pathlib
import statclaims as sc
from hypothesis import given, strategies as st

@sc.claim("It edits its file.")
def test_edit():
    path = pathlib.Path(__file__)
    assert path.write_text("# A new first line\\n" + path.read_text())

@sc.claim("It runs afterwards.")
@given(n=st.integers(1, 3))
def test_later(n):
    assert n > 0
""")
    pytester.runpytest_subprocess().assert_outcomes(passed=2)


def test_a_case_without_an_assertion_is_set_aside():
    @sc.claim("Even numbers are even.")
    @given(n=st.integers(0, 9))
    def test_even(n):
        if n % 2 == 0:
            assert n // 2 * 2 == n

    test_even()
    cases = test_even.statclaim.search.tried
    held = {case.arguments["n"] for case in cases if case.verdict == "holds"}
    excluded = {case.arguments["n"] for case in cases if case.set_aside}
    assert (held, excluded) == ({0, 2, 4, 6, 8}, {1, 3, 5, 7, 9})
    with pytest.raises(sc.UsageError, match="ran no assertion"):
        sc.check(test_even, n=3)


@pytest.mark.parametrize("budget", [None, 2000, "5s"])
def test_an_empty_claim_or_twin_is_an_error_under_any_budget(budget):
    @sc.claim("Nothing.", budget=budget)
    @given(n=st.integers(0, 9))
    def test_empty(n):
        pass

    twin = sc.false_claim("Nothing.", twin_of=test_empty, budget=budget)(lambda: None)
    for test in test_empty, twin:
        with pytest.raises(sc.UsageError, match="ran no assertion"):
            test()


def test_comparing_a_simulation_with_a_number_is_an_error():
    @sc.claim("It is not 0.")
    def test_nonzero():
        assert coin(p=0.5) != 0

    with pytest.raises(sc.UsageError):
        test_nonzero()


SCRIPT = """
import dataclasses
import statclaims as sc

@dataclasses.dataclass
class Point:
    x: int
    y: int

def check_simple(n):
    assert n > 0

def check_compound(n):
    assert not n < 0 and n < 99, f"n={n}"

def is_small(n):
    return n < 3 or n > 99

def check_nothing(n):
    is_small(n), Point(n, n) == Point(n, n)
    if n > 99:
        assert n

for check in check_simple, check_compound, check_nothing:
    try:
        print(sc.sample_size(check, 5, 9).n)
    except sc.UsageError:
        print("error")
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-"], ["5", "5", "error"]),
        (["-c", SCRIPT], ["5", "5", "error"]),
        (["script.py"], ["5", "5", "error"]),
        (["-O", "script.py"], ["error"] * 3),
    ],
    ids=["stdin", "command", "file", "optimised"],
)
def test_plain_asserts_in_a_script(tmp_path, arguments, expected):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, *arguments]
    output = subprocess.check_output(command, input=SCRIPT, text=True, cwd=tmp_path)
    assert output.split() == expected
