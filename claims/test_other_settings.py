"""16. Other learning settings"""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

import statclaims as sc
from claims.domains import span
from claims.drawing import points_over_curve
from simulators.other_settings import (
    keyword_learner,
    memoriser_risk,
    ols_self_training,
    perceptron_run,
    policy_returns,
    q_learning_run,
    queried_parabola_error,
    queried_slope,
    reweighted_means,
    self_trained_weights,
    self_training_errors,
    semi_supervised_errors,
    threshold_risk,
)

SEMI_SUPERVISED = "CS195-5: Semi-supervised learning"
ACTIVE = "CS195-5: Active learning"
ONLINE = "CS195-5: Online learning"
REINFORCEMENT = "CS195-5: Reinforcement learning"
THEORY = "CS195-5: Theory questions"

# For replications that are a whole run of a learner, tens of times the usual cost.
PER_RUN = 0.01
FEW_CASES = {"quick": 2, "default": 8, "nightly": 30}
ONE_CASE = {"quick": 1, "default": 4, "nightly": 15}

FEW_LABELS = {
    "d": span(5, 20, first=8),
    "distance": span(1.5, 2.5, first=1.8),
    "labels": st.integers(2, 4),
}
FEW_LABELS_DOMAIN = "d from 5 to 20, a distance ‖μ‖ from 1.5 to 2.5, and 2 to 4 labels"
TWO_CLUSTERS = (
    "Points come from two clusters N(±μ, I) in 5 to 20 dimensions, with ‖μ‖ from 1.5 to 2.5, and "
    "2 to 4 of them are labelled."
)
EIGENVECTOR_RULE = (
    "The rule along the top eigenvector of 500 unlabelled points, signed by the labels,"
)


@sc.claim(
    f"{TWO_CLUSTERS} The label y = ±1 is the cluster. {EIGENVECTOR_RULE} has a lower mean risk "
    "than the rule Σyᵢxᵢ from the labels alone.",
    domain=FEW_LABELS_DOMAIN,
    source=SEMI_SUPERVISED,
    tags=["illustration"],
    cases={"quick": 1, "default": 6, "nightly": 30},  # A replication draws up to 12,000 numbers.
)
@given(**FEW_LABELS)
def test_unlabelled_data_helps_if_clusters_match(d, distance, labels):
    """Let the rows of X be the unlabelled points. The top eigenvector of XᵀX finds the line through
    μ without any labels. The labels then need to settle only a sign, where alone they must estimate
    d numbers. The eigenvector is only an estimate of that line: it is the direction in which this
    sample spreads most, which is a little more than along μ.
    """
    errors = semi_supervised_errors(d=d, distance=distance, labels=labels, aligned=True)
    alone, helped = errors["risk from labels alone"], errors["risk with unlabelled points"]
    sc.assert_mean(helped, below=alone, bounds=(0, 1))
    extra_spread = errors["spread along the rule"] - errors["spread along μ"]
    sc.assert_always((extra_spread > 0) & (extra_spread < 1), resolution=0.25)


@sc.figure(of=test_unlabelled_data_helps_if_clusters_match)
def draw_risk_by_dimension(ax):
    """Four labels, with clusters at distance ‖μ‖ = 1.5 from the origin. Labels alone do worse as
    dimensions are added, while 500 unlabelled points keep the risk near the least possible.
    """
    sizes = [5, 10, 15, 20]
    runs = [semi_supervised_errors(d=d, distance=1.5, labels=4, aligned=True) for d in sizes]
    rows = [run.sample(60) for run in runs]
    for name, marker in [("risk from labels alone", "o"), ("risk with unlabelled points", "s")]:
        risks = np.array([row[name] for row in rows])
        errors = 2 * stats.sem(risks, axis=1)
        ax.errorbar(sizes, risks.mean(axis=1), errors, marker=marker, capsize=3, label=name)
    ax.axhline(ndtr(-1.5), color="grey", linestyle="--", label="theory: least possible")
    ax.set(xlabel="dimensions d", ylabel="mean risk ± 2 SE", xticks=sizes, ylim=(0, 0.32))
    ax.legend(loc="upper left")


ACROSS = "The label y = ±1 is the sign of a coordinate at right angles to μ."


@sc.claim(
    f"{TWO_CLUSTERS} {ACROSS} {EIGENVECTOR_RULE} has a higher mean risk than the rule Σyᵢxᵢ from "
    "the labels alone.",
    domain=FEW_LABELS_DOMAIN,
    source=SEMI_SUPERVISED,
    part_of=test_unlabelled_data_helps_if_clusters_match,
    tags=["illustration"],
    cases={"quick": 1, "default": 3, "nightly": 15},
)
@given(**FEW_LABELS)
def test_unlabelled_data_hurts_if_clusters_mislead(d, distance, labels):
    """The eigenvector lies along μ, which says nothing about the label, so its risk is near ½. Even
    two labels do better than that on their own.
    """
    errors = semi_supervised_errors(d=d, distance=distance, labels=labels, aligned=False)
    alone, misled = errors["risk from labels alone"], errors["risk with unlabelled points"]
    sc.assert_mean(misled, above=alone, bounds=(0, 1))


