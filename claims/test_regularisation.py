"""7. Regularisation"""

from math import exp, gamma, inf, sqrt

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import ndtr

import statclaims as sc
from claims.domains import span
from claims.drawing import points_over_curve
from claims.linear_domains import correlations, noise_levels, spectrum, weights, with_length
from simulators.regularisation import (
    lasso_finds_support,
    lasso_fit,
    ridge_bias_and_variance,
    ridge_path,
    ridge_test_errors,
    ridge_under_prior,
    ridge_weights,
)

REGULARIZATION = "CMPUT 267: Regularization"
TRADEOFF = "CMPUT 267: Bias-Variance Tradeoff"

sizes = span(4, 9, first=5)
mild_correlations = span(-0.5, 0.5, first=0.3)
ridge_fits = {
    "lam": span(0, 30, first=2.5),
    "n": sizes,
    "w": weights(4),
    "sigma": noise_levels,
    "rho": correlations,
}


def ridge_theory(n, w, sigma, lam, rho):
    """Ridge's total squared bias Σλ²(vⱼᵀw)²/(sⱼ + λ)² and total variance σ²Σsⱼ/(sⱼ + λ)²."""
    s, v = spectrum(n, len(w), rho)
    return sum((lam * (w @ v) / (s + lam)) ** 2), sigma**2 * sum(s / (s + lam) ** 2)


@sc.claim(
    "For y = Xw + N(0, σ²I) with X fixed and the prior w ~ N(0, σ₀²I), the MAP estimate ŵ is "
    "ridge, the minimiser of ‖y − Xw‖² + λ‖w‖², with λ = σ²/σ₀². Over the prior and the noise, ‖ŵ "
    "− w‖² averages σ²Σ1/(sⱼ + λ), where the sⱼ are the eigenvalues of XᵀX.",
    domain="1 to 4 weights, 4 to 9 rows, σ and σ₀ from 0.2 to 3, and neighbouring features with "
    "correlation from −0.9 to 0.9",
    source=[REGULARIZATION, TRADEOFF],
)
@given(
    sigma0=span(0.2, 3, first=0.4),
    sigma=noise_levels,
    n=sizes,
    d=span(1, 4, first=2),
    rho=correlations,
)
def test_ridge_is_gaussian_map(sigma0, sigma, n, d, rho):
    """MAP stands for maximum a posteriori: the mode of the posterior. Times −2σ², the log-posterior
    is ‖y − Xw‖² + (σ²/σ₀²)‖w‖² plus a constant. The posterior is Gaussian, so its mode is its mean,
    and the error is the trace of its covariance.
    """
    lam = sigma**2 / sigma0**2
    fit = ridge_under_prior(n=n, d=d, sigma=sigma, sigma0=sigma0, lam=lam, rho=rho)
    s, _ = spectrum(n, d, rho)
    sc.assert_mean(fit["squared_error"].named("‖ŵ − w‖²"), equals=sigma**2 * sum(1 / (s + lam)))
    sc.assert_always(fit["gradient"] < 1e-7)


@sc.false_claim(
    "For y = Xw + N(0, σ²I) with X fixed and the prior w ~ N(0, σ₀²I), the MAP estimate is ridge, "
    "the minimiser of ‖y − Xw‖² + λ‖w‖², with λ = σ₀²/σ².",
    domain="2 weights and 6 rows, with σ₀/σ from 0.2 to 0.8 or from 1.2 to 5",
    twin_of=test_ridge_is_gaussian_map,
)
@given(sigma0_over_sigma=st.floats(1.2, 5) | st.floats(0.2, 0.8), sigma=noise_levels)
def test_wider_prior_means_larger_penalty(sigma0_over_sigma, sigma):
    """The penalty is a ratio of the noise variance σ² and the prior variance σ₀², and it is easy to
    recall upside down. A wide prior allows large weights, so it must penalise them less:
    λ = σ²/σ₀².
    """
    sigma0 = sigma0_over_sigma * sigma
    fit = ridge_under_prior(n=6, d=2, sigma=sigma, sigma0=sigma0, lam=sigma0**2 / sigma**2)
    sc.assert_mean(fit["gradient"].named("slope of the log-posterior at ŵ"), equals=0)


wide_designs = {
    "d": span(5, 10, first=6),
    "n": span(1, 4, first=3),
    "sigma0": span(0.2, 3, first=0.4),
}


@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with d > n features, XXᵀ = dI and w ~ N(0, σ₀²I), ridge with "
    "the penalty λ‖w‖² at λ = σ²/σ₀² gives the MAP estimate ŵ, and ‖ŵ − w‖² averages (d − n)σ₀² + "
    "nσ²/(d + λ).",
    domain="d from 5 to 10, n from 1 to 4, and σ and σ₀ from 0.2 to 3",
    source=REGULARIZATION,
    part_of=test_ridge_is_gaussian_map,
)
@given(**wide_designs, sigma=noise_levels)
def test_ridge_with_more_features_than_samples(d, n, sigma0, sigma):
    """Least squares has no single answer here, since XᵀX has d − n eigenvalues of 0. Adding λI
    makes it invertible. The data speak only of the n directions that the rows span, each with
    eigenvalue d. In the other d − n, ridge keeps the prior's mean of 0, and with it the prior's
    whole variance.
    """
    lam = sigma**2 / sigma0**2
    fit = ridge_under_prior(n=n, d=d, sigma=sigma, sigma0=sigma0, lam=lam)
    expected = (d - n) * sigma0**2 + n * sigma**2 / (d + lam)
    sc.assert_mean(fit["squared_error"].named("‖ŵ − w‖²"), equals=expected)
    sc.assert_always(fit["gradient"] < 1e-7)


