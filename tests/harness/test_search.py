"""Hypothesis behaves in a claim as its users know it, and no failure is lost in the search."""

import dataclasses
import enum
import os
import unittest
from unittest import mock

import numpy as np
import pytest
from hypothesis import (
    Phase,
    assume,
    example,
    given,
    note,
    reproduce_failure,
    seed,
    settings,
)
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

import statclaims as sc
from statclaims import config, ledger, purpose
from statclaims.claiming.records import findings
from tests.harness.support import coin, evidence_of, normal


@sc.claim("It holds.")
def parent():
    assert 1 + 1 == 2


def failure_of(test, kind=AssertionError):
    with pytest.raises(kind) as failure:
        test()
    return "\n".join(getattr(failure.value, "__notes__", []))


def decisive(test):
    return test.statclaim.search.decisive


def check_finite(x):
    assert np.isfinite(x)


def cases_of(test, **run):
    with sc.settings(**run):
        test()
    return [case.params for case in test.statclaim.search.tried]


def replayed(test, text):
    with mock.patch.object(test.statclaim, "replay", text):
        failure_of(test)
    return decisive(test)


def test_max_examples_is_obeyed_even_at_its_default_and_only_when_given():
    @sc.claim("It holds.")
    @settings(max_examples=100, deadline=None)
    @given(x=st.floats(0, 1))
    def chosen(x):
        check_finite(x)

    @sc.claim("It holds.")
    @settings(deadline=None)
    @given(x=st.floats(0, 1))
    def left_out(x):
        check_finite(x)

    shared = settings(max_examples=100)

    @shared
    @sc.claim("It holds.")
    @given(x=st.floats(0, 1))
    def by_name(x):
        check_finite(x)

    assert [len(cases_of(test)) for test in (chosen, left_out, by_name)] == [100, 20, 100]


@pytest.mark.parametrize("above", [False, True])
def test_a_hypothesis_seed_fixes_the_cases(above):
    def claim(decorator):
        test = given(x=st.floats(0, 1))(lambda x: check_finite(x))
        statement = sc.claim("It holds.")
        return decorator(statement(test)) if above else statement(decorator(test))

    fixed, free = claim(seed(5)), claim(lambda test: test)
    assert cases_of(fixed, seed=1) == cases_of(fixed, seed=2) != cases_of(claim(seed(6)))
    assert cases_of(free, seed=1) != cases_of(free, seed=2)


def test_phases_are_obeyed_and_no_case_is_not_a_pass():
    def claim(*phases):
        test = example(x=-1)(given(x=st.integers(0, 9))(lambda x: check_finite(x)))
        return sc.claim("It holds.")(settings(phases=phases)(test))

    assert cases_of(claim(Phase.explicit)) == [{"x": "-1"}]
    assert {"x": "-1"} not in cases_of(claim(Phase.generate))
    with pytest.raises(unittest.SkipTest):
        claim(Phase.shrink)()


def test_an_example_marked_xfail_must_fail_in_the_way_named():
    def claim(marked):
        @sc.claim("The coin is fair.", cases=1)
        @marked
        @given(p=st.just(0.5))
        def test(p):
            sc.assert_probability(coin(p=p), equals=0.5, resolution=0.1)

        return test

    assert cases_of(claim(example(p=0.9).xfail())) == [{"p": "0.5"}]
    assert cases_of(claim(example(0.9).xfail(raises=sc.Refuted))) == [{"p": "0.5"}]
    with pytest.raises(sc.Refuted):
        claim(example(p=0.9).xfail(raises=KeyError))()
    with pytest.raises(AssertionError, match="marked xfail, but it passed"):
        claim(example(p=0.5).xfail())()


