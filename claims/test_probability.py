"""1. Probability"""

from math import exp, sqrt

from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from claims.domains import LAWS, laws, locations, scales, span
from simulators.methods.laws import Normal
from simulators.probability import common_cause, waiting_time, weighted_sum


@sc.claim(
    "If X and Y have means μ₁, μ₂, variances σ₁², σ₂² and correlation ρ, then aX + bY has mean "
    "aμ₁ + bμ₂ and variance a²σ₁² + b²σ₂² + 2abρσ₁σ₂.",
    domain=f"pairs mixed from {LAWS}, with means from −10 to 10, standard deviations from 0.1 to "
    "10, |ρ| ≤ 0.99, a from 0.1 to 5 and |b| ≤ 5",
    source="CMPUT 267: Probability",
)
@given(
    # a ≠ 0 and |ρ| < 1 keep the sum from cancelling to nothing but rounding error.
    rho=span(-0.99, 0.99, first=0.6),
    a=span(0.1, 5, first=2.0),
    b=span(-5, 5, first=-3.0),
    means=st.tuples(locations, span(-10, 10, first=-4.0)),
    sds=st.tuples(scales, span(0.1, 10, first=1.5)),
    law=laws,
)
def test_variance_of_weighted_sum(rho, a, b, means, sds, law):
    """Expectation is linear whatever the dependence. Squaring a(X − μ₁) + b(Y − μ₂) gives the two
    variances and a cross term, whose mean is 2ab times the covariance ρσ₁σ₂.
    """
    (mu1, mu2), (sd1, sd2) = means, sds
    total = weighted_sum(law=law, weights=(a, b), means=means, sds=sds, rho=rho).named("aX + bY")
    sc.assert_variance(total, equals=a**2 * sd1**2 + b**2 * sd2**2 + 2 * a * b * rho * sd1 * sd2)
    sc.assert_mean(total, equals=a * mu1 + b * mu2)


@sc.claim(
    "If X and Y are jointly normal with mean 0, variance σ² and correlation ρ, then aX + bY is "
    "normal with mean 0 and variance σ²(a² + b² + 2abρ).",
    domain="a = 2 and b = −3, with |ρ| ≤ 0.99 and σ from 0.1 to 10",
    part_of=test_variance_of_weighted_sum,
    cases={"quick": 1, "default": 5, "nightly": 15},
)
@given(rho=span(-0.99, 0.99, first=0.6), sigma=scales)
def test_weighted_sum_of_normals_is_normal(rho, sigma):
    """Jointly normal variables are linear mixtures of independent normal ones, and a sum of those
    is normal. So here the mean and the variance settle the whole law.
    """
    a, b = 2, -3
    total = weighted_sum(law=Normal(), weights=(a, b), means=(0, 0), sds=(sigma, sigma), rho=rho)
    sd = sigma * sqrt(a**2 + b**2 + 2 * a * b * rho)
    sc.assert_distribution(total.named("aX + bY"), stats.norm(0, sd))


@sc.false_claim(
    "If X and Y each have variance σ², and their correlation is ρ, then X + Y has variance 2σ².",
    domain="σ from 0.1 to 10 and ρ from −0.9 to −0.5, with normal and other laws",
    twin_of=test_variance_of_weighted_sum,
)
@given(rho=span(-0.9, -0.5, first=-0.7), sigma=scales, law=laws)
def test_variances_always_add(rho, sigma, law):
    """Means always add, and so do the variances of independent variables. But Var(X + Y) also holds
    twice the covariance, so negatively correlated variables partly cancel and their sum varies
    less.
    """
    total = weighted_sum(law=law, weights=(1, 1), means=(0, 0), sds=(sigma, sigma), rho=rho)
    sc.assert_variance(total.named("X + Y"), equals=2 * sigma**2)


