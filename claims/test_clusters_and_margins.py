"""15. Clustering, dimension reduction and margins"""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, linalg, stats

import statclaims as sc
from claims.domains import span
from claims.drawing import points_over_curve
from simulators.clusters_and_margins import (
    kmeans_restarts,
    lloyd_descent,
    pca_residuals,
    separable_fit,
    unrolled_spiral,
)

COVERED = "CS195-5: What have we covered?"
STRUCTURE = "CS195-5: Structure learning"

# A replication here is a whole fit, and a faulty method breaks these identities in most of them.
PER_FIT = 0.01
FEW_CASES = {"quick": 1, "default": 4, "nightly": 15}


@sc.claim(
    "A step of k-means never raises the sum of squared distances from the points to their nearest "
    "centres.",
    domain="the first three steps from 2 to 5 random centres, on 4 to 20 points in 1 to 3 "
    "dimensions. The points come from three unit Gaussians in a row, 0 to 10 apart",
    source=COVERED,
)
@given(
    n=span(4, 20, first=8), d=span(1, 3, first=2), k=span(2, 5, first=3), gap=span(0, 10, first=3.0)
)
def test_kmeans_descends_to_local_optimum(n, d, k, gap):
    """Moving a centre by Δ to the mean of its m points lowers their sum of squares by m‖Δ‖², and
    giving each point to its nearest centre can only lower it further. So every step falls by at
    least Σm‖Δ‖², and the descent stops only where no centre moves. A centre with no points stays
    where it is.
    """
    descent = lloyd_descent(n=n, d=d, k=k, gap=gap, steps=3)
    squares, sizes, moves = (descent[name] for name in ("sum of squares", "sizes", "moves"))
    fall = (squares[:, :-1] - squares[:, 1:]).named("fall")
    falls_enough = (fall >= np.vecdot(sizes, moves**2) - 1e-8) & (fall[:, 0] > 0)
    sc.assert_always(falls_enough & np.equal(sizes @ np.ones(k), n), resolution=PER_FIT)
    sc.assert_always((sizes > 0) | np.equal(moves, 0), resolution=PER_FIT)


@sc.figure(of=test_kmeans_descends_to_local_optimum)
def draw_descents(ax):
    """Thirty runs of 3-means from random centres, each on its own 60 points from three clusters in
    the plane. None ever rises, but not all come down to the level of the true clusters.
    """
    squares = lloyd_descent(n=60, d=2, k=3, gap=15, steps=6)["sum of squares"].sample(30)
    lines = ax.plot(squares.T, ".-", color="C0", alpha=0.5)
    lines[0].set_label("simulated")
    ax.axhline(2 * (60 - 3), color="C1", linestyle="--", label="true clusters: 2(n − 3)")
    ax.set(xlabel="steps of k-means", ylabel="sum of squared distances", ylim=(0, 6000))
    ax.legend()


FAR_CLUSTERS = {"n": span(12, 30, first=15), "gap": span(15, 30, first=20.0)}
FAR_DOMAIN = "n from 12 to 30, dealt in turn to clusters whose means are 15 to 30 apart"
THREE_MEANS = (
    "3-means is run to convergence on n points from three far-apart unit Gaussians in a row in the "
    "plane."
)


def reaches_the_best(ends):
    difference = abs(ends["three at random"] - ends["one from each cluster"])
    return (difference < 1e-6).named("a random start finds the clusters")


