"""9. Logistic regression and calibration"""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from scipy.special import expit, log_expit, log_softmax, ndtr, ndtri, softmax

import statclaims as sc
from claims.domains import span
from claims.drawing import points_over_curve
from simulators.classification import (
    digit_forecast,
    fitted_forecasts,
    linear_rule_errs_on_xor,
    logistic_example,
    penalised_fit,
    softmax_fit,
    two_gaussian_forecast,
    unpenalised_growth,
    xor_fit,
)

LOGISTIC = "CMPUT 267: Logistic Regression"
MULTI_CLASS = "CMPUT 267: Multi-class Classification"
CALIBRATION = "CPSC 340: Variance-bias trade-off (but when data is non-separable)"

# For claims whose every replication is an iterative fit, 10 to 1,000 times the usual cost.
FEW_CASES = {"quick": 2, "default": 6, "nightly": 20}


def vector(length, angle):
    return length * float(np.cos(angle)), length * float(np.sin(angle))


def angles(first):
    return span(-np.pi, np.pi, first=first)


def gaussian_grid():
    """Gauss-Hermite points x and weights, so that weights @ g(x) is E g(x) for x ~ N(0, I₂)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    x = np.array(list(itertools.product(nodes, repeat=2)))
    return x, np.outer(weights, weights).ravel() / (2 * np.pi)


@sc.claim(
    "When x ~ N(0, I) and P(y = 1 | x) = sig(xᵀw), where sig is the logistic function, any other "
    "weights have a higher expected cross-entropy than w, by the mean KL divergence of their "
    "forecast from the truth.",
    domain="two features, true weights of length 0.5 to 2.5, and other weights at a distance of "
    "0.2 to 2 from them, each in any direction",
    source=LOGISTIC,
)
@given(
    distance=span(0.2, 2, first=1.0),
    length=span(0.5, 2.5, first=1.5),
    angle=angles(0.5),
    turn=angles(2.0),
)
def test_cross_entropy_targets_true_probability(distance, length, angle, turn):
    """Here sig(z) = 1/(1 + exp(−z)), and the Kullback-Leibler divergence KL(p‖q) is
    p ln(p/q) + (1−p) ln((1−p)/(1−q)).

    Given x, a forecast q costs −p ln q − (1−p) ln(1−q) on average, which is the entropy of the true
    p plus KL(p‖q). Only the second term depends on q, and it is 0 only at q = p. Its gradient in
    the weights is (q − p)x, which is the mean of the update (q − y)x.
    """
    w, shift = vector(length, angle), vector(distance, angle + turn)
    v = (w[0] + shift[0], w[1] + shift[1])
    x, mass = gaussian_grid()
    kl = sum(expit(s * x @ w) * (log_expit(s * x @ w) - log_expit(s * x @ v)) for s in (1, -1))
    example = logistic_example(w=w, v=v)
    sc.assert_mean(example["excess loss"], equals=mass @ kl)
    sc.assert_mean(example["gradient"], equals=mass * (expit(x @ v) - expit(x @ w)) @ x)


@sc.claim(
    "When x ~ N(0, I) and the 0/1 label y has P(y = 1 | x) = sig(xᵀw), where sig is the logistic "
    "function, the logistic gradient (sig(xᵀw) − y)x has mean 0 at the true weights w. The "
    "linear-regression gradient (xᵀw − y)x has mean (1 − E sig′(xᵀw))w there.",
    domain="two features, and weights of length 0.5 to 3 in any direction",
    source=LOGISTIC,
    part_of=test_cross_entropy_targets_true_probability,
)
@given(length=span(0.5, 3, first=1.5), angle=angles(0.5))
def test_logistic_gradient_vanishes_at_truth(length, angle):
    """Here sig(z) = 1/(1 + exp(−z)), whose slope sig′ is at most ¼.

    Given x, the label's mean is sig(xᵀw), so the logistic residual has mean 0 whatever x is. For
    the linear one, E[x·xᵀw] = w, and integration by parts gives E[x·sig(xᵀw)] = E[sig′(xᵀw)]w.
    """
    w = vector(length, angle)
    x, mass = gaussian_grid()
    slope = mass @ (expit(x @ w) * expit(-x @ w))
    example = logistic_example(w=w, v=w)
    sc.assert_mean(example["gradient"], equals=0)
    sc.assert_mean(example["linear update"], equals=(1 - slope) * np.array(w))


@sc.false_claim(
    "When x ~ N(0, I) and the 0/1 label y has P(y = 1 | x) = sig(xᵀw), where sig is the logistic "
    "function, the gradient (xᵀw − y)x has mean 0 at the true weights w.",
    domain="two features, and weights of length 0.5 to 3 in any direction",
    twin_of=test_cross_entropy_targets_true_probability,
)
@given(length=span(0.5, 3, first=1.5), angle=angles(0.5))
def test_linear_update_vanishes_at_logistic_truth(length, angle):
    """This is the gradient of linear regression. Like the logistic one it is a residual times x, so
    they look interchangeable. But the label's mean is sig(xᵀw), not the score xᵀw. The linear
    residual grows with the score, and its update pulls the weights away from the truth, towards 0.
    """
    w = vector(length, angle)
    sc.assert_mean(logistic_example(w=w, v=w)["linear update"].named("linear gradient"), equals=0)


@sc.claim(
    "If x is uniform on the corners (±1, ±1), and its label 1[x₁x₂ > 0] is flipped at rate q < ½, "
    "every rule that is linear in x₁ and x₂ errs with probability at least ¼ + q/2, and the best "
    "attains that.",
    domain="unit weights in any direction, an intercept b from −2 to 2, and q from 0 to 0.49",
    source=[LOGISTIC, "CMPUT 267: Moving from linear to nonlinear"],
)
@given(q=span(0, 0.49, first=0.1), angle=angles(0.5), b=span(-2, 2, first=-0.8))
def test_product_feature_solves_xor(q, angle, b):
    """This is the XOR problem. The scores of the two positive corners have the same sum as those
    of the two negative ones, so a linear rule gets at least one corner wrong. That leaves
    ¾q + ¼(1−q), which a rule that cuts off one positive corner attains.
    """
    best = linear_rule_errs_on_xor(w=(1, 1), b=-1, q=q).named("error of the best linear rule")
    other = linear_rule_errs_on_xor(w=vector(1, angle), b=b, q=q).named(
        "error of another linear rule"
    )
    sc.assert_probability(best, equals=1 / 4 + q / 2)
    sc.assert_probability(other, at_least=1 / 4 + q / 2)


def pull(fit):
    """Xᵀ(y − p): how the data pull on each weight, where p holds the fitted probabilities."""
    x, y, w = fit["x"], fit["y"], fit["w"]
    residual = y - expit(np.vecdot(x, w[:, None]))
    return (residual[..., None] * x).sum(axis=1)


def is_l2_minimiser(fit, lam):
    """The event that the pull of the penalty (λ/2)‖w‖² cancels that of the data."""

    def pulls_cancel(fit):
        return abs(pull(fit) - lam * fit["w"]).max(axis=1) < 1e-5

    return fit.map(pulls_cancel)


@sc.claim(
    "Suppose x is uniform on the corners (±1, ±1), and its label 1[x₁x₂ > 0] is flipped at rate q "
    "≤ 0.2. Given the feature x₁x₂, over 98% of logistic fits to 200 examples reach the least "
    "possible error, q. With only 1, x₁ and x₂, none does.",
    domain="q from 0 to 0.2, with the penalty ½‖w‖²",
    source=LOGISTIC,
    tags=["illustration"],
    part_of=test_product_feature_solves_xor,
    cases=FEW_CASES,
)
@given(q=span(0, 0.2, first=0.1))
def test_fit_with_product_feature_reaches_noise_rate(q):
    """Four features can score the four corners freely, so the fit follows each corner's majority.
    With every corner right, only flipped labels are missed.
    """
    with_product, without = (xor_fit(n=200, q=q, lam=1, product=p) for p in (True, False))
    sc.assert_probability(with_product["every corner right"], above=0.98)
    sc.assert_always(is_l2_minimiser(with_product, 1), resolution=0.05)
    sc.assert_always(~without["every corner right"], resolution=0.05)


@sc.false_claim(
    "Suppose x is uniform on the corners (±1, ±1), and its label 1[x₁x₂ > 0] is flipped at rate q "
    "≤ 0.2. With the features 1, x₁ and x₂, over 98% of logistic fits to 200 examples reach the "
    "least possible error, q.",
    domain="q from 0 to 0.2, with the penalty ½‖w‖²",
    twin_of=test_product_feature_solves_xor,
)
@given(q=span(0, 0.2, first=0.1))
def test_linear_fit_reaches_noise_rate_on_xor(q):
    """The two inputs determine the clean label, so enough data seems to be all that the fit needs.
    But no line separates one diagonal of a square from the other. Some corner is always wrong,
    which keeps the risk at ¼ + q/2 or more for flip rate q.
    """
    solved = xor_fit(n=200, q=q, lam=1, product=False)["every corner right"]
    sc.assert_probability(solved, above=0.98)


small_data_sets = {"n": span(3, 12, first=8), "d": st.integers(2, 4), "q": span(0, 0.25, first=0.1)}


@sc.claim(
    "The minimiser ŵ of cross-entropy summed over n examples, plus (λ/2)‖w‖² with λ > 0, has ‖ŵ‖² "
    "≤ 2n·ln 2/λ, even on separable data.",
    domain="3 to 12 standard normal inputs in 2 to 4 dimensions, labels 1[x₁ > 0] flipped at a "
    "rate from 0 to ¼, and λ from 0.01 to 10",
    source=LOGISTIC,
    cases=FEW_CASES,
)
@given(**small_data_sets, lam=span(0.01, 10, first=0.3))
def test_penalties_tame_logistic_weights(n, d, q, lam):
    """The n examples are the rows of X, with labels y of 0 or 1, and ŵ minimises the penalised
    loss. Every weight is penalised. The vector p holds the fitted probabilities.

    The objective is n·ln 2 at w = 0, so at the minimiser the penalty alone can be no more. The
    weights stop where the penalty's pull λŵ cancels the data's, Xᵀ(y − p). They are shortened,
    but the feature that decides the label usually keeps its sign.
    """
    fit = penalised_fit(n=n, d=d, q=q, lam=lam, penalty="l2")
    bounded = fit["w"] ** 2 @ np.ones(d) <= 2 * n * np.log(2) / lam
    minimises = (bounded & is_l2_minimiser(fit, lam)).named("a minimiser within the bound")
    sc.assert_always(minimises, resolution=0.01)
    sc.assert_probability((fit["w"][:, 0] > 0).named("ŵ₁ > 0"), above=0.5)


@sc.claim(
    "The minimiser ŵ of cross-entropy summed over n examples, plus λ‖w‖₁ with λ > 0, has ‖ŵ‖₁ ≤ "
    "n·ln 2/λ. It is exactly 0 just when no entry of Xᵀ(y − ½) exceeds λ in size, for inputs X "
    "and 0/1 labels y.",
    domain="3 to 12 standard normal inputs in 2 to 4 dimensions, labels 1[x₁ > 0] flipped at a "
    "rate from 0 to ¼, and λ from 1 to 4. Each fit must meet the conditions for a minimum to "
    "within 0.001",
    source=LOGISTIC,
    part_of=test_penalties_tame_logistic_weights,
    cases=FEW_CASES,
)
@given(**small_data_sets, lam=span(1, 4, first=2.0))
def test_l1_penalty_zeroes_logistic_weights(n, d, q, lam):
    """The data pull on the weights with Xᵀ(y − p), for fitted probabilities p. The kink of the
    penalty holds a weight at 0 against any pull up to λ, and any other weight settles where the
    pull is exactly λ in its own direction. At w = 0 every p is ½, and the objective is n·ln 2.
    """
    fit = penalised_fit(n=n, d=d, q=q, lam=lam, penalty="l1")

    def bounded_and_zero_when_held(fit):
        held = abs(pull(fit | {"w": 0 * fit["w"]})).max(axis=1) <= lam
        size = abs(fit["w"]).sum(axis=1)
        return (size <= n * np.log(2) / lam) & ((size == 0) == held)

    def is_minimiser(fit):
        w, data = fit["w"], pull(fit)
        net_pull = np.where(w == 0, abs(data) - lam, abs(data - lam * np.sign(w)))
        return net_pull.max(axis=1) < 1e-3

    both = fit.map(bounded_and_zero_when_held) & fit.map(is_minimiser)
    sc.assert_always(both.named("a minimiser, bounded, and 0 just when held"), resolution=0.01)


descents = {"steps": span(20, 60, first=25), "n": span(5, 20, first=8), "d": span(1, 3, first=2)}
DESCENTS = "5 to 20 standard normal inputs in 1 to 3 dimensions, labelled by the sign of x₁"


@sc.claim(
    "On 5 to 20 separable Gaussian points in up to 3 dimensions, with no penalty, gradient "
    "descent on cross-entropy keeps lengthening the weights: doubling its steps from between 20 "
    "and 60 multiplies ‖w‖ by between 1.1 and 1.5 in over 80% of fits.",
    domain=f"{DESCENTS}, from w = 0 with step size 4/‖X‖₂²",
    source=LOGISTIC,
    tags=["illustration"],
    part_of=test_penalties_tame_logistic_weights,
    cases=FEW_CASES,
)
@given(**descents)
def test_unpenalised_weights_keep_growing(steps, n, d):
    """Scaling up a separating w lowers every example's loss, so no minimiser exists. The gradient
    fades as the margins widen, and in the end the norm grows like the log of the number of steps.
    """
    growth = unpenalised_growth(n=n, d=d, steps=steps)
    sc.assert_probability(((growth > 1.1) & (growth < 1.5)).named("‖w‖ grows slowly"), above=0.8)


@sc.false_claim(
    "On 5 to 20 separable Gaussian points in up to 3 dimensions, with no penalty, gradient "
    "descent on cross-entropy converges: doubling its steps from between 20 and 60 usually adds "
    "under 1% to ‖w‖.",
    domain=DESCENTS,
    twin_of=test_penalties_tame_logistic_weights,
)
@given(**descents)
def test_unpenalised_weights_settle(n, d, steps):
    """The loss is convex and its curve flattens, so the weights seem to be converging. But scaling
    up a separating w lowers every example's loss, so no minimiser exists. The norm grows slowly and
    without limit.
    """
    growth = unpenalised_growth(n=n, d=d, steps=steps)
    sc.assert_probability((growth < 1.01).named("‖w‖ grows by under 1%"), at_least=0.5)


@sc.figure(of=test_penalties_tame_logistic_weights)
def draw_weights_against_penalty(ax):
    """Fits to 100 separable data sets of n = 10 points in the plane. The weights grow without limit
    as the penalty fades, but every λ > 0 holds them under the bound.
    """
    lams = np.geomspace(0.01, 10, 7)
    fits = [penalised_fit(n=10, d=2, q=0, lam=lam, penalty="l2").sample(100) for lam in lams]
    sizes = np.array([(fit["w"] ** 2).sum(axis=1) for fit in fits])
    ax.loglog(lams, 2 * 10 * np.log(2) / lams, color="grey", label="the bound 2n·ln 2/λ")
    ax.loglog(lams, sizes.max(axis=1), "s--", label="largest")
    ax.loglog(lams, np.median(sizes, axis=1), "o-", label="median")
    ax.set(xlabel="penalty λ", ylabel="squared length of the fitted weights")
    ax.legend()


def font(number, d):
    """Ten arbitrary ±1 templates of d pixels; each number gives another set."""
    return np.random.default_rng(number).choice([-1.0, 1.0], size=(10, d))


def posterior_weights(templates, q):
    return np.log((1 - q) / q) / 2 * templates


def joint(x, templates, q):
    """p(x, k), with a row for each image x and a column for each class k."""
    d = templates.shape[1]
    flips = (x[:, None] != templates).sum(axis=2)
    return q**flips * (1 - q) ** (d - flips) / 10


def all_images(d):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=d)))


def best_possible(templates, q):
    """The accuracy and the mean cross-entropy of the exact posterior."""
    table = joint(all_images(templates.shape[1]), templates, q)
    posterior = table / table.sum(axis=1, keepdims=True)
    return table.max(axis=1).sum(), -(table * np.log(posterior)).sum()


fonts = st.integers(0, 999)


@sc.claim(
    "Images x are ten equally likely templates tₖ of ±1 pixels, with each pixel flipped "
    "independently at rate 0 < q < 1. The softmax of the scores ½ ln((1−q)/q)·xᵀtₖ is the exact "
    "posterior, so its mean top probability equals its accuracy.",
    domain="random sets of templates with 4 to 10 pixels, and q from 0.1 to 0.45",
    source=[
        "CMPUT 267: Historical Example: US Postal Service (1990)",
        "CMPUT 267: Step 3 is what we are doing",
        MULTI_CLASS,
    ],
)
@given(q=span(0.1, 0.45, first=0.2), d=span(4, 10, first=7), number=fonts)
def test_softmax_recovers_digit_posterior(q, d, number):
    """Softmax turns scores sₖ into probabilities proportional to exp(sₖ).

    An image that differs from template k in m of its d pixels has likelihood qᵐ(1−q)ᵈ⁻ᵐ, and
    m = (d − xᵀtₖ)/2. So the log-likelihood is linear in x, and Bayes' rule is a softmax.
    """
    templates = font(number, d)
    w = posterior_weights(templates, q)
    forecast = digit_forecast(templates=templates, q=q, w=w, link="softmax")
    accuracy, entropy = best_possible(templates, q)

    def follows_bayes_rule(forecast):
        table = joint(forecast["x"], templates, q)
        return abs(forecast["p"] - table / table.sum(axis=1, keepdims=True)).max(axis=1) < 1e-12

    sc.assert_probability(forecast["accuracy"], equals=accuracy)
    sc.assert_mean(forecast["confidence"], equals=accuracy, bounds=(0, 1))
    sc.assert_mean(forecast["cross-entropy"], equals=entropy)
    sc.assert_always(forecast.map(follows_bayes_rule), resolution=0.01)


@sc.claim(
    "Images x are ten equally likely templates of 8 to 12 pixels, each ±1 and flipped "
    "independently at a rate from 0.2 to 0.3. Softmax regression on 1,000 of them usually comes "
    "within 0.05 of the exact posterior's accuracy, and trails its cross-entropy by under 0.2.",
    domain="random sets of templates with 8 to 12 pixels and q from 0.2 to 0.3, with 25 steps of "
    "fitting, the penalty 5‖W‖² on the weights W, and 1,000 test images",
    source="CMPUT 267: Step 3 is what we are doing",
    tags=["illustration"],
    part_of=test_softmax_recovers_digit_posterior,
    cases={"quick": 1, "default": 4, "nightly": 12},  # A replication takes milliseconds.
)
@given(q=span(0.2, 0.3, first=0.25), d=span(8, 12, first=10), number=fonts)
def test_softmax_fit_nears_best_accuracy(q, d, number):
    """The true posterior is one of the model's own, so all that is lost is estimation error."""
    templates = font(number, d)
    accuracy, entropy = best_possible(templates, q)
    fit = softmax_fit(templates=templates, q=q, n=1000, lam=10, steps=25)
    excess = fit["test cross-entropy"] - entropy
    close = (abs(fit["test accuracy"] - accuracy) < 0.05) & (excess > 0) & (excess < 0.2)
    sc.assert_probability(close.named("close behind the posterior"), above=0.5)


