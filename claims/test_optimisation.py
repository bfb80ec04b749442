"""3. Optimisation"""

from math import sqrt
from statistics import fmean, pstdev, pvariance

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

import statclaims as sc
from claims.domains import locations, scales, span
from claims.drawing import points_over_curve
from claims.linear_domains import noise_levels, weights
from simulators.optimisation import (
    Quadratic,
    descent_errors,
    equal_cost_errors,
    gradient_descent,
    minibatch_gradient,
    newton_on_quadratic,
    newton_on_quartic,
    newton_step,
    one_step_progress,
    sgd_iterate,
    sgd_ridge_weights,
)

SGD_SLIDE = "CMPUT 267: Stochastic gradient descent"
ROUNDING = 1e-9

# The eigenvalues of a Hessian in 1 to 5 dimensions, starting with (0.5, 3).
spectra = st.one_of(
    st.tuples(span(0.1, 10, first=0.5), span(0.1, 10, first=3.0)),
    st.lists(st.floats(0.1, 10), min_size=1, max_size=5).map(tuple),
)


def whole_numbers(fewest, most):
    """They add up exactly, so a batch of all the data gives the same gradient in any order."""
    return st.lists(span(-20, 20, first=3), min_size=fewest, max_size=most, unique=True).map(tuple)


datasets = whole_numbers(3, 10)


@sc.claim(
    "On the loss ½(w − w*)ᵀH(w − w*), where H has eigenvalues hⱼ > 0, t gradient steps of size η "
    "from w* + N(0, I) leave an expected squared distance of Σ(1 − ηhⱼ)²ᵗ from w*, and an expected "
    "loss of ½Σhⱼ(1 − ηhⱼ)²ᵗ.",
    domain="1 to 5 eigenvalues from 0.1 to 10, t from 1 to 20 and η from 0.01/L to 3/L, where L is "
    "the largest eigenvalue, wherever the squared distance exceeds 10⁻¹²",
    source="CMPUT 267: Optimization",
)
@given(eta_times_l=span(0.01, 3, first=1.7), t=span(1, 20, first=3), eigenvalues=spectra)
def test_gradient_descent_step_limit(eta_times_l, t, eigenvalues):
    """Along each eigenvector of H, a step multiplies the error by 1 − ηh. All of these factors are
    inside (−1, 1) exactly when 0 < η < 2/L, where L is the largest eigenvalue.
    """
    eta, h = eta_times_l / max(eigenvalues), np.array(eigenvalues)
    left = (1 - eta * h) ** (2 * t)
    assume(sum(left) > 1e-12)  # Any nearer, and rounding error is a visible part of what is left.
    errors = descent_errors(eigenvalues=eigenvalues, eta=eta, steps=t)
    sc.assert_mean(errors["squared_distance"], equals=sum(left))
    sc.assert_mean(errors["loss"], equals=sum(h * left) / 2)


@sc.claim(
    "On a positive-definite quadratic with largest curvature L, gradient descent with a step size "
    "0 < η < 2/L closes in on the minimum geometrically, from every start.",
    domain="1 to 5 dimensions with curvatures from 0.1 to 10, η from 0.01/L to 1.99/L, 1 to 50 "
    "steps, and starts at the minimum plus N(0, I)",
    source="CMPUT 267: Optimization",
    part_of=test_gradient_descent_step_limit,
    cases={"quick": 2},
)
@given(eigenvalues=spectra, eta_times_l=span(0.01, 1.99, first=1.9), steps=span(1, 50, first=10))
def test_small_steps_converge(eigenvalues, eta_times_l, steps):
    """Every step multiplies the distance by at most the largest |1 − ηh| over the curvatures h (the
    Hessian's eigenvalues), and that is below 1.
    """
    eta = eta_times_l / max(eigenvalues)
    shrink = max(abs(1 - eta * h) for h in eigenvalues) ** (2 * steps)
    errors = descent_errors(eigenvalues=eigenvalues, eta=eta, steps=steps)
    bound = shrink * errors["squared_distance_before"] + ROUNDING
    sc.assert_always((errors["squared_distance"] <= bound).named("within the geometric bound"))