@sc.false_claim(
    "For n labels y = Xw + N(0, σ²I) with d > n features, XXᵀ = dI and w ~ N(0, σ₀²I), ridge with "
    "the penalty λ‖w‖² at λ = σ²/σ₀² gives an estimate ŵ for which ‖ŵ − w‖² averages at most σ².",
    domain="d from 5 to 10, n from 1 to 4, and σ from 1% to 30% of σ₀",
    twin_of=test_ridge_with_more_features_than_samples,
)
@given(**wide_designs, sigma_over_sigma0=span(0.01, 0.3, first=0.2))
def test_ridge_recovers_more_weights_than_samples(d, n, sigma0, sigma_over_sigma0):
    """Ridge has a single answer even with d > n, and with little noise it fits the labels almost
    exactly, so it seems to have found w. But n labels say nothing of the other d − n directions.
    Each of them adds σ₀² to the error, however small the noise is.
    """
    sigma = sigma_over_sigma0 * sigma0
    fit = ridge_under_prior(n=n, d=d, sigma=sigma, sigma0=sigma0, lam=sigma**2 / sigma0**2)
    sc.assert_mean(fit["squared_error"].named("‖ŵ − w‖²"), at_most=sigma**2)


@sc.claim(
    "For y = Xw + N(0, σ²I) with a fixed X of full column rank, where XᵀX has eigenvalues sⱼ and "
    "unit eigenvectors vⱼ, ridge with the penalty λ‖w‖² has total variance σ²Σsⱼ/(sⱼ + λ)², which "
    "falls with λ, and total squared bias Σλ²(vⱼᵀw)²/(sⱼ + λ)², which rises unless w = 0.",
    domain="1 to 4 weights in [−3, 3], 4 to 9 rows, σ from 0.2 to 3, λ from 0 to 30, and "
    "neighbouring features with correlation from −0.9 to 0.9",
    source=[REGULARIZATION, "CMPUT 267: Question (three values of λ)"],
)
@given(**ridge_fits)
def test_ridge_trades_variance_for_bias(lam, n, w, sigma, rho):
    """Ridge minimises ‖y − Xw‖² + λ‖w‖², and the totals are sums over its weights. Along each
    eigenvector vⱼ, it multiplies the least-squares weight by sⱼ/(sⱼ + λ). That shrinks the noise in
    it, and the signal too.
    """
    squared_bias, variance = ridge_theory(n, w, sigma, lam, rho)
    fit = ridge_bias_and_variance(n=n, w=w, sigma=sigma, lam=lam, rho=rho)
    sc.assert_mean(fit["variance"], equals=variance)
    sc.assert_mean(fit["squared bias"], equals=squared_bias)


@sc.claim(
    "For y = Xw + N(0, σ²I) with a fixed X of full column rank and w ≠ 0, going from least squares "
    "to ridge with a penalty λ > 0, and on to 5λ, strictly lowers the weights' total variance and "
    "strictly raises their total squared bias.",
    domain="1 to 3 weights in [−3, 3], the first at least 1 in size, n from 5 to 8 rows, σ from "
    "0.02 to 0.25, λ from 0.3n to 2n, and neighbouring features with correlation from −0.5 to 0.5",
    part_of=test_ridge_trades_variance_for_bias,
    cases={"quick": 2},
)
@given(
    w=weights(3, lead=1),
    n=span(5, 8, first=5),
    sigma=span(0.02, 0.25, first=0.1),
    lam_per_row=span(0.3, 2, first=0.5),
    rho=mild_correlations,
)
def test_larger_penalty_has_more_bias_and_less_variance(w, n, sigma, lam_per_row, rho):
    """Along an eigenvector of XᵀX with eigenvalue s, ridge multiplies the least-squares weight by
    s/(s + λ). Every such factor starts at 1 and falls as λ grows. The domain keeps the bias large
    enough to be seen through the noise.
    """
    lams = (0.0, n * lam_per_row, 5 * n * lam_per_row)
    fits = {lam: ridge_bias_and_variance(n=n, w=w, sigma=sigma, lam=lam, rho=rho) for lam in lams}
    sc.assert_decreasing({lam: fit["variance"] for lam, fit in fits.items()})
    sc.assert_increasing({lam: fit["squared bias"] for lam, fit in fits.items()})


@sc.claim(
    "For inputs X and labels y with Xᵀy ≠ 0, a larger ridge penalty λ gives a shorter weight "
    "vector and no lower a training error.",
    domain="1 to 4 weights in [−3, 3], 4 to 9 rows, σ from 0.2 to 3, λ from 0 to 30, and "
    "neighbouring features with correlation from −0.9 to 0.9. The second penalty is larger by 0.01 "
    "to 30",
    part_of=test_ridge_trades_variance_for_bias,
    cases={"quick": 2},
)
@given(**ridge_fits, more=span(0.01, 30, first=0.5))
def test_larger_penalty_shortens_the_weights(lam, n, w, sigma, rho, more):
    """Each fit minimises ‖y − Xw‖² + λ‖w‖² for its own λ, so it does better there than the other
    fit. Adding the two inequalities that say so shows that the larger λ has the shorter weights,
    and it can only have paid for them in training error. If Xᵀy = 0, every fit is 0.
    """
    path = ridge_path(n=n, w=w, sigma=sigma, lams=(lam, lam + more), rho=rho)
    length, train = path["squared_length"], path["train"]
    sc.assert_always((length[:, 1] < length[:, 0]).named("shorter weights"))
    sc.assert_always((train[:, 1] >= train[:, 0] - 1e-12).named("no lower a training error"))


