"""4. Prediction and linear regression"""

from math import log, pi

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statclaims as sc
from claims.domains import span
from claims.linear_domains import correlations, noise_levels, spectrum, weights
from simulators.methods.linear_model import fixed_design
from simulators.regression import (
    decision_costs,
    gaussian_likelihoods,
    laplace_likelihoods,
    ols_weights,
    prediction_losses,
    random_design_errors,
    slope_from_queries,
)

ROUNDING = 1e-9


@sc.claim(
    "If a false positive costs a and a false negative b, and p = P(y = 1 | x) is uniform on "
    "(0, 1), predicting 1 when p exceeds t in [0, 1] has mean cost (a(1 − t)² + bt²)/2, which is "
    "least at t = a/(a + b), where it is ab/(2(a + b)).",
    domain="a and b from 0.5 to 5, and t from 0 to 1",
    source="CMPUT 267: Prediction",
)
@given(t=span(0, 1, first=0.7), a=span(0.5, 5, first=1.6), b=span(0.5, 5, first=3.0))
def test_cost_sensitive_threshold(t, a, b):
    """Saying 1 costs a(1 − p) on average and saying 0 costs bp. Taking the cheaper one for every p
    cannot be beaten, and the two are equal at p = a/(a + b). Integrating over p gives the costs.
    """
    cost = decision_costs(a=a, b=b, t=t)
    at_t, least = cost["threshold"].named("cost at threshold t"), cost["bayes"].named("least cost")
    bounds = (0, max(a, b))
    sc.assert_mean(at_t, equals=(a * (1 - t) ** 2 + b * t**2) / 2, bounds=bounds)
    sc.assert_mean(least, equals=a * b / (2 * (a + b)), bounds=bounds)


@sc.false_claim(
    "If a false positive costs a and a false negative b > a, and p = P(y = 1 | x) is uniform on "
    "(0, 1), predicting the likelier class has the lowest mean cost.",
    domain="a from 0.5 to 5, and b from 4a to 20a",
    twin_of=test_cost_sensitive_threshold,
)
@given(b_over_a=span(4, 20, first=5.0), a=st.floats(0.5, 5))
def test_likelier_class_is_always_cheapest(b_over_a, a):
    """Predicting the likelier class makes the fewest mistakes, so it is cheapest when both kinds
    cost the same. If a false negative costs b and a false positive a, the best threshold is
    a/(a + b): when misses are dear, it pays to say 1 even where 0 is likelier.
    """
    cost = decision_costs(a=a, b=b_over_a * a, t=0.5)
    likelier = cost["threshold"].named("cost of the likelier class")
    sc.assert_mean(likelier, at_most=cost["bayes"].named("cost at threshold a/(a + b)"))


@sc.claim(
    "For y = f(x) + Exp(1) noise, the prediction f(x) + a with a ≥ 0 has expected squared loss "
    "1 + (a − 1)², least at the noise's mean, and expected absolute loss a − 1 + 2·exp(−a), least "
    "at its median.",
    domain="a from 0 to 4, with f(x) = x² and x from N(0, 1)",
    source="CMPUT 267: Prediction",
)
@given(a=span(0, 4, first=2.5))
def test_loss_picks_mean_or_median(a):
    """Squared loss is the noise variance, which is irreducible, plus the squared distance from the
    mean. Absolute loss has slope P(noise < a) − P(noise > a), which is 0 at the median ln 2.
    """
    loss = prediction_losses(offsets=(a,))
    sc.assert_mean(loss["squared"][:, 0].named("squared loss"), equals=1 + (a - 1) ** 2)
    sc.assert_mean(loss["absolute"][:, 0].named("absolute loss"), equals=a - 1 + 2 * np.exp(-a))