@sc.claim(
    "Softmax regression with penalty (λ/2)‖W‖² settles where the weights of each class k satisfy "
    "λwₖ = Σ(1[y = k] − pₖ)x, summed over the training examples, with pₖ the fitted probability. "
    "On fresh examples its mean accuracy never beats the exact posterior's.",
    domain="ten random templates of 4 to 6 pixels flipped at a rate q from 0.2 to 0.45, λ from 20 "
    "to 30, 8 training images and 15 steps of fitting",
    source=MULTI_CLASS,
    part_of=test_softmax_recovers_digit_posterior,
    cases=FEW_CASES,
)
@given(
    q=span(0.2, 0.45, first=0.3), d=span(4, 6, first=6), lam=span(20, 30, first=20.0), number=fonts
)
def test_softmax_fit_cannot_beat_posterior(number, d, q, lam):
    """The gradient for class k is Σ(pₖ − 1[y = k])x + λwₖ, as in logistic regression. No rule is
    right more often than the one that picks the most probable class.
    """
    templates = font(number, d)
    accuracy, _ = best_possible(templates, q)
    fit = softmax_fit(templates=templates, q=q, n=8, lam=lam, steps=15)

    def balanced(fit):
        x, y, w = fit["x"], fit["y"], fit["w"]
        pull = (np.eye(10)[y] - softmax(x @ w.mT, axis=2)).mT @ x
        return abs(pull - lam * w).max(axis=(1, 2)) < 1e-3

    sc.assert_mean(fit["test accuracy"], at_most=accuracy, bounds=(0, 1), resolution=0.02)
    sc.assert_always(fit.map(balanced), resolution=0.01)


