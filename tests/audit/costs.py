"""Mean replications for a true claim, at the default rates, against fixed-size tests."""

import numpy as np
from scipy import stats

import statclaims as sc
from tests import fixed_size
from tests.audit.laws import draws
from tests.harness.support import evidence_of

# Each: the assertion, the fixed size, and how many times fewer replications are promised.
COSTS = {
    "normal mean, 0.02 sd": (
        lambda: sc.assert_mean(draws(law="normal"), equals=0),
        fixed_size.for_mean(0.02),
        3,
    ),
    "exponential mean, 0.02 sd": (
        lambda: sc.assert_mean(draws(law="exponential"), equals=1),
        fixed_size.for_mean(0.02),
        3,
    ),
    "uniform mean with bounds, 0.02 sd": (
        lambda: sc.assert_mean(draws(law="uniform"), equals=0.5, bounds=(0, 1)),
        fixed_size.for_mean(0.02),
        3,
    ),
    "normal distribution, 0.01 (against DKW)": (
        lambda: sc.assert_distribution(draws(law="normal"), stats.norm()),
        fixed_size.for_distribution(0.01),
        2.5,
    ),
}


def measure_cost(assertion, *, runs, seed):
    """Return a true claim's mean replications, and the number of runs in which it did not hold."""
    found = []
    for number in range(runs):
        with sc.settings(seed=(seed << 32) + number, n_jobs=1, profile="default"):
            found.append(evidence_of(assertion))
    return float(np.mean([e.reps for e in found])), sum(e.verdict != "holds" for e in found)