@sc.false_claim(
    "On a positive-definite quadratic with largest curvature L, gradient descent with a step size "
    "0 < η ≤ 3/L closes in on the minimum.",
    domain="η from 2.2/L to 3/L and 10 to 20 steps, in 1 to 5 dimensions",
    twin_of=test_gradient_descent_step_limit,
)
@given(eta_times_l=st.floats(2.2, 3), steps=st.integers(10, 20), eigenvalues=spectra)
def test_any_step_size_converges(eta_times_l, steps, eigenvalues):
    """Each step points downhill, and a convex loss has no other valley to fall into. But the
    gradient describes only the nearby slope: a size above 2/L, for largest curvature L, overshoots
    so far that the error along that direction grows at every step.
    """
    eta = eta_times_l / max(eigenvalues)
    errors = descent_errors(eigenvalues=eigenvalues, eta=eta, steps=steps)
    sc.assert_mean(errors["squared_distance"], at_most=errors["squared_distance_before"])


@sc.claim(
    "On a positive-definite quadratic, one Newton step from any start lands on the minimum.",
    domain="1 to 5 dimensions with curvatures from 0.1 to 10, and normal starts around the "
    "minimum with a standard deviation from 0.01 to 100",
    source="CMPUT 267: Optimization",
)
@given(eigenvalues=spectra, spread=span(0.01, 100, first=5.0))
def test_newton_solves_quadratic_in_one_step(eigenvalues, spread):
    """Newton's method jumps to the stationary point of the second-order Taylor expansion, and a
    quadratic is its own expansion.
    """
    distance = newton_on_quadratic(eigenvalues=eigenvalues, spread=spread)
    sc.assert_always(distance.named("distance from the minimum") < ROUNDING)


@sc.figure(of=test_newton_solves_quadratic_in_one_step)
def draw_newton_and_gradient_paths(ax):
    """Contours of a quadratic with curvatures 0.5 and 3. From either start one Newton step
    reaches the minimum, while four gradient steps of size 0.55 zigzag towards it.
    """
    loss = Quadratic((0.5, 3.0))
    starts = np.array([[-4.0, -1.5], [6.0, 3.5]])
    newton = np.array([starts, newton_step(starts, loss.gradient(starts), loss.hessian)])
    descent = np.array([gradient_descent(loss, starts, 0.55, steps) for steps in range(5)])
    slow = ax.plot(descent[..., 0], descent[..., 1], ".--", color="C1", linewidth=1)
    fast = ax.plot(newton[..., 0], newton[..., 1], "o-", color="C0", markerfacecolor="white")
    best = ax.plot(*loss.minimiser, "*", color="C2", markersize=12)
    w1, w2 = np.meshgrid(np.linspace(*ax.get_xlim()), np.linspace(*ax.get_ylim()))
    heights = np.sqrt(loss.value(np.stack([w1, w2], axis=-1)))
    ax.contour(w1, w2, heights, colors="grey", linewidths=0.5, zorder=0)
    ax.legend([fast[0], slow[0], best[0]], ["one Newton step", "gradient descent", "minimum"])
    ax.set(xlabel="weight w₁", ylabel="weight w₂")


@sc.claim(
    "On the loss w⁴, a Newton step goes from any w ≠ 0 to 2w/3.",
    domain="normal starts with mean 0 and a standard deviation from 0.1 to 10",
    source="CMPUT 267: Optimization",
    part_of=test_newton_solves_quadratic_in_one_step,
)
@given(spread=scales)
def test_newton_creeps_on_quartic(spread):
    """The step is 4w³/(12w²) = w/3. The curvature fades towards the minimum, so the quadratic
    fitted at w stops short of it.
    """
    step = newton_on_quartic(spread=spread)
    miss = abs(step["end"] - 2 * step["start"] / 3)
    sc.assert_always((miss < ROUNDING).named("lands on 2w/3"))


