"""11. Case studies"""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_expit, ndtr

import statclaims as sc
from claims.domains import span
from claims.drawing import points_over_curve
from simulators.case_studies import (
    em,
    em_fit,
    em_restart_gap,
    excess_risk,
    fourier_basis,
    haar_basis,
    logistic_restart,
    loss_curve,
    network_restart,
    point_guesses,
    polynomial_basis,
    radial_basis,
    threshold_rule_errs,
)
from simulators.neighbours import knn_classifier

NONLINEARITY = "CMPUT 267: Nonlinearity beyond polynomials"
CASE_STUDY_2 = "CMPUT 267: Fun Case Study 2"
CASE_STUDY_3 = "CMPUT 267: Case Study 3"
MODAL_REGRESSION = "CMPUT 267: Example: Modal Regression"

BASES = {
    "radial": radial_basis,
    "Haar": haar_basis,
    "Fourier": fourier_basis,
    "polynomial": polynomial_basis,
}

# For claims whose every replication is an iterative fit, 10 to 100 times the usual cost.
FEW_CASES = {"quick": 2, "default": 8, "nightly": 25}
ONE_CASE = {"quick": 1, "default": 4, "nightly": 12}
# A faulty method breaks these claims' identities in most of its fits.
PER_FIT = 0.005


def sine_wave(n, k):
    """n evenly spaced points of [0, 1), and sin 2πkx at each."""
    x = (np.arange(n) + 0.5) / n
    return x, np.sin(2 * np.pi * k * x)


def risk_of(features, f, sigma):
    return excess_risk(features=features, f=f, sigma=sigma).named("excess risk")


@sc.claim(
    "Let n labels be y = f + N(0, σ²I), and let H project onto p linearly independent fixed "
    "features. The least-squares fit ŷ has mean excess risk E‖ŷ − f‖²/n = ‖(I − H)f‖²/n + σ²p/n.",
    domain="2 to 7 radial, Haar, Fourier or polynomial features, 8 to 16 evenly spaced points of "
    "[0, 1), f = sin 2πkx with k from 1 to 3, and σ from 0.2 to 2",
    source=[NONLINEARITY, "CMPUT 267: General idea"],
)
@given(
    p=span(2, 7, first=4),
    basis=st.sampled_from(list(BASES)),
    n=span(8, 16, first=12),
    k=st.integers(1, 3),
    sigma=span(0.2, 2, first=0.5),
)
def test_fixed_bases_fit_nonlinear_targets(p, basis, n, k, sigma):
    """The fit Hy projects y onto the span of the features, however nonlinear they are in x. It
    misses the part of f outside that span, and keeps the noise in p of the n directions.
    """
    x, f = sine_wave(n, k)
    features = BASES[basis](x, p)
    orthonormal, _ = np.linalg.qr(features)
    missed = f @ f - np.sum((f @ orthonormal) ** 2)
    sc.assert_mean(risk_of(features, f, sigma), equals=missed / n + sigma**2 * p / n)


WAVES = {"n": span(8, 16, first=12), "k": span(1, 3, first=2), "sigma": span(0.1, 1, first=0.3)}
WAVE_DOMAIN = "n from 8 to 16, k from 1 to 3 and σ from 0.1 to 1"
NOISY_WAVE = (
    "Labels are sin 2πkx plus noise of variance σ², at n > 2k evenly spaced points of [0, 1)."
)


@sc.claim(
    f"{NOISY_WAVE} Least squares on the 2k + 1 Fourier features up to frequency k misses the sine "
    "at those points by a mean square of σ²(2k + 1)/n.",
    domain=WAVE_DOMAIN,
    source=NONLINEARITY,
    part_of=test_fixed_bases_fit_nonlinear_targets,
    cases={"quick": 2},
)
@given(**WAVES)
def test_fourier_features_fit_a_sine(n, k, sigma):
    """The features are 1, and sin 2πjx and cos 2πjx for j = 1, …, k. The target is one of them, so
    the projection keeps all of it, and only the noise is left.
    """
    x, f = sine_wave(n, k)
    p = 2 * k + 1
    sc.assert_mean(risk_of(fourier_basis(x, p), f, sigma), equals=sigma**2 * p / n)