noisy_fonts = {"q": span(0.1, 0.2, first=0.15), "d": st.integers(5, 6), "number": fonts}
NOISY_FONTS = "random sets of templates with 5 or 6 pixels, and q from 0.1 to 0.2"


@sc.claim(
    "For given weights wₖ, class probabilities in proportion to the sigmoid sig(xᵀwₖ) pick the "
    "same class as those in proportion to exp(xᵀwₖ). So where softmax is the exact posterior, "
    "normalised sigmoids have the best possible accuracy too.",
    domain=NOISY_FONTS,
    source="CMPUT 267: Step 3 is what we are doing",
    part_of=test_softmax_recovers_digit_posterior,
    cases=FEW_CASES,
)
@given(**noisy_fonts)
def test_normalised_sigmoids_pick_the_same_class(q, d, number):
    """Both sig and exp are increasing, so the largest score wins either way. The probabilities add
    up to 1 in both, but they are not the same probabilities.
    """
    templates = font(number, d)
    w = posterior_weights(templates, q)
    forecast = digit_forecast(templates=templates, q=q, w=w, link="sigmoid")
    sc.assert_probability(forecast["accuracy"], equals=best_possible(templates, q)[0])
    sc.assert_always(abs(forecast["p"] @ np.ones(10) - 1) < 1e-12, resolution=0.01)


