"""6. Comparing two models"""

from math import comb, sqrt

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import statclaims as sc
from claims.domains import scales, span
from claims.drawing import points_over_curve
from simulators.model_comparison import (
    fisher_test,
    large_test_sets,
    mistake_counts,
    paired_comparison,
    sign_test_rejects,
    small_test_sets,
    t_test_p_value,
    two_proportion_test,
    z_test_rejects,
)

TEST_SET_SLIDE = "CS195-5: Evaluation on a test set"
TESTING_SLIDE = "CS195-5: Hypothesis testing"
P_VALUE_SLIDE = "CS195-5: p-value"
PAIRING_SLIDE = "CS195-5: Informal assessment of results"
IMPORTANCE_SLIDE = "CS195-5: Significance and importance"

levels = span(0.01, 0.2, first=0.05)


def assert_chance(event, exact, *, printed):
    """Simulation checks the exact formula, and arithmetic checks its four printed decimals."""
    sc.assert_probability(event, equals=exact)
    assert round(exact, 4) == printed


def z_test_power(shift, alpha):
    return special.ndtr(shift - special.ndtri(1 - alpha))


def t_test_power(noncentrality, df, alpha):
    return stats.nct.sf(stats.t.isf(alpha, df), df, noncentrality)


def fair_coin_tails(n):
    """P(fewer than k heads in n flips) for k = 0, …, n + 1, free of rounding error."""
    return np.cumsum([0] + [comb(n, k) for k in range(n + 1)]) / 2**n


def chance_of_fewer_mistakes(risk_a, risk_b, m):
    k = np.arange(m + 1)
    return stats.binom.pmf(k, m, risk_a) @ stats.binom.sf(k, m, risk_b)


def lecture_example(risk_b):
    """A makes 1 mistake in 10; B makes 2 in 10; A makes fewer than B. A's risk is 0.3."""
    counts = mistake_counts(risk_a=0.3, risk_b=risk_b, m=10)
    return (
        np.equal(counts["a"], 1).named("A makes 1 mistake"),
        np.equal(counts["b"], 2).named("B makes 2 mistakes"),
        (counts["a"] < counts["b"]).named("A looks better"),
    )


@sc.claim(
    "If models A and B err with probabilities ε_A ≥ ε_B, then on separate test sets of m examples "
    "A makes fewer mistakes than B with probability Σₖ P(Bin(m, ε_A) = k)·P(Bin(m, ε_B) > k).",
    domain="threshold classifiers on uniform inputs, with ε_A from 0.3 to 0.4, ε_B from 0.15 to "
    "0.3 and m from 1 to 30",
    source=TEST_SET_SLIDE,
)
@given(
    m=span(1, 30, first=10), risk_a=span(0.3, 0.4, first=0.3), risk_b=span(0.15, 0.3, first=0.15)
)
def test_small_test_set_misranks(m, risk_a, risk_b):
    """Each count of mistakes is binomial, and the two are independent. On a small test set their
    spread can be as large as the gap between their means, and then the ranking often comes out
    wrong.
    """
    counts = mistake_counts(risk_a=risk_a, risk_b=risk_b, m=m)
    misranked = (counts["a"] < counts["b"]).named("the worse model looks better")
    sc.assert_probability(misranked, equals=chance_of_fewer_mistakes(risk_a, risk_b, m))


@sc.claim(
    "In 10 independent examples, a model that errs with probability ε makes exactly 1 mistake "
    "with probability 0.1211 at ε = 0.3, and exactly 2 with probability 0.0090 at ε = 0.015, "
    "0.1937 at ε = 0.1 and 0.2759 at ε = 0.15, to four decimal places.",
    domain="these four settings. Simulation checks the binomial formula, and arithmetic checks "
    "its digits",
    source=TEST_SET_SLIDE,
    part_of=test_small_test_set_misranks,
)
def test_chances_of_each_test_score():
    """These are the binomial probabilities 10·ε(1 − ε)⁹ and 45·ε²(1 − ε)⁸."""
    for risk_b, printed in [(0.015, 0.0090), (0.1, 0.1937), (0.15, 0.2759)]:
        a_makes_one, b_makes_two, _ = lecture_example(risk_b)
        assert_chance(b_makes_two, 45 * risk_b**2 * (1 - risk_b) ** 8, printed=printed)
    assert_chance(a_makes_one, 10 * 0.3 * 0.7**9, printed=0.1211)


