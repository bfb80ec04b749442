"""A real Cox model under a budget, beside the seeded z-test that it replaces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg

import statclaims as sc

LOG_HAZARD_RATIO = -0.5


@sc.simulator(batched=False)
def cox(rng, *, n):
    treated = rng.integers(2, size=n)
    time = rng.exponential(10 / np.exp(LOG_HAZARD_RATIO * treated))
    fit = PHReg(np.minimum(time, 5), treated[:, None], status=time < 5).fit()
    error = fit.params[0] - LOG_HAZARD_RATIO
    return {"error": error, "covers": abs(error) <= 1.96 * fit.bse[0]}


def test_a_z_test_on_500_fits(timed):
    def z_test():
        rng = np.random.default_rng(0)
        errors = np.array([cox.__wrapped__(rng, n=300)["error"] for _ in range(500)])
        return errors.mean() / errors.std() * 500**0.5

    assert abs(timed("a Cox model", z_test, baseline=True, rounds=1, warm=False)) < 4


@pytest.mark.parametrize("budget", [2000, "30s"])
def test_a_claim_under_a_budget(timed, benchmark, budget):
    @sc.claim("Its bias is under 0.02, and it covers about 95%.", budget=budget, n_jobs=-1)
    @given(n=st.integers(200, 400))
    def test_cox(n):
        fit = cox(n=n)
        sc.assert_mean(fit["error"], at_least=-0.02, at_most=0.02)
        sc.assert_probability(fit["covers"], at_least=0.94, at_most=0.96)

    timed("a Cox model", test_cox, rounds=1, warm=False)
    search = test_cox.statclaim.search
    held = [entry.evidence for case in search.tried for entry in case.entries]
    benchmark.extra_info.update(
        cases=len(search.tried),
        fits=sum(case.calls for case in (*search.tried, *search.extra)),
        resolution_in_sd=max(evidence.resolution_in_sd for evidence in held),
    )