@sc.false_claim(
    f"{TWO_CLUSTERS} {ACROSS} {EIGENVECTOR_RULE} has a mean risk no higher than the rule Σyᵢxᵢ "
    "from the labels alone.",
    domain=FEW_LABELS_DOMAIN,
    twin_of=test_unlabelled_data_helps_if_clusters_match,
)
@given(**FEW_LABELS)
def test_unlabelled_data_always_helps(d, distance, labels):
    """More data sounds as if it could only help. But the method assumes that the clusters are the
    classes. When they are not, their direction says nothing about the label, and the risk is near
    ½.
    """
    errors = semi_supervised_errors(d=d, distance=distance, labels=labels, aligned=False)
    alone, misled = errors["risk from labels alone"], errors["risk with unlabelled points"]
    sc.assert_mean(misled, at_most=alone, bounds=(0, 1))


def both_means(n, p, delta, sigma):
    return reweighted_means(n=n, p=p, delta=delta, sigma=sigma).where("both values seen")


def squared_errors(means, truth):
    return [
        ((means[name] - truth) ** 2).named(f"squared error of the {name}")
        for name in ("weighted mean", "plain mean")
    ]


REWEIGHTING = (
    "Let y = Δx + N(0, σ²), where x is 1 with a known probability p and otherwise 0. A sample of n "
    "shows both values of x, and each label is weighted by the true probability of its x over that "
    "value's share of the sample."
)


@sc.claim(
    f"{REWEIGHTING} The weighted mean is unbiased for E y. With K ones in the sample, its mean "
    "squared error is σ²E[p²/K + (1 − p)²/(n − K)], against σ²/n + Δ²E(K/n − p)² for the plain "
    "mean.",
    domain="n from 2 to 15, p from 0.1 to 0.9, Δ from −5 to 5 and σ from 0.2 to 3",
    source=SEMI_SUPERVISED,
    cases={"quick": 3, "default": 10, "nightly": 40},  # Three means a case.
)
@given(
    delta=span(-5, 5, first=2.0),
    n=span(2, 15, first=5),
    p=span(0.1, 0.9, first=0.3),
    sigma=span(0.2, 3, first=0.5),
)
def test_density_weights_from_unlabelled_data(delta, n, p, sigma):
    """Unlabelled data can supply p. The weights mix the two group means in the true proportions p
    and 1 − p, where the plain mean mixes them as K/n. That swaps the error from an unrepresentative
    sample for some extra noise.
    """
    k = np.arange(1, n)
    chance = stats.binom.pmf(k, n, p) / (1 - p**n - (1 - p) ** n)
    means = both_means(n, p, delta, sigma)
    weighted, plain = squared_errors(means, delta * p)
    sc.assert_mean(weighted, equals=sigma**2 * chance @ (p**2 / k + (1 - p) ** 2 / (n - k)))
    sc.assert_mean(plain, equals=sigma**2 / n + delta**2 * chance @ (k / n - p) ** 2)
    sc.assert_mean(means["weighted mean"], equals=delta * p)


@sc.claim(
    f"{REWEIGHTING} If n ≥ 3 and Δ ≥ 4σ, the weighted mean has a lower mean squared error for E y "
    "than the plain mean.",
    domain="n from 5 to 20, p from 0.2 to 0.8, Δ from 4 to 20 and σ = 1",
    source=SEMI_SUPERVISED,
    part_of=test_density_weights_from_unlabelled_data,
    cases={"quick": 2},
)
@given(delta=span(4, 20, first=5.0), n=span(5, 20, first=8), p=span(0.2, 0.8, first=0.3))
def test_density_weights_win_for_strong_signal(delta, n, p):
    """Let K of the inputs equal 1. Weighting removes the error Δ²(K/n − p)², and adds noise of only
    σ²(K/n − p)²·n/(K(n − K)), where the last factor is below 2.
    """
    weighted, plain = squared_errors(both_means(n, p, delta, sigma=1.0), delta * p)
    sc.assert_mean(weighted, below=plain)


@sc.false_claim(
    f"{REWEIGHTING} For every Δ, the weighted mean has a mean squared error for E y no higher than "
    "the plain mean's.",
    domain="Δ = 0, σ = 1, n from 4 to 7 and p from 0.35 to 0.65",
    twin_of=test_density_weights_from_unlabelled_data,
)
@given(n=st.integers(4, 7), p=span(0.35, 0.65, first=0.4))
def test_density_weights_always_help(n, p):
    """The weights use true information and leave no bias, so they seem to cost nothing. But unequal
    weights add variance, and when y does not depend on x there is nothing to correct in return.
    """
    weighted, plain = squared_errors(both_means(n, p, delta=0.0, sigma=1.0), 0)
    sc.assert_mean(weighted, at_most=plain)


def direction(degrees):
    """The unit vector at this angle to the clusters' mean μ, which lies along the first axis."""
    return math.cos(math.radians(degrees)), math.sin(math.radians(degrees))


def mean_refit(distance, degrees):
    u, mu = np.array(direction(degrees)), np.array([distance, 0])
    a = u @ mu
    return (2 * ndtr(a) - 1) * mu + 2 * stats.norm.pdf(a) * u


SELF_TRAINING = (
    "Let y = ±1 be equally likely, and x ~ N(yμ, I). Self-training refits a rule sign(uᵀx) to its "
    "own guesses ŷ on unlabelled points, as the mean of ŷx."
)


