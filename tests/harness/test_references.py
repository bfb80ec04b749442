"""References and targets are validated before use, and SciPy's `ppf` is not relied on."""

import datetime
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from statclaims.assertions.cdfs.laws import adapt_law
from statclaims.assertions.cdfs.partition import partition_law
from tests.harness.support import normal, rows, verdict_of


def get_verdict(*args, **kwargs):
    return verdict_of(sc.assert_distribution, *args, **kwargs)


@sc.simulator
def draw_numpy(rng, reps, *, method, args):
    return getattr(rng, method)(*args, size=reps)


@pytest.mark.parametrize(
    ("law", "method", "args", "wrong_args"),
    [
        (stats.zipf(1.5), "zipf", (1.5,), (1.55,)),
        (stats.logser(0.99999), "logseries", (0.99999,), (0.99998,)),
        (stats.poisson(1e11), "poisson", (1e11,), (1e11 + 2e4,)),
        (stats.ncx2(0.001, 1), "noncentral_chisquare", (0.001, 1), (0.001, 1.1)),
        (stats.gamma(0.001), "gamma", (0.001,), (0.0011,)),
        (stats.beta(0.01, 0.01), "beta", (0.01, 0.01), (0.01, 0.011)),
        (stats.lognorm(30), "lognormal", (0, 30), (2, 30)),
        (stats.t(0.1), "standard_t", (0.1,), (0.13,)),
        (stats.geom(1e-15), "geometric", (1e-15,), (1.1e-15,)),
        (stats.vonmises(1), "vonmises", (0, 1), (0, 1.2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_extreme_laws_against_numpys_samplers(law, method, args, wrong_args):
    sc.assert_distribution(draw_numpy(method=method, args=args), law)
    assert get_verdict(draw_numpy(method=method, args=wrong_args), law) == "refuted"


def test_rows_outside_a_circular_laws_period_are_an_error():
    angle, law = draw_numpy(method="vonmises", args=(2, 1)), stats.vonmises(1, loc=2)
    with pytest.raises(sc.UsageError, match="circular"):
        sc.assert_distribution(angle, law)
    sc.assert_distribution((angle - 2 + np.pi) % (2 * np.pi) + 2 - np.pi, law)


@pytest.mark.parametrize("total", [0.5, 0.9995, 1.0005, 2])
@pytest.mark.parametrize("end", [3, np.inf])
@pytest.mark.parametrize("discrete", [False, True])
def test_an_unnormalised_law_is_an_error(discrete, end, total):
    class Continuous(stats.rv_continuous):
        def _pdf(self, x):
            return total * np.exp(-x) / -np.expm1(-end)

    class Discrete(stats.rv_discrete):
        def _pmf(self, k):
            return total * 0.5 ** (k + 1) / (1 - 0.5 ** (end + 1))

    law = (Discrete if discrete else Continuous)(a=0, b=end)()
    with pytest.raises(sc.UsageError, match="is normalised"):
        sc.assert_distribution(draw_numpy(method="exponential", args=()), law)


class CustomLaw:
    """A standard normal law with some methods replaced, which counts its CDF's points."""

    def __init__(self, cdf=stats.norm.cdf, ppf=stats.norm.ppf):
        self._cdf, self.ppf, self.point_count = cdf, ppf, 0

    def support(self):
        return -np.inf, np.inf

    def cdf(self, x):
        self.point_count += np.size(x)
        return self._cdf(x)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (CustomLaw(ppf=stats.norm(0.1).ppf), "quantile at"),
        (CustomLaw(cdf=lambda x: stats.norm.cdf(x) - 0.1 * (abs(x - 1) < 0.2)), "decreases"),
        (CustomLaw(cdf=lambda x: np.where(x > 2, np.nan, stats.norm.cdf(x))), "CDF of nan"),
        (stats.zipf(1.1), "cannot be evaluated"),
        (stats.norm(np.nan), "Check its parameters"),
        (stats.norm(0, np.inf), "Check its parameters"),
        (stats.poisson(3, loc=np.nan), "Check its parameters"),
        (stats.Normal(mu=np.nan), "Check its parameters"),
        (stats.multivariate_normal([np.nan]), "Check its parameters"),
        (stats.multivariate_t([np.inf]), "Check its"),
        (stats.matrix_normal([[np.nan]]), "Check its parameters"),
    ],
)
def test_an_invalid_reference_is_an_error(law, message):
    with pytest.raises(sc.UsageError, match=message):
        sc.assert_distribution(normal(), law)


def _raise_error(q):
    raise RuntimeError("updating stopped")


@pytest.mark.parametrize("ppf", [_raise_error, lambda q: q * np.nan])
def test_the_cdf_suffices_where_ppf_fails(ppf):
    law = CustomLaw(cdf=stats.norm(-1e7, 0.01).cdf, ppf=ppf)
    sc.assert_distribution(normal(mu=-1e7, sigma=0.01), law)
    assert get_verdict(normal(mu=-1e7, sigma=0.011), law) == "refuted"


@pytest.mark.parametrize(("budget", "max_points"), [(None, 1700), (2000, 900)])
def test_setup_takes_three_quantiles_and_one_cdf_value_per_cell(budget, max_points):
    levels = []
    law = CustomLaw(ppf=lambda q: levels.extend(q) or stats.norm.ppf(q))
    with sc.settings(budget=budget):
        sc.assert_distribution(normal(), law)
    assert len(levels) == 3
    assert law.point_count < max_points


def test_a_law_with_a_numerical_cdf_holds_under_a_time_budget():
    law = stats.norminvgauss(1.25, 0.5)
    with sc.settings(budget="1s"):
        sc.assert_distribution(rows(lambda rng, reps: law.rvs(reps, random_state=rng)), law)


@given(
    family=st.sampled_from([stats.gamma, stats.weibull_min, stats.poisson, stats.dgamma]),
    exponents=st.lists(st.floats(-1.5, 6), min_size=1, max_size=3),
)
def test_a_partition_has_small_cells_and_the_laws_probabilities(family, exponents):
    law = family(10 ** np.array(exponents))
    cells = partition_law(adapt_law(law, (len(exponents),)), 400, 0.02)
    assert cells.cell_masses.max() <= 2 / 400
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(cells.at_most, law.cdf(cells.edges.T).T, atol=1e-12)


def test_a_law_whose_cdf_fails_on_a_scalar():
    law = stats.make_distribution(stats.skewnorm)(a=4.0)
    sc.assert_distribution(rows(lambda rng, reps: law.sample(reps, rng=rng)), law, resolution=0.05)


def test_array_parameters_must_fit_the_rows():
    with pytest.raises(sc.UsageError, match="does not fit rows"):
        sc.assert_distribution(normal(), stats.norm([0, 0]))


def test_a_discrete_law_with_a_fractional_loc():
    counts = draw_numpy(method="poisson", args=(3,))
    sc.assert_distribution(counts + 0.1, stats.poisson(3, loc=0.1))
    assert get_verdict(counts + 0.2, stats.poisson(3, 0.1)) == "refuted"


INVALID_NUMBERS = [
    np.nan,
    pd.NA,
    pd.NaT,
    10**400,
    np.ma.masked,
    np.ma.array([0.5], mask=True),
    [np.ma.array([0.5], mask=True)],
    np.ma.array([0.5j], mask=True),
    np.array(["0.5"], object),
    np.array([np.timedelta64(1, "ns")], object),
    np.datetime64(1, "ns"),
    datetime.date(2020, 1, 1),
    pd.Timedelta(1),
]


@pytest.mark.parametrize("value", INVALID_NUMBERS, ids=range(len(INVALID_NUMBERS)))
def test_targets_and_probabilities_must_be_numbers(value):
    with pytest.raises(sc.UsageError, match="equals="):
        sc.assert_quantile(normal(), 0.5, equals=value)
    with pytest.raises(sc.UsageError, match="must be a number from 0 to 1"):
        sc.assert_frequencies(normal() > 0, {True: value, False: 0.5})


@pytest.mark.parametrize("value", [Fraction(1, 2), Decimal("0.5"), np.ma.array(0.5)])
def test_other_numeric_types_are_accepted(value):
    sc.assert_quantile(normal(mu=0.5), 0.5, equals=value)
    sc.assert_frequencies(normal() > 0, {True: value, False: 0.5})


@pytest.mark.parametrize(
    "check",
    [
        lambda x, y: sc.assert_distribution(x, y),
        lambda x, y: sc.assert_distribution(x, y, joint=False),
        lambda x, y: sc.assert_distribution(x, at_least=y),
        lambda x, y: sc.assert_distribution(x, stats.norm()),
        lambda x, y: sc.assert_distribution(x, stats.multivariate_normal([0, 0])),
        lambda x, y: sc.assert_distribution(x, stats.dirichlet(np.ones(10_000))),
        lambda x, y: sc.assert_quantile(x, 0.5, equals=y),
        lambda x, y: sc.assert_quantile(x[:, 0], 0.5, equals=y[:, 0], resolution=1e-12),
        lambda x, y: sc.assert_independent(x[:, :300], x[:, 300:600]),
        lambda x, y: sc.assert_independent(x, x[:, 0]),
    ],
)
def test_oversized_checks_fail_before_a_pilot_is_drawn(check):
    x, y = (rows(lambda rng, reps: rng.random((reps, 10_000))) for _ in range(2))
    tracemalloc.start()
    try:
        with pytest.raises(sc.UsageError, match=r"components|dimension"):
            check(x, y)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
