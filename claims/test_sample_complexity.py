"""2. Estimators"""

from math import atan, ceil, log, pi, sqrt

import numpy as np
from hypothesis import given
from scipy import stats

import statclaims as sc
from claims.domains import (
    LAWS,
    NORMAL_LAWS,
    UNIT_INTERVAL_LAWS,
    laws,
    normal_laws,
    span,
    unit_interval_laws,
)
from claims.drawing import points_over_curve
from claims.test_estimators import misses
from simulators.estimators import (
    cauchy_sample_mean,
    chebyshev_interval_misses,
    hoeffding_interval_covers,
    sample_mean,
)
from simulators.methods.laws import Bernoulli, Normal, ThreePoint, Uniform


def chebyshev_size(law, eps, delta):
    return ceil(law.variance / (delta * eps**2))


def hoeffding_size(eps, delta):
    return ceil(log(2 / delta) / (2 * eps**2))


def true_size(law, eps, delta, high):
    """The n from which x̄ misses μ by ε at most δ of the time, to within a quarter of δ."""

    def accurate(n):
        missed = misses(sample_mean(law=law, n=n), law.mean, by=eps)
        sc.assert_probability(missed, at_most=delta, resolution=delta / 4)

    return sc.sample_size(accurate, 1, high).n


@sc.claim(
    "For the mean x̄ of n independent draws from any law with finite variance σ² > 0, the interval "
    "x̄ ± σ/√(nδ) misses the true mean with probability at most δ.",
    domain=f"n from 1 to 100 and δ from 0.01 to 0.9, with {LAWS}",
    source="CMPUT 267: Estimators (2)",
    tags=["miscoverage"],
)
@given(delta=span(0.01, 0.9, first=0.2), n=span(1, 100, first=10), law=laws)
def test_chebyshev_interval(delta, n, law):
    """A miss has squared error at least σ²/(nδ). If misses had probability above δ, they alone
    would push the mean squared error above its true value, σ²/n.
    """
    missed = chebyshev_interval_misses(law=law, n=n, delta=delta).named("a miss")
    sc.assert_probability(missed, at_most=delta)


@sc.claim(
    "With n ≥ σ²/(δε²) independent draws of variance σ², the sample mean is within ε of the true "
    "mean with probability at least 1 − δ.",
    domain=f"the smallest such n, with ε from 0.3σ to 3σ, δ from 0.05 to 0.9 and {LAWS}",
    source="CMPUT 267: Estimators (2)",
    part_of=test_chebyshev_interval,
    tags=["miscoverage"],
)
@given(law=laws, eps_in_sds=span(0.3, 3, first=0.5), delta=span(0.05, 0.9, first=0.2))
def test_chebyshev_sample_complexity(law, eps_in_sds, delta):
    """This is the n at which the half-width σ/√(nδ) comes down to ε."""
    eps = eps_in_sds * sqrt(law.variance)
    xbar = sample_mean(law=law, n=chebyshev_size(law, eps, delta))
    sc.assert_probability(misses(xbar, law.mean, by=eps), at_most=delta)


@sc.claim(
    "Chebyshev's bound can be reached: one draw x with mass δ/2 on each of ±1 and the rest on 0 "
    "is at least σ/√δ from its mean with probability exactly δ, where σ² is its variance.",
    domain="δ from 0.05 to 0.95",
    source="CMPUT 267: Estimators (2)",
    part_of=test_chebyshev_interval,
    tags=["miscoverage"],
)
@given(delta=span(0.05, 0.95, first=0.2))
def test_chebyshev_is_tight(delta):
    """The variance σ² is δ, so the half-width σ/√δ is 1 and every draw of ±1 just misses the mean,
    0.
    """
    missed = chebyshev_interval_misses(law=ThreePoint(delta), n=1, delta=delta).named("a miss")
    sc.assert_probability(missed, equals=delta)
    draw = sample_mean(law=ThreePoint(delta), n=1).named("the draw")
    sc.assert_mean(draw, equals=0, bounds=(-1, 1))