def test_notes_and_draws_are_shrunk_shown_and_replayed():
    @st.composite
    def sizes(draw):
        note("from the strategy")
        return draw(st.just(100))

    @sc.claim("It is small.")
    @given(top=sizes(), data=st.data())
    def test(top, data):
        n = data.draw(st.integers(0, top), label="n")
        note(f"twice that is {2 * n}")
        assert n < 20

    shown = "Smallest case: top=100\nfrom the strategy\nDraw 1 (n): 20\ntwice that is 40"
    assert failure_of(test).endswith(shown)
    found = decisive(test)
    assert found.literal == ""
    assert replayed(test, found.address).notes == found.notes
    _, version, blob = found.address.split(":")
    reproduce_failure(version, blob.encode())(test)
    assert failure_of(test).endswith(shown)
    assert len(test.statclaim.search.tried) == 1


def test_a_strategys_note_is_shown_on_a_case_that_is_not_shrunk():
    @sc.claim("It works.")
    @given(n=st.integers().map(lambda n: note("made") or n))
    def test(n):
        raise KeyError

    assert failure_of(test, KeyError).endswith("n=0\nmade")


class Level(enum.IntEnum):
    ONE = 1

    def __repr__(self):
        return "1"


LOOKALIKES = [
    (np.arange(100), np.arange(100, dtype="int8")),
    (1, 1.0),
    (1, True),
    (1, Level.ONE),
    (1.0, np.float64(1)),
    (np.float64(1), np.float32(1)),
    (0.0, -0.0),
    ([1, 2], [1.0, 2]),
    ([1, 2], (1, 2)),
    ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    (np.ma.array([1, 2]), np.ma.array([1, 2], mask=[0, 1])),
    (lambda: 1, lambda: 2),
]


@pytest.mark.parametrize(("good", "bad"), LOOKALIKES)
def test_cases_that_look_alike_are_both_run_and_the_right_one_is_replayed(good, bad):
    def looks(value):
        return type(value), repr(value)

    @sc.claim("It is the good one.")
    @given(value=st.sampled_from([good, bad]))
    def test(value):
        assert looks(value) == looks(good)

    with np.printoptions(legacy="1.25"):  # in which a NumPy scalar reads like a Python one
        failure_of(test)
        found = decisive(test)
        again = replayed(test, found.literal or found.address)
    assert again.exception.args == found.exception.args


def test_a_repeated_case_is_run_once_unless_it_draws_more():
    runs = []

    @sc.claim("It holds.")
    @given(n=st.integers().map(lambda n: n % 2))
    def repeats(n):
        runs.append(n)
        assert n < 2

    @sc.claim("It is constant.")
    @given(f=st.functions(returns=st.integers()))
    def draws(f):
        assert f() == 0

    repeats()
    assert sorted(runs) == [0, 1]
    failure_of(draws)


def test_an_example_without_a_literal_form_is_replayed_by_its_number():
    @sc.claim("It is short.")
    @example(x=np.zeros(1))
    @example(x=np.zeros(5))
    @given(x=st.just(np.zeros(1)))
    def test(x):
        assert len(x) < 3

    failure_of(test)
    assert decisive(test).address == "example:2"
    assert replayed(test, "example:2").params == {"x": "array([0., 0., 0., 0., 0.])"}


@pytest.mark.parametrize(
    "text", ["m=1", "n=1, m=1", "n=3", "example:1", "blob:0.1:AA==", "blob:", "n=", "{[]: 1}"]
)
def test_a_case_that_does_not_fit_is_refused(text):
    test = sc.claim("It holds.")(given(n=st.integers())(lambda n: assume(n != 3) and None))
    test.statclaim.replay = text
    with pytest.raises(sc.UsageError, match="case"):
        test()


def test_a_decorator_between_the_claim_and_given_applies_also_in_a_replay():
    @sc.claim("It is small.", cases=7)
    @mock.patch.dict(os.environ, LIMIT="10")
    @given(n=st.integers(0, 100))
    def test(n):
        assert n < int(os.environ["LIMIT"])

    assert failure_of(test).endswith("n=10")
    assert replayed(test, "n=11").verdict == "refuted"