def best_sigmoid_weights(templates, q):
    """Maximum likelihood for p(k | x) ∝ sig(xᵀwₖ), given every image at its true frequency."""
    x = all_images(templates.shape[1])
    table = joint(x, templates, q)

    def loss_and_gradient(w):
        scores = x @ w.reshape(templates.shape).T
        log_p = log_softmax(log_expit(scores), axis=1)
        residual = table.sum(axis=1, keepdims=True) * np.exp(log_p) - table
        return -(table * log_p).sum(), ((residual * expit(-scores)).T @ x).ravel()

    start = posterior_weights(templates, q).ravel()
    fit = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-6)
    return fit.x.reshape(templates.shape)


@sc.false_claim(
    "Images x are ten equally likely templates of ±1 pixels, with each pixel flipped "
    "independently at rate q. With no intercept, and weights wₖ fitted to unlimited data, class "
    "probabilities in proportion to the sigmoid sig(xᵀwₖ) reach the cross-entropy of the exact "
    "posterior.",
    domain=NOISY_FONTS,
    twin_of=test_softmax_recovers_digit_posterior,
)
@given(**noisy_fonts)
def test_normalised_sigmoids_give_digit_posterior(q, d, number):
    """The sigmoid serves for two classes, and can pick the same class as softmax does. But it
    levels off at 1 where exp keeps growing, so classes with high scores get nearly equal shares,
    and fitting does not cure that. A very negative intercept would, since sig(s) ≈ exp(s) there.
    """
    templates = font(number, d)
    w = best_sigmoid_weights(templates, q)
    forecast = digit_forecast(templates=templates, q=q, w=w, link="sigmoid")
    loss = forecast["cross-entropy"].named("cross-entropy of the sigmoids")
    sc.assert_mean(loss, equals=best_possible(templates, q)[1])