@sc.false_claim(
    "On a smooth, strictly convex loss that has a minimum, one Newton step lands on that minimum.",
    domain="the loss w⁴, from normal starts with a standard deviation from 0.1 to 10",
    twin_of=test_newton_solves_quadratic_in_one_step,
)
@given(spread=scales)
def test_newton_solves_any_convex_loss(spread):
    """One step solves a quadratic, and other convex losses look like bowls too. But the step
    minimises only the quadratic fitted at the current point, and on w⁴ that covers just a third of
    the way.
    """
    distance = abs(newton_on_quartic(spread=spread)["end"])
    sc.assert_mean(distance.named("distance from the minimum"), equals=0)


def within_line_search_bound(eigenvalues, method):
    kappa = max(eigenvalues) / min(eigenvalues)
    bound = ((kappa - 1) / (kappa + 1)) ** 2
    progress = one_step_progress(eigenvalues=eigenvalues)
    return (progress[method] <= bound + ROUNDING).named("within the bound")


@sc.claim(
    "On a positive-definite quadratic with Hessian H of condition number κ, a step of size "
    "gᵀg/gᵀHg against a gradient g ≠ 0 multiplies the loss above the minimum by at most ((κ − "
    "1)/(κ + 1))².",
    domain="1 to 5 dimensions with curvatures from 0.1 to 10, and starts at the minimum plus N(0, "
    "I)",
    source="CMPUT 267: Optimization",
)
@given(eigenvalues=spectra)
def test_line_search_adapts_step(eigenvalues):
    """The condition number is κ = L/ℓ, for curvatures (eigenvalues of H) from ℓ to L. This size
    minimises the loss along the gradient, so it does at least as well as the best fixed size, 2/(L
    + ℓ). That one multiplies the error along every eigenvector by at most (κ − 1)/(κ + 1).
    """
    sc.assert_always(within_line_search_bound(eigenvalues, "line_search"))


@sc.figure(of=test_line_search_adapts_step)
def draw_progress_against_condition_number(ax):
    """The share of the loss that one step leaves, from 40 random starts at each κ, with curvatures
    1 and κ. The worst starts bring line search up to its bound, and the fixed size 1/L beyond it.
    """
    kappas, curve = np.array([1.5, 2, 3, 4, 6, 8, 10]), np.linspace(1, 10.3, 100)
    rows = [one_step_progress(eigenvalues=(1.0, kappa)).sample(40) for kappa in kappas.tolist()]
    for method, label, nudge, marker in [
        ("line_search", "line search", 0, "o"),
        ("fixed", "step size 1/L", 0.2, "x"),
    ]:
        shares = np.concatenate([row[method] for row in rows])
        ax.plot(np.repeat(kappas + nudge, 40), shares, marker, markersize=3, alpha=0.5, label=label)
    ax.plot(curve, ((curve - 1) / (curve + 1)) ** 2, color="C0", label="((κ − 1)/(κ + 1))²")
    ax.set(xlabel="condition number κ", ylabel="share of the loss left", ylim=(-0.02, 1))
    ax.legend(loc="upper left")


@sc.claim(
    "On a quadratic in two dimensions with curvatures 1 and κ, one gradient step with exact line "
    "search from the minimum plus N(0, I) leaves on average a share (κ − 1)²√κ/((1 + κ√κ)(1 + "
    "√κ)(1 + κ)) of the loss above the minimum.",
    domain="κ from 1.5 to 20",
    part_of=test_line_search_adapts_step,
)
@given(kappa=span(1.5, 20, first=4.0))
def test_line_search_progress_in_two_dimensions(kappa):
    """If the starting error along the steep axis is r times that along the flat one, the step
    leaves a share (κ − 1)²κr²/((1 + κr²)(1 + κ³r²)). That reaches the worst case, ((κ − 1)/(κ +
    1))², only at r = ±1/κ. Here r is a ratio of two standard normals, and integrating over its
    Cauchy law gives the mean.
    """
    share = one_step_progress(eigenvalues=(1.0, kappa))["line_search"]
    expected = (kappa - 1) ** 2 * sqrt(kappa) / ((1 + kappa**1.5) * (1 + sqrt(kappa)) * (1 + kappa))
    sc.assert_mean(share.named("share of the loss left"), equals=expected, bounds=(0, 1))