@sc.false_claim(
    "If a classifier B has expected risk ε_B = 0.015, the probability of observing a test error "
    "of 0.2 on 10 examples is 0.1937.",
    domain="this one setting",
    correction="At ε_B = 0.015 the probability is 0.0090. Use ε_B = 0.15 and 0.2759, which makes "
    "A's risk of 0.3 twice B's, as the slide concludes. Or use ε_B = 0.1 and 0.1937, and say "
    "three times.",
    source=TEST_SET_SLIDE,
    twin_of=test_chances_of_each_test_score,
    tags=["erratum"],
)
def test_two_mistakes_at_the_stated_risk():
    """The figure is easy to accept because it is right for a risk of 0.1, which the slide's own
    binomial uses. B's risk takes three values there: 0.015 in the premise, 0.1 in the formula and
    0.15 in the conclusion. The figure for A, 0.1211, is right.
    """
    _, b_makes_two, _ = lecture_example(0.015)
    sc.assert_probability(b_makes_two, at_least=0.19365, at_most=0.19375)


@sc.false_claim(
    "A model that errs with probability 0.15 makes exactly 2 mistakes in 10 independent examples "
    "with probability 0.1937.",
    domain="this one setting",
    twin_of=test_small_test_set_misranks,
)
def test_two_mistakes_at_half_the_risk():
    """The figure 0.1937 is a real binomial probability of 2 mistakes in 10, so it looks right. But
    it belongs to a risk of 0.1. At 0.15 the probability is 45 × 0.15² × 0.85⁸ = 0.2759.
    """
    _, b_makes_two, _ = lecture_example(0.15)
    sc.assert_probability(b_makes_two, at_least=0.19365, at_most=0.19375)


@sc.claim(
    "If models A and B err with probabilities 0.3 and 0.15 on separate test sets of 10, then to "
    "four decimal places A makes 1 mistake while B makes 2 with probability 0.0334, and A makes "
    "fewer than B with probability 0.1353.",
    domain="this one setting. Simulation checks the binomial formulas, and arithmetic checks "
    "their digits",
    source=TEST_SET_SLIDE,
    part_of=test_small_test_set_misranks,
)
def test_chance_of_both_test_scores():
    """Independent events multiply: 0.1211 × 0.2759 = 0.0334. Any one pair of scores is unlikely, so
    the figure that matters adds up all the pairs that rank the models wrongly.
    """
    a_makes_one, b_makes_two, a_looks_better = lecture_example(0.15)
    both = stats.binom.pmf(1, 10, 0.3) * stats.binom.pmf(2, 10, 0.15)
    assert_chance((a_makes_one & b_makes_two).named("both scores"), both, printed=0.0334)
    assert_chance(a_looks_better, chance_of_fewer_mistakes(0.3, 0.15, 10), printed=0.1353)


@sc.false_claim(
    "On separate test sets of 10, if model A makes exactly 1 mistake with probability 0.12 and "
    "model B exactly 2 with probability 0.19 to 0.28, then both happen together with probability "
    "at least 0.1.",
    domain="a risk of 0.3 for A, and 0.1 to 0.15 for B",
    twin_of=test_chance_of_both_test_scores,
)
@given(risk_b=span(0.1, 0.15, first=0.15))
def test_both_scores_are_as_likely_as_each(risk_b):
    """Neither score is surprising alone, so the pair does not feel surprising either. But on
    separate test sets the probabilities multiply: with A's risk at 0.3, the pair has probability
    0.0334 if B's is 0.15, and 0.0235 if it is 0.1.
    """
    a_makes_one, b_makes_two, _ = lecture_example(risk_b)
    sc.assert_probability((a_makes_one & b_makes_two).named("both scores"), at_least=0.1)


@sc.claim(
    "When two or more independent Gaussian differences have mean 0 and equal variance, the "
    "t-test's p-value is uniform, so rejecting at p ≤ α makes a Type I error with probability α.",
    domain="the one-sided test on 2 to 15 differences with a standard deviation from 0.1 to 10, "
    "and α from 0.01 to 0.2",
    source=[P_VALUE_SLIDE, TESTING_SLIDE, "CMPUT 267: Generalization Error"],
)
@given(alpha=levels, n=span(2, 15, first=3), sigma=scales)
def test_p_value_valid_under_null(alpha, n, sigma):
    """A Type I error rejects a true null hypothesis, here that two models' errors differ by 0 on
    average. The p-value is the statistic's own tail probability under that hypothesis. A continuous
    statistic lands in its top α with probability α, whatever α is.
    """
    p_value = t_test_p_value(gap=0, sigma=sigma, n=n).named("p-value")
    sc.assert_distribution(p_value, stats.uniform())
    sc.assert_probability((p_value <= alpha).named("a Type I error"), equals=alpha)


