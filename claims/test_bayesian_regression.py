"""10. Bayesian linear regression"""

from math import sqrt

import numpy as np
from hypothesis import given
from scipy import stats
from scipy.special import ndtr, ndtri

import statclaims as sc
from claims.domains import locations, span
from claims.drawing import points_over_curve
from claims.linear_domains import correlations, noise_levels, weights
from simulators.bayesian_regression import credible_interval_covers, prediction_misses

QUESTION = "CMPUT 267: Question (credible interval)"

sizes = span(1, 9, first=4)
prior_widths = span(0.2, 3, first=0.4)
# Once the data swamp the prior every coverage nears 95%. So strict claims keep the standard error
# σ/√n large enough for the prior to carry weight: at least 0.25, or at least 1.
noisy_data = {"n": sizes, "sigma": span(0.75, 3, first=1.5)}
very_noisy_data = {"n": span(1, 4, first=3), "sigma": span(2, 4, first=2.2)}
narrow_widths = span(0.1, 0.5, first=0.4)
narrow_priors = {"sigma0": narrow_widths, "s": span(1, 3, first=1.0), **noisy_data}


def either_sign(low, high):
    return span(low, high, first=float(low)) | span(-high, -low, first=-float(low))


def covers(*, w_mean=0.0, w_sd=0.0, **setting):
    """Whether the interval covers a weight from N(w_mean, w_sd²)."""
    return credible_interval_covers(w_mean=w_mean, w_sd=w_sd, **setting).named("interval covers w")


def coverage(*, n, sigma, sigma0, w_mean, w_sd=0.0):
    """The 95% interval's true coverage, since w − μₙ is normal with mean b and deviation τ."""
    precision = n / sigma**2
    variance = 1 / (precision + 1 / sigma0**2)
    pull = variance / sigma0**2
    b, tau = pull * w_mean, np.hypot(variance * np.sqrt(precision), pull * w_sd)
    half_width = ndtri(0.975) * np.sqrt(variance)
    return ndtr((b + half_width) / tau) - ndtr((b - half_width) / tau)


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w really drawn from the prior "
    "N(μ₀, σ₀²), a credible interval covers w as often as it says: 95% of the time for the "
    "posterior mean ± 1.96 posterior standard deviations.",
    domain="σ₀ from 0.2 to 3, μ₀ from −10 to 10, levels from 50% to 99%, σ from 0.2 to 3, and 1 to "
    "9 inputs with Σx² equal to their number",
    source=["CMPUT 267: Bayesian linear regression", QUESTION],
    tags=["coverage"],
)
@given(
    sigma0=prior_widths,
    level=span(0.5, 0.99, first=0.95),
    mu0=locations,
    n=sizes,
    sigma=noise_levels,
)
def test_credible_interval_covers_under_prior(sigma0, level, mu0, n, sigma):
    """The posterior is then the true law of w given the data. The interval holds 95% of it for
    every data set, and so covers 95% of the time over all of them. Analysts with different priors
    get different intervals, and the argument needs the prior that w really comes from.
    """
    covered = covers(n=n, sigma=sigma, mu0=mu0, sigma0=sigma0, w_mean=mu0, w_sd=sigma0, level=level)
    sc.assert_probability(covered, equals=level)


@sc.figure(of=test_credible_interval_covers_under_prior)
def draw_coverage_against_the_prior(ax):
    """Coverage of the 95% interval under different priors N(0, σ₀²), with n = 4 and σ = 2. It is
    95% when the weight comes from the prior. If it comes from N(0, 1), a narrower prior covers far
    less.
    """
    setting = {"n": 4, "sigma": 2.0}
    widths, curve = np.geomspace(0.25, 4, 9).tolist(), np.geomspace(0.25, 4, 100)
    for label, spread in [("w from the prior", lambda s: s), ("w from N(0, 1)", lambda s: 1.0)]:
        samples = [covers(**setting, sigma0=s, w_sd=spread(s)).sample(2000) for s in widths]
        theory = coverage(**setting, sigma0=curve, w_mean=0, w_sd=spread(curve))
        points_over_curve(ax, widths, samples, curve, theory, label=label)
    ax.set(xscale="log", xlabel="prior standard deviation σ₀", ylabel="coverage")
    ax.set_xticks(widths[::2], labels=[f"{s:g}" for s in widths[::2]])
    ax.minorticks_off()