@sc.claim(
    f"{SELF_TRAINING} From a unit vector u, the refit averages (2Φ(a) − 1)μ + 2φ(a)u, where "
    "a = uᵀμ, and Φ and φ are the standard normal distribution function and density. So it leans "
    "towards whichever of ±μ it already favoured.",
    domain="two dimensions, a distance ‖μ‖ from 0.5 to 3, any angle between u and μ, and 1 to 5 "
    "points",
    source=SEMI_SUPERVISED,
)
@given(degrees=span(0, 180, first=120.0), distance=span(0.5, 3, first=1.3), n=span(1, 5, first=3))
def test_self_training_amplifies_its_start(degrees, distance, n):
    """Write x = yμ + z. The guess sign(uᵀx) matches y with probability Φ(a), which gives the term
    in μ. It depends on the noise z only along u, which gives the term in u.
    """
    refit = self_trained_weights(distance=distance, start=direction(degrees), n=n)
    sc.assert_mean(refit.named("refit"), equals=mean_refit(distance, degrees))


@sc.figure(of=test_self_training_amplifies_its_start)
def draw_refit_angles(ax):
    """One refit on 200 points, with ‖μ‖ = 1.5. A rule that starts less than 90° from μ turns
    towards it, and one that starts more than 90° away turns towards −μ.
    """

    def angle(w):
        return np.degrees(np.arccos(w[..., 0] / np.linalg.norm(w, axis=-1)))

    starts, fine = np.arange(10, 180, 16), np.arange(181)
    refits = [self_trained_weights(distance=1.5, start=direction(a), n=200) for a in starts]
    theory = angle(np.array([mean_refit(1.5, degrees) for degrees in fine]))
    ax.plot([0, 180], [0, 180], ":", color="grey", label="no change")
    points_over_curve(ax, starts, [angle(refit.sample(50)) for refit in refits], fine, theory)
    ticks = [0, 45, 90, 135, 180]
    ax.set(
        xlabel="degrees from μ, before", ylabel="degrees from μ, after", xticks=ticks, yticks=ticks
    )


TILTED_STARTS = {"degrees": span(35, 70, first=50.0), "distance": span(1, 2, first=1.3)}


def self_trained(distance, degrees, *, refits):
    return self_training_errors(distance=distance, start=direction(degrees), n=100, refits=refits)


@sc.claim(
    f"{SELF_TRAINING} If u is not parallel to μ, a refit on enough points lowers the risk of a "
    "rule that is better than chance, and raises that of one that is worse.",
    domain="one refit on 100 points in two dimensions, a distance ‖μ‖ from 1 to 2, and angles of "
    "35° to 70° and of 110° to 145°",
    source=SEMI_SUPERVISED,
    part_of=test_self_training_amplifies_its_start,
    cases=FEW_CASES,
)
@given(**TILTED_STARTS)
def test_self_training_follows_its_start(degrees, distance):
    """The risk of sign(uᵀx) depends on u only through its angle to μ. The refit narrows an acute
    angle and widens an obtuse one. The smaller that change, the more points it takes to outweigh
    the noise.
    """
    good, bad = (self_trained(distance, angle, refits=1) for angle in (degrees, 180 - degrees))
    sc.assert_mean(good["risk after"], below=good["risk before"], bounds=(0, 1))
    sc.assert_mean(bad["risk after"], above=bad["risk before"], bounds=(0, 1))


@sc.false_claim(
    f"{SELF_TRAINING} A refit on 100 points does not raise the mean risk, from any start u.",
    domain="two dimensions, a distance ‖μ‖ from 1 to 2, and angles of 110° to 145° between u and μ",
    twin_of=test_self_training_amplifies_its_start,
)
@given(degrees=span(110, 145, first=130.0), distance=span(1, 2, first=1.3))
def test_self_training_always_helps(degrees, distance):
    """Refitting to many more points feels like learning from more data. But the labels are the
    rule's own guesses, so a rule that is worse than chance learns its mistakes and gets worse
    still.
    """
    bad = self_trained(distance, degrees, refits=1)
    sc.assert_mean(bad["risk after"], at_most=bad["risk before"], bounds=(0, 1))


GOOD_STARTS = {"distance": span(1, 1.8, first=1.2), "degrees": span(10, 45, first=40.0)}
GOOD_STARTS_DOMAIN = "two dimensions, a distance ‖μ‖ from 1 to 1.8, and angles of 10° to 45°"
EIGHT_REFITS = "In the plane, with ‖μ‖ ≥ 1 and u within 45° of μ, eight refits on 100 points"


