"""2. Estimators"""

from math import log, sqrt

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import special, stats

import statclaims as sc
from claims.domains import LAWS, NORMAL_LAWS, laws, locations, normal_laws, scales, span
from claims.drawing import points_over_curve
from simulators.estimators import (
    coin_estimates,
    correlated_sample_mean,
    fitted_variance,
    normal_fit_and_rival,
    posterior_rank,
    sample_mean,
    shrinkage_errors,
    uniform_endpoint,
)
from simulators.methods.laws import Bernoulli, Beta, Gamma, Normal, Poisson, Uniform


def misses(estimate, truth, by):
    """The event that an estimate is at least `by` away from the truth."""
    return (abs(estimate - truth) >= by).named("a miss")


@sc.claim(
    "For any law with mean μ and finite variance σ², the mean of n independent draws has "
    "expectation μ and variance σ²/n.",
    domain=f"n from 1 to 30, with {LAWS}",
    source="CMPUT 267: Estimators (3)",
    cases={"quick": 1, "default": 20, "nightly": 60},
)
@given(law=laws, n=span(1, 30, first=4))
# A short run would miss some of the families.
@example(law=Gamma(2, 3), n=2)
@example(law=Poisson(1.5), n=2)
@example(law=Bernoulli(0.3), n=2)
@example(law=Uniform(), n=2)
@example(law=Beta(2, 0.5), n=2)
def test_sample_mean_unbiased(law, n):
    """Each draw adds μ/n to the expectation. Independent draws have no covariance, so their
    variances add: n terms of σ²/n². Nothing else about the law matters.
    """
    xbar = sample_mean(law=law, n=n).named("sample mean")
    sc.assert_mean(xbar, equals=law.mean)
    sc.assert_variance(xbar, equals=law.variance / n)


@sc.figure(of=test_sample_mean_unbiased)
def draw_sampling_distribution_of_the_mean(ax):
    """The mean of n draws from a skewed law, Exp(1). Whatever n is, the distribution balances at
    μ = 1; a larger n only makes it narrower and more symmetric.
    """
    edges, grid = np.linspace(0, 3, 25), np.linspace(0.001, 3, 300)
    centres, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    for n in (1, 4, 16):
        xbar = sample_mean(law=Gamma(1, 1), n=n).sample(5000)
        heights = [(abs(xbar - centre) < width / 2) / width for centre in centres]
        density = stats.gamma.pdf(grid, n, scale=1 / n)
        points_over_curve(ax, centres, heights, grid, density, label=f"n = {n}")
    ax.axvline(1, color="grey", linewidth=0.8)
    ax.set(xlabel="sample mean", ylabel="density")


def squared_errors(law, sizes):
    return {n: ((sample_mean(law=law, n=n) - law.mean) ** 2).named("squared error") for n in sizes}


@sc.claim(
    "The mean of n independent draws with finite variance has a mean squared error that falls like "
    "1/n, so halving its typical error takes four times the data.",
    domain=f"the slope between sizes n and 16n, to within 0.1, with n from 1 to 3 and {LAWS}",
    source="CMPUT 267: Estimators (2)",
    part_of=test_sample_mean_unbiased,
)
@given(law=laws, n=span(1, 3, first=2))
def test_error_of_the_mean_falls_like_one_over_n(law, n):
    """With no bias, the mean squared error is the variance σ²/n, where σ² is that of one draw. On
    logarithmic axes that is a line of slope −1, whatever the law. The typical error is its square
    root, σ/√n.
    """
    # A resolution of 0.1 takes fewer rows, and still tells 1/n from 1/√n with room to spare.
    sc.assert_rate(squared_errors(law, [n, 16 * n]), equals=-1, resolution=0.1)