@sc.claim(
    "For y = Xw + N(0, σ²I), with X fixed, σ known, w really drawn from the prior N(0, σ₀²I) and "
    "the posterior N(μ, Σ), the prediction xᵀμ at a fixed input x misses xᵀw by N(0, xᵀΣx), and a "
    "new label by N(0, xᵀΣx + σ²).",
    domain="1 to 4 weights, 4 to 8 rows, σ and σ₀ from 0.2 to 3, and neighbouring features with "
    "correlation from −0.9 to 0.9. The entries of x are in [−3, 3], the first at least 0.1 in size",
    part_of=test_credible_interval_covers_under_prior,
)
@given(
    sigma0=prior_widths,
    x=weights(4, lead=0.1),
    n=span(4, 8, first=4),
    sigma=noise_levels,
    rho=correlations,
)
def test_posterior_predictions_are_calibrated(sigma0, x, n, sigma, rho):
    """Given the data, w − μ is N(0, Σ), and Σ does not depend on the labels. A new label adds its
    own independent noise.
    """
    miss = prediction_misses(n=n, query=x, sigma=sigma, sigma0=sigma0, rho=rho)
    of_function = miss["function"] / np.sqrt(miss["variance"])
    of_label = miss["label"] / np.sqrt(miss["variance"] + sigma**2)
    sc.assert_distribution(of_function.named("standardised miss of xᵀw"), stats.norm())
    sc.assert_distribution(of_label.named("standardised miss of a label"), stats.norm())


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known, the prior N(0, σ₀²) gives a "
    "posterior N(μₙ, σₙ²). If w really comes from N(m, s²), the coverage of μₙ ± 1.96σₙ is the "
    "chance that N(km, k²s² + σₙ⁴Σx²/σ²) is within 1.96σₙ of 0, where k = σₙ²/σ₀².",
    domain="σ₀ from 0.3 to 3, m from −1 to 1, s from 0.6 to 2, σ from 0.2 to 3, and 1 to 9 inputs "
    "with Σx² equal to their number",
    part_of=test_credible_interval_covers_under_prior,
)
@given(
    sigma0=span(0.3, 3, first=0.4),
    m=span(-1, 1, first=0.6),
    s=span(0.6, 2, first=0.8),
    n=sizes,
    sigma=noise_levels,
)
def test_coverage_under_a_mismatched_prior(sigma0, m, s, n, sigma):
    """The posterior variance is σₙ² = 1/(Σx²/σ² + 1/σ₀²), and the posterior mean gives weight k to
    the prior's centre, 0. It therefore misses w by kw, plus the noise that comes in with the data.
    Different priors give different k, and so different coverage.
    """
    setting = {"n": n, "sigma": sigma, "sigma0": sigma0, "w_mean": m, "w_sd": s}
    sc.assert_probability(covers(**setting), equals=coverage(**setting))


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w drawn from N(0, s²), the 95% "
    "credible interval from a prior N(0, σ₀²) with σ₀ < s covers w less than 95% of the time.",
    domain="σ₀ from 0.1 to 0.5, s from 1 to 3, σ from 0.75 to 3, and 1 to 9 inputs with Σx² equal "
    "to their number",
    part_of=test_credible_interval_covers_under_prior,
    tags=["coverage"],
)
@given(**narrow_priors)
def test_narrow_prior_undercovers(sigma0, s, n, sigma):
    """The prior drags large weights towards 0, and the interval reports a confidence that it has
    not earned.
    """
    sc.assert_probability(covers(n=n, sigma=sigma, sigma0=sigma0, w_sd=s), below=0.95)


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w drawn from N(0, s²), the 95% "
    "credible interval from a prior N(0, σ₀²) with σ₀ > s covers w more than 95% of the time.",
    domain="σ₀ from 0.4 to 1.2, s from 0 to 0.2, σ from 2 to 4, and 1 to 4 inputs with Σx² equal "
    "to their number",
    part_of=test_credible_interval_covers_under_prior,
    tags=["coverage"],
)
@given(sigma0=span(0.4, 1.2, first=1.0), s=span(0, 0.2, first=0.2), **very_noisy_data)
def test_wide_prior_overcovers(sigma0, s, n, sigma):
    """The interval leaves room for large weights that seldom come."""
    sc.assert_probability(covers(n=n, sigma=sigma, sigma0=sigma0, w_sd=s), above=0.95)


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w drawn from N(m, σ₀²) with m "
    "≠ 0, the 95% credible interval from the prior N(0, σ₀²) covers w less than 95% of the time.",
    domain="σ₀ from 0.1 to 0.5, m from 1 to 3 on either side of 0, σ from 0.75 to 3, and 1 to 9 "
    "inputs with Σx² equal to their number",
    part_of=test_credible_interval_covers_under_prior,
    tags=["coverage"],
)
@given(sigma0=narrow_widths, m=either_sign(1, 3), **noisy_data)
def test_off_centre_prior_undercovers(sigma0, m, n, sigma):
    """The interval has the right length, but is always pulled to the same side."""
    sc.assert_probability(
        covers(n=n, sigma=sigma, sigma0=sigma0, w_mean=m, w_sd=sigma0), below=0.95
    )