@sc.claim(
    "When n independent differences are each positive or negative with probability ½, the "
    "one-sided sign test at level α rejects with probability at most α. If its p-value leaves out "
    "the observed count, it rejects with probability above α.",
    domain="1 to 20 standard normal differences, and α from 0.01 to 0.2",
    source=[P_VALUE_SLIDE, TESTING_SLIDE],
    part_of=test_p_value_valid_under_null,
)
@given(alpha=span(0.01, 0.2, first=0.125), n=span(1, 20, first=3))
def test_sign_test_is_conservative(alpha, n):
    """The test counts the positive signs. A count has only n + 1 tails, so the error rate is the
    largest of them that fits under α, or 0 if none does. Leaving out the observed count moves it to
    the next tail, the first that does not fit.
    """
    tails = fair_coin_tails(n)
    rejects = sign_test_rejects(gap=0, n=n, alpha=alpha)
    proper = rejects["proper"].named("the sign test rejects")
    faulty = rejects["faulty"].named("it rejects without the observed count")
    sc.assert_probability(proper, equals=tails[tails <= alpha].max())
    sc.assert_probability(faulty, equals=tails[tails > alpha].min())


@sc.false_claim(
    "If the sign test's p-value is the chance, under the null hypothesis, of strictly more "
    "positive signs than were seen, then rejecting at p ≤ α makes a Type I error with probability "
    "at most α.",
    domain="3, 5, 6 or 8 differences, and α from 0.04 to 0.06",
    twin_of=test_p_value_valid_under_null,
)
# The excess depends on where the tails fall. At these sizes the error rate is above 0.1.
@given(n=st.sampled_from([5, 3, 6, 8]), alpha=span(0.04, 0.06, first=0.05))
def test_p_value_may_omit_observed_value(n, alpha):
    """For a continuous statistic it makes no difference, since the observed value has probability
    0. For a count it makes every p-value too small: three positive signs out of three get p = 0,
    though a fair coin gives them one time in eight.
    """
    rejects = sign_test_rejects(gap=0, n=n, alpha=alpha)["faulty"].named("a Type I error")
    sc.assert_probability(rejects, at_most=alpha)


@sc.claim(
    "On N independent differences from N(δ, σ²) with σ known, the one-sided z-test at level α "
    "rejects δ = 0 with probability Φ(δ√N/σ − z_α), where Φ is the standard normal cdf and z_α "
    "its 1 − α quantile. For δ > 0 it makes a Type II error the rest of the time.",
    domain="δ from −0.1 to 1, σ from 1.2 to 2, N from 1 to 20 and α from 0.01 to 0.2",
    source=TESTING_SLIDE,
)
@given(
    delta=span(-0.1, 1, first=0.9),
    n=span(1, 20, first=12),
    sigma=span(1.2, 2, first=1.5),
    alpha=levels,
)
def test_power_and_type_two_error(delta, n, sigma, alpha):
    """A Type II error misses a real gap. The statistic is a standard normal shifted by δ√N/σ, and
    the test rejects when it passes z_α. A smaller α raises that bar, trading Type I errors for Type
    II. More data adds shift.
    """
    rejects = z_test_rejects(gap=delta, sigma=sigma, n=n, alpha=alpha)["for_a"]
    power = z_test_power(delta * sqrt(n) / sigma, alpha)
    sc.assert_probability(rejects.named("the test rejects"), equals=power)


