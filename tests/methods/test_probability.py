from itertools import product

import numpy as np
import pytest
from scipy import stats

from simulators.methods.laws import Normal
from simulators.probability import common_cause, waiting_time, weighted_sum


def test_weighted_sum_matches_scipy_bivariate_normal():
    ours = weighted_sum(law=Normal(), weights=(2, -3), means=(1, 4), sds=(2, 0.5), rho=0.6)
    pairs = stats.multivariate_normal([1, 4], [[4, 0.6], [0.6, 0.25]]).rvs(50_000, random_state=1)
    assert stats.ks_2samp(ours.sample(50_000, rng=0), pairs @ [2, -3]).pvalue > 1e-6


@pytest.mark.parametrize(("label", "rate"), [(False, 2.0), (True, 0.5)])
def test_each_class_waits_at_its_own_rate(label, rate):
    rows = waiting_time(prior=0.3, rates=(2.0, 0.5)).sample(50_000, rng=0)
    waits = rows["x"][rows["y"] == label]
    assert stats.kstest(waits, stats.expon(scale=1 / rate).cdf).pvalue > 1e-6


def test_common_cause_matches_the_enumerated_joint_table():
    p, reps, pmf = (0.2, 0.7), 50_000, stats.bernoulli.pmf
    rows = common_cause(prior=0.3, p=p).sample(reps, rng=0)
    counts = np.bincount(4 * rows["z"] + 2 * rows["x"] + rows["y"])
    table = [pmf(z, 0.3) * pmf(x, p[z]) * pmf(y, p[z]) for z, x, y in product([0, 1], repeat=3)]
    assert stats.chisquare(counts, reps * np.array(table)).pvalue > 1e-6