@sc.false_claim(
    "The mean of n independent draws with finite variance has a mean squared error that falls "
    "like 1/n², so twice the data halve its typical error.",
    domain="the slope between sizes n and 4n, with n from 1 to 3 and normal and other laws",
    twin_of=test_sample_mean_unbiased,
)
@given(law=laws, n=span(1, 3, first=2))
def test_twice_the_data_halve_the_error(law, n):
    """The formula σ²/n does halve when n doubles. But it is the mean squared error, so the typical
    error, its square root, shrinks only by a factor of √2.
    """
    sc.assert_rate(squared_errors(law, [n, 4 * n]), equals=-2)


@sc.claim(
    "If n draws have mean μ and variance σ², and every pair has correlation ρ, their mean has "
    "expectation μ and variance σ²(1 + (n − 1)ρ)/n.",
    domain="normal draws with μ from −10 to 10, σ from 0.1 to 10, ρ from 0 to 1 and n from 1 to 20",
    source="CMPUT 267: Estimators (3)",
    part_of=test_sample_mean_unbiased,
)
@given(n=span(1, 20, first=4), rho=span(0, 1, first=0.3), mu=locations, sigma=scales)
def test_mean_of_correlated_draws(n, rho, mu, sigma):
    """The n(n − 1) covariances join the n variances, so no sample size gets below ρσ²."""
    xbar = correlated_sample_mean(mu=mu, sigma=sigma, rho=rho, n=n).named("sample mean")
    sc.assert_mean(xbar, equals=mu)
    sc.assert_variance(xbar, equals=sigma**2 * (1 + (n - 1) * rho) / n)


@sc.false_claim(
    "If n draws each have variance σ², and every pair has correlation ρ, their mean has variance "
    "σ²/n.",
    domain="normal draws with σ from 0.1 to 10, ρ from 0.3 to 0.9 and n from 4 to 20",
    twin_of=test_sample_mean_unbiased,
)
@given(n=span(4, 20, first=6), rho=span(0.3, 0.9, first=0.4), sigma=scales)
def test_correlation_leaves_variance_of_mean_alone(n, rho, sigma):
    """Correlation leaves the mean unbiased, and σ²/n is so familiar that its condition is easily
    forgotten. Positively correlated draws partly repeat each other, so their shared error never
    averages out and the variance is 1 + (n − 1)ρ times as large.
    """
    xbar = correlated_sample_mean(mu=0, sigma=sigma, rho=rho, n=n).named("sample mean")
    sc.assert_variance(xbar, equals=sigma**2 / n)


@sc.claim(
    "For n independent draws xᵢ with sample mean x̄ and finite variance σ² > 0, the estimate σ̂² "
    "= Σ(xᵢ − x̄)²/n has expectation (n − 1)σ²/n, so it is biased low.",
    domain=f"n from 2 to 30, with {LAWS}",
    source=["CMPUT 267: Estimators", "CMPUT 267: Estimators (3)"],
)
@given(law=laws, n=span(2, 30, first=4))
def test_variance_mle_is_biased(law, n):
    """The data lie closer to their own mean x̄ than to the true mean μ. Squared distances from μ
    average σ², and measuring from x̄ instead takes off (x̄ − μ)², which averages σ²/n.
    """
    estimate = fitted_variance(law=law, n=n).named("fitted variance")
    sc.assert_mean(estimate, equals=(n - 1) * law.variance / n)


@sc.claim(
    "For n ≥ 2 independent normal draws with variance σ² and sample mean x̄, Σ(xᵢ − x̄)²/σ² has "
    "the χ² law with n − 1 degrees of freedom.",
    domain=f"n from 2 to 15, with {NORMAL_LAWS}",
    source="CMPUT 267: Estimators (3)",
    part_of=test_variance_mle_is_biased,
)
@given(law=normal_laws, n=span(2, 15, first=4))
def test_variance_mle_is_chi_squared(law, n):
    """The n residuals sum to 0, which leaves them n − 1 independent normal directions."""
    scaled = n * fitted_variance(law=law, n=n) / law.variance
    sc.assert_distribution(scaled.named("Σ(xᵢ − x̄)²/σ²"), stats.chi2(n - 1))