@sc.claim(
    "For y = Xw + N(0, σ²I) with a fixed n×d X of full column rank, where XᵀX has eigenvalues sⱼ "
    "and unit eigenvectors vⱼ, ridge with the penalty λ‖w‖² has a mean training error ‖y − Xŵ‖²/n "
    "of σ²(1 − d/n) + Σλ²(σ² + sⱼ(vⱼᵀw)²)/(n(sⱼ + λ)²).",
    domain="1 to 4 weights in [−3, 3], 5 to 9 rows, σ from 0.2 to 3, λ from 0 to 30, and "
    "neighbouring features with correlation from −0.9 to 0.9",
    part_of=test_ridge_trades_variance_for_bias,
)
# With n = d and λ = 0 the training error would be nothing but rounding.
@given(**ridge_fits | {"n": span(5, 9, first=5)})
def test_ridge_pays_in_training_error(lam, n, w, sigma, rho):
    """The first term is the training error of least squares. In direction vⱼ, ridge leaves unfitted
    a further share λ/(sⱼ + λ) of both signal and noise.
    """
    s, v = spectrum(n, len(w), rho)
    unfitted = sum((lam / (s + lam)) ** 2 * (sigma**2 + s * (w @ v) ** 2))
    error = ridge_path(n=n, w=w, sigma=sigma, lams=(lam,), rho=rho)["train"][:, 0]
    expected = sigma**2 * (1 - len(w) / n) + unfitted / n
    sc.assert_mean(error.named("training error"), equals=expected)


def chi2_mean(function, n):
    """E[function(S)] for S ~ χ²(n), by numerical integration."""
    area, _ = quad(lambda s: function(s) * s ** (n / 2 - 1) * exp(-s / 2), 0, inf)
    return area / (2 ** (n / 2) * gamma(n / 2))


@sc.claim(
    "For y = wx + N(0, σ²), with n inputs x ~ N(0, 1) drawn afresh for each data set, ridge with "
    "the penalty λw² has variance σ²E[S/(S + λ)²] + w²Var[S/(S + λ)], where S = Σx² is χ²(n).",
    domain="w from −3 to 3, n from 4 to 7, σ from 0.2 to 3 and λ from 0.5 to 10",
    part_of=test_ridge_trades_variance_for_bias,
    cases={"quick": 2},
)
@given(
    lam=span(0.5, 10, first=2.5),
    n=span(4, 7, first=5),
    w=span(-3, 3, first=2.5),
    sigma=noise_levels,
)
def test_ridge_variance_on_random_designs(lam, n, w, sigma):
    """Given the inputs, the estimate has mean wS/(S + λ) and variance σ²S/(S + λ)². The law of
    total variance adds the variance of that mean, a term that neither a fixed design nor least
    squares has.
    """
    shrinkage = chi2_mean(lambda s: s / (s + lam), n)
    from_inputs = w**2 * chi2_mean(lambda s: (s / (s + lam) - shrinkage) ** 2, n)
    from_noise = sigma**2 * chi2_mean(lambda s: s / (s + lam) ** 2, n)
    fit = ridge_bias_and_variance(n=n, w=(w,), sigma=sigma, lam=lam, redraw=True)
    sc.assert_mean(fit["variance"], equals=from_inputs + from_noise)


@sc.false_claim(
    "For y = wx + N(0, σ²), with n inputs x ~ N(0, 1) drawn afresh for each data set, raising the "
    "ridge penalty λ from 0.1 to 0.5 lowers the estimate's variance, for each w and σ.",
    domain="w from 2 to 5, n from 6 to 10 and σ from 0.01 to 0.1",
    twin_of=test_ridge_variance_on_random_designs,
)
@given(n=span(6, 10, first=8), w=span(2, 5, first=3.0), sigma=span(0.01, 0.1, first=0.05))
def test_ridge_lowers_variance_on_random_designs(n, w, sigma):
    """On a fixed design a larger penalty always lowers the variance, so it seems that it should on
    any. But the amount of shrinkage depends on the inputs, and redrawing them makes it vary. With
    little noise, that adds more variance than the shrinkage removes.
    """
    weak, strong = (
        ridge_bias_and_variance(n=n, w=(w,), sigma=sigma, lam=lam, redraw=True)["variance"]
        for lam in (0.1, 0.5)
    )
    sc.assert_mean(strong.named("variance at λ = 0.5"), at_most=weak.named("variance at λ = 0.1"))


def ridge_and_ols(*, n, w, sigma, lam, rho=0.0):
    """‖ŵ − w‖² for ridge, and for least squares on the same data."""
    error = ridge_path(n=n, w=w, sigma=sigma, lams=(lam, 0.0), rho=rho)["squared_error"]
    return error[:, 0].named("ridge's ‖ŵ − w‖²"), error[:, 1].named("least squares' ‖ŵ − w‖²")


