"""8. Bias, variance and double descent"""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Polynomial

import statclaims as sc
from claims.domains import locations, span
from claims.drawing import points_over_curve
from claims.linear_domains import noise_levels, weights, with_length
from simulators.bias_variance import (
    interpolator_errors,
    min_norm_risk,
    polynomial_errors,
    polynomial_fits,
    relu_excess_risk,
    shrunk_mean,
)

DISCUSSION = "CPSC 340: Variance-bias trade-off (traditional discussion)"
DOUBLE_DESCENT = "CPSC 340: Variance-bias trade-off (double descent, benign overfitting)"
TRADEOFF = "CMPUT 267: Bias-Variance Tradeoff"

label_counts = span(1, 20, first=3)


@sc.claim(
    "Expected squared test error is squared bias plus variance plus noise: for the prediction c·ȳ "
    "from n independent labels with mean f and variance σ², it is (1 − c)²f² + c²σ²/n + σ².",
    domain="normal labels, f from −10 to 10, c from 0.05 to 1.5, n from 1 to 20 and σ from 0.2 to "
    "3",
    source=[DISCUSSION, TRADEOFF],
)
@given(c=span(0.05, 1.5, first=0.7), f=locations, n=label_counts, sigma=noise_levels)
def test_bias_variance_noise_decomposition(c, f, n, sigma):
    """The prediction ŷ is a constant c times the training labels' average ȳ, and y is a fresh
    label.

    The miss y − ŷ is the sum of the test noise, the constant f − Eŷ and the fluctuation Eŷ − ŷ. The
    first and last are independent with mean 0, so the cross terms of the square vanish.
    """
    bias, variance = (c - 1) * f, c**2 * sigma**2 / n
    fit = shrunk_mean(f=f, c=c, n=n, sigma=sigma)
    sc.assert_mean(fit["prediction"], equals=f + bias)
    sc.assert_variance(fit["prediction"], equals=variance)
    sc.assert_mean(fit["test error"], equals=bias**2 + variance + sigma**2)


@sc.false_claim(
    "For a prediction ŷ of an independent label y with mean f and variance σ², the expected "
    "squared error is the bias Eŷ − f, plus the variance of ŷ, plus σ².",
    domain="ŷ = c·ȳ from 1 to 20 normal labels, with f from −10 to −5, c from 0.05 to 0.5 and σ "
    "from 0.2 to 2",
    twin_of=test_bias_variance_noise_decomposition,
)
@given(
    f=span(-10, -5, first=-6.0),
    c=span(0.05, 0.5, first=0.4),
    n=label_counts,
    sigma=span(0.2, 2, first=0.6),
)
def test_bias_enters_unsquared(f, c, n, sigma):
    """The three terms are often called bias, variance and noise for short, which invites adding the
    bias itself. The first term is really its square, (Eŷ − f)². The bias alone can be negative, and
    is not even in the units of a squared error.
    """
    error = shrunk_mean(f=f, c=c, n=n, sigma=sigma)["test error"]
    sc.assert_mean(error, equals=(c - 1) * f + c**2 * sigma**2 / n + sigma**2)


@sc.false_claim(
    "Let ȳ be the average of n independent labels with mean f and variance σ². For a fixed test "
    "label y, the mean of (y − ȳ)² over training sets is σ²/n + σ².",
    domain="normal labels, y = f + zσ with z from −0.5 to 0.5 or 1.5 to 3, f from −10 to 10, n "
    "from 1 to 20 and σ from 0.2 to 3",
    twin_of=test_bias_variance_noise_decomposition,
)
@given(
    f=locations,
    z=span(1.5, 3, first=2.0) | st.floats(-0.5, 0.5),
    n=label_counts,
    sigma=noise_levels,
)
def test_decomposition_averages_training_sets_only(f, z, n, sigma):
    """Bias and variance are averages over training sets, so that can seem to be the only average
    needed. But the noise term is an average over the test label. For one fixed label f + zσ, the
    unbiased prediction ȳ has error σ²/n + z²σ², and only averaging z² turns that into σ²/n + σ².
    """
    prediction = shrunk_mean(f=f, c=1.0, n=n, sigma=sigma)["prediction"]
    error = ((f + z * sigma - prediction) ** 2).named("squared error")
    sc.assert_mean(error, equals=sigma**2 / n + sigma**2)