@sc.false_claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w drawn from N(0, s²), the 95% "
    "credible interval from a prior N(0, σ₀²) with σ₀ < s covers w 95% of the time.",
    domain="σ₀ from 0.1 to 0.5, s from 1 to 3, σ from 0.75 to 3 and 1 to 9 inputs",
    twin_of=test_credible_interval_covers_under_prior,
    tags=["coverage"],
)
@given(**narrow_priors)
def test_interval_covers_under_any_prior(sigma0, s, n, sigma):
    """The interval holds 95% of the posterior whatever the prior is, which sounds like a guarantee.
    But the posterior is the weight's true law only if the prior is. Too narrow a prior drags large
    weights towards 0, and the interval misses them.
    """
    sc.assert_probability(covers(n=n, sigma=sigma, sigma0=sigma0, w_sd=s), equals=0.95)


@sc.false_claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w really drawn from the prior "
    "N(0, σ₀²), the 95% credible interval for wx at a new input x covers the label there 95% of "
    "the time.",
    domain="σ₀ and σ from 0.2 to 3, x from 0.1 to 1.2 and 1 to 9 training inputs",
    twin_of=test_credible_interval_covers_under_prior,
    tags=["coverage"],
)
@given(sigma0=prior_widths, x=span(0.1, 1.2, first=0.8), n=sizes, sigma=noise_levels)
def test_interval_for_the_mean_covers_new_labels(sigma0, x, n, sigma):
    """The same number predicts both wx and a new label, so one interval seems to serve for both.
    But that interval allows only for doubt about w. A label also has its own noise, whose variance
    σ² must be added.
    """
    miss = prediction_misses(n=n, query=(x,), sigma=sigma, sigma0=sigma0)
    covered = abs(miss["label"]) <= ndtri(0.975) * np.sqrt(miss["variance"])
    sc.assert_probability(covered.named("interval covers the label"), equals=0.95)


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known, the prior N(0, σ₀²) gives a "
    "posterior N(μₙ, σₙ²). At one fixed weight w, the interval μₙ ± 1.96σₙ covers with probability "
    "Φ((b + 1.96σₙ)/τ) − Φ((b − 1.96σₙ)/τ), where b = σₙ²w/σ₀², τ = σₙ²√(Σx²)/σ and Φ is the "
    "standard normal distribution function.",
    domain="σ₀ from 0.5 to 3, w from −2 to 2, σ from 0.2 to 1, and 2 to 9 inputs with Σx² equal to "
    "their number",
    source=QUESTION,
)
@given(
    sigma0=span(0.5, 3, first=0.6),
    w=span(-2, 2, first=1.5),
    n=span(2, 9, first=4),
    sigma=span(0.2, 1, first=0.8),
)
def test_credible_interval_at_fixed_weight(sigma0, w, n, sigma):
    """The posterior variance is σₙ² = 1/(Σx²/σ² + 1/σ₀²). Over repeated data sets the posterior
    mean is normal, with deviation τ and a bias of size |b| towards the prior's centre. The 95% is
    an average over the prior, not a promise about any one weight, which different priors cover at
    different rates.
    """
    setting = {"n": n, "sigma": sigma, "sigma0": sigma0, "w_mean": w}
    sc.assert_probability(covers(**setting), equals=coverage(**setting))


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w fixed at 0, the 95% credible "
    "interval from the prior N(0, σ₀²) covers w more than 95% of the time.",
    domain="σ₀ from 0.05 to 1.2, σ from 2 to 4, and 1 to 4 inputs with Σx² equal to their number",
    part_of=test_credible_interval_at_fixed_weight,
    tags=["coverage"],
)
@given(sigma0=span(0.05, 1.2, first=1.0), **very_noisy_data)
def test_interval_overcovers_at_the_prior_mean(sigma0, n, sigma):
    """There the prior pulls the estimate towards the truth. The posterior mean has no bias, and its
    standard deviation over data sets is less than the posterior's own.
    """
    sc.assert_probability(covers(n=n, sigma=sigma, sigma0=sigma0), above=0.95)


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known, a narrow prior N(0, σ₀²) with σ₀ "
    "≤ σ/√(Σx²) and a fixed weight with |w| ≥ 6σ₀, the 95% credible interval covers w under 1% of "
    "the time.",
    domain="σ₀ from 0.05 to 0.25, w from 1.5 to 10 on either side of 0, σ from 0.75 to 3, and 1 to "
    "9 inputs with Σx² equal to their number",
    part_of=test_credible_interval_at_fixed_weight,
)
@given(sigma0=span(0.05, 0.25, first=0.25), w=either_sign(1.5, 10), **noisy_data)
def test_interval_misses_far_from_the_prior(sigma0, w, n, sigma):
    """The bias grows with w, while the interval's length does not depend on the labels at all."""
    sc.assert_probability(covers(n=n, sigma=sigma, sigma0=sigma0, w_mean=w), below=0.01)