@sc.claim(
    "For n ≥ 2 independent normal draws, no mean and variance have a higher likelihood than the "
    "sample mean x̄ and σ̂² = Σ(xᵢ − x̄)²/n.",
    domain=f"n from 3 to 10 and {NORMAL_LAWS}, against rivals whose mean is within 2σ̂ of x̄ and "
    "whose variance is 0.1 to 10 times σ̂²",
    source="CMPUT 267: Estimators (3)",
    part_of=test_variance_mle_is_biased,
)
@given(
    shift=span(-2, 2, first=0.3),
    stretch=span(0.1, 10, first=0.9),
    n=span(3, 10, first=4),  # Two draws can fall so close that rounding swamps σ̂.
    law=normal_laws,
)
def test_variance_mle_maximises_likelihood(shift, stretch, n, law):
    """Moving the mean by s·σ̂ and multiplying the variance by k lowers the log-likelihood by
    (n/2)(ln k + (1 + s²)/k − 1), whatever the data, and that is never negative.
    """
    fits = normal_fit_and_rival(law=law, n=n, shift=shift, stretch=stretch)
    drop = (fits["fit"] - fits["rival"]).named("drop in log-likelihood")
    expected = n / 2 * (log(stretch) + (1 + shift**2) / stretch - 1)
    sc.assert_always((drop >= -1e-9).named("the rival is no more likely"))
    sc.assert_always((abs(drop - expected) < 1e-6).named("the drop matches the formula"))


@sc.false_claim(
    "For n independent normal draws, the maximum-likelihood estimate of the variance is unbiased.",
    domain=f"n from 2 to 12, with {NORMAL_LAWS}",
    twin_of=test_variance_mle_is_biased,
)
@given(law=normal_laws, n=span(2, 12, first=4))
def test_every_mle_is_unbiased(law, n):
    """The value that best explains the data sounds as if it should be right on average. But
    maximising the likelihood promises no such thing: the fitted variance is measured about the
    fitted mean, and averages only (n − 1)/n of the truth.
    """
    estimate = fitted_variance(law=law, n=n).named("fitted variance")
    sc.assert_mean(estimate, equals=law.variance)


@sc.claim(
    "The largest of n independent draws from U(0, θ) is biased, with mean nθ/(n + 1), yet "
    "consistent: for 0 < ε < θ it misses θ by ε or more with probability (1 − ε/θ)ⁿ.",
    domain="n from 1 to 20, ε from 0.05 to 0.3 and θ from 1.5 to 10",
    source="CMPUT 267: Estimators",
)
@given(n=span(1, 20, first=4), eps=span(0.05, 0.3, first=0.25), theta=span(1.5, 10, first=2.5))
def test_consistent_is_not_unbiased(n, eps, theta):
    """The maximum is always below θ, so it is biased. But it misses by ε only if all n draws do,
    which gets ever rarer. Twice the first draw is the opposite: right on average, and no better
    with more data.
    """
    estimates = uniform_endpoint(theta=theta, n=n)
    maximum, twice_first = estimates["maximum"], estimates["twice_first"]
    maximum_misses = misses(maximum, theta, by=eps).named("the maximum misses")
    twice_first_misses = misses(twice_first, theta, by=eps).named("twice the first misses")
    sc.assert_probability(maximum_misses, equals=(1 - eps / theta) ** n)
    sc.assert_probability(twice_first_misses, equals=1 - eps / theta)
    sc.assert_mean(maximum, equals=n * theta / (n + 1))
    sc.assert_mean(twice_first.named("twice the first"), equals=theta)