@sc.claim(
    "For y = Xw + N(0, σ²I) with a fixed X of full column rank and w ≠ 0, ridge with the penalty "
    "λ‖w‖² and 0 < λ < 2σ²/‖w‖² has a lower mean ‖ŵ − w‖² than the least-squares value σ²Σ1/sⱼ, "
    "where the sⱼ are the eigenvalues of XᵀX.",
    domain="1 to 4 weights in [−3, 3], the first at least 0.1 in size, 4 to 9 rows, σ from 0.2 to "
    "3, λ from 0.1% to 99.9% of its limit, and neighbouring features with correlation from −0.9 to "
    "0.9",
    source=TRADEOFF,
)
@given(
    share_of_limit=span(0.001, 0.999, first=0.8),
    n=sizes,
    w=weights(4, lead=0.1),
    sigma=noise_levels,
    rho=correlations,
)
def test_some_ridge_beats_ols(share_of_limit, n, w, sigma, rho):
    """Near λ = 0 the variance falls in proportion to λ, while the squared bias grows only as λ².
    Along the unit eigenvector vⱼ, ridge gains λ(2σ² + λσ²/sⱼ − λ(vⱼᵀw)²)/(sⱼ + λ)², which is
    positive in this range.
    """
    lam = share_of_limit * 2 * sigma**2 / float(np.dot(w, w))
    s, v = spectrum(n, len(w), rho)
    gain = sum(lam * (2 * sigma**2 + lam * sigma**2 / s - lam * (w @ v) ** 2) / (s + lam) ** 2)
    ridge, ols = ridge_and_ols(n=n, w=w, sigma=sigma, lam=lam, rho=rho)
    assert gain > 0
    sc.assert_mean((ols - ridge).named("ridge's gain"), equals=gain)
    sc.assert_mean(ols, equals=sigma**2 * sum(1 / s))


@sc.figure(of=test_some_ridge_beats_ols)
def draw_error_against_penalty(ax):
    """Ridge on the one weight w = 1, with σ = 1 and Σx² = 4. It is sure to beat least squares for λ
    in the shaded range, up to 2σ²/w², and it loses once the penalty is much larger.
    """
    lams, curve = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0), np.linspace(0, 5, 100)
    errors = ridge_path(n=4, w=(1.0,), sigma=1.0, lams=lams)["squared_error"].sample(10_000)
    ax.axvspan(0, 2, color="grey", alpha=0.15, linewidth=0)
    ax.axhline(1 / 4, color="grey", linestyle="--", label="least squares")
    points_over_curve(ax, lams, errors.T, curve, (curve**2 + 4) / (4 + curve) ** 2, label="ridge")
    ax.set(xlabel="penalty λ", ylabel="mean (ŵ − w)²")


@sc.claim(
    "For n labels y = Xw + N(0, σ²I), with a fixed X of full column rank and a weak signal 0 < ‖w‖ "
    "≤ 1.5σ/√n, ridge with the penalty λ‖w‖² and 0 < λ ≤ 1.4σ²/‖w‖² has a strictly lower mean ‖ŵ − "
    "w‖² than least squares.",
    domain="1 to 4 weights, n from 4 to 9, σ from 0.2 to 3, ‖w‖ from 0.1 to 1.5 times σ/√n, λ from "
    "1% to 70% of the limit 2σ²/‖w‖², and neighbouring features with correlation from −0.5 to 0.5",
    part_of=test_some_ridge_beats_ols,
    cases={"quick": 2},
)
@given(
    share_of_limit=span(0.01, 0.7, first=0.5),
    signal=span(0.1, 1.5, first=1.2),
    direction=weights(4, lead=0.1),
    n=sizes,
    sigma=noise_levels,
    rho=mild_correlations,
)
def test_ridge_strictly_beats_ols_on_weak_signals(share_of_limit, signal, direction, n, sigma, rho):
    """The gain is largest when ‖w‖ is no more than a standard error σ/√n or so, because shrinking
    then gives up very little signal. Here it is large enough for the simulation to show without a
    formula. A much larger λ can still lose.
    """
    length = signal * sigma / sqrt(n)
    w, lam = with_length(direction, length), share_of_limit * 2 * sigma**2 / length**2
    ridge, ols = ridge_and_ols(n=n, w=w, sigma=sigma, lam=lam, rho=rho)
    sc.assert_mean(ridge, below=ols)


@sc.false_claim(
    "For y = Xw + N(0, σ²I) with a fixed X of full column rank, ridge with the penalty λ‖w‖² has a "
    "mean ‖ŵ − w‖² no higher than that of least squares, for each λ > 0.",
    domain="λ from 10 to 100, 1 to 4 weights with the first at least 1 in size, 10 rows and σ from "
    "0.1 to 0.4",
    twin_of=test_some_ridge_beats_ols,
)
@given(lam=st.floats(10, 100), w=weights(4, lead=1), sigma=st.floats(0.1, 0.4))
def test_every_ridge_beats_ols(lam, w, sigma):
    """A small enough penalty always helps, which suggests that any penalty does. But the variance
    saved is at most that of least squares, while the squared bias grows towards ‖w‖². With a strong
    signal and a large λ, the bias costs far more.
    """
    ridge, ols = ridge_and_ols(n=10, w=w, sigma=sigma, lam=lam)
    sc.assert_mean(ridge, at_most=ols)


def errors_on_fresh_data(*, lam, n, d, length, sigma):
    """The test errors of ridge and of least squares, for d equal weights with ‖w‖ = length."""
    w = with_length((1,) * d, length)
    error = ridge_test_errors(n=n, w=w, sigma=sigma, lams=(lam, 0.0))
    return error[:, 0].named("ridge's test error"), error[:, 1].named("least squares' test error")