@sc.claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known, a wide prior N(0, σ₀²) with σ₀ ≥ "
    "30σ/√(Σx²) and a fixed weight with |w| ≤ σ₀, the coverage of the 95% credible interval is "
    "within 0.1 percentage points of 95%.",
    domain="σ₀ from 30 to 1,000, w from −30 to 30, σ from 0.2 to 1, and 1 to 3 inputs with Σx² "
    "equal to their number",
    part_of=test_credible_interval_at_fixed_weight,
    tags=["coverage"],
    cases={"quick": 2},
)
@given(
    sigma0=span(30, 1000, first=30.0),
    w=span(-30, 30, first=20.0),
    n=span(1, 3, first=2),
    sigma=span(0.2, 1, first=0.8),
)
def test_flat_prior_gives_a_confidence_interval(sigma0, w, n, sigma):
    """As σ₀ grows, the bias of the posterior mean tends to 0, and its standard deviation over data
    sets to the posterior's own. That leaves the usual confidence interval. The limits are checked
    on the exact coverage formula, and by simulation to a resolution of 0.05 points.
    """
    setting = {"n": n, "sigma": sigma, "sigma0": sigma0, "w_mean": w}
    assert abs(coverage(**setting) - 0.95) <= 0.001
    sc.assert_probability(covers(**setting), at_least=0.949, at_most=0.951, resolution=0.0005)


@sc.false_claim(
    "For labels y = wx + N(0, σ²) at fixed inputs, with σ known and w held at a fixed value, the "
    "95% credible interval from the prior N(0, σ₀²) covers w in 95% of data sets.",
    domain="σ₀ from 0.1 to 0.5, w from 1.5 to 5, σ from 0.75 to 3 and 1 to 9 inputs",
    twin_of=test_credible_interval_at_fixed_weight,
    tags=["coverage"],
)
@given(sigma0=span(0.1, 0.5, first=0.5), w=span(1.5, 5, first=1.5), **noisy_data)
def test_credible_interval_covers_every_weight(sigma0, w, n, sigma):
    """A confidence interval makes this promise, and a credible interval looks just like one. But
    its 95% is an average over weights drawn from the prior. A weight far out in the prior's tail is
    pulled towards the centre, and is covered much less often.
    """
    sc.assert_probability(covers(n=n, sigma=sigma, sigma0=sigma0, w_mean=w), equals=0.95)


@sc.figure(of=test_credible_interval_at_fixed_weight)
def draw_coverage_map(ax):
    """How often the 95% credible interval covers a fixed weight under different priors, for n = 20
    and σ = 1. Each cell is 500 simulated data sets, and the lines are contours from theory.
    Coverage reaches 95% only for weights within one or two σ₀ of the prior's centre.
    """
    setting = {"n": 20, "sigma": 1.0}
    widths, truths = np.geomspace(0.05, 3, 11), np.linspace(-1.5, 1.5, 13)

    def simulated(sigma0, w):
        covered = credible_interval_covers(**setting, sigma0=sigma0, w_mean=w, w_sd=0.0)
        return covered.sample(500).mean()

    cells = [[simulated(sigma0, w) for sigma0 in widths.tolist()] for w in truths.tolist()]
    ax.set(xscale="log", xlabel="prior standard deviation σ₀", ylabel="true weight w")
    half_step = sqrt(widths[1] / widths[0])
    x_edges = np.geomspace(widths[0] / half_step, widths[-1] * half_step, len(widths) + 1)
    y_edges = np.linspace(-1.625, 1.625, len(truths) + 1)
    mesh = ax.pcolormesh(x_edges, y_edges, cells, cmap="viridis", vmin=0, vmax=1)
    ax.figure.colorbar(mesh, ax=ax, label="simulated coverage")

    sigma0, w = np.meshgrid(np.geomspace(*x_edges[[0, -1]], 70), np.linspace(-1.625, 1.625, 71))
    theory = coverage(**setting, sigma0=sigma0, w_mean=w)
    levels, styles = [0.5, 0.9, 0.95], [":", "--", "-"]
    lines = ax.contour(sigma0, w, theory, levels=levels, colors="black", linestyles=styles)
    names = [f"theory: {level:.0%}" for level in levels]
    ax.legend(lines.legend_elements()[0], names, loc="upper left")