@sc.false_claim(
    "Twice the first of n independent draws from U(0, θ) is an unbiased estimate of θ, so its "
    "chance of missing θ by a fixed ε > 0 tends to 0 as n grows.",
    domain="a chance of at most 5% by n = 50 to 200, with θ = 2 and ε from 0.2 to 1",
    twin_of=test_consistent_is_not_unbiased,
)
@given(n=span(50, 200, first=50), eps=span(0.2, 1, first=0.5))
def test_unbiased_implies_consistent(n, eps):
    """The sample mean is both unbiased and consistent, so the two ideas are easily confused. Being
    right on average says nothing about spread: twice the first draw ignores the other draws, and
    misses by ε with probability 1 − ε/θ at every n.
    """
    estimate = uniform_endpoint(theta=2, n=n)["twice_first"]
    sc.assert_probability(misses(estimate, 2, by=eps), at_most=0.05)


def shrunk_and_plain_errors(law, n, c):
    errors = shrinkage_errors(law=law, n=n, c=c)
    return errors["shrunk"].named("squared error of c·x̄"), errors["plain"].named(
        "squared error of x̄"
    )


@sc.claim(
    "If a sample mean x̄ has expectation μ and variance v, then for any constant c the estimate "
    "c·x̄ of μ has mean squared error c²v + (1 − c)²μ².",
    domain=f"c from 0.05 to 1.5 and means of 1 to 12 independent draws from {LAWS}",
    source="CMPUT 267: Estimators",
)
@given(c=span(0.05, 1.5, first=0.7), n=span(1, 12, first=3), law=laws)
def test_shrinkage_beats_unbiased(c, n, law):
    """Mean squared error is variance plus squared bias. Shrinking a little cuts the variance at
    first order in 1 − c and adds squared bias only at second order, so some c < 1 beats x̄.
    """
    v = law.variance / n
    shrunk, plain = shrunk_and_plain_errors(law, n, c)
    sc.assert_mean(shrunk, equals=c**2 * v + (1 - c) ** 2 * law.mean**2)
    sc.assert_mean(plain, equals=v)


@sc.claim(
    "If a sample mean x̄ has expectation μ and variance v > 0, then c·x̄ has a smaller mean "
    "squared error than x̄ when (μ² − v)/(μ² + v) < c < 1.",
    domain="means of 1 to 12 normal draws, scaled so that v = 1, with |μ| ≤ 1.2 and c from 0.4 to "
    "0.9",
    source="CMPUT 267: Estimators",
    part_of=test_shrinkage_beats_unbiased,
)
# The gain vanishes at both ends of the range and for large μ²/v, so the cases keep clear of them.
@given(c=span(0.4, 0.9, first=0.6), mu=span(-1.2, 1.2, first=1.0), n=span(1, 12, first=4))
def test_mild_shrinkage_helps(c, mu, n):
    """The error is a parabola in c that equals v at both ends of this range and dips between."""
    shrunk, plain = shrunk_and_plain_errors(Normal(mu, sd=sqrt(n)), n, c)
    sc.assert_mean(shrunk, below=plain)


@sc.false_claim(
    "For a sample mean x̄ and 0 < c < 1, the shrunken estimate c·x̄ has a smaller mean squared "
    "error than x̄.",
    domain="means of 4 normal draws with standard deviation 2 and mean 3 to 5, and c from 0.1 to "
    "0.6",
    twin_of=test_shrinkage_beats_unbiased,
)
@given(c=span(0.1, 0.6, first=0.5), mu=span(3, 5, first=3.0))
def test_any_shrinkage_helps(c, mu):
    """Shrinking cuts the variance, and a little of it does help. But if x̄ has mean μ and variance
    v, the squared bias (1 − c)²μ² grows as c falls, and outweighs the saving once c is below (μ² −
    v)/(μ² + v).
    """
    shrunk, plain = shrunk_and_plain_errors(Normal(mu, sd=2), 4, c)
    sc.assert_mean(shrunk, below=plain)