@sc.claim(
    "For the mean x̄ of n independent N(μ, σ²) draws and 0 < δ < 1, Chebyshev's interval x̄ ± "
    "σ/√(nδ) misses μ with probability 2Φ(−1/√δ), less than a third of δ. Here Φ is the standard "
    "normal cdf.",
    domain=f"n from 1 to 20 and δ from 0.15 to 0.9, with {NORMAL_LAWS}",
    source="CMPUT 267: Estimators (2)",
    part_of=test_chebyshev_interval,
)
@given(delta=span(0.15, 0.9, first=0.4), n=span(1, 20, first=4), law=normal_laws)
def test_chebyshev_is_loose_for_normal_data(delta, n, law):
    """The sample mean is normal, and the half-width is 1/√δ of its standard deviations. The
    interval must allow for every law with this variance, which wastes width here.
    """
    missed = chebyshev_interval_misses(law=law, n=n, delta=delta).named("a miss")
    chance = 2 * stats.norm.cdf(-1 / sqrt(delta))
    sc.assert_probability(missed, equals=chance)
    assert chance < delta / 3


@sc.false_claim(
    "For the mean x̄ of n ≥ 1 independent draws from a law with finite variance σ², the interval "
    "x̄ ± 1.96σ/√n misses the true mean with probability at most 0.05.",
    domain="one draw that is ±1 with probability p from 0.12 to 0.25, and otherwise 0",
    twin_of=test_chebyshev_interval,
    tags=["miscoverage"],
)
@given(p=span(0.12, 0.25, first=0.2))
def test_normal_interval_suits_any_law(p):
    """The central limit theorem makes 1.96 about right for large samples from any law with finite
    variance. It promises nothing at small n: one draw that is ±1 a fifth of the time, and otherwise
    0, misses 20% of the time.
    """
    law = ThreePoint(p)
    missed = misses(sample_mean(law=law, n=1), law.mean, by=1.96 * sqrt(law.variance))
    sc.assert_probability(missed, at_most=0.05)


@sc.claim(
    "For normal data with variance σ², ε ≤ 0.7σ and δ ≤ 0.2, the sample mean needs about (zσ/ε)² "
    "draws to be within ε of the true mean with probability 1 − δ, where z is the standard normal "
    "1 − δ/2 quantile. That is at most half of Chebyshev's σ²/(δε²).",
    domain="standard normal data, ε from 0.4 to 0.7 and δ from 0.05 to 0.2. The search for n may "
    "accept a miss rate of up to 1.25δ",
    source="CMPUT 267: Estimators (2)",
    part_of=test_chebyshev_interval,
    cases={"quick": 1, "default": 5, "nightly": 15},
)
@given(eps=span(0.4, 0.7, first=0.6), delta=span(0.05, 0.2, first=0.1))
def test_chebyshev_size_against_true_size(eps, delta):
    """Chebyshev's inequality must serve every law with this variance, so its n grows like 1/δ.
    Normal tails are thin, and the true n grows only like ln(1/δ).
    """
    law = Normal(0, 1)
    bound = chebyshev_size(law, eps, delta)
    n = true_size(law, eps, delta, bound)
    # The search may accept a miss rate of up to δ plus its resolution.
    fewest, most = np.ceil((stats.norm.isf([1.25 * delta / 2, delta / 2]) / eps) ** 2)
    assert fewest <= n <= most
    assert most <= 1 / (delta * eps**2) / 2