@sc.claim(
    "On N ≥ 2 independent differences from N(δ, σ²), the power of the one-sided t-test of δ = 0 is "
    "a tail of the noncentral t law with shift δ√N/σ. That of the sign test is a tail of Bin(N, "
    "Φ(δ/σ)), where Φ is the standard normal cdf.",
    domain="σ = 1, δ from 0 to 0.8, N from 7 to 14 and levels from 0.01 to 0.2",
    source=[TESTING_SLIDE, P_VALUE_SLIDE],
    part_of=test_power_and_type_two_error,
)
@given(delta=span(0, 0.8, first=0.7), n=span(7, 14, first=8), alpha=levels)
def test_power_of_t_test_and_sign_test(delta, n, alpha):
    """A real gap pushes p-values towards 0. Each test keeps the threshold that it set under the
    null hypothesis, and its power is the chance that the shifted statistic passes it. The t law has
    N − 1 degrees of freedom, and Φ(δ/σ) is the chance that a difference is positive.
    """
    t_rejects = (t_test_p_value(gap=delta, sigma=1, n=n) <= alpha).named("the t-test rejects")
    sc.assert_probability(t_rejects, equals=t_test_power(delta * sqrt(n), n - 1, alpha))
    most_negative = np.flatnonzero(fair_coin_tails(n) <= alpha).max() - 1
    sign_power = stats.binom.cdf(most_negative, n, special.ndtr(-delta))
    sign_rejects = sign_test_rejects(gap=delta, n=n, alpha=alpha)["proper"]
    sc.assert_probability(sign_rejects.named("the sign test rejects"), equals=sign_power)


@sc.claim(
    "On independent Gaussian differences of known variance between two models' errors, a "
    "one-sided z-test at level α finds for a model that is no better than its rival with "
    "probability at most α.",
    domain="a true gap of 0 to 3 standard errors, 1 to 12 differences with a standard deviation "
    "from 0.1 to 10, and α from 0.01 to 0.2. The opposite test has its usual power",
    source=TESTING_SLIDE,
    part_of=test_power_and_type_two_error,
)
@given(shift=span(0, 3, first=1.0), sigma=scales, n=span(1, 12, first=4), alpha=levels)
def test_one_sided_test_rules_out_the_other_side(shift, sigma, n, alpha):
    """Write ε_A and ε_B for the two models' expected errors. The worse a model is, the less often
    the test finds for it, so a tie is the hardest case. Rejecting ε_A = ε_B in favour of ε_A < ε_B
    therefore rejects ε_A > ε_B as well.
    """
    b_is_better = z_test_rejects(gap=-shift * sigma / sqrt(n), sigma=sigma, n=n, alpha=alpha)
    for_worse = b_is_better["for_a"].named("it finds for the worse model")
    for_better = b_is_better["for_b"].named("it finds for the better model")
    sc.assert_probability(for_worse, at_most=alpha)
    sc.assert_probability(for_better, equals=z_test_power(shift, alpha))


@sc.false_claim(
    "For two models with risks ε_A and ε_B, if we can reject H₀: ε_A = ε_B in favour of H₁: ε_A < "
    "ε_B, we can also reject H′: ε_A < ε_B.",
    domain="the one-sided z-test at levels α from 0.01 to 0.2, with A better by 1 to 3 standard "
    "errors. A test of H′ at level α may reject at most α of the time when H′ is true",
    correction="H′ should read ε_A > ε_B. The next slide, on p-values, turns H₁ round to ε_A > "
    "ε_B, and should keep ε_A < ε_B to match.",
    source=TESTING_SLIDE,
    twin_of=test_one_sided_test_rules_out_the_other_side,
    tags=["erratum"],
)
@given(shift=span(1, 3, first=2.0), n=span(1, 30, first=4), alpha=levels)
def test_rejection_rules_out_the_alternative(shift, n, alpha):
    """The slip is easy to miss, since a rejection does rule out a second hypothesis: that A is
    worse. But as printed H′ is H₁, which a rejection supports.
    """
    rejects = z_test_rejects(gap=shift / sqrt(n), sigma=1, n=n, alpha=alpha)
    sc.assert_probability(rejects["for_a"].named("H′ is rejected though true"), at_most=alpha)


@sc.false_claim(
    "When model A's risk ε_A is below model B's risk ε_B, a one-sided z-test of ε_A = ε_B is as "
    "likely to reject with the alternative ε_A > ε_B as with ε_A < ε_B.",
    domain="A better by 1 to 3 standard errors, 1 to 30 Gaussian differences and levels from 0.01 "
    "to 0.2",
    twin_of=test_power_and_type_two_error,
)
@given(shift=span(1, 3, first=2.0), n=span(1, 30, first=4), alpha=levels)
def test_either_tail_has_the_same_power(shift, n, alpha):
    """Both tests have the same null hypothesis and the same level α, so the direction can look like
    mere notation. But they reject in opposite tails, and when A is better the test for ε_A > ε_B
    rejects less often than α. To show that A is better, take ε_A < ε_B and count a low value of A's
    error minus B's as extreme.
    """
    rejects = z_test_rejects(gap=shift / sqrt(n), sigma=1, n=n, alpha=alpha)
    for_a = rejects["for_a"].named("the test for A rejects")
    sc.assert_probability(rejects["for_b"].named("the test for B rejects"), equals=for_a)