@sc.claim(
    "For n flips of a coin with chance of heads 0 < p < 1, a Beta(a, b) prior with a, b > 1 and m "
    "= n + a + b − 2, the MAP estimate of p has mean (np + a − 1)/m and variance np(1 − p)/m², "
    "less than the MLE's p(1 − p)/n.",
    domain="p from 0.05 to 0.95, n from 1 to 40, and a and b from 1.01 to 20",
    source="CMPUT 267: Estimators (3)",
)
@given(
    n=span(1, 40, first=5),
    p=span(0.05, 0.95, first=0.3),
    a=span(1.01, 20, first=4.0),
    b=span(1.01, 20, first=2.5),
)
def test_map_pulls_mle_to_prior(n, p, a, b):
    """The MAP estimate is the posterior's mode, and the maximum-likelihood estimate (MLE) is the
    share of heads. The prior acts as a − 1 extra heads and b − 1 extra tails. They pull the
    estimate towards the prior's mode, which is a bias, and they never vary, which lowers the
    variance.
    """
    m = n + a + b - 2
    estimates = coin_estimates(p=p, n=n, a=a, b=b)
    sc.assert_mean(estimates["MAP"], equals=(n * p + a - 1) / m)
    sc.assert_mean(estimates["MLE"], equals=p)
    sc.assert_variance(estimates["MAP"], equals=n * p * (1 - p) / m**2)
    sc.assert_variance(estimates["MLE"], equals=p * (1 - p) / n)


@sc.false_claim(
    "After h heads in n flips of a coin, the MAP estimate of its chance of heads under a Beta(a, "
    "b) prior with a, b > 1 is (h + a)/(n + a + b).",
    domain="its mean, with a true chance from 0.05 to 0.2, n from 2 to 8, a from 1.1 to 2 and b "
    "from 3 to 6",
    twin_of=test_map_pulls_mle_to_prior,
)
@given(n=span(2, 8, first=4), p=span(0.05, 0.2, first=0.1), a=st.floats(1.1, 2), b=st.floats(3, 6))
def test_map_is_posterior_mean(n, p, a, b):
    """That is the posterior's mean, and the two agree when the posterior is symmetric. But the MAP
    estimate is its mode, (h + a − 1)/(n + a + b − 2), which lies away from the mean when a few
    flips leave the posterior skewed.
    """
    sc.assert_mean(coin_estimates(p=p, n=n, a=a, b=b)["MAP"], equals=(n * p + a) / (n + a + b))


@sc.false_claim(
    "For n flips of a coin with chance of heads 0 < p < 1 and a Beta(a, b) prior with a, b > 1, "
    "the MAP estimate of p has the MLE's variance, p(1 − p)/n.",
    domain="p from 0.2 to 0.8, n from 2 to 10, and a and b from 3 to 10",
    twin_of=test_map_pulls_mle_to_prior,
)
@given(n=span(2, 10, first=4), p=span(0.2, 0.8, first=0.5), a=st.floats(3, 10), b=st.floats(3, 10))
def test_map_has_variance_of_mle(n, p, a, b):
    """The prior's extra heads and tails are constants, and adding a constant changes no variance.
    But they also raise the divisor from n to n + a + b − 2, so each real flip moves the estimate
    less.
    """
    sc.assert_variance(coin_estimates(p=p, n=n, a=a, b=b)["MAP"], equals=p * (1 - p) / n)


def central_interval_covers(rank):
    return ((rank > 0.05) & (rank < 0.95)).named("the 90% interval covers")


@sc.claim(
    "If a coin's chance of heads p is drawn from Beta(a, b) and n flips give h heads, the cdf of "
    "the posterior Beta(a + h, b + n − h) at p is uniform on (0, 1), so the central 90% credible "
    "interval covers p 90% of the time.",
    domain="a and b from 0.5 to 10, and n from 1 to 30",
    source="CMPUT 267: Estimators (4)",
    tags=["coverage"],
)
@given(n=span(1, 30, first=5), a=span(0.5, 10, first=2.0), b=span(0.5, 10, first=3.0))
def test_conjugate_posterior_is_calibrated(n, a, b):
    """The likelihood has the same form as the prior, so the posterior is again a Beta law. Given
    the flips, p really has that law, and any continuous variable put through its own cdf is
    uniform. The interval covers p when that cdf is between 0.05 and 0.95.
    """
    rank = posterior_rank(a=a, b=b, n=n)["rank"].named("posterior cdf at the true p")
    sc.assert_distribution(rank, stats.uniform())
    sc.assert_probability(central_interval_covers(rank), equals=0.9)