@sc.figure(of=test_chebyshev_size_against_true_size)
def draw_miss_rate_beside_chebyshev_bound(ax):
    """How often the mean of n standard normal draws misses 0 by ε = 0.5 or more. The rate falls to
    δ = 0.1, the grey line, at n = 11, but Chebyshev's bound gets there only at n = 40.
    """
    eps, sizes, grid = 0.5, range(1, 42, 5), np.linspace(1, 42, 165)
    missed = [misses(sample_mean(law=Normal(), n=n), 0, by=eps).sample(1000) for n in sizes]
    exact = 2 * stats.norm.cdf(-eps * np.sqrt(grid))
    points_over_curve(ax, sizes, missed, grid, exact, label="true rate")
    ax.plot(
        grid,
        np.minimum(1 / (grid * eps**2), 1),
        "--",
        label="Chebyshev's bound, 1/(nε²)",
        color="C1",
    )
    ax.axhline(0.1, color="grey", linewidth=0.8)
    ax.set(xlabel="number of draws n", ylabel="P(|x̄| ≥ 0.5)")
    ax.legend()


@sc.false_claim(
    "With fewer than σ²/(δε²) independent normal draws of variance σ², the sample mean misses the "
    "true mean by ε or more with probability above δ.",
    domain="the largest such number of draws, with ε = σ and δ from 0.05 to 0.2",
    twin_of=test_chebyshev_interval,
)
@given(delta=span(0.05, 0.2, first=0.1))
def test_chebyshev_size_is_necessary(delta):
    """A sample-size formula is easily read as the number of draws that one must have. Chebyshev's
    is only enough, since it guards against the worst law with that variance: for normal data with
    ε = σ and δ = 0.1 it asks for 10 draws, and 3 will do.
    """
    law = Normal(0, 1)
    xbar = sample_mean(law=law, n=chebyshev_size(law, 1, delta) - 1)
    sc.assert_probability(misses(xbar, 0, by=1), above=delta)


@sc.claim(
    "For values in [0, 1], n ≥ ln(2/δ)/(2ε²) independent draws put the sample mean within ε of the "
    "true mean with probability at least 1 − δ.",
    domain="the smallest such n, with ε from 0.05 to 0.5, δ from 0.01 to 0.9 and "
    f"{UNIT_INTERVAL_LAWS}",
    source="CMPUT 267: Estimators (2)",
    tags=["miscoverage"],
)
@given(delta=span(0.01, 0.9, first=0.05), eps=span(0.05, 0.5, first=0.1), law=unit_interval_laws)
def test_hoeffding_sample_complexity(delta, eps, law):
    """Hoeffding's inequality bounds each tail of a mean of bounded draws by exp(−2nε²). Setting the
    two tails to δ and solving for n gives the sample size. Halving ε costs four times the data,
    while halving δ costs only a constant more.
    """
    n = hoeffding_size(eps, delta)
    sc.assert_probability(misses(sample_mean(law=law, n=n), law.mean, by=eps), at_most=delta)


@sc.figure(of=test_hoeffding_sample_complexity)
def draw_hoeffding_bound_against_miss_rate(ax):
    """How often the mean of n fair coin flips misses ½ by 0.1 or more. Hoeffding's bound lies
    well above the truth, even for this law, the most variable one on [0, 1].
    """
    # No share of heads is exactly 0.4 or 0.6 at these sizes, so rounding decides nothing.
    eps, sizes = 0.1, np.arange(12, 213, 20)
    missed = [misses(sample_mean(law=Bernoulli(0.5), n=int(n)), 0.5, by=eps) for n in sizes]
    exact = 2 * stats.binom.cdf(np.floor(sizes * (0.5 - eps)), sizes, 0.5)
    points_over_curve(
        ax, sizes, [m.sample(10_000) for m in missed], sizes, exact, label="true rate"
    )
    grid = np.arange(sizes[0], sizes[-1] + 1)
    bound = np.minimum(2 * np.exp(-2 * grid * eps**2), 1)
    ax.plot(grid, bound, "k--", label="Hoeffding's bound, 2·exp(−2nε²)")
    ax.set(xlabel="number of flips n", ylabel="P(|x̄ − ½| ≥ 0.1)", yscale="log")
    ax.legend()