def error_pairs(gap, **setting):
    """A's errors average 3, and B's more by `gap`."""
    return paired_comparison(means=(3, 3 + gap), **setting)


@sc.claim(
    "For N ≥ 2 independent pairs of jointly Gaussian errors, each with variance σ², correlation "
    "ρ < 1 and a gap δ between their means, the mean difference has variance v = 2σ²(1 − ρ)/N, and "
    "the paired t-test's power is a noncentral t tail with shift δ/√v.",
    domain="the one-sided test, with δ√N/σ from 0.8 to 1.8, σ from 0.1 to 10, |ρ| ≤ 0.9, N from 2 "
    "to 12 and levels from 0.01 to 0.2",
    source=PAIRING_SLIDE,
)
@given(
    rho=span(-0.9, 0.9, first=0.6),
    effect=span(0.8, 1.8, first=1.4),
    sigma=scales,
    n=span(2, 12, first=4),
    alpha=levels,
)
def test_pairing_helps_when_correlated(rho, effect, sigma, n, alpha):
    """Power is the chance of rejecting δ = 0, and the t law has N − 1 degrees of freedom. An
    example that is hard for one model tends to be hard for the other. Subtracting within each pair
    cancels that shared part, so the same gap stands out against less noise.
    """
    delta, v = effect * sigma / sqrt(n), 2 * sigma**2 * (1 - rho) / n
    tests = error_pairs(gap=delta, sigma=sigma, rho=rho, n=n, alpha=alpha)
    sc.assert_variance(tests["difference"].named("mean difference"), equals=v)
    sc.assert_probability(
        tests["paired"].named("the paired test rejects"),
        equals=t_test_power(delta / sqrt(v), n - 1, alpha),
    )


@sc.claim(
    "On N pairs of jointly Gaussian errors with variance σ², correlation ρ and a gap δ between "
    "their means, the one-sided paired t-test at the 5% level has more power than the two-sample "
    "test, for ρ from 0.5 to 0.9, N from 10 to 40 and δ√N/σ from 1 to 3.",
    domain="those ranges, with σ = 1",
    source=PAIRING_SLIDE,
    part_of=test_pairing_helps_when_correlated,
    tags=["illustration"],
)
@given(rho=span(0.5, 0.9, first=0.7), effect=span(1, 3, first=2.0), n=span(10, 40, first=10))
def test_paired_test_has_more_power(rho, effect, n):
    """The two-sample test takes the variance of the mean difference to be 2σ²/N, overstating it by
    a factor of 1/(1 − ρ).
    """
    tests = error_pairs(gap=effect / sqrt(n), sigma=1, rho=rho, n=n, alpha=0.05)
    sc.assert_probability(
        tests["paired"].named("the paired test rejects"),
        above=tests["unpaired"].named("the two-sample test rejects"),
    )


@sc.claim(
    "For N ≥ 2 pairs of independent Gaussian errors with variance σ² and a gap δ between their "
    "means, the two-sample t statistic is noncentral t with shift δ/√(2σ²/N) and 2N − 2 degrees "
    "of freedom, where the paired statistic has N − 1.",
    domain="the power of the one-sided two-sample test, with shifts from 0 to 3, σ from 0.1 to "
    "10, N from 2 to 10 and levels from 0.01 to 0.2",
    source=PAIRING_SLIDE,
    part_of=test_pairing_helps_when_correlated,
)
@given(shift=span(0, 3, first=2.0), sigma=scales, n=span(2, 10, first=3), alpha=levels)
def test_unpaired_power_without_correlation(shift, sigma, n, alpha):
    """With nothing to cancel, pairing only halves the data on which the noise is estimated."""
    tests = error_pairs(gap=shift * sigma * sqrt(2 / n), sigma=sigma, rho=0, n=n, alpha=alpha)
    sc.assert_probability(
        tests["unpaired"].named("the two-sample test rejects"),
        equals=t_test_power(shift, 2 * n - 2, alpha),
    )