@pytest.mark.parametrize(
    "escape", [pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest, KeyError]
)
def test_a_refutation_survives_whatever_happens_while_it_shrinks(escape):
    refuted = []

    @sc.claim("It is small.")
    @given(n=st.integers(0, 1000))
    def test(n):
        if refuted:
            raise escape("not now")
        refuted.extend([n] * (n > 10))
        assert n <= 10

    with pytest.raises(BaseException, match="assert") as failure:
        test()
    assert failure.type is AssertionError
    assert decisive(test).params == {"n": str(refuted[0])}


def test_a_skip_does_not_hide_an_undecided_case():
    @sc.claim("It is positive.", profile="quick")
    @given(tied=st.sampled_from([True, False]))
    def test(tied):
        if not tied:
            raise unittest.SkipTest
        sc.assert_probability(coin(p=0.5), above=0.5)

    with pytest.raises((sc.Undecided, unittest.SkipTest)) as failure:
        test()
    assert failure.type is sc.Undecided


def test_a_group_of_exceptions_counts_as_its_gravest_member():
    tie = sc.Undecided(evidence_of(sc.assert_probability, coin(p=0.5), above=0.5, resolution=0.1))

    def verdict(*members):
        @sc.false_claim("It is wrong.", twin_of=parent)
        def test():
            raise BaseExceptionGroup("several", [ExceptionGroup("inner", members)])

        try:
            test()
        except ExceptionGroup:
            return decisive(test).verdict
        return "caught"

    assert verdict(AssertionError(), tie) == "caught"
    assert verdict(tie) == "undecided"
    assert verdict(AssertionError(), KeyError()) == "error"


def test_a_claim_that_never_runs_its_simulation_is_an_error():
    outside = normal()

    def claim(body):
        return sc.claim("It holds.")(given(n=st.integers(0, 3))(lambda n: (body(n), None)[1]))

    for forgetful in (lambda n: normal(mu=n), lambda n: outside.map(np.abs)):
        with pytest.raises(sc.UsageError, match="never ran it"):
            claim(forgetful)()
    claim(lambda n: check_finite(normal().sample(2).sum()))()
    claim(check_finite)()
    claim(lambda n: normal() is n or n != 2 or sc.assert_mean(normal(), equals=0, resolution=1))()


def test_a_returned_comparison_is_an_error_even_after_an_assertion():
    @sc.claim("It holds.")
    def test():
        return sc.assert_mean(normal(), equals=0, resolution=1).estimate > 5

    failure_of(test, sc.UsageError)


def test_shrinking_only_glances_and_the_case_that_it_shows_is_run_in_full():
    seen = []

    def check(n):
        seen.append((n, purpose.current()))
        assert n < 10

    domain = given(n=st.integers(0, 1000))
    assert failure_of(sc.claim("It is small.")(domain(check))).endswith("n=10")
    first = next(index for index, (n, _) in enumerate(seen) if n >= 10)
    glances = [bool(why.glance) for _, why in seen]
    assert glances == [False] * (first + 1) + [True] * (len(seen) - first - 2) + [False]
    assert (seen[-1][0], seen[-1][1].runs_on, seen[-1][1].screening) == (10, True, False)
    seen.clear()
    sc.false_claim("It is small.", twin_of=parent)(domain(check))()
    assert not any(why.runs_on for _, why in seen)


def test_a_shrunk_case_that_is_not_confirmed_gives_way_to_the_first_refutation():
    @sc.claim("It is small.")
    @given(n=st.integers(0, 1000))
    def test(n):
        assert n < (1 if purpose.current().glance else 100)

    failure_of(test)
    assert int(decisive(test).params["n"]) >= 100


def set_aside():
    """What an assertion does when its target is too near 0 or 1."""
    with ledger.collecting() as entries, mock.patch.object(ledger, "_open", ledger._open[-1:]):
        held = sc.assert_probability(coin(p=0.5), equals=0.5, resolution=0.2)
    evidence = dataclasses.replace(held, verdict="undecided", note="Give resolution=1e-9.")
    ledger.post(entries[0]._replace(evidence=evidence, set_aside=True))