@sc.claim(
    "On a positive-definite quadratic with largest curvature L and condition number κ, one "
    "gradient step of size 1/L multiplies the loss above the minimum by at most (1 − 1/κ)², and "
    "does no better than an exact line search from the same point.",
    domain="1 to 5 dimensions with curvatures from 0.1 to 10, and starts at the minimum plus N(0, "
    "I)",
    source="CMPUT 267: Optimization",
    part_of=test_line_search_adapts_step,
    cases={"quick": 2},
)
@given(eigenvalues=spectra)
def test_fixed_step_is_slower(eigenvalues):
    """The size 1/L suits the steepest direction. The flattest has curvature L/κ, so the step takes
    only a share 1/κ off the error there.
    """
    bound = (1 - min(eigenvalues) / max(eigenvalues)) ** 2
    progress = one_step_progress(eigenvalues=eigenvalues)
    sc.assert_always((progress["fixed"] <= bound + ROUNDING).named("within the bound"))
    no_better = progress["line_search"] <= progress["fixed"] + ROUNDING
    sc.assert_always(no_better.named("no better than line search"))


@sc.false_claim(
    "On a positive-definite quadratic with largest curvature L and condition number κ, one "
    "gradient step of size 1/L multiplies the loss above the minimum by at most ((κ − 1)/(κ + "
    "1))².",
    domain="two dimensions, with κ from 1.5 to 10",
    twin_of=test_line_search_adapts_step,
)
@given(kappa=st.floats(1.5, 10))
def test_fixed_step_matches_line_search(kappa):
    """The size 1/L is the usual safe choice, and one fixed size does meet this bound. But that size
    is 2/(L + ℓ), for curvatures from ℓ to L; along the flattest direction 1/L leaves (1 − 1/κ)² of
    the loss, which is more.
    """
    sc.assert_always(within_line_search_bound((1.0, kappa), "fixed"))


@sc.claim(
    "The mean gradient of b examples drawn at random with replacement is unbiased for the full "
    "gradient, and has variance s²/b in a coordinate where single examples' gradients have "
    "variance s².",
    domain="the losses ½(w − zᵢ)² on 3 to 10 distinct whole numbers zᵢ from −20 to 20, with w "
    "from −10 to 10 and b from 1 to 12",
    source=SGD_SLIDE,
)
@given(b=span(1, 12, first=2), w=locations, z=datasets)
def test_minibatch_gradient_unbiased(b, w, z):
    """The batch gradient is a sample mean of b independent draws from the n per-example gradients,
    whose own mean is the full gradient. Their variance s² has divisor n.
    """
    gradients = [w - z_i for z_i in z]
    batch = minibatch_gradient(z=z, w=w, b=b, replace=True).named("batch gradient")
    sc.assert_mean(batch, equals=fmean(gradients))
    sc.assert_variance(batch, equals=pvariance(gradients) / b)


@sc.claim(
    "The mean gradient of b examples drawn without replacement from n ≥ 2 is unbiased for the full "
    "gradient, and has variance (s²/b)(n − b)/(n − 1) in a coordinate where the n gradients have "
    "variance s² (divisor n).",
    domain="the losses ½(w − zᵢ)² on 5 to 8 distinct whole numbers zᵢ from −20 to 20, with w from "
    "−10 to 10 and b from 1 to 5",
    source=SGD_SLIDE,
    part_of=test_minibatch_gradient_unbiased,
    cases={"quick": 2},
)
@given(b=span(1, 5, first=2), w=locations, z=whole_numbers(5, 8))
def test_minibatch_without_replacement(b, w, z):
    """Drawing a large gradient leaves smaller ones behind, so the draws are negatively correlated.
    A batch of all n examples has no variance at all.
    """
    n = len(z)
    batch = minibatch_gradient(z=z, w=w, b=b, replace=False).named("batch gradient")
    sc.assert_mean(batch, equals=w - fmean(z))
    sc.assert_variance(batch, equals=pvariance(z) / b * (n - b) / (n - 1))