@sc.false_claim(
    "On N pairs of independent Gaussian errors with equal variance, the paired t-test has at "
    "least the power of the two-sample t-test.",
    domain="one-sided tests at the 5% level on 2 or 3 pairs, with variance 1 and a gap of 2.5/√N "
    "to 4/√N",
    twin_of=test_pairing_helps_when_correlated,
)
@given(effect=span(2.5, 4, first=3.0), n=st.sampled_from([3, 2]))
def test_pairing_always_gains_power(effect, n):
    """Pairing helps when errors move together, and it looks free when they do not. But it halves
    the degrees of freedom, so with only two or three pairs the statistic has a much higher bar to
    clear.
    """
    tests = error_pairs(gap=effect / sqrt(n), sigma=1, rho=0, n=n, alpha=0.05)
    sc.assert_probability(
        tests["paired"].named("the paired test rejects"),
        at_least=tests["unpaired"].named("the two-sample test rejects"),
    )


@sc.claim(
    "By one-sided tests at the 5% level on separate test sets, models that err with probabilities "
    "⅓ and ⅔ are told apart with probability only (⅔)⁶ ≈ 0.09 on 3 examples each (Fisher's test), "
    "while 0.03 and anything from 0.0312 up are told apart at least 99% of the time on a million "
    "each (the z-test).",
    domain="⅓ against ⅔ on 3 examples, and 0.03 against 0.0312 to 0.06 on 10⁶ to 10⁸",
    source=IMPORTANCE_SLIDE,
)
@given(risk_b=span(0.0312, 0.06, first=0.0312), n=st.integers(10**6, 10**8))
def test_significant_is_not_important(risk_b, n):
    """A test measures the gap in standard errors, which shrink like 1/√N for N examples. So a huge
    gap can go unseen on little data, and with enough data any gap is significant, however little
    it matters.
    """
    huge_gap = small_test_sets(risk_a=1 / 3, risk_b=2 / 3, n=3)["p_value"] <= 0.05
    tiny_gap = large_test_sets(risk_a=0.03, risk_b=risk_b, n=n) <= 0.05
    sc.assert_probability(huge_gap.named("⅓ and ⅔ are told apart"), equals=(2 / 3) ** 6)
    sc.assert_probability(tiny_gap.named("the small risks are told apart"), at_least=0.99)


@sc.figure(of=test_significant_is_not_important)
def draw_power_against_test_size(ax):
    """How often the z-test at the 5% level finds a risk of 0.03 better than 0.06, and than 0.0312.
    Any gap becomes significant on enough data. The curves are the normal approximation.
    """
    sizes, grid = (
        [300, 1000, 3000, 10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6],
        np.geomspace(300, 1e6),
    )
    for risk_b in (0.06, 0.0312):
        risk = (0.03 + risk_b) / 2
        power = z_test_power((risk_b - 0.03) / np.sqrt(2 * risk * (1 - risk) / grid), 0.05)
        found = [
            large_test_sets(risk_a=0.03, risk_b=risk_b, n=n).sample(1000) <= 0.05 for n in sizes
        ]
        points_over_curve(ax, sizes, found, grid, power, label=f"{risk_b}")
    ax.set(xlabel="test examples for each model", ylabel="chance of significance", xscale="log")
    ax.set(ylim=(0, 1.35), yticks=[0, 0.25, 0.5, 0.75, 1])
    ax.legend(loc="upper center", ncols=2, fontsize="small")


def a_leads_given_three_mistakes(tests):
    """A has at most 1 mistake, among the outcomes with 3 mistakes in all."""
    three_in_all = np.equal(tests["a"] + tests["b"], 3)
    return (tests["a"] <= 1).where(three_in_all).named("A has at most 1 of the 3 mistakes")