def unexplained(truth, degree, n):
    """b²: the mean square of what no polynomial of this degree can fit of f, at the n points."""
    x = np.linspace(-1, 1, n)
    f = Polynomial(truth)(x)
    return np.mean((f - Polynomial.fit(x, f, degree, domain=(-1, 1))(x)) ** 2)


polynomial_data = {
    "truth": weights(5, min_d=4),
    "k": span(0, 6, first=2),
    "n": span(7, 13, first=8),
    "sigma": span(0.1, 3, first=0.3),
}


@sc.claim(
    "Fit a polynomial of degree k by least squares to labels f(x) + N(0, σ²) at n > k distinct "
    "fixed points. Averaged over them, it has variance σ²(k + 1)/n and squared bias ‖(I − "
    "H)f‖²/n, where H projects onto such polynomials.",
    domain="f with 4 or 5 coefficients in [−3, 3], σ from 0.1 to 3, k from 0 to 6, and 7 to 13 "
    "evenly spaced points of [−1, 1]",
    source=[
        "CMPUT 267: Linear Regression",
        TRADEOFF,
        "CPSC 340: Variance-bias trade-off (traditional)",
    ],
)
@given(**polynomial_data)
def test_polynomial_degree_tradeoff(truth, k, n, sigma):
    """Polynomial regression is linear regression on 1, x, …, xᵏ, so the fit is Hy. It keeps the
    noise in k + 1 of the n directions, and loses whatever part of f lies outside them.
    """
    error = polynomial_errors(truth=truth, k=k, n=n, sigma=sigma)
    sc.assert_mean(error["variance"], equals=sigma**2 * (k + 1) / n)
    sc.assert_mean(error["squared bias"], equals=unexplained(truth, k, n))


@sc.claim(
    "For a polynomial fitted by least squares at fixed points, raising the degree never raises "
    "the squared bias averaged over those points.",
    domain="a truth with 4 or 5 coefficients in [−3, 3], normal noise of standard deviation 0.1 "
    "to 3, a step from degree k to k + 1 with k from 0 to 3, and 7 to 13 evenly spaced points of "
    "[−1, 1]",
    part_of=test_polynomial_degree_tradeoff,
)
@given(**polynomial_data | {"k": span(0, 3, first=1)})
def test_higher_degree_never_adds_bias(truth, k, n, sigma):
    """The larger family contains the smaller, so it comes at least as close to the truth. At any
    single point the bias can still rise.
    """
    lower = polynomial_errors(truth=truth, k=k, n=n, sigma=sigma)["squared bias"]
    higher = polynomial_errors(truth=truth, k=k + 1, n=n, sigma=sigma)["squared bias"]
    higher = higher.named("squared bias at degree k + 1")
    sc.assert_mean(higher, at_most=lower.named("squared bias at degree k"))
    sc.assert_mean(higher, equals=unexplained(truth, k + 1, n))


realisable_fits = {"truth": weights(4), "n": span(7, 11, first=8), "sigma": noise_levels}
REALISABLE = "a truth with 1 to 4 coefficients in [−3, 3], σ from 0.2 to 3, and 7 to 11 points"


@sc.claim(
    "If the labels are a polynomial of degree at most k plus N(0, σ²), the least-squares fit of "
    "degree k at n > k distinct fixed points has no bias, and its mean error on fresh labels "
    "there is σ²(1 + (k + 1)/n).",
    domain=f"{REALISABLE}, with k from 3 to 6",
    part_of=test_polynomial_degree_tradeoff,
)
@given(k=span(3, 6, first=4), **realisable_fits)
def test_true_degree_has_no_bias(k, truth, n, sigma):
    """The truth is in the family itself, so projecting onto the family leaves it unchanged. Only
    the noise and the variance remain.
    """
    error = polynomial_errors(truth=truth, k=k, n=n, sigma=sigma)
    sc.assert_mean(error["test error"], equals=sigma**2 * (1 + (k + 1) / n))
    sc.assert_mean(error["squared bias"], equals=0)


@sc.false_claim(
    "For a polynomial fitted by least squares to noisy labels at fixed points, raising the degree "
    "never raises the mean error on fresh labels at those points.",
    domain=f"{REALISABLE}, at degrees 3 and 6",
    twin_of=test_polynomial_degree_tradeoff,
)
@given(**realisable_fits)
def test_higher_degree_always_predicts_better(truth, n, sigma):
    """A higher degree never fits the training data worse, and never adds to the mean squared bias.
    But each extra term adds σ²/n of variance, for n points with noise variance σ². Once the bias
    has gone, that is pure loss.
    """
    enough, too_many = (
        polynomial_errors(truth=truth, k=k, n=n, sigma=sigma)["test error"].named(
            f"test error at degree {k}"
        )
        for k in (3, 6)
    )
    sc.assert_mean(too_many, at_most=enough)