@sc.claim(
    "For y = f(x) + Exp(1) noise, predicting the mean of y given x beats predicting its median in "
    "expected squared loss, and the median beats the mean in expected absolute loss.",
    domain="one setting: y = x² + Exp(1) noise with x from N(0, 1), predicted by x² + 1 and "
    "by x² + ln 2",
    part_of=test_loss_picks_mean_or_median,
)
def test_mean_and_median_each_win_their_own_loss():
    """Skewed noise pulls the mean, 1, away from the median, ln 2, so the two losses disagree."""
    loss = prediction_losses(offsets=(log(2), 1.0))
    for kind, target in [("squared", "below"), ("absolute", "above")]:
        of_median = loss[kind][:, 0].named(f"the median's {kind} loss")
        sc.assert_mean(loss[kind][:, 1].named(f"the mean's {kind} loss"), **{target: of_median})


@sc.false_claim(
    "For y = f(x) + Exp(1) noise, the prediction with the lowest expected absolute loss is the "
    "mean of y given x, which is f(x) + 1.",
    domain="the rival predictions f(x) + a, with a from 0.7 to 0.9",
    twin_of=test_loss_picks_mean_or_median,
)
@given(a=st.floats(0.7, 0.9))
def test_mean_minimises_absolute_loss(a):
    """The mean minimises squared loss, and for symmetric noise it minimises absolute loss too. But
    absolute loss is least at the median, which for Exp(1) noise is ln 2 ≈ 0.69, well below the mean
    of 1.
    """
    loss = prediction_losses(offsets=(a, 1.0))["absolute"]
    sc.assert_mean(
        loss[:, 1].named("loss of f(x) + 1"), at_most=loss[:, 0].named("loss of f(x) + a")
    )


@sc.claim(
    "For y = Xw + N(0, σ²I), with σ known and a fixed n×d X of full column rank, no weights have a "
    "higher log-likelihood than the least-squares fit. That of the true w averages −(n/2)(1 + "
    "ln(2πσ²)), and twice the fit's lead over it is χ²(d).",
    domain="1 to 4 weights between −3 and 3, n from 4 to 10, σ from 0.2 to 3 and correlations from "
    "−0.9 to 0.9 between neighbouring columns. Each fit meets one random rival, whose weights "
    "differ by normal steps with a standard deviation from 0.001 to 1",
    source="CMPUT 267: Linear Regression",
)
@given(
    n=span(4, 10, first=6),
    w=weights(4),
    sigma=noise_levels,
    rho=correlations,
    step=span(0.001, 1, first=0.05),
)
def test_gaussian_mle_is_least_squares(n, w, sigma, rho, step):
    """The log-likelihood is −(n/2)·ln(2πσ²) − ‖y − Xw‖²/(2σ²), so raising it is the same as
    lowering the sum of squared errors. At the true w that sum averages nσ². The fit gains over the
    truth by absorbing the noise in the d directions that X spans.
    """
    ell, d = gaussian_likelihoods(n=n, w=w, sigma=sigma, rho=rho, step=step), len(w)
    lead = (2 * (ell["fit"] - ell["truth"])).named("twice the lead in log-likelihood")
    sc.assert_distribution(lead, stats.chi2(d))
    sc.assert_always(ell["fit"] >= ell["rival"] - ROUNDING)
    at_truth = -n / 2 * (1 + log(2 * pi * sigma**2))
    sc.assert_mean(ell["truth"].named("log-likelihood of the true w"), equals=at_truth)


@sc.claim(
    "For n labels y = w + noise with the Laplace density exp(−|ε|/b)/(2b), no value of w has a "
    "higher log-likelihood than the labels' median. That of the true w averages −n(1 + ln(2b)).",
    domain="w from −3 to 3, b from 0.2 to 3 and n from 3 to 7. Each median meets the labels' mean, "
    "and one random rival about 0.05 away",
    part_of=test_gaussian_mle_is_least_squares,
    cases={"quick": 2},
)
@given(b=noise_levels, n=span(3, 7, first=5), w=span(-3, 3, first=1.5))
def test_laplace_mle_is_the_median(b, n, w):
    """The log-likelihood is −n·ln(2b) − Σ|yᵢ − w|/b, so this noise calls for absolute errors where
    Gaussian noise calls for squared ones. Their sum is least with as many labels above as below. At
    the true w it averages nb.
    """
    ell = laplace_likelihoods(n=n, w=w, b=b)
    sc.assert_always(ell["median"] >= np.maximum(ell["mean"], ell["rival"]) - ROUNDING)
    at_truth = -n * (1 + log(2 * b))
    sc.assert_mean(ell["truth"].named("log-likelihood of the true w"), equals=at_truth)