# λ‖w‖²/σ² is at most 5.2 here, and 2d at least 8.
noisy_fits = {
    "lam": span(0.5, 8, first=3.0),
    "n": span(5, 6, first=5),
    "d": span(4, 5, first=4),
    "length": span(0.4, 1.2, first=1.2),
    "sigma": span(1.5, 3, first=1.5),
}


@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI and d weights, ridge with the penalty λ‖w‖² has "
    "expected squared error σ² + (λ²‖w‖² + ndσ²)/(n + λ)² on a fresh example with x ~ N(0, I). "
    "That is below the test error of least squares if 0 < λ ≤ 2dσ²/‖w‖².",
    domain="4 or 5 equal weights with ‖w‖ from 0.4 to 1.2, n of 5 or 6, σ from 1.5 to 3 and λ from "
    "0.5 to 8",
    source=REGULARIZATION,
    part_of=test_some_ridge_beats_ols,
)
@given(**noisy_fits)
def test_regularisation_lowers_test_error(lam, n, d, length, sigma):
    """On such an example, weights ŵ have expected squared error σ² + ‖ŵ − w‖². Ridge adds the
    squared bias λ²‖w‖²/(n + λ)², but cuts the variance from dσ²/n to ndσ²/(n + λ)². The sum is
    least at λ = dσ²/‖w‖², so more features or more noise call for a larger penalty.
    """
    ridge, ols = errors_on_fresh_data(lam=lam, n=n, d=d, length=length, sigma=sigma)
    weight_error = (lam**2 * length**2 + n * d * sigma**2) / (n + lam) ** 2
    sc.assert_mean(ridge, equals=sigma**2 + weight_error)
    sc.assert_mean(ridge, below=ols)


@sc.false_claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, least squares has an expected squared error on "
    "a fresh example with x ~ N(0, I) that no ridge penalty λ > 0 improves on.",
    domain="4 or 5 equal weights with ‖w‖ from 0.4 to 1.2, n of 5 or 6, σ from 1.5 to 3 and λ from "
    "0.5 to 8",
    twin_of=test_regularisation_lowers_test_error,
)
@given(**noisy_fits)
def test_best_training_fit_has_lowest_test_error(lam, n, d, length, sigma):
    """The model is right, and least squares is unbiased and has the lowest training error, so a
    penalty seems able only to harm it. But part of its fit is to the noise. A moderate penalty
    gives up more of that than of the signal, and predicts better.
    """
    ridge, ols = errors_on_fresh_data(lam=lam, n=n, d=d, length=length, sigma=sigma)
    sc.assert_mean(ols, at_most=ridge)


@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, the MAP estimate, which minimises ‖y − Xw‖² + "
    "λ‖w‖², has bias −λw/(n + λ). With λ held fixed, that goes to 0 as n grows.",
    domain="1 to 4 weights in [−3, 3], n from 4 to 30, σ from 0.2 to 3 and λ from 0 to 50",
    source="CMPUT 267: Bias of MAP goes to zero with more samples",
)
@given(n=span(4, 30, first=8), lam=span(0, 50, first=10.0), w=weights(4), sigma=noise_levels)
def test_map_bias_vanishes_with_n(n, lam, w, sigma):
    """The estimate is Xᵀy/(n + λ), and Xᵀy has mean nw. The loss is a sum that grows with n while
    the penalty stays put, so the data come to outweigh the prior.
    """
    truth = np.array(w)
    error = ridge_weights(n=n, w=w, sigma=sigma, lam=lam) - truth
    sc.assert_mean(error.named("ŵ − w"), equals=-lam * truth / (n + lam))


def shortfall(*, n, w, sigma, lam):
    """How far the MAP estimate falls short of w, along w. Its mean is the length of the bias."""
    truth = np.array(w)
    fits = ridge_weights(n=n, w=w, sigma=sigma, lam=lam)
    return ((truth - fits) @ truth / np.linalg.norm(truth)).named("shortfall of ŵ along w")


@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, w ≠ 0 and a fixed ridge penalty λ > 0, more "
    "samples make the MAP estimate's bias strictly smaller, though never 0.",
    domain="1 to 3 weights in [−3, 3], the first at least 1 in size, σ from 0.1 to 0.6 and λ from "
    "2 to 20, at sizes n, 2n and 4n with n from 3 to 6",
    part_of=test_map_bias_vanishes_with_n,
    cases={"quick": 2},
)
@given(
    n=span(3, 6, first=4),
    lam=span(2, 20, first=10.0),
    w=weights(3, lead=1),
    sigma=span(0.1, 0.6, first=0.4),
)
def test_map_bias_is_smaller_at_larger_n(n, lam, w, sigma):
    """The bias points from w towards 0, and its length λ‖w‖/(n + λ) falls with every sample."""
    bias = {size: shortfall(n=size, w=w, sigma=sigma, lam=lam) for size in (n, 2 * n, 4 * n)}
    sc.assert_decreasing(bias)
    sc.assert_mean(bias[4 * n], above=0)


# Little noise and a large first weight, so that the slope is resolved to 0.01 in every profile.
faint_priors = {
    "n": span(3, 5, first=3),
    "lam": span(0.1, 0.3, first=0.3),
    "w": weights(3, lead=1),
    "sigma": span(0.0005, 0.002, first=0.001),
}


