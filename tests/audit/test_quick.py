"""A small, seeded part of the audit."""

import numpy as np
import pytest
from scipy import stats

import statclaims as sc
from statclaims.config import Settings
from tests import fixed_size
from tests.audit import budgets, exact, measured, mixtures
from tests.audit.bare import bare
from tests.audit.columns import ASSERTIONS
from tests.audit.costs import COSTS, measure_cost
from tests.harness.support import coin, evidence_of


def test_exact_error_rates_and_cost_of_a_coverage_claim():
    false_fail, false_pass, reps = exact.error_rates(0.95, 0.005, cap=2**17)
    assert false_fail <= 1e-12
    assert 0 < false_pass <= 1e-6
    assert 3 * reps <= fixed_size.for_probability(0.95, 0.005)
    assert reps <= 1.6 * fixed_size.walds_bound(0.95, 0.005)


def test_the_recursion_describes_the_real_assertion():
    rates = {"false_fail_rate": 0.2, "false_pass_rate": 0.2}
    expected = exact.chances(0.53, 0.5, 0.06, cap=2**17, settings=Settings(**rates))
    runs = []
    for seed in range(400):
        with sc.settings(seed=seed, **rates):
            runs.append(
                evidence_of(sc.assert_probability, coin(p=0.53), equals=0.5, resolution=0.06)
            )
    held, reps = np.array([(run.verdict == "holds", run.reps) for run in runs]).T
    assert 0.2 < expected.holds < 0.9
    assert held.mean() == pytest.approx(expected.holds, abs=4 * held.std() / 20)
    assert reps.mean() == pytest.approx(expected.mean_reps, abs=4 * reps.std() / 20)


def test_measured_rates(monkeypatch):
    """At a promise this loose, errors are common enough to count in few runs.

    Each assertion must keep it with no allowance for chance. Together they err far less often than
    promised, and must go on doing so: a rule that spent three times its rate would not.
    """
    rate, runs = 0.25, 40
    monkeypatch.setattr(measured, "RATE", rate)
    shares = []
    for seed, assertion in enumerate(ASSERTIONS):
        laws = enumerate(["exponential", "spike of 1%"], start=2 * seed)
        cells = [measured.measure(assertion, law, runs=runs, seed=own) for own, law in laws]
        errors = [(cell.false_fails, cell.misses, sum(cell.false_passes)) for cell in cells]
        shares.append(np.mean(errors, axis=0) / runs)
        assert shares[-1].max() <= rate, assertion.__name__
    assert np.mean(shares, axis=0).max() <= rate / 5


@pytest.mark.parametrize("assertion", ASSERTIONS)
def test_a_bare_assertion_gives_the_same_evidence(assertion):
    with measured.loose_settings():
        whole = [assertion("lognormal(1)", error)[0] for error in (0, 1)]
        with bare():
            assert [assertion("lognormal(1)", error)[0] for error in (0, 1)] == whole


@pytest.mark.parametrize(("side", "rate"), [(False, 0.018), (True, 0.022)])
def test_stopping_early_seldom_passes_a_cell_that_would_fail(side, rate):
    """At the rates that fail half of all whole audits."""
    step = measured.BATCH // (1 + side)
    chances, stopped = np.ones(1), 0
    for runs in range(measured.BATCH, 2001, measured.BATCH):
        chances = np.convolve(chances, stats.binom.pmf(np.arange(step + 1), step, rate))[:25]
        cells = (measured.Rates(runs, k * (not side), 0, 0, (k * side, 0)) for k in range(25))
        stops = np.array([cell.foregone(2000) for cell in cells])
        stopped, chances = stopped + chances[stops].sum(), chances * ~stops
    assert 0 < stopped < 0.02


@pytest.mark.parametrize("name", COSTS)
def test_true_claims_need_far_fewer_replications_than_a_fixed_size(name):
    assertion, fixed, promised = COSTS[name]
    mean_reps, failure_count = measure_cost(assertion, runs=40, seed=0)
    assert (promised * mean_reps <= fixed, failure_count) == (True, 0)


def test_undecided_true_claims_break_the_promise_unless_the_tails_are_heavy():
    rates = measured.Rates(500, 0, 0, 100, (0, 0))
    assert (rates.keeps_promise("normal"), rates.keeps_promise("lognormal(2)")) == (False, True)


def test_the_budget_table_counts_undecided_true_claims():
    rates = budgets.measure(budgets.mean, "lognormal(2)", runs=20, seed=0)
    assert rates.undecided >= 10


@pytest.mark.parametrize("claim", mixtures.CLAIMS)
def test_one_sided_claims_on_a_mixture(claim):
    verdicts = mixtures.count_verdicts(("normal", 1e-3), claim, budget=None, runs=2, seed=0)
    assert verdicts == {"holds" if mixtures.CLAIMS[claim][1] else "refuted": 2}
