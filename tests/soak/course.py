"""The course's simulations, as its claims pass them to assertions."""

import traceback
from collections import defaultdict
from unittest import mock

import statclaims as sc
from statclaims.simulation.simulators import Simulator
from tests.course.conftest import members

CASES = 6  # of each claim; Hypothesis starts from the simplest, and favours the edges


def simulations(seed):
    """By simulator's name. They are found by running the claims with their assertions off."""
    found = defaultdict(dict)

    def note(*args, **kwargs):
        for arg in (*args, *kwargs.values()):
            for sim in arg.values() if isinstance(arg, dict) else [arg]:
                if isinstance(sim, sc.Simulation):
                    found[sim._call.name][repr(sim)] = sim
        return mock.MagicMock()

    def search_sample_size(*args, **kwargs):
        with mock.patch.multiple(sc, **originals):  # the search needs real verdicts
            return sc.sample_size(*args, **kwargs)

    stubs = {name: note for name in sc.__all__ if name.startswith("assert_")}
    stubs["sample_size"] = search_sample_size
    originals = {name: getattr(sc, name) for name in stubs}
    tests = [test for _, test in members("claims") if hasattr(test, "statclaim")]
    with mock.patch.multiple(sc, **stubs), sc.settings(seed=seed, n_jobs=1):
        for test in tests:
            with mock.patch.object(test.statclaim, "cases", CASES):
                run_claim_body(test)
    expected = {value.__name__ for _, value in members("simulators") if type(value) is Simulator}
    if missing := expected - set(found):
        raise LookupError(f"No claim passed these simulators to an assertion: {sorted(missing)}.")
    return {name: list(sims.values()) for name, sims in found.items()}


def run_claim_body(test):
    """Raise what the claim's body raises, but not the harness's error that it checked nothing."""
    try:
        test()
    except sc.UsageError as error:
        frames = traceback.walk_tb(error.__traceback__)
        if any(frame.f_globals.get("__name__") == test.__module__ for frame, _ in frames):
            raise