@sc.claim(
    f"{SELF_TRAINING} {EIGHT_REFITS} bring the mean risk on fresh data within 0.01 of the least "
    "possible, P(N(0, 1) > ‖μ‖). On its own guesses the rule then errs less than 1% of the time. "
    "From −u they bring the risk within 0.01 of the greatest possible.",
    domain=GOOD_STARTS_DOMAIN,
    source=SEMI_SUPERVISED,
    part_of=test_self_training_amplifies_its_start,
    tags=["illustration"],
    cases=ONE_CASE,
)
@given(**GOOD_STARTS)
def test_self_training_risk_on_fresh_data(distance, degrees):
    """A rule at an angle θ to μ has risk Φ(−‖μ‖ cos θ), where Φ is the standard normal distribution
    function. Each refit shrinks θ, until only the sampling error of the 100 points is left. The
    clusters overlap, so even θ = 0 leaves the risk Φ(−‖μ‖).
    """
    errors, least = self_trained(distance, degrees, refits=8), ndtr(-distance)
    at_first = ndtr(-distance * math.cos(math.radians(degrees)))
    sc.assert_mean(errors["risk after"], below=least + 0.01, bounds=(0, 1))
    sc.assert_mean(errors["risk after"], at_least=least, bounds=(0, 1), resolution=0.005)
    sc.assert_mean(errors["risk before"], equals=at_first, bounds=(0, 1), resolution=0.005)
    sc.assert_mean(errors["error on its own labels"], below=0.01, bounds=(0, 1))
    opposite = self_trained(distance, 180 + degrees, refits=8)["risk after"].named("risk from −u")
    sc.assert_mean(opposite, above=1 - least - 0.01, bounds=(0, 1))


@sc.false_claim(
    f"{SELF_TRAINING} {EIGHT_REFITS} give a rule whose error on those guesses is an unbiased "
    "estimate of its risk on fresh data.",
    domain=GOOD_STARTS_DOMAIN,
    twin_of=test_self_training_risk_on_fresh_data,
)
@given(**GOOD_STARTS)
def test_own_labels_measure_the_risk(distance, degrees):
    """With only two weights and 100 points there is little overfitting, so training error looks
    trustworthy. But the rule wrote these labels itself, and once it has settled it agrees with all
    of them. Only true labels can show the points on the wrong side.
    """
    errors = self_trained(distance, degrees, refits=8)
    sc.assert_mean(errors["error on its own labels"], equals=errors["risk after"], bounds=(0, 1))


REGRESSIONS = {
    "extra": span(1, 20, first=5),
    "d": span(1, 4, first=2),
    "labels": st.integers(8, 15),
}
REGRESSION_DOMAIN = "1 to 4 Gaussian features, 8 to 15 labelled points and 1 to 20 unlabelled ones"


@sc.claim(
    "A unique least-squares fit never moves when it is refitted with its own predictions as extra "
    "labels.",
    domain=REGRESSION_DOMAIN,
    source=SEMI_SUPERVISED,
    part_of=test_self_training_amplifies_its_start,
    cases=FEW_CASES,
)
@given(**REGRESSIONS)
def test_ols_self_training_never_moves(extra, d, labels):
    """The old weights already minimise the labelled loss, and make the added loss zero. So they are
    as far from the true weights as before.
    """

    def solves_the_normal_equations(fits):
        residual = fits["y"] - np.vecdot(fits["x"], fits["after"][:, None])
        return abs(residual[:, None] @ fits["x"]) < 1e-7

    fits = ols_self_training(d=d, labels=labels, unlabelled=extra)
    sc.assert_always(abs(fits["after"] - fits["before"]) < 1e-7, resolution=PER_RUN)
    sc.assert_always(fits.map(solves_the_normal_equations), resolution=PER_RUN)
    sc.assert_always(abs(gain_in_accuracy(fits)) < 1e-7, resolution=PER_RUN)


def gain_in_accuracy(fits):
    before, after = (fits[when] - fits["truth"] for when in ("before", "after"))
    return (before @ before - after @ after).named("fall in squared distance from the truth")


@sc.false_claim(
    "A unique least-squares fit usually moves closer to the true weights when it is refitted with "
    "its own predictions as extra labels.",
    domain=REGRESSION_DOMAIN,
    twin_of=test_ols_self_training_never_moves,
)
@given(**REGRESSIONS)
def test_ols_self_training_helps(extra, d, labels):
    """More rows usually mean a better fit. But these rows lie exactly on the old fit and carry no
    news of the truth, so the weights stay where they were.
    """
    gain = gain_in_accuracy(ols_self_training(d=d, labels=labels, unlabelled=extra))
    sc.assert_probability((gain > 1e-7).named("moves closer"), at_least=0.5)


EVEN_SIZES = st.sampled_from(range(4, 17, 2))


def mean_squared_queries(n):
    return {"ends": 1, "grid": (n + 1) / (3 * (n - 1))}


@sc.claim(
    "To learn a line on [−1, 1] from an even number n of labels with independent noise of "
    "variance σ², querying the two ends equally gives the least-squares slope a variance of σ²/n, "
    "against 3σ²(n − 1)/(n(n + 1)) for evenly spaced queries from end to end.",
    domain="even n from 4 to 16, slopes from −10 to 10, and Gaussian noise with σ from 0.1 to 10",
    source=ACTIVE,
    cases={"quick": 3},  # Four assertions a case.
)
@given(n=EVEN_SIZES, sigma=span(0.1, 10, first=2.0), slope=span(-10, 10, first=1.5))
def test_active_queries_cut_variance(n, sigma, slope):
    """For centred queries the slope is unbiased with variance σ²/Σx². The ends make Σx² as large as
    it can be, n, while a grid gives n(n + 1)/(3(n − 1)), which tends to a third of that.
    """
    for plan, m in mean_squared_queries(n).items():
        fitted = queried_slope(plan=plan, n=n, slope=slope, sigma=sigma).named(f"slope ({plan})")
        sc.assert_variance(fitted, equals=sigma**2 / (n * m))
        sc.assert_mean(fitted, equals=slope)