@sc.figure(of=test_polynomial_degree_tradeoff)
def draw_errors_against_degree(ax):
    """Fitting the cubic 4x³ − 3x at 15 points, with σ = 0.5. Training error only falls; test error
    is least at degree 3, where the bias has gone and further terms add only variance.
    """
    truth, n, sigma, degrees = (0.0, -3.0, 0.0, 4.0), 15, 0.5, np.arange(13)
    errors = [
        polynomial_errors(truth=truth, k=int(k), n=n, sigma=sigma).sample(400) for k in degrees
    ]
    floor = np.array([unexplained(truth, k, n) for k in degrees]) + sigma**2
    for name, label, sign in [("test error", "test", 1), ("training error", "training", -1)]:
        theory = floor + sign * sigma**2 * (degrees + 1) / n
        points_over_curve(ax, degrees, [e[name] for e in errors], degrees, theory, label=label)
    ax.axhline(sigma**2, color="grey", linewidth=0.8)
    ax.set(xlabel="degree k", ylabel="mean squared error", ylim=(0, None))


@sc.claim(
    "Fit least squares on p linearly independent features at n fixed points, with noise variance "
    "σ² and mean squared bias b². On average, test less training error is E_{gap} = 2σ²p/n, the "
    "best possible test error is E_{best} = σ², and training error less that is E_{model} = b² − "
    "σ²p/n.",
    domain="a truth with 4 or 5 coefficients in [−3, 3], σ from 0.1 to 3, polynomial fits with p "
    "from 1 to 7, and 7 to 13 evenly spaced points of [−1, 1]",
    source=DISCUSSION,
)
@given(
    truth=polynomial_data["truth"],
    p=span(1, 7, first=3),
    n=polynomial_data["n"],
    sigma=polynomial_data["sigma"],
)
def test_gap_model_noise_split(truth, p, n, sigma):
    """Errors are mean squares over the n points, and the test labels are drawn afresh there. The
    three terms add up to the test error.

    The fit keeps the training noise in p of the n directions. That helps on the training labels and
    hurts on fresh ones, so the two errors are b² + σ², minus and plus σ²p/n.
    """
    error = polynomial_errors(truth=truth, k=p - 1, n=n, sigma=sigma)
    gap = (error["test error"] - error["training error"]).named("test less training error")
    model = (error["training error"] - error["best error"]).named("training less best error")
    sc.assert_mean(gap, equals=2 * sigma**2 * p / n)
    sc.assert_mean(model, equals=unexplained(truth, p - 1, n) - sigma**2 * p / n)
    sc.assert_mean(error["best error"], equals=sigma**2)


@sc.false_claim(
    "The mean training error of a least-squares fit is at least the best possible test error, "
    "which is the noise variance σ².",
    domain=f"{REALISABLE}, with a cubic fit",
    twin_of=test_gap_model_noise_split,
)
@given(**realisable_fits)
def test_model_error_is_never_negative(truth, n, sigma):
    """No model can beat E_{best} = σ², so it looks like a floor for training error too, and
    E_{model} looks non-negative. It is a floor only on fresh labels. A model with p weights and no
    bias also fits some of the noise at its n points, and its mean training error is σ²p/n lower.
    """
    error = polynomial_errors(truth=truth, k=3, n=n, sigma=sigma)
    sc.assert_mean(error["training error"], at_least=error["best error"])


@sc.false_claim(
    "In the split of test error into squared bias, variance and noise, four times as many "
    "training points cut the noise term by a fifth or more.",
    domain="a truth with 1 to 3 coefficients in [−3, 3], noise of standard deviation σ from 0.2 "
    "to 3, and a quadratic fit to 4n points with n from 4 to 8",
    twin_of=test_gap_model_noise_split,
)
@given(truth=weights(3), n=span(4, 8, first=5), sigma=noise_levels)
def test_noise_shrinks_with_more_data(truth, n, sigma):
    """Test error does fall with more data, as if the noise were fading. What shrinks is the
    variance of the fit. The noise belongs to the test label, and is σ² for every n and model.
    """
    noise = polynomial_errors(truth=truth, k=2, n=4 * n, sigma=sigma)["best error"]
    sc.assert_mean(noise.named("noise term with 4n points"), at_most=0.8 * sigma**2)