def surplus_in_bin(forecast, low, high):
    """y − p where the forecast p lies in the bin, else 0: mean 0 says the bin is calibrated."""
    y, p = forecast["positive"].named("y"), forecast["p"].named("p")
    return ((y - p) * ((low <= p) & (p <= high))).named("surplus of positives in the bin")


@sc.claim(
    "For equally likely classes with x ~ N(±μ, 1) and μ > 0, the logistic forecast p = sig(2μx) "
    "is calibrated: in any bin of p the share of positives is the mean of p. Its mean confidence, "
    "max(p, 1 − p), and its accuracy are both Φ(μ).",
    domain="μ from 0.5 to 2, and bins that start between 0 and 0.75 and are 0.25 to 0.5 wide, cut "
    "off at 1",
    source=CALIBRATION,
)
@given(mu=span(0.5, 2, first=0.75), low=span(0, 0.75, first=0.55), width=span(0.25, 0.5, first=0.3))
def test_true_posterior_is_calibrated(mu, low, width):
    """Here sig(z) = 1/(1 + exp(−z)), and Φ is the standard normal distribution function. The class
    centred at +μ has y = 1, and confidence is the larger of p and 1 − p.

    The log ratio of the two densities is 2μx, so p is P(y = 1 | x), and y − p has mean 0 on any
    event that x decides. The forecast is right when noise does not carry x across 0.
    """
    forecast = two_gaussian_forecast(mu=mu, sharpness=1)
    sc.assert_mean(surplus_in_bin(forecast, low, low + width), equals=0, bounds=(-1, 1))
    sc.assert_mean(forecast["confidence"], equals=ndtr(mu), bounds=(0.5, 1))
    sc.assert_probability(forecast["accuracy"], equals=ndtr(mu))