@sc.claim(
    "For the mean x̄ of n independent draws of values in [0, 1], x̄ ± √(ln(2/δ)/(2n)) covers the "
    "true mean with probability at least 1 − δ.",
    domain=f"n from 1 to 300 and δ from 0.01 to 0.9, with {UNIT_INTERVAL_LAWS}",
    source="CMPUT 267: Estimators (2)",
    part_of=test_hoeffding_sample_complexity,
    tags=["coverage"],
)
@given(delta=span(0.01, 0.9, first=0.05), n=span(1, 300, first=100), law=unit_interval_laws)
def test_hoeffding_interval_covers(delta, n, law):
    """This is Hoeffding's bound on the chance of missing by ε, 2·exp(−2nε²) = δ, solved for ε in
    place of n.
    """
    covers = hoeffding_interval_covers(law=law, n=n, delta=delta)
    sc.assert_probability(covers.named("the interval covers"), at_least=1 - delta)


@sc.claim(
    "If x̄ is the share of heads in n flips of a coin with chance of heads p, Hoeffding's "
    "interval x̄ ± √(ln(2/δ)/(2n)) covers p with probability Σ P(Bin(n, p) = k), summed over the "
    "k with 2n(k/n − p)² < ln(2/δ).",
    domain="p from 0.3 to 0.7, n from 5 to 60 and δ from 0.2 to 0.9",
    source="CMPUT 267: Estimators (2)",
    part_of=test_hoeffding_sample_complexity,
)
@given(p=span(0.3, 0.7, first=0.4), n=span(5, 60, first=30), delta=span(0.2, 0.9, first=0.5))
def test_hoeffding_interval_exact_coverage(p, n, delta):
    """The interval promises a coverage of 1 − δ. Adding up the counts that lead to a hit shows how
    cautious that is: for a nearly fair coin at δ = 0.5, it promises 50% and delivers about 90%.
    """
    heads = np.arange(n + 1)
    hits = heads[2 * n * (heads / n - p) ** 2 < log(2 / delta)]
    covers = hoeffding_interval_covers(law=Bernoulli(p), n=n, delta=delta)
    sc.assert_probability(
        covers.named("the interval covers"), equals=stats.binom.pmf(hits, n, p).sum()
    )


@sc.false_claim(
    "For values in [0, 1], n ≥ ln(2/δ)/(2ε) independent draws put the sample mean within ε of the "
    "true mean with probability at least 1 − δ.",
    domain="the smallest such n for a fair coin, with ε from 0.02 to 0.1 and δ from 0.01 to 0.1",
    twin_of=test_hoeffding_sample_complexity,
    tags=["miscoverage"],
)
@given(eps=span(0.02, 0.1, first=0.05), delta=span(0.01, 0.1, first=0.05))
def test_sample_complexity_is_linear_in_accuracy(eps, delta):
    """It seems natural that twice the accuracy should cost twice the data, and the square on ε is
    easy to drop. But the error of a mean shrinks like 1/√n, so n must grow like 1/ε², and with this
    few flips a fair coin misses far more than δ of the time.
    """
    xbar = sample_mean(law=Bernoulli(0.5), n=ceil(log(2 / delta) / (2 * eps)))
    sc.assert_probability(misses(xbar, 0.5, by=eps), at_most=delta)