@sc.false_claim(
    "For n ≥ 3 labels y = w + noise with the Laplace density exp(−|ε|/b)/(2b), no value of w has a "
    "higher log-likelihood than the least-squares fit.",
    domain="w from −3 to 3, b from 0.2 to 3 and n from 3 to 7",
    twin_of=test_laplace_mle_is_the_median,
)
@given(b=noise_levels, n=span(3, 7, first=5), w=span(-3, 3, first=1.5))
def test_least_squares_maximises_laplace_likelihood(b, n, w):
    """Laplace noise is symmetric about 0, like Gaussian noise, so the same fit might seem to suit
    both. But its log-likelihood falls with the sum of absolute residuals, not of squared ones, and
    the median makes that sum smaller than the mean does.
    """
    ell = laplace_likelihoods(n=n, w=w, b=b)
    of_median = ell["median"].named("the median's log-likelihood")
    sc.assert_mean(ell["mean"].named("least squares' log-likelihood"), at_least=of_median)


@sc.claim(
    "For y = Xw + N(0, σ²I), with X fixed and of full column rank, any combination cᵀŵ of the "
    "least-squares weights ŵ is normal, with mean cᵀw and variance σ²cᵀ(XᵀX)⁻¹c.",
    domain="1 to 4 weights between −3 and 3, 4 to 12 rows, σ from 0.2 to 3 and correlations from "
    "−0.9 to 0.9 between neighbouring columns. The entries of c are from −3 to 3, the first at "
    "least 0.1 in size",
    source="CS195-5: Active learning",
)
@given(
    n=span(4, 12, first=5),
    w=weights(4),
    c=weights(4, min_d=4, lead=0.1),
    sigma=noise_levels,
    rho=correlations,
)
def test_ols_sampling_distribution(n, w, c, sigma, rho):
    """ŵ − w is the fixed matrix (XᵀX)⁻¹Xᵀ times the noise, and a linear map of a Gaussian is
    Gaussian. That matrix times its transpose is (XᵀX)⁻¹.
    """
    c = np.array(c[: len(w)])
    s, v = spectrum(n, len(w), rho)
    combination = (ols_weights(n=n, w=w, sigma=sigma, rho=rho) @ c).named("cᵀŵ")
    sc.assert_distribution(combination, stats.norm(c @ w, sigma * np.sqrt(sum((c @ v) ** 2 / s))))


def unequal_noise(n, sigma):
    """n fixed inputs, and noise levels that grow as x⁴ and whose variances average σ²."""
    x = fixed_design(n, 1)[:, 0]
    return x, sigma * x**4 / np.sqrt(np.mean(x**8))


noisy_ends = {"n": span(4, 12, first=6), "w": span(-3, 3, first=1.5), "sigma": noise_levels}


@sc.claim(
    "For fixed inputs and independent labels yᵢ = wxᵢ + N(0, σᵢ²), the least-squares slope is "
    "normal, with mean w and variance Σxᵢ²σᵢ²/(Σxᵢ²)².",
    domain="w from −3 to 3 and 4 to 12 rows, with σᵢ in proportion to xᵢ⁴ and a root mean square "
    "from 0.2 to 3",
    part_of=test_ols_sampling_distribution,
    cases={"quick": 2},
)
@given(**noisy_ends)
def test_ols_law_under_unequal_noise(n, w, sigma):
    """The slope is w + Σxᵢεᵢ/Σxᵢ², for noise εᵢ. Each row's noise counts in proportion to its
    input, so its variance counts in proportion to xᵢ².
    """
    x, sigmas = unequal_noise(n, sigma)
    slope = ols_weights(n=n, w=(w,), sigma=tuple(sigmas.tolist()))[:, 0].named("slope ŵ")
    sc.assert_distribution(slope, stats.norm(w, np.sqrt(sum(x**2 * sigmas**2)) / sum(x**2)))