@sc.claim(
    "For equally likely classes with x ~ N(±μ, 1) and μ > 0, multiplying the true logit 2μx by s "
    "> 1 leaves the accuracy at Φ(μ), but raises the mean confidence to E sig(2sμ|x|). Here sig "
    "is the logistic function, and Φ the standard normal distribution function.",
    domain="μ from 0.3 to 1 and s from 1.5 to 4",
    part_of=test_true_posterior_is_calibrated,
    cases=FEW_CASES,
)
@given(s=span(1.5, 4, first=3.0), mu=span(0.3, 1, first=0.75))
def test_sharpened_logit_is_overconfident(s, mu):
    """Scaling keeps the sign of every logit, and so every decision, but moves each forecast towards
    0 or 1. Dividing the logits by a temperature undoes it.
    """
    x = mu + ndtri((np.arange(2000) + 0.5) / 2000)
    confidence = expit(2 * s * mu * abs(x)).mean()
    assert confidence > ndtr(mu)
    forecast = two_gaussian_forecast(mu=mu, sharpness=s)
    sc.assert_mean(forecast["confidence"], equals=confidence, bounds=(0.5, 1))
    sc.assert_probability(forecast["accuracy"], equals=ndtr(mu))


@sc.false_claim(
    "For equally likely classes with x ~ N(±μ, 1) and μ > 0, the logistic forecast p = sig(4μx) "
    "is calibrated: in any bin of p the share of positives is the mean of p.",
    domain="μ from 0.3 to 1, in the bin from ½ to 1",
    twin_of=test_true_posterior_is_calibrated,
)
@given(mu=span(0.3, 1, first=0.75))
def test_doubled_logit_is_calibrated(mu):
    """This is the true logit 2μx doubled. Every prediction keeps its class and the accuracy is
    unchanged, so nothing seems lost. But calibration is about the probabilities, and each has moved
    towards 0 or 1. A forecast of 0.9 now comes true only 75% of the time.
    """
    forecast = two_gaussian_forecast(mu=mu, sharpness=2)
    sc.assert_mean(surplus_in_bin(forecast, 0.5, 1), equals=0, bounds=(-1, 1))