PARABOLA = (
    "A line is fitted to an even number n ≥ 4 of labels x² + N(0, σ²), and is judged by its mean "
    "squared gap from x² over [−1, 1]."
)


def parabola_error(plan, n, sigma):
    return queried_parabola_error(plan=plan, n=n, sigma=sigma).named(f"squared gap ({plan})")


@sc.claim(
    f"{PARABOLA} If the queries are symmetric about 0 with mean square m, that gap averages "
    "4/45 + (m − ⅓)² + σ²(1 + 1/(3m))/n.",
    domain="the two ends (m = 1) and an even grid, even n from 4 to 16, and σ from 0.1 to 1",
    source=ACTIVE,
    part_of=test_active_queries_cut_variance,
    cases=ONE_CASE,
)
@given(n=EVEN_SIZES, sigma=span(0.1, 1, first=0.4))
def test_ends_miss_a_curve(n, sigma):
    """By symmetry the average fit is the flat line at height m. Over [−1, 1], x² has mean ⅓ and
    variance 4/45, which gives the squared bias. The intercept adds the variance σ²/n, and the slope
    σ²/(nm) times E x² = ⅓. The ends have the least variance, and the most bias.
    """
    for plan, m in mean_squared_queries(n).items():
        expected = 4 / 45 + (m - 1 / 3) ** 2 + sigma**2 * (1 + 1 / (3 * m)) / n
        sc.assert_mean(parabola_error(plan, n, sigma), equals=expected)


@sc.false_claim(
    f"{PARABOLA} Querying the two ends equally makes that gap no larger on average than spacing "
    "the queries evenly does.",
    domain="even n from 4 to 16, and σ from 0.1 to 0.3",
    twin_of=test_active_queries_cut_variance,
)
@given(n=EVEN_SIZES, sigma=span(0.1, 0.3, first=0.2))
def test_ends_are_best_for_any_truth(n, sigma):
    """The ends give the slope its least variance whatever the truth is, so they seem best in any
    case. But that ignores bias, which appears when the truth is not a line. The ends never see the
    dip in the middle.
    """
    sc.assert_mean(parabola_error("ends", n, sigma), at_most=parabola_error("grid", n, sigma))


SEPARABLE_STREAM = (
    "A stream's points have length at most R, and a plane through the origin separates their "
    "classes with margin γ."
)


@sc.claim(
    f"{SEPARABLE_STREAM} The perceptron, started from w = 0, makes at most (R/γ)² mistakes.",
    domain="one pass over 60 points of length R, all on the margin, in 2 to 8 dimensions, with R "
    "from 0.1 to 10 and the ratio γ/R from 0.15 to 1",
    source=ONLINE,
    cases={"quick": 3},
)
@given(ratio=span(0.15, 1, first=0.4), d=span(2, 8, first=5), R=span(0.1, 10, first=2.5))
def test_perceptron_mistake_bound(ratio, d, R):
    """Each mistake moves w at least γ along the separating direction, but adds at most R² to ‖w‖².
    After M mistakes Mγ ≤ ‖w‖ ≤ R√M, so M ≤ (R/γ)² however long the stream is. A point on the
    boundary counts as a mistake, so with w = 0 the first point always does.
    """
    margin, slack = ratio * R, 1 + 1e-9
    run = perceptron_run(n=60, d=d, radius=R, margin=margin)
    w, mistakes = run["w"], run["mistakes"]
    sc.assert_always(mistakes <= slack / ratio**2, resolution=PER_RUN)
    sc.assert_always(abs(run["longest"] - R) < 1e-9, resolution=PER_RUN)
    sc.assert_always(abs(w[:, 0] - mistakes * margin) < 1e-9, resolution=PER_RUN)
    sc.assert_always(w @ w <= mistakes * R**2 * slack, resolution=PER_RUN)
    first = perceptron_run(n=1, d=d, radius=R, margin=margin)["mistakes"].named("first mistake")
    sc.assert_always(np.equal(first, 1), resolution=PER_RUN)


@sc.figure(of=test_perceptron_mistake_bound)
def draw_mistakes_by_margin(ax):
    """Streams of 100 points in eight dimensions. A narrower margin costs more mistakes, but even
    the worst of 50 streams stays within the bound.
    """
    ratios, fine = np.linspace(0.15, 0.95, 9), np.linspace(0.15, 1, 100)
    runs = [perceptron_run(n=100, d=8, radius=1.0, margin=ratio) for ratio in ratios]
    mistakes = np.array([run["mistakes"].sample(50) for run in runs])
    ax.plot(fine, 1 / fine**2, label="theory: at most (R/γ)²")
    ax.plot(ratios, mistakes.max(axis=1), "^", markerfacecolor="none", label="simulated: worst")
    ax.plot(ratios, mistakes.mean(axis=1), "o", markerfacecolor="none", label="simulated: mean")
    ax.set(xlabel="margin γ/R", ylabel="mistakes", ylim=(0, None))
    ax.legend()