@sc.claim(
    "For uniform data on [0, 1], ε from 0.08 to 0.2 and δ from 0.05 to 0.2, a quarter of "
    "Hoeffding's ln(2/δ)/(2ε²) draws put the sample mean within ε of ½ with probability at least "
    "1 − δ.",
    domain="those ranges, with Hoeffding's n rounded up and its quarter rounded down",
    source="CMPUT 267: Estimators (2)",
    part_of=test_hoeffding_sample_complexity,
    tags=["miscoverage"],
)
@given(delta=span(0.05, 0.2, first=0.1), eps=span(0.08, 0.2, first=0.15))
def test_hoeffding_size_against_true_size(delta, eps):
    """Hoeffding's n must serve a fair coin, whose variance of 1/4 is the most that [0, 1] allows.
    The uniform law has a third of that, and the inequality has slack of its own besides.
    """
    xbar = sample_mean(law=Uniform(), n=hoeffding_size(eps, delta) // 4)
    sc.assert_probability(misses(xbar, 0.5, by=eps), at_most=delta)


@sc.figure(of=test_hoeffding_size_against_true_size)
def draw_bounds_beside_true_size(ax):
    """The draws needed to put the mean of uniform data within 0.15 of ½. Both bounds are safe and
    neither is tight. Chebyshev's knows the variance, so it is the better one until δ is small.
    """
    law, eps, deltas = Uniform(), 0.15, [0.3, 0.1, 0.03, 0.01]
    grid = np.geomspace(deltas[0], deltas[-1])
    ax.plot(grid, [chebyshev_size(law, eps, d) for d in grid], "--", label="Chebyshev: σ²/(δε²)")
    ax.plot(grid, [hoeffding_size(eps, d) for d in grid], "-.", label="Hoeffding: ln(2/δ)/(2ε²)")
    found = [true_size(law, eps, d, hoeffding_size(eps, d)) for d in deltas]
    ax.plot(deltas, found, "o-", label="true, found by simulation")
    ax.set(xlabel="allowed miss rate δ", ylabel="draws needed", xscale="log", yscale="log")
    ax.legend()


@sc.false_claim(
    "With fewer than ln(2/δ)/(2ε²) flips of a fair coin, the share of heads misses ½ by ε or more "
    "with probability above δ.",
    domain="the largest such number of flips, with ε from 0.1 to 0.3 and δ from 0.05 to 0.3",
    twin_of=test_hoeffding_sample_complexity,
)
@given(delta=span(0.05, 0.3, first=0.2), eps=span(0.1, 0.3, first=0.21))
def test_hoeffding_size_is_necessary(delta, eps):
    """A fair coin is the most variable law on [0, 1], so it might seem to need every flip that the
    bound asks for. But the inequality has slack even there: at ε = 0.31 and δ = 0.2 it asks for 12
    flips, and 7 are already enough.
    """
    xbar = sample_mean(law=Bernoulli(0.5), n=hoeffding_size(eps, delta) - 1)
    sc.assert_probability(misses(xbar, 0.5, by=eps), above=delta)


@sc.claim(
    "The mean of n independent standard Cauchy draws is standard Cauchy, so at every n it is "
    "further than ε > 0 from 0 with probability 1 − (2/π)·arctan ε.",
    domain="n from 1 to 15 and ε from 0.1 to 20",
    source="CMPUT 267: Estimators (2)",
)
@given(n=span(1, 15, first=4), eps=span(0.1, 20, first=2.0))
def test_cauchy_mean_never_concentrates(n, eps):
    """The tails are so heavy that the largest draw grows as fast as n does. The law is unbounded
    and has no variance, so neither Hoeffding's inequality nor Chebyshev's applies.
    """
    xbar = cauchy_sample_mean(n=n).named("sample mean")
    sc.assert_distribution(xbar, stats.cauchy())
    sc.assert_probability(misses(xbar, 0, by=eps), equals=1 - 2 / pi * atan(eps))


@sc.false_claim(
    "The mean of n independent standard Cauchy draws has the Cauchy law with scale 1/√n.",
    domain="n from 4 to 50",
    twin_of=test_cauchy_mean_never_concentrates,
)
@given(n=span(4, 50, first=9))
def test_cauchy_mean_shrinks_like_root_n(n):
    """The Cauchy density looks like a bell, and most averages do narrow like 1/√n. That rate needs
    a finite variance, which this law lacks: the mean of n draws is as widely spread as a single
    one.
    """
    xbar = cauchy_sample_mean(n=n).named("sample mean")
    sc.assert_distribution(xbar, stats.cauchy(scale=1 / sqrt(n)))
