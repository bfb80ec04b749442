"""The decorators' search of a domain, without the plugin."""

import dataclasses

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import statclaims as sc
from statclaims.claiming.search import SHRINK_STEPS
from tests.harness.support import coin, normal


@sc.claim("It holds.")
def parent():
    sc.assert_probability(coin(p=0.5), at_least=0.1)


def notes(failure):
    return "\n".join(failure.value.__notes__)


@pytest.mark.parametrize(
    ("profile", "cases", "expected"),
    [("quick", None, 4), ("default", None, 20), ("quick", 7, 7), ("nightly", {"quick": 1}, 60)],
)
def test_the_number_of_cases(profile, cases, expected):
    tried = set()

    @sc.claim("It holds.", cases=cases)
    @given(x=st.floats(0, 1))
    def test(x):
        tried.add(x)
        assert x <= 1

    with sc.settings(profile=profile):
        test()
    assert len(tried) == expected


def test_a_refutation_is_shrunk_to_its_smallest_case():
    @sc.claim("The coin is fair.")
    @given(n=st.integers(0, 100))
    def test(n):
        sc.assert_probability(coin(p=0.5 if n < 10 else 0.9), equals=0.5, resolution=0.1)

    with pytest.raises(sc.Refuted) as failure:
        test()
    assert notes(failure).endswith("Smallest case: n=10")


@dataclasses.dataclass
class Point:
    coordinates: list


@pytest.mark.parametrize("wrap", [list, Point])
def test_shrinking_is_bounded(wrap):
    failed = []

    @sc.claim("The sum is small.")
    @given(point=st.lists(st.floats(0, 1), min_size=30, max_size=30).map(wrap))
    def test(point):
        failed.append(sum(getattr(point, "coordinates", point)) > 12.3)
        assert not failed[-1]

    with pytest.raises(AssertionError):
        test()
    assert len(failed) - failed.index(True) == 1 + SHRINK_STEPS + 1  # found, shrunk, confirmed


def test_a_twin_passes_only_when_refuted():
    def twin(check):
        return sc.false_claim("It is wrong.", twin_of=parent)(lambda: check())

    twin(lambda: sc.assert_mean(normal(), equals=1))()
    with pytest.raises(AssertionError, match="was not refuted in 1 cases"):
        twin(lambda: sc.assert_mean(normal(), equals=0))()
    with pytest.raises(sc.Undecided):
        twin(lambda: sc.assert_mean(normal(), above=0))()
    with pytest.raises(sc.UsageError):
        twin(lambda: sc.assert_mean(normal()))()


@pytest.mark.parametrize("seed", range(6))
def test_an_error_never_shrinks_into_a_refutation(seed):
    raised = []

    @sc.false_claim("It is wrong.", twin_of=parent, seed=seed)
    @given(n=st.integers(0, 1000))
    def test(n):
        if n > 300:
            raised.append(n)
            raise KeyError(n)
        assert n == 0

    try:
        test()
    except KeyError:
        assert len(raised) == 1
    else:
        assert not raised


def test_an_undecided_case_does_not_hide_a_refutation():
    @sc.claim("The mean is positive.", profile="quick")
    @given(mu=st.sampled_from([0, -1]))
    def test(mu):
        sc.assert_mean(normal(mu=mu), above=0)

    with pytest.raises(sc.Refuted):
        test()


def test_hypothesis_decorators_work_on_either_side():
    tried = []

    @example(x=-1)
    @sc.claim("It holds.")
    @settings(max_examples=3)
    @example(x=-2)
    @given(x=st.integers(0, 10**6))
    def below(x):
        assume(x != 0)
        tried.append(x)
        assert x <= 10**6

    @settings(max_examples=2)
    @sc.claim("It holds.")
    @given(x=st.integers(0, 10**6))
    def above(x):
        tried.append(x)
        assert x <= 10**6

    below()
    assert tried[:2] == [-1, -2]
    assert len([x for x in tried if x > 0]) == 3
    tried.clear()
    above()
    assert len(tried) == 2


def test_interactive_draws():
    @sc.claim("It is small.")
    @given(data=st.data())
    def test(data):
        assert data.draw(st.integers(0, 100)) < 20

    with pytest.raises(AssertionError, match="< 20"):
        test()


def test_misuse_is_an_error_when_the_test_runs():
    @given(x=st.none())
    @sc.claim("It holds.")
    def upside_down(x):
        pass

    for test, message in [
        (upside_down, "above @given"),
        (sc.claim("It holds.", seeed=1)(lambda: None), "Unknown setting 'seeed'"),
        (sc.claim("It holds.")(lambda: 1 == 2), "Assert it instead"),
    ]:
        with pytest.raises(sc.UsageError, match=message):
            test()


def test_assertions_in_one_case_share_blocks_and_get_the_same_evidence():
    drawn, found = [], []

    @sc.simulator
    def counted(rng, reps):
        drawn.append(reps)
        return rng.normal(size=reps)

    def twice():
        sim = counted()
        found.append([sc.assert_mean(sim, equals=0), sc.assert_variance(sim, equals=1)])

    twice()
    apart = sum(drawn)
    sc.claim("It holds.")(twice)()
    assert found[0] == found[1]
    assert sum(drawn) - apart < 0.7 * apart