@sc.figure(of=test_true_posterior_is_calibrated)
def draw_reliability_diagram(ax):
    """A reliability diagram at μ = 0.75. The true posterior lies on the diagonal. With its logit
    doubled it makes the same decisions, but a forecast of 0.9 comes true only 75% of the time.
    """
    curve = np.linspace(0, 1, 201)
    for sharpness, label in [(1, "true posterior"), (2, "doubled logit")]:
        forecast = two_gaussian_forecast(mu=0.75, sharpness=sharpness).sample(20_000, rng=sharpness)
        # Narrow bins: the mean of a bent curve over a wide bin lies off the curve.
        bins = [abs(forecast["p"] - centre) < 0.02 for centre in np.linspace(0.05, 0.95, 10)]
        for_1, for_0 = curve ** (1 / sharpness), (1 - curve) ** (1 / sharpness)
        points_over_curve(
            ax,
            [forecast["p"][rows].mean() for rows in bins],
            [forecast["positive"][rows] for rows in bins],
            curve,
            for_1 / (for_1 + for_0),
            label=label,
        )
    ax.set(xlabel="forecast probability of y = 1", ylabel="share of examples with y = 1")
    ax.legend(loc="lower right", fontsize="small")


def barely_penalised(n, d):
    return fitted_forecasts(n=n, w=1.5 * np.eye(d)[0], lam=0.01)