NOISY_STREAM = f"{SEPARABLE_STREAM} Each label is then flipped with probability q < ½."


@sc.claim(
    f"{NOISY_STREAM} On n points the perceptron makes at least qn mistakes on average.",
    domain="n from 20 to 60 points on the margin in three dimensions, γ/R = 0.7, and q from 0.05 "
    "to 0.2. The last weights are also checked to favour the true side more often than not",
    source=ONLINE,
    part_of=test_perceptron_mistake_bound,
    cases=ONE_CASE,
)
@given(n=span(20, 60, first=40), q=span(0.05, 0.2, first=0.1))
def test_noisy_labels_keep_the_perceptron_erring(n, q):
    """Nothing in the past shows whether the next label will be flipped. So any prediction is wrong
    with probability at least q, however much has been learned.
    """
    run = perceptron_run(n=n, d=3, radius=1.0, margin=0.7, flip=q)
    sc.assert_mean(run["mistakes"], at_least=q * n, bounds=(0, n))
    sc.assert_probability((run["w"][:, 0] > 0).named("w favours the true side"), above=0.5)


@sc.false_claim(
    f"{NOISY_STREAM} If q ≤ 0.1, the perceptron, started from w = 0, makes at most (R/γ)² "
    "mistakes on average.",
    domain="100 points on the margin in 2 to 4 dimensions, γ/R from 0.5 to 0.9, and q = 0.1",
    twin_of=test_perceptron_mistake_bound,
)
@given(ratio=span(0.5, 0.9, first=0.7), d=span(2, 4, first=3))
def test_perceptron_bound_survives_noise(ratio, d):
    """The bound does not depend on the length of the stream, so a little noise looks harmless. But
    the proof needs one direction that is right on every point. With flipped labels there is none,
    and mistakes grow in proportion to the stream.
    """
    run = perceptron_run(n=100, d=d, radius=1.0, margin=ratio, flip=0.1)
    sc.assert_mean(run["mistakes"], at_most=1 / ratio**2, bounds=(0, 100))


@sc.claim(
    "In a finite deterministic world with discount γ < 1, Q-learning at learning rate 1 multiplies "
    "the worst error of its action values by at most γ in every round that tries each "
    "state-action pair.",
    domain="2 to 4 states, 2 or 3 actions, N(0, 1) rewards and γ from 0.1 to 0.99. A run starts "
    "from Q = 0 and takes 10 to 15 random steps for each pair, and the bound is checked at its "
    "end, over all the rounds completed",
    source=REINFORCEMENT,
    cases={"quick": 3},
)
@given(
    gamma=span(0.1, 0.99, first=0.6),
    states=span(2, 4, first=3),
    actions=st.integers(2, 3),
    visits=st.integers(10, 15),
)
def test_q_learning_finds_long_run_policy(gamma, states, actions, visits):
    """The worst error is the largest gap between the table Q and the optimal action values Q*. An
    updated entry is wrong only through γ times the next state's best entry. So once every entry has
    been updated, the worst error is at most γ times what it was. A single step seldom lowers it,
    as it updates just one entry.
    """
    steps = visits * states * actions
    run = q_learning_run(states=states, actions=actions, gamma=gamma, steps=steps)
    bound = (gamma ** run["rounds"] * run["worst error before"]).named("bound")
    sc.assert_always(run["worst error"] <= bound + 1e-8, resolution=PER_RUN)
    sc.assert_probability((run["rounds"] > 0).named("a round is completed"), above=0.5)
    early = q_learning_run(states=states, actions=actions, gamma=gamma, steps=1)
    unchanged = np.equal(early["worst error"], early["worst error before"])
    sc.assert_probability(unchanged.named("one step leaves the worst error as it was"), above=0.5)


@sc.figure(of=test_q_learning_finds_long_run_policy)
def draw_error_by_rounds(ax):
    """Each point is a run in a random world of three states and two actions, with γ = 0.8. Every
    round shrinks the worst error at least as fast as the bound says, and usually faster.
    """
    runs = [q_learning_run(states=3, actions=2, gamma=0.8, steps=t) for t in (15, 40, 80, 130)]
    rows = [run.sample(60) for run in runs]
    rounds = np.concatenate([row["rounds"] for row in rows])
    left = np.concatenate([row["worst error"] / row["worst error before"] for row in rows])
    every = np.arange(rounds.max() + 1)
    ax.plot(rounds, left, ".", alpha=0.4, label="simulated")
    ax.plot(every, 0.8**every, label="theory: at most γ per round")
    ax.set(xlabel="rounds completed", ylabel="share of the worst error left")
    ax.legend()


WORLDS = {
    "gamma": span(0.7, 0.8, first=0.75),
    "states": st.integers(3, 4),
    "actions": st.integers(2, 3),
}
WORLDS_DOMAIN = "3 or 4 states, 2 or 3 actions, N(0, 1) rewards and γ from 0.7 to 0.8"
CONNECTED_WORLD = (
    "In a finite deterministic world with discount γ < 1, every state can reach every other."
)


def earns_the_most(returns, policy):
    def from_every_state(rows):
        return (abs(rows[policy] - rows["optimal"]) < 1e-6).all(axis=1)

    return returns.map(from_every_state).named(f"the {policy} policy is optimal")