def double_descent_risk(n, p, w, sigma):
    """The mean test MSE of the minimum-norm fit to the first p features, for |p − n| ≥ 2."""
    seen = sum(wj**2 for wj in w[:p])
    floor = sigma**2 + sum(wj**2 for wj in w[p:])
    if p < n:
        return floor * (1 + p / (n - p - 1))
    return seen * (1 - n / p) + floor * (1 + n / (p - n - 1))


def fading_weights(size, length, decay):
    """`size` weights in geometric progression, of the given Euclidean length."""
    return with_length(decay ** np.arange(size), length)


# The mean is infinite for |p − n| ≤ 1, and its tails are too heavy to average until about 10.
few, many = span(1, 4, first=3), span(14, 18, first=14)
signals = {
    "unseen": span(0, 2, first=1),
    "length": span(0, 3, first=1.5),
    "decay": span(0.3, 1.2, first=0.9),
    "sigma": noise_levels,
}


@sc.claim(
    "Fitted to n examples with p ≥ n + 2 independent N(0, 1) features, minimum-norm least squares "
    "has mean test error a(1 − n/p) + t(1 + n/(p − n − 1)). Here the label is a linear signal of "
    "variance a in those features, plus independent noise of variance t.",
    domain="n from 1 to 4, p from 14 to 18, 0 to 2 further features left out, σ from 0.2 to 3, "
    "and weights of total length 0 to 3, each 0.3 to 1.2 times the one before",
    source=DOUBLE_DESCENT,
)
@given(n=few, p=many, **signals)
def test_double_descent_gaussian_features(n, p, unseen, length, decay, sigma):
    """Features that the fit does not see act as noise. So a is the sum of the first p squared
    weights, and t is the label noise σ² plus the squared weights of the rest.

    The fit lies in the span of the n inputs, which misses a share 1 − n/p of the signal. It also
    fits all the noise, but spreads it more thinly as p grows, so the error descends again.
    """
    w = fading_weights(p + unseen, length, decay)
    risk = min_norm_risk(n=n, p=p, w=w, sigma=sigma).named("test error")
    sc.assert_mean(risk, equals=double_descent_risk(n, p, w, sigma))


@sc.claim(
    "Fitted to n examples with p ≤ n − 2 independent N(0, 1) features, least squares has mean "
    "test error t(1 + p/(n − p − 1)), if the label is linear in them plus independent noise of "
    "variance t.",
    domain="p from 1 to 4, n from 14 to 18, 0 to 2 further features left out, σ from 0.2 to 3, "
    "and weights of total length 0 to 3, each 0.3 to 1.2 times the one before",
    part_of=test_double_descent_gaussian_features,
)
@given(p=few, n=many, **signals)
def test_risk_before_interpolation(p, n, unseen, length, decay, sigma):
    """This is ordinary least squares on random inputs. Unseen features act as noise, so t is the
    label noise σ² plus their squared weights. The factor on t climbs steeply as p nears n.
    """
    w = fading_weights(p + unseen, length, decay)
    risk = min_norm_risk(n=n, p=p, w=w, sigma=sigma).named("test error")
    sc.assert_mean(risk, equals=double_descent_risk(n, p, w, sigma))


def risk_with_one_real_feature(n, p, w, sigma):
    """The test error with p features, of which only the first has a weight, w."""
    return min_norm_risk(n=n, p=p, w=(w,) + (0.0,) * (p - 1), sigma=sigma)


interpolations = {
    "n": span(2, 4, first=3),
    "w": span(0, 0.5, first=0.3),
    "sigma": span(1, 3, first=1.5),
}
WEAK_SIGNAL = "n from 2 to 4, one real feature with a weight w from 0 to 0.5, and σ from 1 to 3"