@sc.false_claim(
    "For fixed inputs and independent labels yᵢ = wxᵢ + N(0, σᵢ²), the least-squares slope is "
    "normal, with mean w and variance σ²/Σxᵢ², where σ² is the average of the σᵢ².",
    domain="4 to 12 rows, with σᵢ in proportion to xᵢ⁴",
    twin_of=test_ols_law_under_unequal_noise,
)
@given(**noisy_ends)
def test_ols_law_survives_unequal_noise(n, w, sigma):
    """The fit stays unbiased and normal, so it seems enough to put in the average variance. But
    rows with large inputs count for more in the slope, and when they are also the noisiest it
    varies more than the formula says.
    """
    x, sigmas = unequal_noise(n, sigma)
    slope = ols_weights(n=n, w=(w,), sigma=tuple(sigmas.tolist()))[:, 0].named("slope ŵ")
    sc.assert_distribution(slope, stats.norm(w, sigma / np.sqrt(sum(x**2))))


def standardised_slope(*, n, w, sigma, far, peek):
    """(ŵ − w)/(σ/√Σx²), with the inputs that were actually queried."""
    fit = slope_from_queries(n=n, w=w, sigma=sigma, far=far, peek=peek)
    return ((fit["slope"] - w) * np.sqrt(fit["sum_of_squares"]) / sigma).named("standardised slope")


query_plans = {"n": span(2, 6, first=3), "sigma": noise_levels, "r": span(3, 10, first=5.0)}


@sc.claim(
    "For y = wx + N(0, σ²), with nonzero inputs chosen at random without looking at the labels, "
    "the least-squares slope ŵ has (ŵ − w)·√(Σx²)/σ ~ N(0, 1).",
    domain="w from −3 to 3, σ from 0.2 to 3 and 2 to 6 queries. The first is at x = 1, and a coin "
    "sends all the rest to r or to 1/r, with r from 3 to 10",
    part_of=test_ols_sampling_distribution,
    cases={"quick": 2},
)
@given(w=span(-3, 3, first=0.1), **query_plans)
def test_ols_law_holds_for_blind_queries(w, n, sigma, r):
    """Given the inputs the noise is still independent and Gaussian, so the standardised slope is
    N(0, 1) whichever inputs were picked.
    """
    z = standardised_slope(n=n, w=w, sigma=sigma, far=r, peek=False)
    sc.assert_distribution(z, stats.norm())


@sc.claim(
    "A learner queries y = wx + N(0, σ²) at x = 1, and then n − 1 times at x = r if that label was "
    "positive, or else at x = 1/r. Its least-squares slope has bias σφ(w/σ)·(1/(1 + (n − 1)r²) − "
    "1/(1 + (n − 1)/r²)), where φ is the standard normal density.",
    domain="w from −2 to 2, σ from 0.2 to 3, n from 2 to 6 and r from 3 to 10",
    part_of=test_ols_sampling_distribution,
)
@given(w=span(-2, 2, first=0.2), **query_plans)
def test_adaptive_queries_bias_the_slope(w, n, sigma, r):
    """The later noise averages out, but the first label's noise enters the slope with weight 1/Σx²,
    and that label chose the inputs. For r > 1, a high first label is diluted by informative queries
    while a low one is left to stand, so the slope comes out too low.
    """
    error = slope_from_queries(n=n, w=w, sigma=sigma, far=r, peek=True)["slope"] - w
    weight_if_far, weight_if_near = 1 / (1 + (n - 1) * r**2), 1 / (1 + (n - 1) / r**2)
    bias = sigma * stats.norm.pdf(w / sigma) * (weight_if_far - weight_if_near)
    sc.assert_mean(error.named("ŵ − w"), equals=bias)


