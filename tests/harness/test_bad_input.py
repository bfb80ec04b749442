import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from tests.harness.support import coin, normal, pair, rows

x, flip, two = normal(), coin(p=0.5), pair(rho=0)


def under(**overrides):
    with sc.settings(**overrides):
        pass


BAD_CALLS = [
    (lambda: sc.assert_mean(x), "no target"),
    (lambda: sc.assert_mean(x, equals=0, above=0), "equals= and above= conflict"),
    (lambda: sc.assert_mean(x, at_least=1, at_most=0), "Swap them"),
    (lambda: sc.assert_mean(x, equals=np.nan), "equals=nan must be a finite number"),
    (lambda: sc.assert_mean(x, equals="0"), "finite number"),
    (lambda: sc.assert_mean(x, equals=[0, 0]), r"shape \(2,\), which does not fit"),
    (lambda: sc.assert_mean(x, equals=0, resolution=0), "resolution=0 must be above 0"),
    (lambda: sc.assert_mean(x, equals=0, bounds=(1, 0)), "low below high"),
    (lambda: sc.assert_mean(x, equals=0, bounds=3), "must be a pair"),
    (lambda: sc.assert_mean(x, at_least=x, at_most=1), "only target"),
    (lambda: sc.assert_mean(normal, equals=0), "Call it first"),
    (lambda: sc.assert_mean(np.zeros(5), equals=0), "needs a simulation"),
    (lambda: sc.assert_mean(two, equals=0), r"Pick one, as in sim\['x'\]"),
    (lambda: sc.assert_mean(two["z"], equals=0), r"no output 'z'. The outputs are \['x', 'y'"),
    (lambda: sc.assert_mean(x["z"], equals=0), "only one unnamed array"),
    (lambda: sc.assert_probability(flip, equals=95), r"95 is not a probability.*\[0, 1\]"),
    (lambda: sc.assert_probability(flip, equals=0.5, resolution=5), "units of probability"),
    (lambda: sc.assert_variance(x, equals=-1), "not a variance"),
    (lambda: sc.assert_covariance(x, x, equals=x), "must be a number here"),
    (lambda: sc.assert_covariance(x, two["x"], equals=0), "not outputs of the same"),
    (lambda: sc.assert_quantile(x, 50, equals=0), "between 0 and 1"),
    (lambda: sc.assert_distribution(x, "norm"), "SciPy distribution"),
    (lambda: sc.assert_distribution(x, stats.t), "Freeze it"),
    (lambda: sc.assert_distribution(x, stats.norm(0, -1)), "Check its parameters"),
    (lambda: sc.assert_distribution(x, stats.norm(), resolution=1e-9), "coarser resolution"),
    (lambda: sc.assert_always(rows(lambda rng, reps: np.ones((reps, 10**6)))), "over the limit"),
    (lambda: normal(sd=1), "unexpected keyword argument 'sd'. It takes, by keyword: mu, sigma"),
    (lambda: coin(), "missing a required .*argument: 'p'"),
    (lambda: coin(0.5), "by position"),
    (lambda: x[0], "needs an output's name"),
    (lambda: x.where(flip), "same simulation"),
    (lambda: x.sample(0), "at least 1"),
    (lambda: sc.simulator(lambda rng, *, n: 0), "batched=False"),
    (lambda: sc.simulator(lambda rng, reps: 0, batched=False), "wrong signature"),
    (lambda: sc.simulator(block=0.5), "whole number"),
    (lambda: under(seed=-1), "at least 0"),
    (lambda: under(n_jobs=0), "run nothing"),
    (lambda: under(false_pass_rate=1), "below 1"),
    (lambda: under(profile="fast"), "Unknown profile 'fast'. Use one of: quick"),
    (lambda: under(alpha=0.05), "Unknown setting 'alpha'"),
    (lambda: sc.claim(lambda: None), "needs its statement"),
    (lambda: sc.false_claim("No.", twin_of="name"), "decorated with @sc.claim"),
]


@pytest.mark.parametrize(("call", "message"), BAD_CALLS, ids=[pair[1] for pair in BAD_CALLS])
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(sc.UsageError, match=message):
        call()


def test_only_verdicts_are_assertion_errors():
    assert issubclass(sc.Refuted, AssertionError)
    assert issubclass(sc.Undecided, AssertionError)
    assert not issubclass(sc.SimulatorError, AssertionError)
    assert not issubclass(sc.UsageError, AssertionError)