@sc.false_claim(
    "For minimum-norm least squares on n noisy examples with p independent N(0, 1) features, once "
    "p is past n, adding useless features never lowers the mean test error.",
    domain=f"{WEAK_SIGNAL}, at p = n + 10 and n + 20",
    twin_of=test_double_descent_gaussian_features,
)
@given(**interpolations)
def test_risk_keeps_rising_past_interpolation(n, w, sigma):
    """The error climbs as the number of features p nears the number of examples n, and the usual
    U-shaped curve says that it goes on climbing. But past n there are many exact fits, and the
    shortest spreads the noise over all p weights. That part of the error falls as p grows.
    """
    wide, wider = (
        risk_with_one_real_feature(n, n + gap, w, sigma).named(f"test error at p = n + {gap}")
        for gap in (10, 20)
    )
    sc.assert_mean(wider, at_least=wide)


@sc.false_claim(
    "With p ≥ 4n independent N(0, 1) features and a linear truth, the minimum-norm fit to n "
    "examples has a mean test error equal to the noise variance σ².",
    domain=f"{WEAK_SIGNAL}, with p from 16 to 24",
    twin_of=test_double_descent_gaussian_features,
)
@given(p=span(16, 24, first=18), **interpolations)
def test_interpolation_reaches_the_noise_floor(p, n, w, sigma):
    """The second descent makes it look as if enough width removes every error but the noise σ².
    With p equally strong features, though, the fit misses a share 1 − n/p of the signal, and still
    carries some training noise. Both keep it above the floor.
    """
    sc.assert_mean(risk_with_one_real_feature(n, p, w, sigma).named("test error"), equals=sigma**2)


@sc.figure(of=test_double_descent_gaussian_features)
def draw_double_descent(ax):
    """Test error of the minimum-norm fit to n = 20 points, when 80 features share a signal of
    variance 1 with slowly fading weights and σ = 0.2. The mean is infinite within 1 of p = n.
    """
    n, sigma, w = 20, 0.2, fading_weights(80, 1.0, 0.93)
    sizes, curve = [1, 3, 5, 7, 9, 11, 13, 15, 25, 28, 32, 40, 50, 60, 70, 80], range(1, 81)
    risks = [min_norm_risk(n=n, p=p, w=w, sigma=sigma).sample(300) for p in sizes]
    theory = [double_descent_risk(n, p, w, sigma) if abs(p - n) > 1 else np.nan for p in curve]
    points_over_curve(ax, sizes, risks, curve, theory)
    ax.axvline(n, color="grey", linewidth=0.8)
    ax.set(xlabel="number of features p", ylabel="mean test error", ylim=(0, None))


# Near interpolation the means are infinite in practice, and each fit below is costly, so the
# illustrations are stated as probabilities, which a few hundred fits decide.
curve_fits = {"n": span(10, 15, first=12), "sigma": span(0.1, 0.5, first=0.3)}
CURVES = "n from 10 to 15 and σ from 0.1 to 0.5, with risk measured at 200 evenly spaced inputs"
FEW_CASES = {"quick": 2, "default": 10, "nightly": 30}


