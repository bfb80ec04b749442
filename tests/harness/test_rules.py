"""Properties of the summaries, the e-values and the stream keys."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import statclaims as sc
from statclaims.rules.evalues import Bernoulli, Bounded, Unbounded
from statclaims.rules.summaries import Moments
from statclaims.simulation.streams import stream_key
from tests.harness.support import normal

sides = st.sampled_from([-1.0, 1.0])
shares = st.floats(0.001, 0.999)


def log_e(evalues, null, side):
    return evalues.log_e(np.array([null]), np.array([side]), np.array([0]))[0]


def moments(x):
    return Moments.of(np.atleast_2d(x), np.zeros(1))


def bounded(x, caution):
    m = moments(x)
    return Bounded(m.count, m.mean, m.sd, np.zeros(1), np.ones(1), np.array([caution]))


@given(x=arrays(float, st.integers(2, 40), elements=st.floats(-1e6, 1e6)), data=st.data())
def test_merged_moments_are_those_of_all_rows(x, data):
    cut = data.draw(st.integers(1, len(x) - 1))
    merged = moments(x[:cut]) + moments(x[cut:])
    assert (merged.count, merged.low[0], merged.high[0]) == (len(x), x.min(), x.max())
    assert merged.mean[0] == pytest.approx(x.mean(), abs=1e-8)
    assert merged.sd[0] == pytest.approx(x.std(), abs=1e-8)


@given(n=st.integers(1, 60), null=shares, step=st.floats(1e-4, 0.5), side=sides)
def test_a_bernoulli_e_value_has_mean_one_at_its_null(n, null, step, side):
    hits = np.arange(n + 1)
    evalues = Bernoulli(n, hits, np.full(n + 1, step))
    logs = evalues.log_e(np.full(n + 1, null), np.full(n + 1, side), hits)
    assert np.exp(logs + stats.binom.logpmf(hits, n, null)).sum() == pytest.approx(1)


@given(n=st.integers(1, 25), ends=st.tuples(shares, shares), p=shares, side=sides, caution=shares)
def test_a_bounded_e_value_has_mean_at_most_one_at_its_null(n, ends, p, side, caution):
    (a, b), mean = ends, 0.0
    for k in range(n + 1):
        evalues = bounded(np.repeat([a, b], [k, n - k]), caution)
        mean += stats.binom.pmf(k, n, p) * np.exp(log_e(evalues, p * a + (1 - p) * b, side))
    assert mean <= 1 + 1e-9


@given(flags=arrays(bool, st.integers(2, 300)), null=shares, step=st.floats(1e-3, 0.3), side=sides)
def test_no_e_value_exceeds_the_bound_that_lets_a_look_skip_it(flags, null, step, side):
    m, steps = moments(flags * 1.0), np.array([step])
    for evalues in (
        Bernoulli(m.count, np.array([flags.sum()]), steps),
        bounded(flags * 1.0, step),
        Unbounded(m.count, m.mean, m.sd, m.low, m.high, steps, rarest=1),
    ):
        gap = max(side * (m.mean[0] - null), 0)
        spread = max(evalues.spread(np.array([null]))[0], 1e-100)
        assert log_e(evalues, null, side) <= m.count * (gap / spread) ** 2 / 2 + 1e-9


@given(values=st.lists(st.floats(allow_nan=False, width=32), max_size=80))
def test_a_parameters_key_ignores_its_container(values):
    forms = [tuple(values), np.array(values), np.array(values, np.float32), list(np.array(values))]
    assert {stream_key(form) for form in forms} == {stream_key(values)}
    assert stream_key([*values, 1.0]) != stream_key([*values, 2.0])


def test_a_distributions_key_has_its_arguments():
    assert stream_key(stats.norm(0, 1)) == stream_key(stats.norm(0.0, 1.0))
    assert stream_key(stats.norm(0, 1)) != stream_key(stats.norm(0, 2))


@given(reps=st.integers(1, 5000), seed=st.integers(0, 2**64))
def test_a_longer_sample_extends_a_shorter_one(reps, seed):
    longer = normal().sample(reps + 100, rng=seed)
    assert np.array_equal(normal().sample(reps, rng=seed), longer[:reps])
    assert len(np.unique(longer)) == reps + 100


def test_block_caps_the_rows_of_every_call():
    sizes = set()

    @sc.simulator(block=10)
    def capped(rng, reps):
        sizes.add(reps)
        return rng.random(reps) < 0.5

    sc.assert_probability(capped(), equals=0.5, resolution=0.1)
    assert max(sizes) == 10