@sc.claim(
    "Observed error rates of ⅓ for model A and ⅔ for model B, on separate test sets of 3, are not "
    "significant: Fisher's one-sided p-value is ½. Observed rates of 0.03 and 0.06 on a million "
    "examples each are significant.",
    domain="the chance of so uneven a split of 3 mistakes between two models of equal risk, from "
    "0.35 to 0.65. The two p-values are worked out directly",
    source=IMPORTANCE_SLIDE,
    part_of=test_significant_is_not_important,
)
@given(risk=span(0.35, 0.65, first=0.4))
def test_one_third_against_two_thirds(risk):
    """If the models are equally good, the 3 mistakes are as likely to fall on any 3 of the 6
    examples, whatever the risk. Of those 20 ways, 10 give A at most one. On a million examples
    each, 0.03 and 0.06 are over 100 standard errors apart.
    """
    tests = small_test_sets(risk_a=risk, risk_b=risk, n=3)
    sc.assert_probability(a_leads_given_three_mistakes(tests), equals=1 / 2)
    assert fisher_test(1, 2, n=3) == 1 / 2
    assert two_proportion_test(30_000, 60_000, n=10**6) < 1e-100


@sc.false_claim(
    "Observed error rates of ⅓ for model A and ⅔ for model B, on separate test sets of 3, show by "
    "Fisher's one-sided test at the 5% level that A is better.",
    domain="the chance of so uneven a split of 3 mistakes between two models of equal risk, from "
    "0.35 to 0.65",
    twin_of=test_one_third_against_two_thirds,
)
@given(risk=span(0.35, 0.65, first=0.4))
def test_twice_the_error_is_significant(risk):
    """One error rate is double the other, which would be striking on a large test set. But here the
    whole gap is one example, and equally good models split 3 mistakes at least this far in A's
    favour half of the time.
    """
    tests = small_test_sets(risk_a=risk, risk_b=risk, n=3)
    sc.assert_probability(a_leads_given_three_mistakes(tests), at_most=0.05)


@sc.claim(
    "If models A and B err with probabilities ε_A and ε_B on separate test sets of 3 examples, "
    "Fisher's one-sided test at the 5% level finds A better with probability (1 − ε_A)³·ε_B³.",
    domain="ε_A from 0 to 0.6 and ε_B from 0.4 to 0.9",
    source=IMPORTANCE_SLIDE,
    part_of=test_significant_is_not_important,
)
@given(risk_a=span(0, 0.6, first=0.1), risk_b=span(0.4, 0.9, first=0.8))
def test_fisher_power_on_three_examples(risk_a, risk_b):
    """Only a clean sweep is significant: with A always right and B always wrong, p is 1/20."""
    significant = small_test_sets(risk_a=risk_a, risk_b=risk_b, n=3)["p_value"] <= 0.05
    sc.assert_probability(significant.named("significance"), equals=(1 - risk_a) ** 3 * risk_b**3)


@sc.claim(
    "On separate test sets of N ≥ 100,000 examples, if two risks average ε from 0.02 to 0.9 and "
    "differ by g standard errors √(2ε(1 − ε)/N), the one-sided z-test's power at the 5% level is "
    "about Φ(g − 1.645), where Φ is the standard normal cdf.",
    domain="g from 0 to 3 and N from 10⁵ to 10⁸, allowing 0.005 for the approximation on top of "
    "the run's resolution",
    source=IMPORTANCE_SLIDE,
    part_of=test_significant_is_not_important,
)
@given(g=span(0, 3, first=2.0), risk=span(0.02, 0.9, first=0.3), n=st.integers(10**5, 10**8))
def test_large_sample_power_depends_on_standard_errors(g, risk, n):
    """The difference of two large counts is nearly normal, so the gap acts only through g."""
    gap = g * sqrt(2 * risk * (1 - risk) / n)
    power = z_test_power(g, 0.05)
    significant = large_test_sets(risk_a=risk - gap / 2, risk_b=risk + gap / 2, n=n) <= 0.05
    sc.assert_probability(
        significant.named("significance"), at_least=power - 0.005, at_most=power + 0.005
    )


@sc.false_claim(
    "On separate test sets of 1,000 to 100,000 examples, the one-sided z-test at the 5% level "
    "tells apart models that err with probabilities 0.03 and 0.0312 at least 99% of the time.",
    domain="that range of sizes",
    twin_of=test_significant_is_not_important,
)
@given(n=st.integers(1000, 100_000))
def test_gap_alone_decides_significance(n):
    """This gap is found almost surely on a million examples, and calling it significant sounds like
    a remark about its size. But the test divides the gap by a standard error that depends on the
    number of examples, and on a thousand finds it only about 7% of the time.
    """
    significant = large_test_sets(risk_a=0.03, risk_b=0.0312, n=n) <= 0.05
    sc.assert_probability(significant.named("significance"), at_least=0.99)