@sc.claim(
    "With p = 2^m features on [0, 1), Haar wavelets fit a staircase of p equal steps without "
    "bias. So do radial features for a sum of Gaussian bumps of width 1/p at the steps' middles. "
    "With noise of variance σ² at n ≥ p evenly spaced points, each misses by a mean square of "
    "σ²p/n.",
    domain="p = 2, 4 or 8, n = 16 and σ from 0.001 to 0.1",
    source=NONLINEARITY,
    part_of=test_fixed_bases_fit_nonlinear_targets,
    cases=ONE_CASE,
)
@given(sigma=span(0.001, 0.1, first=0.002), p=st.sampled_from([8, 4, 2]))
def test_each_basis_suits_its_own_targets(sigma, p):
    """The first p Haar wavelets span the functions that are constant on each step, and the bumps
    are the radial features themselves. A target in the span is kept whole, so a basis should be
    chosen to look like the target.
    """
    n, heights = 16, np.sqrt(np.arange(1, p + 1))
    x, middles = np.arange(n) / n, np.linspace(0, 1, 2 * p + 1)[1::2]
    targets = {
        "Haar": np.repeat(heights, n // p),
        "radial": stats.norm.pdf(x[:, None], middles, 1 / p) @ heights,
    }
    for basis, f in targets.items():
        risk = risk_of(BASES[basis](x, p), f, sigma).named(f"excess risk, {basis}")
        sc.assert_mean(risk, equals=sigma**2 * p / n)


@sc.false_claim(
    f"{NOISY_WAVE} Least squares on the 2 features 1 and x misses the sine at those points by a "
    "mean square of 2σ²/n.",
    domain=WAVE_DOMAIN,
    twin_of=test_fixed_bases_fit_nonlinear_targets,
)
@given(**WAVES)
def test_straight_line_fits_a_sine(n, k, sigma):
    """The formula σ²p/n counts only the p features, so fewer of them look better. But it is just
    the variance, and is the whole excess risk only when the features can express the target. A line
    cannot follow a wave, and its squared bias must be added.
    """
    x, f = sine_wave(n, k)
    sc.assert_mean(risk_of(polynomial_basis(x, 2), f, sigma), equals=sigma**2 * 2 / n)


STARTS = {"s": span(0.5, 2, first=1.2)}


@sc.claim(
    "Trained on XOR by gradient descent from random weights of size about 1, a network with two "
    "hidden tanh units reaches a mean cross-entropy under 0.05 in more than 20% of restarts, and "
    "stalls above 0.3 in more than 20%.",
    domain="normal starting weights of standard deviation s from 0.5 to 2, and 500 full gradient "
    "steps of size 1",
    source=CASE_STUDY_3,
    tags=["illustration"],
    cases=ONE_CASE,
)
@given(**STARTS)
def test_network_restarts_disagree(s):
    """The data are the four corners (±1, ±1), labelled by whether x₁x₂ > 0.

    The loss is not convex. If both units saturate while two corners of opposite classes look alike
    to them, those two are forecast at ½, and the loss stalls near (ln 2)/2 = 0.35.
    """
    loss = network_restart(s=s, eta=1, steps=500)["loss"]
    sc.assert_probability((loss < 0.05).named("solved"), above=0.2)
    sc.assert_probability((loss > 0.3).named("stalled"), above=0.2)


@sc.figure(of=test_network_restarts_disagree)
def draw_final_losses(ax):
    """Where 100 restarts end. The network either solves XOR or stalls, most often with two of the
    four corners forecast at ½. Logistic regression ends at ln 2 every time.
    """
    bins = np.arange(0, 0.76, 0.025)
    ax.hist(network_restart(s=1.2, eta=1, steps=500)["loss"].sample(100), bins, label="network")
    linear = logistic_restart(s=1.2, eta=2, steps=60).sample(100)
    ax.hist(linear, bins, hatch="//", label="logistic regression")
    ax.axvline(np.log(2) / 2, color="grey", linestyle="--", label="theory: (ln 2)/2")
    ax.set(xlabel="final mean cross-entropy", ylabel="restarts")
    ax.legend(loc="upper center", framealpha=1)


def xor_loss(w):
    """The network's mean cross-entropy, worked out one corner at a time."""
    total = 0
    for x1, x2 in [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
        first, second = np.tanh(w[:, :2] @ [x1, x2, 1]).T
        score = w[:, 2, 0] * first + w[:, 2, 1] * second + w[:, 2, 2]
        total -= log_expit(x1 * x2 * score)
    return total / 4


@sc.claim(
    "A step of backpropagation with step size η moves each weight of a network by −η times the "
    "slope of the loss in that weight.",
    domain="a network with two hidden tanh units on XOR, normal weights of standard deviation s "
    "from 0.5 to 2, and η from 0.1 to 2. Slopes are measured by central differences",
    source=CASE_STUDY_3,
    part_of=test_network_restarts_disagree,
    cases=ONE_CASE,
)
@given(**STARTS, eta=span(0.1, 2, first=0.6))
def test_backpropagation_follows_the_gradient(s, eta):
    """Backpropagation is the chain rule, applied from the output backwards. So a network that
    stalls has reached a flat place in its loss, and the fault does not lie in the gradient.
    """

    def follows_the_slope(run):
        w, h = run["start"], 1e-5
        nudges = h * np.eye(9).reshape(9, 3, 3)
        slopes = np.column_stack([xor_loss(w + e) - xor_loss(w - e) for e in nudges]) / (2 * h)
        return abs((run["end"] - w).reshape(-1, 9) + eta * slopes) < 1e-6

    run = network_restart(s=s, eta=eta, steps=1)
    sc.assert_always(run.map(follows_the_slope), resolution=PER_FIT)


LOGISTIC_DOMAIN = (
    "normal starting weights of standard deviation s from 0.5 to 2, and 60 full gradient steps of "
    "size 2"
)


def distance_from_ln_2(s):
    return abs(logistic_restart(s=s, eta=2, steps=60) - np.log(2)).named("|loss − ln 2|")


@sc.claim(
    "Trained on XOR by gradient descent from random weights, with steps small enough to converge, "
    "logistic regression ends at a mean cross-entropy of ln 2 in every restart.",
    domain=LOGISTIC_DOMAIN,
    source=CASE_STUDY_3,
    part_of=test_network_restarts_disagree,
    cases=ONE_CASE,
)
@given(**STARTS)
def test_logistic_restarts_agree(s):
    """The loss is convex, and by the symmetry of XOR its gradient is 0 at w = 0. There every
    forecast is ½, which costs ln 2.
    """
    sc.assert_always(distance_from_ln_2(s) < 1e-9, resolution=PER_FIT)


@sc.false_claim(
    "Trained on XOR by gradient descent from random weights, with steps small enough to converge, "
    "logistic regression stalls 0.01 or more above its least loss in at least 20% of restarts.",
    domain=LOGISTIC_DOMAIN,
    twin_of=test_network_restarts_disagree,
)
@given(**STARTS)
def test_logistic_restarts_disagree(s):
    """Logistic regression fails on XOR, and that can look like a bad local minimum. But its loss is
    convex, so every start leads to the same minimum, ln 2. The fault is in the model, and no
    restart can cure it.
    """
    sc.assert_probability((distance_from_ln_2(s) >= 0.01).named("stalled"), at_least=0.2)


def drop_and_promise(n, d, step, steps=5):
    """For each step of size η = step/L: the drop in the loss, and η‖∇‖²."""

    def promise(curve):
        smoothness = np.linalg.norm(curve["x"], ord=2, axis=(1, 2)) ** 2 / (4 * n)
        return step / smoothness[:, None] * curve["squared gradient"]

    curve = loss_curve(n=n, d=d, step=step, steps=steps)
    return curve["drop"].named("drop"), curve.map(promise).named("η‖∇‖²")


LOGISTIC_LOSS = (
    "A mean logistic loss on the n rows of X has gradient ∇, and curvature at most L = ‖X‖₂²/(4n)."
)


@sc.claim(
    f"{LOGISTIC_LOSS} A gradient step of size 0 < η ≤ 1/L lowers it by between η‖∇‖²/2 and η‖∇‖², "
    "so at a given η the loss curve is flat only where the gradient is small.",
    domain="2 to 12 standard normal inputs in 1 to 4 dimensions, a step ηL from 0.1 to 1, and the "
    "first 5 steps from a random start",
    source=CASE_STUDY_3,
    cases=FEW_CASES,
)
@given(step=span(0.1, 1, first=0.9), n=span(2, 12, first=6), d=span(1, 4, first=2))
def test_loss_curve_flattens_at_stationarity(step, n, d):
    """‖X‖₂ is the largest singular value of X. The slope promises a drop of η‖∇‖². Curvature lies
    between 0 and L, so it takes back at most Lη²‖∇‖²/2, which is no more than half.
    """
    drop, promise = drop_and_promise(n, d, step)
    least = (1 - step / 2) * promise
    sc.assert_always((least - 1e-12 <= drop) & (drop <= promise + 1e-12), resolution=PER_FIT)


@sc.figure(of=test_loss_curve_flattens_at_stationarity)
def draw_share_of_promised_drop(ax):
    """Each point is one gradient step on a random data set. Up to η = 1/L it delivers at least half
    of the drop that the slope promises. A step beyond 2/L can raise the loss.
    """
    steps = np.linspace(0.25, 4, 16)
    shares = [np.divide(*drop_and_promise(8, 2, step, steps=1)).sample(25)[:, 0] for step in steps]
    ax.plot(np.repeat(steps, 25), np.ravel(shares), ".", alpha=0.5, label="simulated")
    ax.plot([0, 4], [1, 1], "--", color="C1", label="theory: at most 1")
    ax.plot([0, 4], [1, -1], color="C1", label="theory: at least 1 − ηL/2")
    ax.set(xlabel="step size ηL", ylabel="drop in the loss / η‖∇‖²")
    ax.legend(loc="lower left")


@sc.false_claim(
    f"{LOGISTIC_LOSS} A gradient step of size 0 < η ≤ 10/L lowers it by at least η‖∇‖²/2.",
    domain="5 to 12 standard normal inputs in 1 to 4 dimensions, and one step of η = 10/L from "
    "a random start",
    twin_of=test_loss_curve_flattens_at_stationarity,
)
@given(n=span(5, 12, first=6), d=span(1, 4, first=2))
def test_long_steps_lower_the_loss(n, d):
    """The gradient ∇ points uphill, so a longer step against it seems to promise a larger drop. But
    curvature can take back up to Lη²‖∇‖²/2, which grows faster than the gain η‖∇‖². At η = 10/L a
    step can overshoot, and even raise the loss.
    """
    drop, promise = drop_and_promise(n, d, step=10, steps=1)
    enough = (drop >= promise / 2 - 1e-12)[:, 0]
    sc.assert_always(enough.named("the loss drops by η‖∇‖²/2"))


@sc.claim(
    "If P(y = 1 | x) = p > ½ at every x, a rule that says 1 on a share r of the inputs has test "
    "error p − (2p − 1)r, so the least error is 1 − p.",
    domain="p from 0.55 to 0.99, x uniform on [0, 1], and the rules that say 1 when x < r, with r "
    "from 0 to 1",
    source=CASE_STUDY_3,
)
@given(r=span(0, 1, first=0.8), p=span(0.55, 0.99, first=0.7))
@example(r=1.0, p=0.7)
def test_inherent_error_of_noisy_labels(r, p):
    """A fresh label is independent of x and so of the rule, which is wrong with probability
    r(1 − p) + (1 − r)p. That is least at r = 1: with p = 0.7, error 0.3 and accuracy 0.7.
    """
    errs = threshold_rule_errs(p=p, r=r).named("test error")
    sc.assert_probability(errs, equals=p - (2 * p - 1) * r)


@sc.false_claim(
    "If P(y = 1 | x) = 0.7 at every x, the inherent error, which no classifier can get below, is "
    "70%.",
    correction="The inherent error is 1 − 0.7 = 30%. It is the best accuracy that is 70%.",
    domain="the classifier that always says 1",
    twin_of=test_inherent_error_of_noisy_labels,
    source=CASE_STUDY_3,
    tags=["erratum"],
)
def test_inherent_error_is_seventy_percent():
    """It is an easy slip in a case study whose other figures are accuracies. Always saying 1 is
    wrong only when y = 0.
    """
    sc.assert_probability(threshold_rule_errs(p=0.7, r=1).named("test error"), at_least=0.7)


@sc.claim(
    "If P(y = 1 | x) = p at every x, and x is continuous, 1-nearest-neighbour has training "
    "accuracy 1 and test accuracy p² + (1 − p)².",
    domain="p from 0.55 to 0.99, and 2 to 12 training inputs uniform on [0, 1]",
    source=CASE_STUDY_3,
    part_of=test_inherent_error_of_noisy_labels,
    cases={"quick": 3},
)
@given(p=span(0.55, 0.99, first=0.7), n=span(2, 12, first=4))
def test_memorising_beats_inherent_error_in_training(p, n):
    """A training point is its own nearest neighbour, since no two inputs coincide. A fresh point
    gets an independent label, which matches its own when both are 1 or both are 0.
    """
    errors = knn_classifier(n=n, k=1, left=p, right=p)
    right = (~errors["test_error"]).named("test accuracy")
    sc.assert_probability(right, equals=p**2 + (1 - p) ** 2)
    sc.assert_always(~errors["train_error"])


@sc.false_claim(
    "If P(y = 1 | x) = 0.7 at every x, no classifier can expect an accuracy above 70%, even on its "
    "own training data.",
    correction="The limit of 70% holds on fresh data only. If no two inputs coincide, "
    "1-nearest-neighbour scores 100% in training, and 0.7² + 0.3² = 58% on a test set.",
    domain="1-nearest-neighbour on 10 to 50 inputs uniform on [0, 1]",
    twin_of=test_memorising_beats_inherent_error_in_training,
    source=CASE_STUDY_3,
    tags=["erratum"],
)
@given(n=st.integers(10, 50))
def test_inherent_error_binds_in_training(n):
    """The slide's 70% is read here in its best sense, as an accuracy. The limit is nearly right for
    a model too simple to memorise. But it rests on the labels being unknown to the classifier, and
    the training labels are not.
    """
    errs = knn_classifier(n=n, k=1, left=0.7, right=0.7)["train_error"]
    sc.assert_probability((~errs).named("training accuracy"), at_most=0.7)


@sc.claim(
    "For a Gaussian mixture of known variance, a step of expectation-maximisation (EM) on the "
    "means and weights never lowers the log-likelihood, and leaves the mixture's mean at the "
    "sample mean.",
    domain="5 to 15 points from 1 to 4 equally likely components of variance 1 with means in [−6, "
    "6], and 5 steps of a fit with 2 to 4 components, started at data points",
    source=[CASE_STUDY_2, "CS195-5: What have we covered?"],
    cases=FEW_CASES,
)
@given(
    means=st.lists(span(-6, 6, first=1.5), min_size=1, max_size=4),
    n=span(5, 15, first=8),
    k=span(2, 4, first=3),
)
def test_em_never_lowers_likelihood(means, n, k):
    """Component k has weight π_k and mean μ_k, and its responsibility for a point is the
    probability that the point came from it.

    The E-step builds a lower bound on the log-likelihood that touches it at the current parameters,
    and the M-step maximises that bound. Each point's responsibilities add up to 1, so the M-step's
    Σ π_k μ_k counts every point once.
    """
    fit = em_fit(means=means, n=n, k=k, steps=5)

    def climbs_and_centres(fit):
        rises = np.diff(fit["log_likelihood"], axis=1)
        climbs = (rises >= -1e-9).all(axis=1) & (rises[:, 0] > 0)
        centre = (fit["weights"] * fit["means"]).sum(axis=1)
        return climbs & (abs(centre - fit["x"].mean(axis=1)) < 1e-9)

    def climbed_the_likelihood(fit):
        density = stats.norm.pdf(fit["x"][..., None], loc=fit["means"][:, None])
        log_likelihood = np.log((density * fit["weights"][:, None]).sum(axis=2)).sum(axis=1)
        return abs(fit["log_likelihood"][:, -1] - log_likelihood) < 1e-9

    sc.assert_always(fit.map(climbs_and_centres), resolution=PER_FIT)
    sc.assert_always(fit.map(climbed_the_likelihood), resolution=PER_FIT)


@sc.figure(of=test_em_never_lowers_likelihood)
def draw_em_climbing(ax):
    """Four starts on one set of 60 points from clusters at −8, 0 and 8. Every run climbs at every
    step, but two of them stop on a lower peak, where one mean has to cover two clusters.
    """
    x = em_fit(means=(-8, 0, 8), n=60, k=3, steps=0)["x"].sample(1)
    starts = np.array([[-2, 0, 2], [-3, 6, 12], [-1, 0, 8], [0, 7.5, 8.5]])
    curves = em(np.repeat(x, 4, axis=0), starts, steps=5)["log_likelihood"]
    for start, curve, marker in zip(starts, curves, "os^D", strict=True):
        label = "means start at " + ", ".join(f"{mean:g}" for mean in start)
        ax.plot(curve, marker=marker, markerfacecolor="none", label=label)
    ax.legend()
    ax.set(xlabel="EM steps", ylabel="log-likelihood")


SEPARATED = {"gap": span(9, 12, first=10.0), "n": st.integers(20, 30)}
SEPARATED_DOMAIN = "neighbouring means 9 to 12 apart, n from 20 to 30, and 40 steps"
TWO_EM_RUNS = (
    "Expectation-maximisation fits three components to 20 to 30 points from three unit Gaussians "
    "in a row, 9 to 12 apart. It is run twice, with the means started at random data points."
)


def gap_between_runs(gap, n):
    return em_restart_gap(means=(-gap, 0, gap), n=n, steps=40).named("gap in log-likelihood")


@sc.claim(
    f"{TWO_EM_RUNS} The two log-likelihoods end within 0.01 of each other more than 40% of the "
    "time, and over 1 apart more than 20% of the time.",
    domain=SEPARATED_DOMAIN,
    source=CASE_STUDY_2,
    part_of=test_em_never_lowers_likelihood,
    tags=["illustration"],
    cases=ONE_CASE,
)
@given(**SEPARATED)
def test_em_restarts_find_different_peaks(gap, n):
    """Most starts lead to the best fit, with one mean in each cluster. From the others, two means
    end up sharing a cluster while the third straddles the rest. So run EM several times, and keep
    the highest likelihood.
    """
    difference = gap_between_runs(gap, n)
    sc.assert_probability((difference < 0.01).named("same peak"), above=0.4)
    sc.assert_probability((difference > 1).named("different peaks"), above=0.2)


@sc.false_claim(
    f"{TWO_EM_RUNS} As no step lowers the likelihood, the two runs end at the same one.",
    domain=SEPARATED_DOMAIN,
    twin_of=test_em_never_lowers_likelihood,
)
@given(**SEPARATED)
def test_em_ignores_its_start(gap, n):
    """A method that only climbs seems bound to reach the top. But the likelihood has several peaks,
    and the start decides which is climbed. Two means can end up sharing a cluster while one
    straddles the rest.
    """
    sc.assert_always((gap_between_runs(gap, n) < 1).named("same peak"))


def chance_of_a_hit(weights, means, s, a, h):
    return (ndtr((a + h - means) / s) - ndtr((a - h - means) / s)) @ weights


@sc.claim(
    "For y from the mixture Σ π_k N(μ_k, s²), a guess a lands within h of y with probability "
    "Σ π_k [Φ((a + h − μ_k)/s) − Φ((a − h − μ_k)/s)], where Φ is the standard normal distribution "
    "function.",
    domain="2 to 4 components with means in [−5, 5] and weights within a factor of 5 of each "
    "other, s from 0.2 to 2, a guess within s of one mean, and h from s/2 to 2s",
    source=MODAL_REGRESSION,
)
@given(
    components=st.lists(st.tuples(st.floats(1, 5), span(-5, 5, first=1.5)), min_size=2, max_size=4),
    s=span(0.2, 2, first=0.6),
    offset=span(-1, 1, first=0.4),
    reach=span(0.5, 2, first=0.8),
)
def test_mode_beats_mean_for_hits(components, s, offset, reach):
    """Condition on the component: with probability π_k it is the normal law of mean μ_k, which has
    its own mass in [a − h, a + h].
    """
    sizes, means = np.transpose(components)
    weights = sizes / sizes.sum()
    a, h = means[0] + offset * s, reach * s  # Near a component, so that hits are not rare.
    guess = point_guesses(weights=weights, means=means, s=s, guesses=[a], h=h)
    sc.assert_probability(guess["hit"], equals=chance_of_a_hit(weights, means, s, a, h))


@sc.figure(of=test_mode_beats_mean_for_hits)
def draw_hits_by_guess(ax):
    """For y from 0.6·N(0, 1) + 0.4·N(8, 1), a guess at either mode is often close. The mean, which
    is best for squared loss, almost never is.
    """
    weights, means = np.array([0.6, 0.4]), np.array([0, 8])
    guesses, fine = np.arange(-3, 12), np.linspace(-3, 11, 200)
    hits = point_guesses(weights=weights, means=means, s=1, guesses=guesses, h=1)["hit"]
    theory = chance_of_a_hit(weights, means, 1, fine[:, None], 1)
    ax.axvline(weights @ means, color="grey", linestyle=":", label="mean of y")
    points_over_curve(ax, guesses, hits.sample(2000).T, fine, theory)
    ax.set(xlabel="guess a", ylabel="P(y is within 1 of a)", ylim=(-0.02, 0.6))


def mode_and_mean(p, g, h):
    """Guesses at the top mode, 0, and at the mean of p·N(0, 1) + (1 − p)·N(g, 1)."""
    guesses = point_guesses(weights=(p, 1 - p), means=(0, g), s=1, guesses=(0, (1 - p) * g), h=h)
    return [
        {
            name: guesses[name][:, i].named(f"{name}, guessing the {guess}")
            for name in ("hit", "squared loss")
        }
        for i, guess in enumerate(["mode", "mean"])
    ]


TWO_MODES = {
    "h": span(0.5, 1.5, first=0.8),
    "p": span(0.55, 0.7, first=0.6),
    "g": span(8, 20, first=10.0),
}
TWO_MODES_DOMAIN = "p from 0.55 to 0.7, g from 8 to 20 and h from 0.5 to 1.5"
TWO_MODES_SETTING = (
    "Let y come from the mixture p·N(0, 1) + (1 − p)·N(g, 1), with 0.55 ≤ p ≤ 0.7 and g ≥ 8, and "
    "let 0 < h ≤ 1.5."
)


@sc.claim(
    f"{TWO_MODES_SETTING} Guessing the top mode lands within h of y more often than guessing the "
    "mean, although its mean squared loss is higher by (mode − mean)².",
    domain=TWO_MODES_DOMAIN,
    source=MODAL_REGRESSION,
    part_of=test_mode_beats_mean_for_hits,
)
@given(**TWO_MODES)
def test_mode_trades_squared_loss_for_hits(h, p, g):
    """The top mode is 0, up to a negligible shift, and the mean (1 − p)g lies in the gap between
    the two modes.

    Any guess a has squared loss Var y + (a − mean)², which favours the mean even where y almost
    never falls. Hits depend on the density around the guess.
    """
    mode, mean = mode_and_mean(p, g, h)
    sc.assert_probability(mode["hit"], above=mean["hit"])
    variance = 1 + p * (1 - p) * g**2
    sc.assert_mean(mean["squared loss"], equals=variance)
    sc.assert_mean(mode["squared loss"], equals=variance + ((1 - p) * g) ** 2)


@sc.false_claim(
    f"{TWO_MODES_SETTING} Guessing the mean has the least mean squared loss, and lands within h of "
    "y at least as often as guessing the top mode.",
    domain=TWO_MODES_DOMAIN,
    twin_of=test_mode_beats_mean_for_hits,
)
@given(**TWO_MODES)
def test_mean_hits_most_often(h, p, g):
    """For one symmetric bump the mean is also the mode, so it is best by both measures. With two
    distant bumps, squared loss favours a compromise between them. The mean then sits in the gap,
    where y seldom falls.
    """
    mode, mean = mode_and_mean(p, g, h)
    sc.assert_probability(mean["hit"], at_least=mode["hit"])