@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, w ≠ 0 and a fixed ridge penalty λ > 0, the MAP "
    "estimate's bias falls nearly like 1/n once n ≥ 10λ: the log-log slope of its length against n "
    "is between −1 and −0.9.",
    domain="1 to 3 weights in [−3, 3], the first at least 1 in size, σ from 0.0005 to 0.002 and λ "
    "from 0.1 to 0.3, at sizes n, 2n and 4n with n from 3 to 5",
    part_of=test_map_bias_vanishes_with_n,
    cases={"quick": 2},
)
@given(**faint_priors)
def test_map_bias_falls_like_one_over_n(n, lam, w, sigma):
    """The penalty's weight in the average loss is λ/n. On logarithmic axes the bias has the slope
    −n/(n + λ), which from n = 10λ on lies between −1 and −0.9.
    """
    bias = {size: shortfall(n=size, w=w, sigma=sigma, lam=lam) for size in (n, 2 * n, 4 * n)}
    sc.assert_rate(bias, at_least=-1, at_most=-0.9)


@sc.false_claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, w ≠ 0 and a fixed ridge penalty λ > 0, the MAP "
    "estimate's bias falls nearly like 1/√n once n ≥ 10λ: the log-log slope of its length against "
    "n is between −0.6 and −0.4.",
    domain="λ from 0.1 to 0.3, at sizes n and 2n with n from 3 to 5",
    twin_of=test_map_bias_vanishes_with_n,
)
@given(**faint_priors)
def test_map_bias_falls_like_root_n(n, lam, w, sigma):
    """So many errors in statistics fall like 1/√n that the bias seems bound to as well. That rate
    comes from averaging noise, and the bias has no noise in it. It is the penalty's share λ/(n + λ)
    of the true weights, which falls like 1/n.
    """
    bias = {size: shortfall(n=size, w=w, sigma=sigma, lam=lam) for size in (n, 2 * n)}
    sc.assert_rate(bias, at_least=-0.6, at_most=-0.4)


@sc.false_claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, the minimiser of ‖y − Xw‖²/n + λ‖w‖² has bias "
    "−λw/(n + λ). With λ held fixed, that goes to 0 as n grows.",
    domain="n from 4 to 30, λ from 1 to 20, and 1 to 3 weights with the first at least 1 in size",
    twin_of=test_map_bias_vanishes_with_n,
)
@given(n=span(4, 30, first=8), lam=st.floats(1, 20), w=weights(3, lead=1), sigma=noise_levels)
def test_bias_vanishes_with_unscaled_penalty(n, lam, w, sigma):
    """Averaging the loss looks like a harmless change of scale, as it is when there is no penalty.
    But dividing only the loss by n is the same as multiplying λ by n, so the bias stays at
    −λw/(1 + λ) for ever.
    """
    bias = shortfall(n=n, w=w, sigma=sigma, lam=n * lam)
    sc.assert_mean(bias, equals=lam * np.linalg.norm(w) / (n + lam))


@sc.figure(of=test_map_bias_vanishes_with_n)
def draw_map_bias_against_n(ax):
    """The bias of the MAP estimate of w = 1, with σ = 1. It fades for any fixed λ, but not when
    the penalty grows with n, as it does if only the loss is averaged.
    """
    ns, curve = [1, 2, 5, 10, 20, 50, 100, 200, 500], np.geomspace(1, 500, 100)
    for label, lam in [
        ("λ = 2", lambda n: 2),
        ("λ = 20", lambda n: 20),
        ("λ = 2n", lambda n: 2 * n),
    ]:
        fits = [ridge_weights(n=n, w=(1.0,), sigma=1.0, lam=lam(n)).sample(400) for n in ns]
        errors = [fit[:, 0] - 1 for fit in fits]
        points_over_curve(ax, ns, errors, curve, -lam(curve) / (curve + lam(curve)), label=label)
    ax.set(xscale="log", xlabel="number of samples n", ylabel="bias of ŵ", ylim=(-1.35, 0.05))
    ax.legend(loc="lower center", ncols=2, fontsize="small")


def chance_of_zero(z, scaled_lam):
    """P(|Z + z| ≤ scaled_lam) for a standard normal Z."""
    return ndtr(scaled_lam - np.array(z)) - ndtr(-scaled_lam - np.array(z))


# Weights and λ are drawn in standard errors, which keeps every probability away from 0 and 1.
@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, the lasso, which minimises ½‖y − Xw‖² + λ‖w‖₁, "
    "sets weight j to exactly 0 with probability Φ((λ − nwⱼ)/(σ√n)) − Φ((−λ − nwⱼ)/(σ√n)), where Φ "
    "is the standard normal distribution function.",
    domain="1 to 4 weights, each within 3σ/√n of 0, n from 4 to 9, σ from 0.2 to 3, and λ from 0.6 "
    "to 2.5 times σ√n",
    source=REGULARIZATION,
)
@given(scaled_lam=span(0.6, 2.5, first=1.2), z=weights(4), n=sizes, sigma=noise_levels)
def test_lasso_zeroes_coefficients(scaled_lam, z, n, sigma):
    """The penalty λ|wⱼ| has a corner at 0, which holds the weight there unless the data pull with a
    force |xⱼᵀy| above λ, where xⱼ is column j of X. That pull is N(nwⱼ, nσ²).
    """
    w = tuple(zj * sigma / sqrt(n) for zj in z)
    fits = lasso_fit(n=n, w=w, sigma=sigma, lam=scaled_lam * sigma * sqrt(n))["weights"]
    sc.assert_probability(np.equal(fits, 0).named("ŵⱼ = 0"), equals=chance_of_zero(z, scaled_lam))