@sc.false_claim(
    "The mean gradient of b examples drawn without replacement from n has variance s²/b in a "
    "coordinate where the n gradients have variance s² (divisor n).",
    domain="5 or 6 examples, and batches of 2 to 4",
    twin_of=test_minibatch_gradient_unbiased,
)
@given(b=span(2, 4, first=3), z=whole_numbers(5, 6))
def test_replacement_makes_no_difference(b, z):
    """The formula is nearly right when the batch is a small share of the n examples. But draws
    without replacement are negatively correlated, which multiplies the variance by (n − b)/(n − 1):
    a half or less for a batch of over half the data.
    """
    batch = minibatch_gradient(z=z, w=0, b=b, replace=False).named("batch gradient")
    sc.assert_variance(batch, equals=pvariance(z) / b)


@sc.claim(
    "On the losses ½(w − zᵢ)², for data with mean z̄ and variance s² (divisor n), t steps of SGD "
    "from w₀ with constant size 0 < η < 2, each on b examples drawn with replacement, leave w with "
    "mean z̄ + (1 − η)ᵗ(w₀ − z̄) and variance ηs²(1 − (1 − η)²ᵗ)/(b(2 − η)).",
    domain="3 to 10 distinct whole numbers zᵢ from −20 to 20, w₀ from −10 to 10, b from 1 to 3, η "
    "from 0.01 to 1.99 and t from 1 to 15",
    source=[SGD_SLIDE, "CMPUT 267: Optimization"],
)
@given(
    t=span(1, 15, first=3),
    eta=span(0.01, 1.99, first=0.3),
    b=span(1, 3, first=2),
    start=locations,
    z=datasets,
)
def test_sgd_constant_step_noise_floor(t, eta, b, start, z):
    """The minimum is at z̄. Each step of stochastic gradient descent (SGD) keeps 1 − η of the old
    error and adds η times fresh batch noise. The start is forgotten geometrically, but the noise
    keeps coming, so the variance levels off at ηs²/(b(2 − η)).
    """
    floor = eta * pvariance(z) / (b * (2 - eta))
    w = sgd_iterate(z=z, start=start, b=b, etas=(eta,) * t).named("w")
    sc.assert_mean(w, equals=fmean(z) + (1 - eta) ** t * (start - fmean(z)))
    sc.assert_variance(w, equals=floor * (1 - (1 - eta) ** (2 * t)))


@sc.claim(
    "On the losses ½(w − zᵢ)², for data with mean z̄ and variance s² (divisor n), SGD with step "
    "sizes 1, 1/2, …, 1/t and batches of b drawn with replacement leaves w with mean z̄ and "
    "variance s²/(bt).",
    domain="3 to 10 distinct whole numbers zᵢ from −20 to 20, starts from −10 to 10, b from 1 to 3 "
    "and t from 1 to 15",
    source=[SGD_SLIDE, "CMPUT 267: Optimization"],
    part_of=test_sgd_constant_step_noise_floor,
    cases={"quick": 2},
)
@given(t=span(1, 15, first=3), b=span(1, 3, first=2), start=locations, z=datasets)
def test_sgd_decaying_steps_converge(t, b, start, z):
    """These steps make w the running mean of all bt examples drawn so far, so its variance has no
    floor.
    """
    w = sgd_iterate(z=z, start=start, b=b, etas=tuple(1 / k for k in range(1, t + 1))).named("w")
    sc.assert_mean(w, equals=fmean(z))
    sc.assert_variance(w, equals=pvariance(z) / (b * t))


@sc.false_claim(
    "On the losses ½(w − zᵢ)², for data with variance s² (divisor n), t steps of SGD with constant "
    "size 0 < η < 2, each on b examples drawn with replacement, leave w with variance s²/(bt).",
    domain="η from 0.5 to 1.5, t from 10 to 15 and b from 1 to 3",
    twin_of=test_sgd_constant_step_noise_floor,
)
@given(t=st.integers(10, 15), eta=span(0.5, 1.5, first=0.5), b=st.integers(1, 3), z=datasets)
def test_constant_step_sgd_converges(t, eta, b, z):
    """After t steps SGD has seen bt examples, and their mean would have this variance. But a
    constant size η forgets old batches geometrically, so only the latest ones count and the
    variance levels off at ηs²/(b(2 − η)).
    """
    w = sgd_iterate(z=z, start=0, b=b, etas=(eta,) * t).named("w")
    sc.assert_variance(w, equals=pvariance(z) / (b * t))