def test_a_case_set_aside_can_refute_but_does_not_hold():
    def claim(aside, bad=()):
        @sc.claim("It holds.")
        @given(n=st.integers(0, 2))
        def test(n):
            if n in aside:
                set_aside()
            assert n not in bad

        return test

    (test := claim({0, 1}))()
    cases = findings(test.statclaim, illustrated=False)["cases"]
    assert {c["params"]["n"]: (c["verdict"], c["set_aside"]) for c in cases} == {
        "0": ("undecided", True),
        "1": ("undecided", True),
        "2": ("holds", False),
    }
    with pytest.raises(sc.Undecided, match="resolution=1e-9"):
        claim({0, 1, 2})()
    assert failure_of(claim({0, 1}, bad={1})).endswith("Smallest case: n=1")
    with pytest.raises(sc.Undecided):
        sc.false_claim("It is wrong.", twin_of=parent)(set_aside)()


class Remembering:
    """Makes one claim again and again, as successive runs would, with one database."""

    def __init__(self):
        self.database = InMemoryExampleDatabase()

    def __call__(self, check, domain=None, decorator=None):
        @settings(database=self.database, derandomize=False)
        @given(n=st.integers(0, 200) if domain is None else domain)
        def test(n):
            assert check(n)

        return (decorator or sc.claim("It holds."))(test)

    def entries(self):
        return [entry for entries in self.database.data.values() for entry in entries]


def fails(test, **run):
    try:
        cases_of(test, **run)
    except AssertionError:
        return True
    return False


def narrow(n):
    return not 40 <= n < 45


def test_once_it_has_failed_a_claim_fails_until_it_is_mended():
    claim = Remembering()
    outcomes = [fails(claim(narrow), seed=s) for s in range(30)]
    assert False in [fails(Remembering()(narrow), seed=s) for s in range(25, 30)]
    assert outcomes == sorted(outcomes)
    assert outcomes[24]
    assert "failed in an earlier run" in failure_of(claim(narrow))
    mended = cases_of(claim(lambda n: True), seed=3)
    assert claim.entries() == []
    assert mended == cases_of(claim(lambda n: True), seed=3)


def test_narrowing_the_domain_mends_a_claim():
    claim = Remembering()
    assert fails(claim(lambda n: n < 50))
    assert not fails(claim(lambda n: n < 50, st.integers(0, 49)))
    assert fails(claim(lambda n: n < 50))
    assert not fails(claim(lambda n: True, st.lists(st.text(), min_size=3)))


def test_a_refutation_is_retried_under_its_own_seed_and_profile():
    def marginal(n):
        run = config.current()
        return (run.seed, run.profile) != (7, "nightly")

    claim = Remembering()
    assert fails(claim(marginal), seed=7, profile="nightly")
    for _ in range(2):
        test = claim(marginal)
        assert fails(test, seed=8, profile="quick")
        assert decisive(test).settings == {"seed": 7, "profile": "nightly"}
    assert not fails(claim(marginal, decorator=sc.claim("It holds.", seed=9)))


def test_twins_and_replays_leave_the_memory_alone():
    claim = Remembering()
    claim(lambda n: n < 50, decorator=sc.false_claim("It is wrong.", twin_of=parent))()
    assert claim.entries() == []
    test = claim(lambda n: n < 50)
    assert fails(test)
    before, test.statclaim.replay = claim.entries(), "n=3"
    assert cases_of(test) == [{"n": "3"}]
    assert claim.entries() == before != []


@pytest.mark.parametrize("damage", [b"\xff", b"[1, 2]", b'["blob:1:!", {}]', b'["", {"seed": -1}]'])
def test_a_damaged_memory_is_dropped(damage):
    claim = Remembering()
    assert fails(claim(lambda n: False))
    (key,) = claim.database.data
    claim.database.data[key] = {damage}
    assert not fails(claim(lambda n: True))
    assert claim.entries() == []