@sc.figure(of=test_lasso_zeroes_coefficients)
def draw_zeros_against_penalty(ax):
    """How often the lasso sets a weight to exactly 0, with σ = 1 and XᵀX = 4I. A useless weight
    goes first, and a larger penalty removes a real one too.
    """
    w, lams, curve = (0.0, 1.5), np.linspace(0, 10, 11).tolist(), np.linspace(0, 10, 100)
    zeros = [lasso_fit(n=4, w=w, sigma=1.0, lam=lam)["weights"].sample(500) == 0 for lam in lams]
    for j, w_j in enumerate(w):
        theory = chance_of_zero(2 * w_j, curve / 2)
        points_over_curve(ax, lams, [z[:, j] for z in zeros], curve, theory, label=f"wⱼ = {w_j:g}")
    ax.set(xlabel="penalty λ", ylabel="chance that ŵⱼ = 0", ylim=(-0.05, 1.4), yticks=[0, 0.5, 1])
    ax.legend(loc="upper center", ncols=2, fontsize="small")


@sc.claim(
    "At the minimiser ŵ of ½‖y − Xw‖² + λ‖w‖₁, each column xⱼ of X has xⱼᵀ(y − Xŵ) = λ·sign(ŵⱼ) if "
    "ŵⱼ ≠ 0, and |xⱼᵀ(y − Xŵ)| ≤ λ if ŵⱼ = 0.",
    domain="1 to 3 weights in [−3, 3], 4 to 9 rows, noise with σ from 0.2 to 3, λ from 0.1 to 10, "
    "and neighbouring features with correlation from −0.5 to 0.5, to within 10⁻⁴",
    part_of=test_lasso_zeroes_coefficients,
    cases={"quick": 2},
)
@given(
    lam=span(0.1, 10, first=2.5), n=sizes, w=weights(3), sigma=noise_levels, rho=mild_correlations
)
def test_lasso_balances_pull_and_penalty(lam, n, w, sigma, rho):
    """The residual pulls on weight j with the force xⱼᵀ(y − Xŵ). Away from 0 the penalty pulls back
    with a constant force λ, and the two must cancel. At 0, its corner resists any force up to λ.
    """
    fit = lasso_fit(n=n, w=w, sigma=sigma, lam=lam, rho=rho)
    held_at_zero = np.equal(fit["weights"], 0) & (abs(fit["pull"]) <= lam + 1e-4)
    balanced = abs(fit["pull"] - lam * np.sign(fit["weights"])) <= 1e-4
    sc.assert_always((held_at_zero | balanced).named("weight is optimal"))


@sc.false_claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, ridge, which minimises ‖y − Xw‖² + λ‖w‖², sets "
    "a weight whose true value is 0 to exactly 0 with probability 2Φ(λ/(σ√n)) − 1, where Φ is the "
    "standard normal distribution function.",
    domain="w = (1, 0), n from 2 to 20, σ from 0.2 to 3, and λ from 0.6 to 2.5 times σ√n",
    twin_of=test_lasso_zeroes_coefficients,
)
@given(scaled_lam=span(0.6, 2.5, first=1.2), n=span(2, 20, first=8), sigma=noise_levels)
def test_ridge_zeroes_coefficients(scaled_lam, n, sigma):
    """Both penalties pull weights towards 0, so both seem able to select features. But ridge's
    penalty is flat at 0, with no corner to hold a weight there. It only scales the least-squares
    weight down, and that is exactly 0 with probability 0.
    """
    fits = ridge_weights(n=n, w=(1.0, 0.0), sigma=sigma, lam=scaled_lam * sigma * sqrt(n))
    sc.assert_probability(
        np.equal(fits[:, 1], 0).named("ŵ₂ = 0"), equals=chance_of_zero(0, scaled_lam)
    )


def chance_of_support(r, scaled_lam, margin):
    """The chance that both real weights survive and the useless one stays out."""
    tau = np.sqrt(1 - 2 * r**2)
    stays_out = ndtr(scaled_lam * (1 - 2 * r) / tau) - ndtr(-scaled_lam * (1 + 2 * r) / tau)
    return ndtr(margin) ** 2 * stays_out


def finds_support(*, n, r, sigma, scaled_lam, margin):
    """The lasso's success, with λ = scaled_lam·σ√n and nβ = λ + margin·σ√n."""
    unit = sigma * sqrt(n)
    return lasso_finds_support(
        n=n, r=r, beta=(scaled_lam + margin) * unit / n, sigma=sigma, lam=scaled_lam * unit
    ).named("signs are (0, +, +)")


small_samples = {"n": span(3, 10, first=5), "sigma": noise_levels}


# The formula holds up to r = 1/√2, where the columns become dependent and descent stalls.
@sc.claim(
    "A useless feature has correlation r with each of two orthogonal ones of weight β > 0, in n "
    "samples with Σx² = n for each feature and noise N(0, σ²). For 0 ≤ r < 1/√2, the lasso, "
    "minimising ½‖y − Xw‖² + λ‖w‖₁, finds the signs (0, +, +) with probability Φ((nβ − "
    "λ)/(σ√n))²·[Φ(λ(1 − 2r)/τ) − Φ(−λ(1 + 2r)/τ)], where τ = σ√(n(1 − 2r²)) and Φ is the standard "
    "normal distribution function.",
    domain="r from 0 to 0.62, n from 3 to 10 and σ from 0.2 to 3. In units of σ√n, λ is from 0.3 "
    "to 2, and nβ exceeds it by 0 to 3",
    source=REGULARIZATION,
)
@given(
    r=span(0, 0.62, first=0.3),
    scaled_lam=span(0.3, 2, first=1.2),
    margin=span(0, 3, first=1.5),
    **small_samples,
)
def test_lasso_support_needs_weak_correlation(r, scaled_lam, margin, n, sigma):
    """Both real weights must survive the threshold. Shrinking them leaves a residual that pulls on
    the useless feature with force N(2rλ, τ²), independently, and that must stay within ±λ.
    """
    found = finds_support(n=n, r=r, sigma=sigma, scaled_lam=scaled_lam, margin=margin)
    sc.assert_probability(found, equals=chance_of_support(r, scaled_lam, margin))