@sc.claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, t steps of SGD of size η from v = 0 on the "
    "losses cᵢ(v) = ½(xᵢᵀv − yᵢ)² + λ‖v‖²/(2n), each on one example drawn with replacement, give v "
    "the mean [1 − (1 − η(1 + λ/n))ᵗ]·nw/(n + λ), where nw/(n + λ) is the mean of the ridge fit.",
    domain="1 or 2 weights in [−3, 3], n from 3 to 6, σ from 0.2 to 3, λ from 0 to 6, η from 0.02 "
    "to 0.3 and t from 1 to 10",
    source=["CMPUT 267: Bias of MAP goes to zero with more samples", SGD_SLIDE],
    part_of=test_sgd_constant_step_noise_floor,
)
@given(
    t=span(1, 10, first=4),
    lam=span(0, 6, first=2.5),
    eta=span(0.02, 0.3, first=0.25),
    n=span(3, 6, first=4),
    w=weights(2),
    sigma=noise_levels,
)
def test_sgd_with_per_example_penalty_finds_ridge(t, lam, eta, n, w, sigma):
    """The n losses add up to ridge's objective, ½‖y − Xv‖² + (λ/2)‖v‖², because each carries 1/n of
    the penalty. A random example's gradient is unbiased and linear in v, so on average SGD follows
    gradient descent on the mean loss. That has curvature 1 + λ/n in every direction, and its
    minimum at the ridge fit.
    """
    ridge_mean = n * np.array(w) / (n + lam)
    fit = sgd_ridge_weights(n=n, w=w, sigma=sigma, lam=lam, eta=eta, t=t).named("SGD's weights")
    sc.assert_mean(fit, equals=(1 - (1 - eta * (1 + lam / n)) ** t) * ridge_mean)


@sc.false_claim(
    "For n labels y = Xw + N(0, σ²I) with XᵀX = nI, SGD with a small step size on the losses cᵢ(v) "
    "= ½(xᵢᵀv − yᵢ)² + (λ/2)‖v‖² settles, on average, at the minimiser of ½‖y − Xv‖² + (λ/2)‖v‖².",
    domain="one weight from 1 to 3, n from 3 to 6, σ = 0.5 and λ from 1 to 3, after 12 steps of "
    "size 0.3",
    twin_of=test_sgd_with_per_example_penalty_finds_ridge,
)
@given(lam=span(1, 3, first=2.0), n=span(3, 6, first=4), w=span(1, 3, first=1.5))
def test_sgd_with_whole_penalty_finds_ridge(lam, n, w):
    """Each cᵢ looks like the objective cut down to one example. But adding up n of them counts the
    penalty n times, so SGD finds the ridge fit for nλ, with mean w/(1 + λ). Each example must carry
    only λ‖v‖²/(2n).
    """
    fit = sgd_ridge_weights(n=n, w=(w,), sigma=0.5, lam=n * lam, eta=0.3, t=12)
    sc.assert_mean(fit[:, 0].named("SGD's weight"), equals=n * w / (n + lam))