@sc.claim(
    "If a class Y is 1 with prior probability π, and a wait X is exponential with rate r₁ if Y = "
    "1 and r₀ if Y = 0, then for t ≥ 0, P(Y = 1 | X > t) = u/(u + v), where u = π·exp(−r₁t) and v "
    "= (1 − π)·exp(−r₀t).",
    domain="π from 0.1 to 0.9, both rates from 0.2 to 2 and t from 0.05 to 1",
    source=["CMPUT 267: Probability", "CMPUT 267: Probability (2)"],
)
@given(
    prior=span(0.1, 0.9, first=0.3),
    t=span(0.05, 1, first=0.7),
    r0=span(0.2, 2, first=2.0),
    r1=span(0.2, 2, first=0.5),
)
def test_bayes_rule_posterior(prior, t, r0, r1):
    """u and v are the chances of a long wait jointly with each class: prior times likelihood. Their
    sum is P(X > t), and Bayes' rule is the share of it that comes from class 1. The mean wait mixes
    the two classes in the same way.
    """
    u, v = prior * exp(-r1 * t), (1 - prior) * exp(-r0 * t)
    wait = waiting_time(prior=prior, rates=(r0, r1))
    late = (wait["x"] > t).named("X > t")
    sc.assert_probability(wait["y"].where(late).named("Y = 1 given X > t"), equals=u / (u + v))
    sc.assert_probability(late, equals=u + v)
    sc.assert_mean(wait["x"].named("wait X"), equals=prior / r1 + (1 - prior) / r0)


@sc.false_claim(
    "If a class Y, 0 or 1, sets the rate of an exponential wait X, then Bayes' rule gives P(Y = 1 "
    "| X > t) = P(X > t | Y = 1).",
    domain="P(Y = 1) from 0.05 to 0.2, rates of 1 in class 0 and 0.2 to 0.5 in class 1, and t "
    "from 0.2 to 0.5",
    twin_of=test_bayes_rule_posterior,
)
@given(prior=span(0.05, 0.2, first=0.1), r1=span(0.2, 0.5, first=0.4), t=span(0.2, 0.5, first=0.3))
def test_posterior_equals_likelihood(prior, r1, t):
    """The two probabilities name the same events and sound alike in words. Turning one into the
    other takes the factor P(Y = 1)/P(X > t), so a rare class stays unlikely even when it explains
    the long wait well.
    """
    wait = waiting_time(prior=prior, rates=(1.0, r1))
    class_of_late = wait["y"].where(wait["x"] > t).named("Y = 1 given X > t")
    sc.assert_probability(class_of_late, equals=exp(-r1 * t))


@sc.claim(
    "Two flips X and Y of a coin whose chance of heads is p₁ with probability π, and otherwise "
    "p₀, are independent given that chance, yet have covariance π(1 − π)(p₁ − p₀)², counting "
    "heads as 1 and tails as 0.",
    domain="π, p₀ and p₁ each from 0.1 to 0.9",
    source=["CMPUT 267: Probability", "CS195-5: Review: inference"],
)
@given(p1=span(0.1, 0.9, first=0.8), p0=span(0.1, 0.9, first=0.2), prior=span(0.1, 0.9, first=0.3))
def test_common_cause_conditional_independence(p1, p0, prior):
    """Once the coin's chance of heads p is known, two heads have probability p². While it is
    unknown, the first flip is evidence about it, and so about the second: the covariance is the
    variance of p.
    """
    flips = common_cause(prior=prior, p=(p0, p1))
    x, y, z = flips["x"], flips["y"], flips["z"]
    sc.assert_covariance(x, y, equals=prior * (1 - prior) * (p1 - p0) ** 2)
    sc.assert_probability((x & y).where(z).named("two heads given p₁"), equals=p1**2)
    sc.assert_probability((x & y).where(~z).named("two heads given p₀"), equals=p0**2)
    sc.assert_probability(x.named("heads"), equals=prior * p1 + (1 - prior) * p0)


@sc.false_claim(
    "If X and Y are independent given a third variable Z, then X and Y have covariance 0.",
    domain="two flips of a coin whose chance of heads is either 0.05 to 0.2 or, with probability "
    "0.3 to 0.7, 0.8 to 0.95",
    twin_of=test_common_cause_conditional_independence,
)
@given(
    p1=span(0.8, 0.95, first=0.9), p0=span(0.05, 0.2, first=0.1), prior=span(0.3, 0.7, first=0.4)
)
def test_conditional_independence_gives_zero_covariance(p1, p0, prior):
    """Independent variables are uncorrelated, and these two are independent at every value of the
    third. But when the third is unknown it moves both together: two flips of a coin that is either
    mostly heads or mostly tails tend to agree.
    """
    flips = common_cause(prior=prior, p=(p0, p1))
    sc.assert_covariance(flips["x"], flips["y"], equals=0)