@sc.claim(
    "Fit Legendre polynomials to f = 4x³ − 3x plus noise of standard deviation 0.1 to 0.5, at n = "
    "10 to 15 uniform points of [−1, 1]. The excess risk, the mean of (ŷ − f)², is usually above "
    "1 at degree n − 1. The minimum-norm fit of degree 2000 also passes through every point, yet "
    "its excess risk is usually below 0.3, where predicting 0 scores 0.49.",
    domain=f"{CURVES}. The noise is N(0, σ²), and “usually” is more than half of the time",
    source=DOUBLE_DESCENT,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(**curve_fits)
def test_second_descent_depends_on_basis(n, sigma):
    """At degree n − 1 only one curve fits, and it swings wildly. At degree 2000 the shortest weight
    vector uses high-degree terms, which are small away from ±1, to absorb the noise in spikes.
    Between the spikes the low-degree terms trace a shrunken copy of f. The polynomials are scaled
    to equal 1 at x = 1.
    """
    fits = polynomial_fits(n=n, sigma=sigma, degrees=(n - 1, 2000))
    risk, exact = fits["excess risk"], fits["training error"][:, 1] < 1e-12
    sc.assert_probability((risk[:, 0] > 1).named("risk above 1 at degree n − 1"), above=0.5)
    descends = (exact & (risk[:, 1] < 0.3)).named("exact fit with risk below 0.3 at degree 2000")
    sc.assert_probability(descends, above=0.5)


@sc.claim(
    "Given 10 to 15 uniform points of f = 4x³ − 3x on [−1, 1], with noise of standard deviation "
    "0.1, a least-squares cubic is closer to f in mean square than the minimum-norm Legendre fit "
    "of degree 200 in more than 3 fits out of 4.",
    domain="n from 10 to 15, with normal noise",
    part_of=test_second_descent_depends_on_basis,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(n=curve_fits["n"])
def test_cubic_beats_the_second_descent(n):
    """The second descent need not go below the first: the right small model has no bias at all."""
    risk = polynomial_fits(n=n, sigma=0.1, degrees=(3, 200))["excess risk"]
    sc.assert_probability((risk[:, 0] < risk[:, 1]).named("the cubic is closer"), above=0.75)


@sc.claim(
    "Given 10 to 15 uniform points of f = 4x³ − 3x on [−1, 1], with noise of standard deviation "
    "0.1 to 0.5, the minimum-norm fit on 1, x, …, x²⁰⁰ passes through them all, yet its mean of "
    "(ŷ − f)² is above 1, in more than 3 fits out of 4.",
    domain=CURVES,
    part_of=test_second_descent_depends_on_basis,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(**curve_fits)
def test_monomials_do_not_descend_again(n, sigma):
    """High powers of x are nearly 0 except close to ±1. So they cannot absorb noise in the middle,
    and the low powers must swing wildly to fit it.
    """
    fit = polynomial_fits(n=n, sigma=sigma, degrees=(200,), basis="monomial")
    wild = (fit["training error"][:, 0] < 1e-12) & (fit["excess risk"][:, 0] > 1)
    sc.assert_probability(wild.named("exact fit with risk above 1"), above=0.75)


@sc.false_claim(
    "Given 10 to 15 uniform points of f = 4x³ − 3x on [−1, 1], with noise of standard deviation "
    "0.1 to 0.5, the minimum-norm fit on 1, x, …, x²⁰⁰ has a mean of (ŷ − f)² below 1 at least "
    "half of the time.",
    domain=CURVES,
    twin_of=test_second_descent_depends_on_basis,
)
@given(**curve_fits)
def test_any_basis_descends_again(n, sigma):
    """Legendre polynomials do descend again, and the powers of x span the same functions, so it
    seems that they should give the same fit. But many curves pass through the data, and which has
    the shortest weights depends on the basis. With powers of x the fit still swings wildly.
    """
    risk = polynomial_fits(n=n, sigma=sigma, degrees=(200,), basis="monomial")["excess risk"]
    sc.assert_probability((risk[:, 0] < 1).named("risk below 1"), at_least=0.5)


@sc.figure(of=test_second_descent_depends_on_basis)
def draw_risk_against_degree(ax):
    """Medians of 15 fits to n = 12 points, with σ = 0.3. Up to degree n − 1 the two differ only by
    chance. Beyond it Legendre polynomials descend again, and powers of x do not.
    """
    degrees = (1, 2, 3, 5, 7, 9, 11, 14, 20, 30, 50, 100, 200)
    for basis, label, style in [("legendre", "Legendre", "o-"), ("monomial", "powers of x", "s--")]:
        fits = polynomial_fits(n=12, sigma=0.3, degrees=degrees, basis=basis).sample(15)
        ax.loglog(degrees, np.median(fits["excess risk"], axis=0), style, label=label)
    ax.axhline(0.49, color="grey", linestyle=":", label="predicting 0")
    ax.axvline(11, color="grey", linewidth=0.8)
    ax.set(xlabel="degree", ylabel="median excess risk")
    ax.legend()


def network_events(*, n, d, sigma, lam):
    """Whether width n predicts worse than both n/3 and 10n, and whether 10n has risk below ½."""
    risk = relu_excess_risk(n=n, d=d, sigma=sigma, widths=(n // 3, n, 10 * n), lam=lam)
    peaks = risk[:, 1] > np.maximum(risk[:, 0], risk[:, 2])
    return peaks.named("width n is worst"), (risk[:, 2] < 0.5).named("width 10n has risk below ½")


networks = {
    "n": span(30, 60, first=30),
    "d": span(5, 10, first=6),
    "sigma": span(0.2, 0.3, first=0.25),
}
NETWORKS = (
    "n from 30 to 60, x ~ N(0, I) in d = 5 to 10 dimensions, and normal noise of standard "
    "deviation 0.2 to 0.3. The width n/3 is rounded down, and risk is measured on 50 fresh inputs"
)


@sc.claim(
    "Fit the output layer of a random ReLU network by minimum-norm least squares to n = 30 to 60 "
    "labels x₁ + N(0, σ²), with 5 to 10 standard normal inputs and σ near ¼. In more than 4 fits "
    "out of 5 it predicts worse at width n than at both n/3 and 10n. At width 10n its mean of (ŷ "
    "− x₁)² is usually below ½, where predicting 0 scores 1.",
    domain=NETWORKS,
    source="CPSC 340: Variance-bias trade-off (double descent (DNN), benign overfitting)",
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(**networks)
def test_random_relu_double_descent(n, d, sigma):
    """The width is the number of hidden units. Their weights are drawn from N(0, 1) and then
    frozen, so only the output layer is fitted.

    At width n the hidden features form a square, nearly singular matrix, and fitting the noise
    exactly takes huge output weights. A wider layer has many exact fits, some of them short.
    """
    peaks, descends = network_events(n=n, d=d, sigma=sigma, lam=0.0)
    sc.assert_probability(peaks, above=0.8)
    sc.assert_probability(descends, above=0.5)


@sc.claim(
    "Fit the output layer of a ReLU network with random N(0, 1) hidden weights by ridge, with λ = "
    "10, to n = 30 to 60 labels x₁ + N(0, σ²), with 5 to 10 standard normal inputs and σ near ¼. "
    "Width n is the worst of n/3, n and 10n in under 1 fit in 4, and at width 10n the mean of (ŷ "
    "− x₁)² is usually below ½.",
    domain=NETWORKS,
    part_of=test_random_relu_double_descent,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(**networks)
def test_ridge_removes_the_relu_peak(n, d, sigma):
    """The peak at width n comes from the huge output weights that an exact fit needs. Ridge gives
    up the exact fit to keep them small, so the error just falls as the layer widens.
    """
    peaks, descends = network_events(n=n, d=d, sigma=sigma, lam=10.0)
    sc.assert_probability(peaks, below=0.25)
    sc.assert_probability(descends, above=0.5)


@sc.false_claim(
    "A ReLU network with random N(0, 1) hidden weights, whose output layer is fitted by ridge "
    "with λ = 10 to n = 30 to 60 noisy labels of a linear truth, usually predicts worse at width "
    "n than at both n/3 and 10n.",
    domain=NETWORKS,
    twin_of=test_random_relu_double_descent,
)
@given(**networks)
def test_relu_peak_survives_ridge(n, d, sigma):
    """Without a penalty the error does peak at width n, and that looks like a property of the
    network's size. It really comes from the huge output weights that an exact fit needs there.
    Ridge gives up the exact fit to keep them small, and the peak goes.
    """
    peaks, _ = network_events(n=n, d=d, sigma=sigma, lam=10.0)
    sc.assert_probability(peaks, at_least=0.5)


@sc.figure(of=test_random_relu_double_descent)
def draw_risk_against_width(ax):
    """Medians of 15 fits to n = 30 points in 6 dimensions, with σ = 0.25. The exact fit is at its
    worst at width n, and ridge removes that peak.
    """
    widths = (3, 6, 10, 15, 22, 30, 40, 60, 120, 300)
    for lam, label, style in [(0.0, "minimum norm", "o-"), (10.0, "ridge, λ = 10", "s--")]:
        risk = relu_excess_risk(n=30, d=6, sigma=0.25, widths=widths, lam=lam).sample(15)
        ax.loglog(widths, np.median(risk, axis=0), style, label=label)
    ax.axvline(30, color="grey", linewidth=0.8)
    ax.set(xlabel="hidden units", ylabel="median excess risk")
    ax.legend()


def overfits_benignly(*, n, variance, sigma):
    """Whether a fit with 20n useless features interpolates, yet has excess risk below σ²/4."""
    error = interpolator_errors(n=n, p=20 * n, variance=variance, sigma=sigma)
    benign = (error["training error"] < 1e-15) & (error["excess risk"] < sigma**2 / 4)
    return benign.named("exact fit with excess risk below σ²/4")


noisy_samples = {"n": span(20, 40, first=20), "sigma": span(0.5, 1, first=0.7)}


@sc.claim(
    "Given n = 20 to 40 labels x₁ + N(0, σ²) with x₁ ~ N(0, 1) and ½ ≤ σ ≤ 1, and p = 20n useless "
    "Gaussian features of variance 1/p, the minimum-norm fit has no training error, yet a test "
    "error below 1.25σ², in more than 3 fits out of 4.",
    domain="n from 20 to 40 and σ from 0.5 to 1",
    source=DOUBLE_DESCENT,
    tags=["illustration"],
)
@given(**noisy_samples)
def test_benign_overfitting_needs_weak_directions(n, sigma):
    """Together the weak features act like a ridge penalty of 1. They soak up the training noise,
    but on a fresh input their many small contributions nearly cancel. So the excess risk, which is
    test error less σ², stays small.
    """
    sc.assert_probability(overfits_benignly(n=n, variance=1 / (20 * n), sigma=sigma), above=0.75)


# An unbounded mean needs 14,000 of these fits in every case, so try few cases, at the smaller n.
@sc.claim(
    "Given n = 12 to 24 labels x₁ + N(0, σ²) with x₁ ~ N(0, 1) and ½ ≤ σ ≤ 1, and p = 20n useless "
    "Gaussian features of variance 1/p, the minimum-norm fit has a mean test error between 1.05σ² "
    "and 1.25σ².",
    domain="n from 12 to 24 and σ from 0.5 to 1",
    part_of=test_benign_overfitting_needs_weak_directions,
    tags=["illustration"],
    cases={"quick": 1, "default": 3, "nightly": 10},
)
@given(**noisy_samples | {"n": span(12, 24, first=12)})
def test_benign_overfitting_on_average(n, sigma):
    """Beyond the noise σ², it pays about σ²/n for estimating the real weight, and σ²n/p for the
    noise that it fitted.
    """
    risk = interpolator_errors(n=n, p=20 * n, variance=1 / (20 * n), sigma=sigma)["excess risk"]
    sc.assert_mean(risk, at_least=0.05 * sigma**2, at_most=0.25 * sigma**2)


@sc.claim(
    "Given n labels x₁ + N(0, σ²) with x₁ ~ N(0, 1), and p > n useless N(0, 1) features, the "
    "minimum-norm fit has a mean test error that exceeds σ² by 1 − n/(p + 1) + σ²n/(p − n).",
    domain="n from 1 to 4, p from 14 to 18 and σ from 0.2 to 3",
    part_of=test_benign_overfitting_needs_weak_directions,
)
@given(n=few, p=many, sigma=span(0.2, 3, first=1.5))
def test_strong_useless_features_hide_the_signal(n, p, sigma):
    """The real feature is one among equals, and on average the fit keeps only n/(p + 1) of its
    weight.
    """
    risk = interpolator_errors(n=n, p=p, variance=1.0, sigma=sigma)["excess risk"]
    sc.assert_mean(risk, equals=1 - n / (p + 1) + sigma**2 * n / (p - n))


@sc.false_claim(
    "Given n = 20 to 40 labels x₁ + N(0, σ²) with x₁ ~ N(0, 1) and ½ ≤ σ ≤ 1, and 20n useless "
    "N(0, 1) features, the minimum-norm fit has no training error, yet a test error below 1.25σ², "
    "in more than 3 fits out of 4.",
    domain="n from 20 to 40 and σ from 0.5 to 1",
    twin_of=test_benign_overfitting_needs_weak_directions,
)
@given(**noisy_samples)
def test_any_extra_features_overfit_benignly(n, sigma):
    """So many weak features do soak up the noise harmlessly, and their scale seems not to matter.
    But features as strong as the real one soak up the signal too. The fit keeps only about a
    twentieth of the real weight, and its test error is near σ² + 1.
    """
    sc.assert_probability(overfits_benignly(n=n, variance=1.0, sigma=sigma), above=0.75)


@sc.figure(of=test_benign_overfitting_needs_weak_directions)
def draw_risk_against_feature_variance(ax):
    """Means of 25 exact fits to n = 20 points, with σ = 0.7 and p = 400 useless features. Weak ones
    soak up only the noise; as their total variance nears n they soak up the signal too.
    """
    variances = np.geomspace(1e-4, 1, 9)
    errors = [interpolator_errors(n=20, p=400, variance=v, sigma=0.7).sample(25) for v in variances]
    for name, style in [("excess risk", "o-"), ("training error", "s--")]:
        ax.semilogx(variances, [error[name].mean() for error in errors], style, label=name)
    ax.axhline(0.7**2 / 4, color="grey", linestyle=":", label="σ²/4")
    ax.set(xlabel="variance of each useless feature", ylabel="mean squared error")
    ax.legend()