@sc.figure(of=test_lasso_support_needs_weak_correlation)
def draw_support_against_correlation(ax):
    """How often the lasso finds the right signs, with n = 4, σ = 1 and a strong signal. A larger
    penalty helps while r is below ½, and hurts beyond it.
    """
    rs, curve = [0.0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6], np.linspace(0, 0.62, 100)
    for lam in (2, 12):
        setting = {"scaled_lam": lam / 2, "margin": 4}
        found = [finds_support(n=4, r=r, sigma=1.0, **setting).sample(400) for r in rs]
        theory = chance_of_support(curve, **setting)
        points_over_curve(ax, rs, found, curve, theory, label=f"λ = {lam}")
    ax.axvline(0.5, color="grey", linestyle=":")
    ax.set(xlabel="correlation r with the real features", ylabel="chance of signs (0, +, +)")


strong_signals = {"scaled_lam": st.floats(12, 50), "margin": st.floats(4, 50), **small_samples}


@sc.claim(
    "A useless feature has correlation r with each of two orthogonal ones of weight β > 0, in n "
    "samples with Σx² = n for each feature and noise N(0, σ²). For 0 ≤ r ≤ 0.4, λ ≥ 12σ√n and nβ ≥ "
    "λ + 4σ√n, the lasso, minimising ½‖y − Xw‖² + λ‖w‖₁, finds the signs (0, +, +) more than 98% "
    "of the time.",
    domain="r from 0 to 0.4, n from 3 to 10 and σ from 0.2 to 3. In units of σ√n, λ is from 12 to "
    "50, and nβ exceeds it by 4 to 50",
    part_of=test_lasso_support_needs_weak_correlation,
)
@given(r=span(0, 0.4, first=0.4), **strong_signals)
def test_lasso_succeeds_under_weak_correlation(r, scaled_lam, margin, n, sigma):
    """Shrinking the two real weights leaves a residual that pulls on the useless feature with mean
    force 2rλ. Below r = ½ that is inside the threshold λ, by a margin that grows with λ.
    """
    found = finds_support(n=n, r=r, sigma=sigma, scaled_lam=scaled_lam, margin=margin)
    sc.assert_probability(found, above=0.98)


@sc.claim(
    "A useless feature has correlation r with each of two orthogonal ones of weight β > 0, in n "
    "samples with Σx² = n for each feature and noise N(0, σ²). For ½ ≤ r < 1/√2 and each β and λ, "
    "the lasso, minimising ½‖y − Xw‖² + λ‖w‖₁, finds the signs (0, +, +) at most half of the time.",
    domain="r from 0.5 to 0.62, n from 3 to 10 and σ from 0.2 to 3. In units of σ√n, λ is from "
    "0.1 to 50, and nβ exceeds it by 0 to 50",
    part_of=test_lasso_support_needs_weak_correlation,
)
@given(
    r=span(0.5, 0.62, first=0.55),
    scaled_lam=span(0.1, 50, first=3.0),
    margin=span(0, 50, first=5.0),
    **small_samples,
)
def test_lasso_fails_under_strong_correlation(r, scaled_lam, margin, n, sigma):
    """Shrinking the two real weights leaves a residual that pulls on the useless feature with mean
    force 2rλ. From r = ½ that reaches the threshold λ, so raising λ cannot help.
    """
    found = finds_support(n=n, r=r, sigma=sigma, scaled_lam=scaled_lam, margin=margin)
    sc.assert_probability(found, at_most=0.5)


@sc.false_claim(
    "A useless feature has correlation r with each of two orthogonal ones of weight β > 0, in n "
    "samples with Σx² = n for each feature and noise N(0, σ²). For 0 ≤ r ≤ 0.6, λ ≥ 12σ√n and nβ ≥ "
    "λ + 4σ√n, the lasso, minimising ½‖y − Xw‖² + λ‖w‖₁, finds the signs (0, +, +) more than 98% "
    "of the time.",
    domain="r from 0.5 to 0.6 and n from 3 to 10. In units of σ√n, λ is from 12 to 50, and nβ "
    "exceeds it by 4 to 50",
    twin_of=test_lasso_support_needs_weak_correlation,
)
@given(r=span(0.5, 0.6, first=0.55), **strong_signals)
def test_lasso_succeeds_under_any_correlation(r, scaled_lam, margin, n, sigma):
    """A strong signal and a large penalty do overcome the noise, which seems to be the only
    obstacle. But once the useless feature has correlation r > ½ with both real ones, it can stand
    in for part of the pair at a lower penalty. The lasso then picks it even with no noise.
    """
    found = finds_support(n=n, r=r, sigma=sigma, scaled_lam=scaled_lam, margin=margin)
    sc.assert_probability(found, above=0.98)