@sc.claim(
    f"{THREE_MEANS} Started at one point of each, it ends with a sum of squares that is χ² with "
    "2(n − 3) degrees of freedom. Started at three random points, it reaches that value more than "
    "half of the time, and is stuck higher more than 15% of the time.",
    domain=f"{FAR_DOMAIN}. The distribution function is resolved to 0.1",
    source=COVERED,
    part_of=test_kmeans_descends_to_local_optimum,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(**FAR_CLUSTERS)
def test_kmeans_depends_on_its_start(n, gap):
    """From the good start each centre moves to the mean of its own cluster, which leaves the
    residuals of 2n normal coordinates about 6 fitted means. From a bad one, two centres share a
    cluster while the third covers the other two, and no step can undo that.
    """
    ends = kmeans_restarts(n=n, gap=gap)
    best = ends["one from each cluster"]
    sc.assert_distribution(best, stats.chi2(2 * (n - 3)), resolution=0.1)
    sc.assert_probability(reaches_the_best(ends), above=0.5)
    sc.assert_probability((ends["three at random"] > best + 1).named("stuck"), above=0.15)


@sc.false_claim(
    f"{THREE_MEANS} As no step raises the sum of squares, it ends at the same value from three "
    "random points as from one point of each cluster.",
    domain=FAR_DOMAIN,
    twin_of=test_kmeans_descends_to_local_optimum,
)
@given(**FAR_CLUSTERS)
def test_kmeans_finds_global_optimum(n, gap):
    """Every step goes downhill, and with clear clusters the best answer looks impossible to miss.
    But downhill leads only to a local optimum. Two centres can get stuck sharing one cluster while
    the third covers the other two.
    """
    sc.assert_always(reaches_the_best(kmeans_restarts(n=n, gap=gap)), resolution=PER_FIT)


@st.composite
def reductions(draw):
    """n points in d dimensions, to be reduced to k."""
    d = draw(span(2, 5, first=3))
    k = draw(st.integers(1, d - 1))
    return draw(st.integers(k + 2, 20)), d, k


PCA_DOMAIN = (
    "Gaussian data with correlations (−0.6)^{|i−j|} in d = 2 to 5 dimensions, k from 1 to d − 1 "
    "and n from k + 2 to 20"
)


def pca(shape, offset, *, centre):
    n, d, k = shape
    law = {"mean": np.full(d, offset), "covariance": linalg.toeplitz((-0.6) ** np.arange(d))}
    return pca_residuals(n=n, k=k, centre=centre, **law)


def ascending_eigenvalues(data):
    x = data - data.mean(axis=1, keepdims=True)
    return np.linalg.eigvalsh(x.mT @ x / x.shape[1])


def other_eigenvalues(fit, shape):
    _, d, k = shape
    others = fit["data"].map(ascending_eigenvalues)[:, :-k] @ np.ones(d - k)
    return others.named("sum of the other eigenvalues")


@sc.claim(
    "For centred data, the top k principal components leave a mean squared residual equal to the "
    "sum of the other eigenvalues of the covariance matrix (with divisor n), and no other "
    "k-dimensional subspace leaves less.",
    domain=f"{PCA_DOMAIN}, shifted by −100 to 100 before centring. Each fit is compared with one "
    "random rival subspace",
    source=[COVERED, STRUCTURE],
)
@given(shape=reductions(), offset=span(-100, 100, first=3.0))
def test_pca_minimises_reconstruction_error(shape, offset):
    """By Pythagoras the residual is the total variance less the variance inside the subspace. That
    is at most the sum of the top k eigenvalues of the covariance, and their eigenvectors reach it.
    """
    fit = pca(shape, offset, centre=True)
    residual = fit["residual"]
    sc.assert_always(abs(residual - other_eigenvalues(fit, shape)) < 1e-9, resolution=PER_FIT)
    sc.assert_always(residual <= fit["rival's residual"] + 1e-9, resolution=PER_FIT)


@sc.figure(of=test_pca_minimises_reconstruction_error)
def draw_residual_by_components(ax):
    """On 20 points in five dimensions, principal components leave just the sum of the other
    eigenvalues. If the data are not centred first, the first is drawn towards their mean.
    """
    ks = np.arange(1, 5)
    fits = [pca((20, 5, int(k)), 10.0, centre=True) for k in ks]
    theory = [
        other_eigenvalues(fit, (20, 5, k)).sample(100, rng=0).mean()
        for fit, k in zip(fits, ks, strict=True)
    ]
    points_over_curve(ax, ks, [fit["residual"].sample(100, rng=0) for fit in fits], ks, theory)
    raw = [pca((20, 5, int(k)), 10.0, centre=False)["residual"].sample(100).mean() for k in ks]
    ax.plot(ks, raw, "s", color="C1", label="simulated, without centring")
    ax.set(xlabel="components k", ylabel="mean squared residual", xticks=ks, ylim=(0, None))
    ax.legend()


@sc.claim(
    "If principal components are taken from data that were not centred, their span passes within "
    "√λ₁ of the sample mean, however far that is from the origin. Here λ₁ is the largest "
    "eigenvalue of the covariance matrix.",
    domain=f"{PCA_DOMAIN}, shifted by 2 to 100",
    source=COVERED,
    part_of=test_pca_minimises_reconstruction_error,
    cases=FEW_CASES,
)
@given(shape=reductions(), offset=span(2, 100, first=10.0))
def test_uncentred_pca_points_at_the_mean(shape, offset):
    """The first component v maximises vᵀSv + (vᵀx̄)², where S is the covariance matrix and x̄ the
    mean. Pointing at the mean scores at least ‖x̄‖², and the first term is at most λ₁. So
    (vᵀx̄)² ≥ ‖x̄‖² − λ₁, wherever the variance lies.
    """
    fit = pca(shape, offset, centre=False)
    largest = fit["data"].map(ascending_eigenvalues)[:, -1].named("λ₁")
    sc.assert_always(fit["residual of the mean"] <= largest + 1e-9, resolution=PER_FIT)
    sc.assert_probability(fit["residual"] > other_eigenvalues(fit, shape) + 1e-6, above=0.5)


@sc.false_claim(
    "The top k singular vectors of a data matrix that was not centred give the k directions in "
    "which the data vary most about their mean.",
    domain=f"{PCA_DOMAIN}, shifted by 2 to 100",
    twin_of=test_pca_minimises_reconstruction_error,
)
@given(shape=reductions(), offset=span(2, 100, first=10.0))
def test_pca_needs_no_centring(shape, offset):
    """Shifting the data does not change their shape, so centring looks like a formality. But
    without it the components follow distance from the origin. For data far from it, the first of
    them points almost at the mean, wherever the variance lies.
    """
    fit = pca(shape, offset, centre=False)
    least = fit["residual"] <= other_eigenvalues(fit, shape) + 1e-9
    sc.assert_always(least.named("the residual is the least possible"), resolution=PER_FIT)


SPIRALS = {"turns": st.floats(1.5, 2), "per_turn": st.integers(75, 125)}
SPIRAL_DOMAIN = (
    "1.5 to 2 turns of (t cos t, t sin t) from t = π, with one point in each of 75 to 125 equal "
    "stretches of t per turn, and noise of standard deviation 0.05"
)
SPIRAL = "Points lie densely along 1.5 to 2 turns of a spiral in the plane."


def spiral_by(turns, per_turn, *, method):
    return unrolled_spiral(n=round(turns * per_turn), turns=turns, method=method)


def order_recovered(spiral):
    def rank_correlation(coordinate):
        ranks = stats.rankdata(coordinate, axis=1)
        return abs(stats.pearsonr(ranks, np.arange(ranks.shape[1]), axis=1).statistic)

    return spiral["coordinate"].map(rank_correlation).named("|rank correlation|")


def arc_length(t):
    """The distance along (t cos t, t sin t) from t = 0."""
    return (t * np.sqrt(1 + t**2) + np.arcsinh(t)) / 2


@sc.claim(
    f"{SPIRAL} Isomap with four neighbours unrolls it: in over 90% of fits its coordinate has an "
    "absolute rank correlation above 0.99 with the position along the curve, and measures "
    "distance along it to within 2% of its length. With every pair of points joined, it gives "
    "just the first principal component.",
    domain=f"{SPIRAL_DOMAIN}. Every pair is joined on a spiral of 8 points",
    source=STRUCTURE,
    tags=["illustration"],
    cases={"quick": 1, "default": 2, "nightly": 8},  # A fit takes milliseconds.
)
@given(**SPIRALS)
def test_graph_distances_unroll_a_spiral(turns, per_turn):
    """A point's four nearest neighbours lie on its own arm, so shortest paths through them follow
    the curve. Those lengths are distances along a line, which classical scaling recovers. If every
    pair is joined, the shortest paths are straight, and classical scaling of those is PCA.
    """
    length = arc_length(np.pi * (1 + 2 * turns)) - arc_length(np.pi)

    def measures_the_curve(spiral):
        along, coordinate = arc_length(spiral["t"]) - arc_length(np.pi), spiral["coordinate"]
        from_first = abs(coordinate - coordinate[:, :1])
        spans_it = abs(from_first[:, -1] - length) < 0.02 * length
        return spans_it & (abs(from_first - along).max(axis=1) < 0.02 * length)

    def is_first_component(spiral):
        x = spiral["x"] - spiral["x"].mean(axis=1, keepdims=True)
        direction = np.linalg.eigh(x.mT @ x).eigenvectors[:, None, :, -1]
        return abs(abs(np.vecdot(x, direction)) - abs(spiral["coordinate"])).max(axis=1) < 1e-6

    spiral = spiral_by(turns, per_turn, method="isomap")
    unrolled = (order_recovered(spiral) > 0.99) & spiral.map(measures_the_curve)
    sc.assert_probability(unrolled.named("the spiral is unrolled"), above=0.9)
    all_joined = unrolled_spiral(n=8, turns=turns, method="isomap", neighbours=7)
    sc.assert_always(all_joined.map(is_first_component), resolution=0.25)


@sc.figure(of=test_graph_distances_unroll_a_spiral)
def draw_spiral_coordinates(ax):
    """One spiral of two turns. Isomap's coordinate is the distance along the curve. The first
    principal component swings to and fro, so distant points share a value.
    """
    for method, label, marker in [("isomap", "Isomap", "o"), ("pca", "first component", "x")]:
        spiral = unrolled_spiral(n=200, turns=2, method=method).sample(1)
        along = arc_length(spiral["t"][0]) - arc_length(np.pi)
        coordinate = spiral["coordinate"][0]
        facing_forwards = coordinate * np.sign(coordinate @ along)
        ax.plot(along[::4], facing_forwards[::4], marker, markerfacecolor="none", label=label)
    ax.plot(along, along - along.mean(), color="grey", label="unrolled exactly")
    ax.set(xlabel="distance along the spiral", ylabel="coordinate found")
    ax.legend()


@sc.claim(
    f"{SPIRAL} Their first principal component has a mean absolute rank correlation between 0.1 "
    "and 0.35 with the position along the curve.",
    domain=SPIRAL_DOMAIN,
    source=STRUCTURE,
    part_of=test_graph_distances_unroll_a_spiral,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(**SPIRALS)
def test_pca_folds_a_spiral(turns, per_turn):
    """Along the curve, a projection onto a straight line swings to and fro once in every turn. Like
    every principal component, it is centred on 0.
    """
    spiral = spiral_by(turns, per_turn, method="pca")
    sc.assert_mean(order_recovered(spiral), above=0.1, bounds=(0, 1))
    sc.assert_mean(order_recovered(spiral), below=0.35, bounds=(0, 1))
    total = spiral["coordinate"] @ np.ones(round(turns * per_turn))
    sc.assert_always(abs(total) < 1e-8, resolution=0.1)


@sc.false_claim(
    f"{SPIRAL} Their first principal component unrolls it: it has a mean absolute rank correlation "
    "above 0.95 with the position along the curve.",
    domain=SPIRAL_DOMAIN,
    twin_of=test_graph_distances_unroll_a_spiral,
)
@given(**SPIRALS)
def test_pca_unrolls_a_spiral(turns, per_turn):
    """A spiral is one-dimensional, and PCA finds the best single coordinate. But it is the best
    only among projections onto a straight line, which lay the arms on top of one another.
    """
    spiral = spiral_by(turns, per_turn, method="pca")
    sc.assert_mean(order_recovered(spiral), above=0.95, bounds=(0, 1))


RANDOM_RULE = (
    "n points from N(0, Σ) in d ≥ 2 dimensions are labelled y = sign(uᵀx), by a true rule that is "
    "itself drawn as u ~ N(0, Σ⁻¹)."
)


@sc.claim(
    f"{RANDOM_RULE} The maximum-margin rule through the origin has a margin at least that of the "
    "true rule. Its risk, averaged over the data and u, is between 1/(2(n + 1)) and d/(n + 1).",
    domain="n from 10 to 60 and d from 2 to 6, with independent coordinates. The first has a "
    "standard deviation (the stretch) from 1 to 10, and the others 1",
    source=COVERED,
    cases={"quick": 3, "default": 12, "nightly": 60},  # A fit is a quadratic programme.
)
@given(n=span(10, 60, first=30), d=st.integers(2, 6), stretch=span(1, 10, first=6.0))
def test_max_margin_leave_one_out_bound(n, d, stretch):
    """A rule's margin is the least distance from a training point to its boundary, negative if the
    point is on the wrong side. The true rule is one of the candidates, so the best margin is no
    smaller.

    Of n + 1 points in general position at most d are support vectors of a rule through the origin.
    Leaving out any other changes nothing, so that point is classified correctly: at most d of n + 1
    are missed.

    The lower limit needs the average over u, and then no rule beats it. Even in a plane, the data
    leave open a wedge that holds 2/(n + 1) of the probability on average, and the best guess is
    wrong on a quarter of it. It can fail on other separable data, such as two clusters far apart.
    """
    fit = separable_fit(n=n, d=d, stretch=stretch, rule="max margin")
    sc.assert_mean(fit["test error"], at_least=0.5 / (n + 1), at_most=d / (n + 1), bounds=(0, 1))
    true, rival = fit["true rule's margin"], fit["rival's margin"]
    others = np.maximum(true, rival).named("the other rules' margin")
    sc.assert_always((true > 0) & (fit["margin"] >= others - 1e-6), resolution=PER_FIT)


@sc.claim(
    "100 points from N(0, Σ) in the plane, with standard deviations s ≥ 3 and 1 along the axes, "
    "are labelled y = sign(uᵀx) with u ~ N(0, Σ⁻¹). The class-mean rule w = Σyᵢxᵢ has a mean risk "
    "within 0.025 of its limit for endless data: the mean of (θ − arctan(tan θ/s²))/π for θ "
    "uniform on [0, π/2].",
    domain="s from 3 to 10, for which the limit is 0.18 to 0.24",
    source=COVERED,
    part_of=test_max_margin_leave_one_out_bound,
    tags=["illustration"],
    cases=FEW_CASES,
)
@given(s=span(3, 10, first=4.0))
def test_class_mean_leans_towards_the_long_axis(s):
    """The rule tends to the direction Σu, not u. Rescale the axes so that the data are round: the
    true rule then has a uniform angle θ to the first axis, and the fitted one has the angle
    arctan(tan θ/s²). Two such rules disagree with probability (the angle between them)/π.
    """
    area, _ = integrate.quad(lambda theta: theta - np.arctan(np.tan(theta) / s**2), 0, np.pi / 2)
    limit = 2 * area / np.pi**2
    error = separable_fit(n=100, d=2, stretch=s, rule="class mean")["test error"]
    sc.assert_mean(error, above=limit - 0.025, bounds=(0, 1))
    sc.assert_mean(error, below=limit + 0.025, bounds=(0, 1))


@sc.false_claim(
    f"{RANDOM_RULE} The class-mean rule w = Σyᵢxᵢ has a risk, averaged over the data and u, of at "
    "most d/(n + 1).",
    domain="n from 80 to 160 and d from 2 to 4, with independent coordinates. The first has a "
    "standard deviation (the stretch) from 5 to 10, and the others 1",
    twin_of=test_max_margin_leave_one_out_bound,
)
@given(n=span(80, 160, first=100), d=st.integers(2, 4), stretch=span(5, 10, first=6.0))
def test_class_mean_meets_margin_bound(n, d, stretch):
    """That bound holds for the maximum-margin rule, and this too is a rule through the origin. But
    the proof needs a rule that rests on at most d points, and this one depends on them all. When
    one axis is stretched, it leans towards that axis however large n is.
    """
    fit = separable_fit(n=n, d=d, stretch=stretch, rule="class mean")
    sc.assert_mean(fit["test error"], at_most=d / (n + 1), bounds=(0, 1))