def optimal_after_few_tries(gamma, states, actions):
    returns = policy_returns(
        states=states, actions=actions, gamma=gamma, steps=3 * states * actions
    )
    tried_all = returns.where((returns["rounds"] > 0).named("every pair was tried"))
    return earns_the_most(tried_all, "learned").named("the policy is optimal after few tries")


@sc.claim(
    f"{CONNECTED_WORLD} After enough random actions, Q-learning at learning rate 1 finds an "
    "optimal policy: taking the best action in Q earns the highest discounted return from every "
    "state.",
    domain=f"{WORLDS_DOMAIN}. After 30 steps for each state-action pair, more than 95% of runs "
    "have found one. After 3, fewer than 90% have, even of those that tried every pair. Taking the "
    "best immediate reward is optimal in fewer than 80% of these worlds",
    source=REINFORCEMENT,
    part_of=test_q_learning_finds_long_run_policy,
    cases=ONE_CASE,
)
@given(**WORLDS)
def test_q_learning_policy_is_optimal(gamma, states, actions):
    """Random actions keep trying every state-action pair, so Q tends to the optimal values Q*. Once
    its error is under half the smallest gap between a best action and a worse one, it ranks a best
    action first in every state. The policy is then exactly optimal, though Q is not yet exact.
    """
    steps = 30 * states * actions
    returns = policy_returns(states=states, actions=actions, gamma=gamma, steps=steps)
    sc.assert_probability(earns_the_most(returns, "learned"), above=0.95)
    sc.assert_probability(earns_the_most(returns, "myopic"), below=0.8)
    sc.assert_probability(optimal_after_few_tries(gamma, states, actions), below=0.9)


@sc.false_claim(
    f"{CONNECTED_WORLD} Once Q-learning at learning rate 1 has tried each state-action pair, "
    "taking the best action in Q earns the highest discounted return from every state.",
    domain=f"{WORLDS_DOMAIN}, in runs of 3 steps for each pair that have tried them all",
    twin_of=test_q_learning_policy_is_optimal,
)
@given(**WORLDS)
def test_one_visit_teaches_the_policy(gamma, states, actions):
    """With no randomness in the world, one try reveals all there is to know about an action. But
    Q-learning keeps no map. An update passes news of a reward back by just one step, so a distant
    reward needs many visits to be felt.
    """
    sc.assert_always(optimal_after_few_tries(gamma, states, actions))


@sc.false_claim(
    f"{CONNECTED_WORLD} Taking the action with the best immediate reward earns the highest "
    "discounted return from every state.",
    domain=WORLDS_DOMAIN,
    twin_of=test_q_learning_finds_long_run_policy,
)
@given(**WORLDS)
def test_best_immediate_reward_is_optimal(gamma, states, actions):
    """The return is a sum of rewards, so making each as large as possible sounds right. But an
    action also chooses the next state. A poorer reward now can lead to a state with better rewards
    for ever.
    """
    returns = policy_returns(states=states, actions=actions, gamma=gamma, steps=0)
    sc.assert_always(earns_the_most(returns, "myopic"))


FINITE_CLASS = (
    "A class of H hypotheses contains the true labelling rule, and a learner returns one that fits "
    "all of N independent examples."
)
KEYWORD_DOMAIN = (
    "Each hypothesis says that one of H independent words decides a message's label, and every "
    "wrong one has risk 1.05ε"
)


def risk_above(epsilon, hypotheses, n):
    """Whether the keyword learner's rule has risk above ε, when a wrong rule's is 1.05ε."""
    p = (1 - math.sqrt(1 - 2 * 1.05 * epsilon)) / 2  # Two words disagree at the rate 2p(1 − p).
    return keyword_learner(words=hypotheses, p=p, n=n)["wrong rule"].named("risk above ε")


@sc.claim(
    f"{FINITE_CLASS} If N ≥ ln(H/δ)/ε, its risk is above ε with probability at most δ.",
    domain="H from 2 to 30, ε from 0.1 to 0.45, δ from 0.05 to 0.5, and the least N allowed. "
    f"{KEYWORD_DOMAIN}",
    source=THEORY,
)
@given(delta=span(0.05, 0.5, first=0.2), H=span(2, 30, first=8), epsilon=span(0.1, 0.45, first=0.2))
def test_pac_finite_class(delta, H, epsilon):
    """A hypothesis with risk above ε fits N examples with probability under (1 − ε)^N ≤ exp(−εN),
    which is at most δ/H. There are at most H of them, and the learner can go wrong only if one
    fits.
    """
    n = math.ceil(math.log(H / delta) / epsilon)
    sc.assert_probability(risk_above(epsilon, H, n), at_most=delta)


def chance_of_a_wrong_rule(hypotheses, p, n):
    k = np.arange(n + 1)
    fits = p**k * (1 - p) ** (n - k)
    return stats.binom.pmf(k, n, p) @ (1 - (1 - fits) ** (hypotheses - 1))