@sc.claim(
    "Among coins whose chance of heads p is drawn from Beta(a, b), and that give more than the "
    "expected na/(a + b) heads in n flips, the posterior cdf at the true p is uniform on (0, 1).",
    domain="a and b from 1 to 4 and n from 1 to 12, at one point of the cdf in each case, from "
    "0.1 to 0.9",
    source="CMPUT 267: Estimators (4)",
    part_of=test_conjugate_posterior_is_calibrated,
)
@given(
    level=span(0.1, 0.9, first=0.4),
    n=span(1, 12, first=4),
    a=span(1, 4, first=2.0),
    b=span(1, 4, first=3.0),
)
def test_posterior_is_calibrated_given_the_data(level, n, a, b):
    """Given any one outcome of the flips, p has the posterior law, so the same holds for any
    group of outcomes. This sets the posterior apart from the prior, which is calibrated too, but
    only on average over all outcomes.
    """
    coins = posterior_rank(a=a, b=b, n=n)
    rank = coins["rank"].where(coins["heads"] > n * a / (a + b))
    sc.assert_probability((rank <= level).named("posterior cdf ≤ level"), equals=level)


@sc.claim(
    "If a coin's chance of heads p is drawn from a uniform prior, and the update counts each of 5 "
    "to 15 flips k = 2 to 6 times, the central 90% credible interval covers p less than 80% of "
    "the time.",
    domain="those ranges, against the exact coverage",
    source="CMPUT 267: Estimators (4)",
    part_of=test_conjugate_posterior_is_calibrated,
    cases={"quick": 2, "default": 10, "nightly": 30},
)
@given(k=span(2, 6, first=2), n=span(5, 15, first=8))
def test_recounted_data_give_overconfidence(k, n):
    """Copies bring no new evidence, but they narrow the posterior by a factor of nearly √k. Under a
    uniform prior each count of heads h is equally likely, so the coverage is the average over h of
    the mass that the true posterior, Beta(1 + h, 1 + n − h), puts on the narrowed interval.
    """
    h = np.arange(n + 1)
    low, high = special.betaincinv(1 + k * h, 1 + k * (n - h), [[0.05], [0.95]])
    mass = special.betainc(1 + h, 1 + n - h, high) - special.betainc(1 + h, 1 + n - h, low)
    rank = posterior_rank(a=1, b=1, n=n, times_counted=k)["rank"]
    sc.assert_probability(central_interval_covers(rank), equals=mass.mean())
    assert mass.mean() < 0.8


@sc.false_claim(
    "If a coin's chance of heads p is drawn from Beta(a, b) and n flips give h heads, the central "
    "90% interval of Beta(a + 2h, b + 2(n − h)), which counts each flip twice, covers p 90% of "
    "the time.",
    domain="a and b from 1 to 3, and n from 15 to 30",
    twin_of=test_conjugate_posterior_is_calibrated,
    tags=["coverage"],
)
@given(n=span(15, 30, first=20), a=span(1, 3, first=2.0), b=span(1, 3, first=2.0))
def test_counting_data_twice_is_harmless(n, a, b):
    """Counting twice keeps the share of heads, so the posterior stays in about the right place. But
    copies bring no new evidence, and it becomes about √2 times too narrow: its 90% interval holds
    the true p only about three times in four.
    """
    rank = posterior_rank(a=a, b=b, n=n, times_counted=2)["rank"]
    sc.assert_probability(central_interval_covers(rank), equals=0.9)
