"""What every course simulator must do, at the parameters that the claims give it first."""

import contextlib
from unittest import mock

import numpy as np
import pytest

import statclaims as sc
from statclaims.simulation.outputs import named
from statclaims.simulation.simulators import Simulator
from tests.course.conftest import members

SIMULATORS = {value: name for name, value in members("simulators") if isinstance(value, Simulator)}


@pytest.fixture(scope="module")
def first_cases(claim_tests):
    """Each simulator's first parameters, and the assertions' calls, with those switched off."""
    found, call = {}, Simulator.__call__

    def note(simulator, **params):
        if test.statclaim.twin_of is None:  # a twin stays refuted when its simulator breaks
            found.setdefault(simulator, params)
        return call(simulator, **params)

    assertion = mock.MagicMock()
    idle = {name: assertion for name in sc.__all__ if name.startswith("assert_")}
    with mock.patch.object(Simulator, "__call__", note), mock.patch.multiple(sc, **idle):
        for test in claim_tests:
            with mock.patch.object(test.statclaim, "cases", 1), contextlib.suppress(Exception):
                test()
    return found, assertion.call_args_list


def test_no_report_shows_an_unnamed_function(first_cases, claim_tests):
    _, calls = first_cases
    assert len(calls) > len(claim_tests)
    assert [text for text in map(str, calls) if "<lambda>" in text] == []


@pytest.fixture(params=SIMULATORS, ids=SIMULATORS.values())
def draw(request, first_cases):
    first_params, _ = first_cases
    assert request.param in first_params, "No true claim uses this simulator."

    def draw(reps, seed):
        rng = np.random.default_rng(seed)
        return named(request.param.__wrapped__(rng, reps, **first_params[request.param]))

    return draw


def test_it_gives_one_numeric_row_for_each_replication(draw):
    few, more = draw(1, seed=0), draw(7, seed=0)
    assert few.keys() == more.keys()
    for name, rows in more.items():
        assert (few[name].shape, len(rows)) == ((1, *rows.shape[1:]), 7)
        assert rows.dtype.kind in "biuf"


def test_it_is_reproducible_and_leaves_other_generators_alone(draw):
    before = np.random.get_state()  # noqa: NPY002
    np.testing.assert_equal(draw(9, seed=1), draw(9, seed=1))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize("simulator", SIMULATORS, ids=SIMULATORS.values())
def test_it_draws_from_its_generator_and_says_what_it_returns(simulator, first_cases):
    rng = np.random.default_rng(2)
    simulator.__wrapped__(rng, 2, **first_cases[0][simulator])
    assert rng.bit_generator.state != np.random.default_rng(2).bit_generator.state
    assert simulator.__doc__