def overconfidence(fit):
    return (fit["confidence"] - fit["accuracy"]).named("confidence less accuracy")


@sc.claim(
    "With d = 10 to 20 independent N(0, 1) features and a true logit of 1.5x₁, a barely penalised "
    "logistic fit to 3d examples is overconfident: its mean test confidence exceeds its accuracy "
    "by more than 0.1.",
    domain="d from 10 to 20 and the penalty 0.005‖w‖²",
    source=CALIBRATION,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(d=st.integers(10, 20))
def test_overfit_classifier_is_overconfident(d):
    """Confidence is the probability that the fit gives to the class it predicts.

    So few examples are often separable by luck. The weights then grow until every forecast is near
    0 or 1, while the labels stay as noisy as ever.
    """
    fit = barely_penalised(3 * d, d)
    sc.assert_mean(overconfidence(fit), above=0.1, bounds=(-0.5, 1), resolution=0.05)
    sc.assert_always(is_l2_minimiser(fit, 0.01), resolution=0.1)


@sc.false_claim(
    "With d = 5 to 10 independent N(0, 1) features and a true logit of 1.5x₁, a barely penalised "
    "logistic fit to 50d examples is overconfident: its mean test confidence exceeds its accuracy "
    "by more than 0.1.",
    domain="d from 5 to 10 and the penalty 0.005‖w‖²",
    twin_of=test_overfit_classifier_is_overconfident,
)
@given(d=st.integers(5, 10))
def test_overconfidence_survives_more_data(d):
    """With few examples such a fit does overstate, and the penalty is no stronger here. But with so
    many noisy examples no plane separates the classes, and each confident mistake is costly. The
    weights settle near the true ones, whose forecasts are calibrated.
    """
    gap = overconfidence(barely_penalised(50 * d, d))
    sc.assert_mean(gap, above=0.1, bounds=(-0.5, 1), resolution=0.05)


@sc.figure(of=test_overfit_classifier_is_overconfident)
def draw_confidence_against_examples(ax):
    """Means over 40 fits with d = 10 features, on fresh examples. With little data the fit is
    sure of itself and often wrong; with more, confidence and accuracy meet.
    """
    ratios = [1, 2, 3, 5, 10, 20, 40]
    fits = [barely_penalised(10 * ratio, 10).sample(40) for ratio in ratios]
    for name, style in [("confidence", "o-"), ("accuracy", "s--")]:
        ax.semilogx(ratios, [fit[name].mean() for fit in fits], style, label=name)
    ax.set_xticks(ratios, map(str, ratios))
    ax.set(xlabel="training examples for each feature", ylabel="mean on fresh examples")
    ax.legend()