@sc.false_claim(
    "For y = wx + N(0, σ²), with each nonzero input chosen in the light of the labels seen so far, "
    "the least-squares slope ŵ has (ŵ − w)·√(Σx²)/σ ~ N(0, 1).",
    domain="w within 0.3σ of 0 and 2 to 6 queries. The first is at x = 1, and the sign of its "
    "label sends all the rest to r or to 1/r, with r from 3 to 10",
    twin_of=test_ols_sampling_distribution,
)
@given(signal=st.floats(-0.3, 0.3), **query_plans)
def test_ols_law_holds_for_adaptive_queries(signal, n, sigma, r):
    """The law holds for any fixed inputs, so it seems not to matter how they were picked. But it
    needs inputs that do not depend on the noise. If large inputs follow a high first label and
    small ones a low label, the high label is diluted while the low one is left to stand, so the
    slope comes out too low.
    """
    z = standardised_slope(n=n, w=signal * sigma, sigma=sigma, far=r, peek=True)
    sc.assert_distribution(z, stats.norm())


@sc.claim(
    "With n ≥ d inputs x from N(0, I) in d dimensions and labels wᵀx + N(0, σ²), the least-squares "
    "weights ŵ have ‖ŵ − w‖²/σ² distributed as d/(n − d + 1) times F(d, n − d + 1).",
    domain="1 to 4 weights between −3 and 3, n from 4 to 8 and σ from 0.2 to 3",
    source=[
        "CMPUT 267: Generalization Error",
        "CPSC 340: Variance-bias trade-off (traditional discussion)",
    ],
)
@given(n=span(4, 8, first=7), w=weights(4), sigma=noise_levels)
def test_ols_risk_random_design(n, w, sigma):
    """Given the matrix X of inputs, the error has covariance σ²(XᵀX)⁻¹, and XᵀX is Wishart. Its
    squared length is therefore σ² times a χ²(d) over an independent χ²(n − d + 1), as in
    Hotelling's T². The F law is that ratio with each χ² divided by its degrees of freedom.
    """
    d = len(w)
    error = random_design_errors(n=n, w=w, sigma=sigma)["squared_error"].named("‖ŵ − w‖²")
    sc.assert_distribution(error, stats.f(d, n - d + 1, scale=sigma**2 * d / (n - d + 1)))


# The formula holds from n = d + 2, but the tails are too heavy to average until about d + 10.
@sc.claim(
    "With n ≥ d + 2 inputs x from N(0, I) in d dimensions and labels wᵀx + N(0, σ²), least squares "
    "has expected squared error σ²(1 + d/(n − d − 1)) on fresh inputs.",
    domain="1 to 3 weights between −3 and 3, n from 13 to 17 and σ from 0.2 to 3",
    part_of=test_ols_risk_random_design,
    cases={"quick": 2},
)
@given(n=span(13, 17, first=13), w=weights(3), sigma=noise_levels)
def test_ols_test_error_random_design(n, w, sigma):
    """On a fresh input the fitted weights ŵ have expected squared error σ² + ‖ŵ − w‖², and the F
    law gives the mean of the second term. For n = d or d + 1 that mean is infinite.
    """
    d = len(w)
    error = random_design_errors(n=n, w=w, sigma=sigma, m=2)["test"].named("test error")
    sc.assert_mean(error, equals=sigma**2 * (1 + d / (n - d - 1)))


@sc.false_claim(
    "With n ≥ d + 2 inputs x from N(0, I) in d dimensions and labels wᵀx + N(0, σ²), least squares "
    "has expected squared error σ²(1 + d/n) on fresh inputs.",
    domain="5 weights between −3 and 3, n from 15 to 18 and σ from 0.2 to 3",
    twin_of=test_ols_risk_random_design,
)
@given(n=span(15, 18, first=16), w=weights(5, min_d=5), sigma=noise_levels)
def test_fresh_inputs_cost_nothing_extra(n, w, sigma):
    """That is the error for fresh labels at the training inputs, and it is nearly right when n is
    far above d. But fresh inputs also probe directions that the training set happened to cover
    poorly, which raises d/n to d/(n − d − 1).
    """
    error = random_design_errors(n=n, w=w, sigma=sigma, m=5)["test"].named("test error")
    sc.assert_mean(error, equals=sigma**2 * (1 + len(w) / n))