@sc.claim(
    "Each of H words is in a message independently with probability p, and the label says whether "
    "one particular word is present. Some other word fits N labelled messages with probability "
    "E[1 − (1 − p^K (1 − p)^{N−K})^{H−1}], where K ~ Bin(N, p). A learner that prefers such a "
    "word has 2p(1 − p) times that as its mean risk.",
    domain="H from 2 to 10, p from 0.1 to 0.5 and N from 1 to 8",
    source=THEORY,
    part_of=test_pac_finite_class,
    cases=FEW_CASES,
)
@given(N=span(1, 8, first=4), H=span(2, 10, first=5), p=span(0.1, 0.5, first=0.3))
def test_pac_survival_probability(N, H, p):
    """Suppose that K of the labels are 1. Each other word then matches all N with probability
    p^K (1 − p)^{N−K}, independently of the rest. On a fresh message, it disagrees with the true
    word with probability 2p(1 − p).
    """
    learner, wrong = keyword_learner(words=H, p=p, n=N), chance_of_a_wrong_rule(H, p, N)
    sc.assert_probability(learner["wrong rule"], equals=wrong)
    sc.assert_probability(learner["test error"], equals=2 * p * (1 - p) * wrong)


@sc.figure(of=test_pac_finite_class)
def draw_survival(ax):
    """A learner looks for the one word of H that decides a label, and each word is in half of the
    messages. Each eightfold growth of the class costs just three more examples.
    """
    sizes = np.arange(1, 14)
    for h in (3, 24, 192):
        learners = [keyword_learner(words=h, p=0.5, n=int(n)) for n in sizes]
        samples = [learner["wrong rule"].sample(200) for learner in learners]
        theory = [chance_of_a_wrong_rule(h, 0.5, n) for n in sizes]
        points_over_curve(ax, sizes, samples, sizes, theory, label=f"H={h}")
    ax.set(xlabel="examples N", ylabel="P(a wrong rule is returned)", xlim=(0, 22))
    ax.set_xticks([1, 4, 7, 10, 13])


@sc.false_claim(
    f"{FINITE_CLASS} If N ≥ ln(1/δ)/ε, its risk is above ε with probability at most δ.",
    domain="H = 50, ε from 0.1 to 0.3, δ from 0.1 to 0.4, and the least N allowed. "
    f"{KEYWORD_DOMAIN}",
    twin_of=test_pac_finite_class,
)
@given(delta=span(0.1, 0.4, first=0.2), epsilon=span(0.1, 0.3, first=0.2))
def test_pac_ignores_class_size(delta, epsilon):
    """That many examples do rule out any one hypothesis with risk above ε, except with probability
    δ. But every bad hypothesis gets its own chance to fit them, which is why the true bound has
    ln(H/δ).
    """
    n = math.ceil(math.log(1 / delta) / epsilon)
    sc.assert_probability(risk_above(epsilon, 50, n), at_most=delta)


@sc.claim(
    "Thresholds are learnable although there are infinitely many: for x ~ U(0, 1) and "
    "y = 1[x ≤ θ] with ε < θ ≤ 1, cutting at the largest positive of N examples (or at 0, if there "
    "is none) has risk above ε with probability (1 − ε)^N.",
    domain="ε from 0.02 to 0.2, θ from 0.21 to 1 and N from 1 to 20",
    source=THEORY,
)
@given(N=span(1, 20, first=5), epsilon=span(0.02, 0.2, first=0.1), theta=span(0.21, 1, first=0.6))
def test_pac_threshold_class(N, epsilon, theta):
    """The learner errs between its cut and θ. That gap is wider than ε exactly when every example
    misses the stretch of width ε just below θ.
    """
    risk = threshold_risk(theta=theta, n=N)
    sc.assert_probability((risk > epsilon).named("risk above ε"), equals=(1 - epsilon) ** N)


MEMORISER = (
    "M equally likely points are labelled by fair coin tosses. A learner memorises N examples, "
    "drawn with replacement, and says 0 elsewhere."
)


@sc.claim(
    f"{MEMORISER} Its mean risk is ½(1 − 1/M)^N.",
    domain="M from 4 to 20 and N from 1 to 10",
    source=THEORY,
    part_of=test_pac_threshold_class,
    cases={"quick": 3},
)
@given(N=span(1, 10, first=4), M=span(4, 20, first=6))
def test_memorising_learns_only_seen_points(N, M):
    """A point goes unseen with probability (1 − 1/M)^N, and its label is then a coin toss."""
    risk = memoriser_risk(points=M, n=N).named("risk")
    sc.assert_mean(risk, equals=(1 - 1 / M) ** N / 2, bounds=(0, 1))


@sc.false_claim(
    f"{MEMORISER} As it fits every example, its risk is above ε with probability at most "
    "(1 − ε)^N.",
    domain="M from 50 to 100, ε from 0.1 to 0.2 and N from 5 to 20",
    twin_of=test_pac_threshold_class,
)
@given(N=span(5, 20, first=10), M=st.integers(50, 100), epsilon=span(0.1, 0.2, first=0.15))
def test_any_class_is_learnable(N, M, epsilon):
    """Thresholds meet this bound although there are infinitely many, which suggests that the class
    hardly matters. But there each example settles the labels of many other points. If every
    labelling is possible, the examples say nothing about the points not yet seen.
    """
    risk = memoriser_risk(points=M, n=N)
    sc.assert_probability((risk > epsilon).named("risk above ε"), at_most=(1 - epsilon) ** N)