@sc.claim(
    "On n losses ½(w − zᵢ)², for data with variance s² (divisor n) and a start Δ from the minimum, "
    "one full gradient step of size 0 < η < 2 leaves squared distance (1 − η)²Δ², while n steps on "
    "single examples drawn with replacement leave uΔ² + ηs²(1 − u)/(2 − η) on average, with u = (1 "
    "− η)²ⁿ.",
    domain="3 to 10 distinct whole numbers zᵢ from −20 to 20, starts up to 20 from the minimum on "
    "either side, and η from 0.01 to 0.99",
    source=["CMPUT 267: Linear Regression", SGD_SLIDE],
)
@given(distance=span(-20, 20, first=2.0), eta=span(0.01, 0.99, first=0.3), z=datasets)
def test_sgd_wins_at_equal_cost(distance, eta, z):
    """Both methods cost n gradients. SGD shrinks the starting error n times instead of once, and
    pays for it with noise that does not depend on the start.
    """
    u = (1 - eta) ** (2 * len(z))
    noise = eta * pvariance(z) * (1 - u) / (2 - eta)
    errors = equal_cost_errors(z=z, start=fmean(z) + distance, eta=eta)
    sc.assert_mean(errors["stochastic"], equals=u * distance**2 + noise)
    left = (1 - eta) ** 2 * distance**2
    sc.assert_always(abs(errors["full"] - left) <= ROUNDING * (1 + left))


@sc.figure(of=test_sgd_wins_at_equal_cost)
def draw_error_against_start(ax):
    """What five gradients buy on the data −4, −2, 0, 2, 4, with η = 0.3. SGD wins from far away,
    and the full step wins near the minimum.
    """
    z, eta, u = (-4, -2, 0, 2, 4), 0.3, 0.7**10
    starts, curve = np.linspace(0, 4, 9).tolist(), np.linspace(0, 4, 100)
    rows = [equal_cost_errors(z=z, start=start, eta=eta).sample(400) for start in starts]
    for method, label, theory in [
        ("full", "one full step", (1 - eta) ** 2 * curve**2),
        ("stochastic", "five SGD steps", u * curve**2 + eta * pvariance(z) * (1 - u) / (2 - eta)),
    ]:
        points_over_curve(ax, starts, [row[method] for row in rows], curve, theory, label=label)
    ax.set(xlabel="starting distance Δ from the minimum", ylabel="mean squared distance left")


@sc.claim(
    "On n ≥ 3 losses ½(w − zᵢ)², for data with standard deviation s > 0, a step size from 0.05 to "
    "0.7 and a start at least 6s from the minimum, n steps on single examples drawn with "
    "replacement leave a smaller mean squared distance than one full gradient step.",
    domain="3 to 10 distinct whole numbers zᵢ from −20 to 20, starts from 6s to 100s above the "
    "minimum, and step sizes from 0.05 to 0.7",
    source=["CMPUT 267: Linear Regression", SGD_SLIDE],
    part_of=test_sgd_wins_at_equal_cost,
    cases={"quick": 2},
)
@given(distance_in_sds=st.floats(6, 100), eta=span(0.05, 0.7, first=0.3), z=datasets)
def test_sgd_wins_far_from_the_minimum(distance_in_sds, eta, z):
    """SGD's gain grows with the squared starting distance and its noise does not. A rough direction
    is enough far away.
    """
    errors = equal_cost_errors(z=z, start=fmean(z) + distance_in_sds * pstdev(z), eta=eta)
    sc.assert_mean(errors["stochastic"].named("SGD"), below=errors["full"].named("full step"))


@sc.false_claim(
    "On n ≥ 3 losses ½(w − zᵢ)², for data with standard deviation s > 0, a step size from 0.2 to "
    "0.9 and a start within s/10 of the minimum, n steps on single examples drawn with replacement "
    "leave a smaller mean squared distance than one full gradient step.",
    domain="3 to 10 distinct whole numbers zᵢ from −20 to 20",
    twin_of=test_sgd_wins_at_equal_cost,
)
@given(distance_in_sds=st.floats(0, 0.1), eta=span(0.2, 0.9, first=0.5), z=datasets)
def test_sgd_wins_from_any_start(distance_in_sds, eta, z):
    """SGD takes n steps for the price of one, and far from the minimum that wins. Next to it there
    is almost no error left to remove, and each example pulls w towards itself, while the full step
    adds no noise.
    """
    errors = equal_cost_errors(z=z, start=fmean(z) + distance_in_sds * pstdev(z), eta=eta)
    sc.assert_mean(errors["stochastic"].named("SGD"), below=errors["full"].named("full step"))
