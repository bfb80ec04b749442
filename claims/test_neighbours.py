"""12. Nearest neighbours and dimension"""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import bdtr

import statclaims as sc
from claims.domains import span
from simulators.neighbours import (
    gaussian_neighbour_ratio,
    in_boundary_cell,
    knn_classifier,
    knn_regression_at_zero,
    nearest_in_ball,
    nearest_on_sphere,
    one_nn_before_a_step,
    squared_distance_in_cube,
)

ALGORITHM = "CPSC 340: KNN (Algorithm and implementation)"
TRADE_OFF = "CPSC 340: KNN (bias-variance trade-off)"
CURSE = "CPSC 340: KNN (Curse of Dimensionality)"


@sc.claim(
    "For n examples with x ~ U(0, 1) and labels 1[x > ½] flipped at rate q < ½, "
    "1-nearest-neighbour has no training error, but mean test error 2q(1−q) + (1−2q)²r, where r = "
    "1/(2(n+1)) + 2^{−n−1}.",
    domain="n from 1 to 15 and q from 0 to 0.49",
    source=ALGORITHM,
)
@given(n=span(1, 15, first=4), q=span(0, 0.49, first=0.1))
def test_one_nn_error_versus_bayes(n, q):
    """The neighbour lies across ½ from the query with probability r. On the same side the rule errs
    when just one of the two labels is flipped, and across it when both or neither are. As n grows r
    vanishes, leaving 2q(1−q): at most twice the Bayes risk q.
    """
    r = 1 / (2 * (n + 1)) + 2 ** (-n - 1)
    errors = knn_classifier(n=n, k=1, left=q, right=1 - q)
    test_error = errors["test_error"].named("test error")
    sc.assert_probability(test_error, equals=2 * q * (1 - q) + (1 - 2 * q) ** 2 * r)
    sc.assert_always(~errors["train_error"])


@sc.false_claim(
    "Trained on n ≥ 1 examples, 1-nearest-neighbour has a mean test error of at most twice the "
    "Bayes risk, which is the least error that any rule can have.",
    domain="n from 1 to 5, with x ~ U(0, 1) and labels 1[x > ½] flipped at a rate q from 0.01 to "
    "0.03",
    twin_of=test_one_nn_error_versus_bayes,
)
@given(n=span(1, 5, first=3), q=span(0.01, 0.03, first=0.02))
def test_one_nn_within_twice_bayes_at_any_n(n, q):
    """The factor of two is a famous result, but it describes the limit of large n. With few
    examples the neighbour often lies across the class boundary, so the rule errs even when hardly
    any labels are flipped.
    """
    error = knn_classifier(n=n, k=1, left=q, right=1 - q)["test_error"]
    sc.assert_probability(error.named("test error"), at_most=2 * q)


def knn_bias(n, k, beta):
    return beta * (k + 1) / (2 * (n + 1))


def knn_variance(n, k, beta, sigma):
    spacing = (n + 1) * (k + 1) * (2 * k + 1) / (6 * k) - (k + 1) ** 2 / 4
    return sigma**2 / k + beta**2 * spacing / ((n + 1) ** 2 * (n + 2))


@sc.claim(
    "For n examples with x ~ U(0, 1) and y = βx + N(0, σ²), the mean label of the k ≤ n nearest "
    "to 0 has bias β(k+1)/(2(n+1)) and variance σ²/k + β²[(n+1)(k+1)(2k+1)/(6k) − "
    "(k+1)²/4]/((n+1)²(n+2)).",
    domain="k from 1 to 6, n from 6 to 12, β from −5 to 5 and σ from 0.1 to 2",
    source=TRADE_OFF,
)
@given(
    k=span(1, 6, first=3),
    n=span(6, 12, first=8),
    beta=span(-5, 5, first=3.0),
    sigma=span(0.1, 2, first=0.7),
)
def test_knn_k_trades_variance_for_bias(k, n, beta, sigma):
    """Averaging k labels divides the noise variance by k, but the i-th neighbour lies i/(n+1) away
    on average, so a larger k reaches further from the query. The β² term is the variance of the
    mean of the k smallest inputs.
    """
    prediction = knn_regression_at_zero(n=n, k=k, beta=beta, sigma=sigma).named("prediction at 0")
    sc.assert_mean(prediction, equals=knn_bias(n, k, beta))
    sc.assert_variance(prediction, equals=knn_variance(n, k, beta, sigma))


@sc.claim(
    "If P(y = 1 | x) = p everywhere, a vote among the k nearest neighbours, with ties going to 0, "
    "has test error pF + (1−p)(1−F), where F = P(Bin(k, p) ≤ k/2).",
    domain="k from 1 to 7, p from 0.1 to 0.9, and 7 to 11 examples with x ~ U(0, 1)",
    source=TRADE_OFF,
    part_of=test_knn_k_trades_variance_for_bias,
)
@given(k=span(1, 7, first=2), n=span(7, 11, first=8), p=span(0.1, 0.9, first=0.25))
def test_knn_vote_averages_out_noise(k, n, p):
    """The k labels are independent coins, so the vote says 0 with probability F, whatever the
    query's own label. As k grows, the risk falls to the Bayes risk min(p, 1−p).
    """
    says_0 = bdtr(k // 2, k, p)
    error = knn_classifier(n=n, k=k, left=p, right=p)["test_error"].named("test error")
    sc.assert_probability(error, equals=p * says_0 + (1 - p) * (1 - says_0))


# The slope dominates the noise here, so that the change with n is large enough to see.
steep_lines = {
    "k": span(1, 3, first=2),
    "n": span(6, 10, first=6),
    "beta": span(4, 10, first=5.0),
    "sigma": span(0.05, 0.2, first=0.1),
}
STEEP_LINES = "k from 1 to 3, n from 6 to 10, β from 4 to 10 and σ from 0.05 to 0.2"


def before_and_after_doubling(simulator, n, **params):
    """The predictions from n examples and from 2n."""
    return (
        simulator(n=n, **params).named("prediction from n examples"),
        simulator(n=2 * n, **params).named("prediction from 2n examples"),
    )


@sc.claim(
    "On a straight line y = βx + N(0, σ²), with β > 0 and x ~ U(0, 1), doubling the number of "
    "examples from n ≥ 2k lowers both the bias and the variance of the k-NN prediction at 0.",
    domain=STEEP_LINES,
    source=TRADE_OFF,
    part_of=test_knn_k_trades_variance_for_bias,
)
@given(**steep_lines)
def test_more_data_cuts_knn_bias_and_variance(k, n, beta, sigma):
    """The k neighbours crowd closer to the query, while the noise term σ²/k stays as it was. The
    straight line matters: if the truth is steep near the query and flat further off, closer
    neighbours can have more varied labels.
    """
    few, many = before_and_after_doubling(knn_regression_at_zero, n, k=k, beta=beta, sigma=sigma)
    sc.assert_mean(many, below=few)  # The truth at 0 is 0, so the mean is the bias.
    sc.assert_variance(many, below=few)


@sc.false_claim(
    "On a straight line y = βx + N(0, σ²), with β > 0 and x ~ U(0, 1), doubling the number of "
    "examples from n ≥ 2k raises the variance of the k-NN prediction at 0.",
    domain=STEEP_LINES,
    twin_of=test_more_data_cuts_knn_bias_and_variance,
)
@given(**steep_lines)
def test_more_data_raises_knn_variance(k, n, beta, sigma):
    """Raising n and lowering k both add degrees of freedom, n/k, so it is tempting to expect the
    same price for each. But the noise adds σ²/k to the variance whatever n is. On a straight line,
    doubling n ≥ 2k only draws the neighbours closer, and the variance falls.
    """
    few, many = before_and_after_doubling(knn_regression_at_zero, n, k=k, beta=beta, sigma=sigma)
    sc.assert_variance(many, at_least=few)


near_steps = {"n": span(2, 5, first=3), "a": span(0.02, 0.04, first=0.03)}
NEAR_STEPS = "n from 2 to 5 and a from 0.02 to 0.04"


@sc.claim(
    "For n examples with x ~ U(0, 1) and y = 1[x > a], the 1-NN prediction at 0 has bias b = (1 − "
    "a)ⁿ and variance b(1 − b). So if ⅔ ≤ b < 1, doubling n raises the variance.",
    domain=NEAR_STEPS,
    source=TRADE_OFF,
    part_of=test_knn_k_trades_variance_for_bias,
)
@given(**near_steps)
def test_more_data_can_raise_knn_variance(n, a):
    """The prediction is 1 unless some example falls before the step at a. With few examples it is
    steadily wrong. With more it is sometimes right, which lowers the bias but varies more.
    """
    b = (1 - a) ** n
    few, many = before_and_after_doubling(one_nn_before_a_step, n, a=a)
    sc.assert_probability(few, equals=b)
    sc.assert_variance(many, above=few)


@sc.false_claim(
    "With k fixed, doubling the number of examples from n ≥ 2k never raises the variance of a "
    "k-NN prediction.",
    domain=f"1-NN at 0, with x ~ U(0, 1), y = 1[x > a], {NEAR_STEPS}",
    twin_of=test_more_data_can_raise_knn_variance,
)
@given(**near_steps)
def test_more_data_never_raises_knn_variance(n, a):
    """More data steadies most estimates, and steadies k-NN on a straight line. But it also moves
    the neighbours, from a region where the labels agree into one where they may not.
    """
    few, many = before_and_after_doubling(one_nn_before_a_step, n, a=a)
    sc.assert_variance(many, at_most=few)


class NearestDistance(stats.rv_continuous):
    """The law with P(distance > r) = (1 − rᵈ)ⁿ."""

    def _cdf(self, r, d, n):
        return 1 - (1 - r**d) ** n

    def _ppf(self, u, d, n):
        return (1 - (1 - u) ** (1 / n)) ** (1 / d)


nearest_law = NearestDistance(a=0, b=1, name="nearest")


def distance_in_ball(n, d):
    return nearest_in_ball(n=n, d=d).named("distance to the nearest point")


@sc.claim(
    "Of n independent uniform points in the unit ball in d dimensions, none is within r ≤ 1 of "
    "the centre with probability (1 − rᵈ)ⁿ.",
    domain="n from 1 to 5 and d from 1 to 8, at all r at once",
    source=CURSE,
)
@given(d=span(1, 8, first=3), n=span(1, 5, first=4))
def test_neighbours_recede_with_dimension(n, d):
    """The ball of radius r holds a share rᵈ of the volume, and the points miss it independently.
    As d grows that share vanishes, and even the nearest point lies close to the surface.
    """
    sc.assert_distribution(distance_in_ball(n, d), nearest_law(d, n))


@sc.claim(
    "For ¼ ≤ δ ≤ ½, the chance that none of n = ⌈20ᵈ·ln(1/δ)⌉ uniform points in the unit ball in "
    "d dimensions is within 0.05 of the centre lies between 0.9δ and δ.",
    domain="d = 1 and 2 and δ from 0.25 to 0.5. The exact chance is compared with the limits, and "
    "simulation confirms it to within 0.05",
    source=CURSE,
    part_of=test_neighbours_recede_with_dimension,
    cases={"quick": 2, "default": 6, "nightly": 20},
)
@given(d=st.integers(1, 2), delta=span(0.25, 0.5, first=0.4))
def test_close_neighbour_needs_exponential_data(d, delta):
    """(1 − 20⁻ᵈ)ⁿ is just under exp(−n/20ᵈ), so each further dimension costs 20 times the data. The
    upper limit holds for every δ, but the lower one can fail when δ is small.
    """
    n = math.ceil(20**d * math.log(1 / delta))
    chance = (1 - 0.05**d) ** n
    assert 0.9 * delta <= chance <= delta
    none_near = (nearest_in_ball(n=n, d=d) > 0.05).named("no point within 0.05")
    sc.assert_probability(none_near, equals=chance, resolution=0.05)


@sc.false_claim(
    "Of n independent uniform points in the unit ball in d dimensions, none is within r ≤ 1 of "
    "the centre with probability (1 − r)ⁿ.",
    domain="n from 1 to 5 and d from 2 to 8, at all r at once",
    twin_of=test_neighbours_recede_with_dimension,
)
@given(d=span(2, 8, first=3), n=span(1, 5, first=4))
def test_neighbours_ignore_dimension(n, d):
    """This is right on a line, where a share r of the points lies within r of the centre. In d
    dimensions that share is only rᵈ, so the nearest point is further away.
    """
    sc.assert_distribution(distance_in_ball(n, d), nearest_law(1, n))


@sc.false_claim(
    "The area of a sphere of radius r grows as r³, and that of a hypersphere in four dimensions "
    "as r⁴.",
    correction="It is the volumes that grow as r³ and r⁴, and they are what the argument needs. "
    "In d dimensions the surface area grows as r^{d−1}.",
    domain="d = 3 and 4",
    twin_of=test_neighbours_recede_with_dimension,
    source=CURSE,
    tags=["erratum"],
)
@given(d=st.integers(3, 4))
def test_sphere_area_grows_like_volume(d):
    """It is an easy slip after the circle, whose area does grow as r² because it is the volume in
    two dimensions. The check measures area by the density of a uniform point's distance from the
    centre, which is proportional to it.
    """
    radius = nearest_in_ball(n=1, d=d).named("distance from the centre")
    sc.assert_distribution(radius, stats.powerlaw(d + 1))


def on_boundary(d, cells):
    return in_boundary_cell(d=d, cells=cells).named("in a boundary cell")


@sc.claim(
    "With [0, 1]ᵈ cut into equal cubic cells of side h ≤ ½, a uniform point is in a cell that "
    "touches the boundary with probability 1 − (1 − 2h)ᵈ.",
    domain="dimensions d from 1 to 10, with 5 to 50 cells along each axis",
    source=CURSE,
)
@given(d=span(1, 10, first=3), cells=span(5, 50, first=10))
def test_mass_sits_near_the_surface(d, cells):
    """An inner cell needs each of the d coordinates to avoid both ends of its axis."""
    sc.assert_probability(on_boundary(d=d, cells=cells), equals=1 - (1 - 2 / cells) ** d)


@sc.claim(
    "The squared distance between two independent uniform points of [0, 1]ᵈ has mean d/6 and "
    "variance 7d/180.",
    domain="dimensions d from 1 to 20",
    source=CURSE,
    part_of=test_mass_sits_near_the_surface,
)
@given(d=span(1, 20, first=3))
def test_distances_concentrate_in_the_cube(d):
    """It is a sum of d independent terms of mean 1/6 and second moment 1/15. Its spread relative to
    its mean shrinks like 1/√d, so all points come to look about equally far.
    """
    squared_distance = squared_distance_in_cube(d=d).named("squared distance")
    sc.assert_mean(squared_distance, equals=d / 6)
    sc.assert_variance(squared_distance, equals=7 * d / 180)


@sc.claim(
    "With [0, 1]ᵈ cut into cells of side 0.1, a uniform point is likelier to be in a boundary "
    "cell than in an inner one from d = 4 on.",
    domain="dimensions d from 4 to 30",
    source=CURSE,
    part_of=test_mass_sits_near_the_surface,
)
@given(d=st.integers(4, 30))
def test_boundary_cells_win_from_four_dimensions(d):
    """The chance of a boundary cell is 1 − 0.8ᵈ, which grows with d and is 0.590 at d = 4."""
    sc.assert_probability(on_boundary(d=d, cells=10), above=0.5)


@sc.false_claim(
    "With [0, 1]³ cut into cubic cells of side 0.1, a uniform point is likelier to be in a cell "
    "that touches the boundary than in one that does not.",
    domain="that one grid, at a resolution of 0.005",
    twin_of=test_boundary_cells_win_from_four_dimensions,
)
def test_boundary_cells_win_in_three_dimensions():
    """Boundary cells do win in high dimensions, and from outside a cube they are all that we see.
    But 8³ = 512 of its 1,000 cells are inside, against 488 on the boundary. It takes four
    dimensions or more.
    """
    # 0.488 is closer to ½ than a profile's own resolution can be sure to see.
    sc.assert_probability(on_boundary(d=3, cells=10), above=0.5, resolution=0.005)


@sc.claim(
    "For a query and n points, independent and uniform on a unit 2-sphere, the nearest is further "
    "than r ≤ 2 with probability (1 − r²/4)ⁿ, whatever the dimension of the space around the "
    "sphere.",
    domain="n from 1 to 5 in spaces of 3 to 16 dimensions, at all r at once",
    source=CURSE,
)
@given(ambient=span(3, 16, first=5), n=span(1, 5, first=4))
def test_intrinsic_dimension_sets_distance(n, ambient):
    """A 2-sphere is the surface of an ordinary ball, and distances are along straight lines.
    Rotating the sphere into more coordinates changes no distance, and the cap within r of the query
    has area πr² out of 4π. The exponent 2 is the dimension of the surface itself.
    """
    distance = nearest_on_sphere(n=n, ambient=ambient).named("distance to the nearest point")
    sc.assert_distribution(distance, nearest_law(2, n, scale=2))


@sc.false_claim(
    "For a query and n points, independent and uniform on a unit 2-sphere in a space of D "
    "dimensions, the nearest is further than r ≤ 1 with probability (1 − r^D)ⁿ.",
    domain="n from 3 to 5, D from 8 to 16 and r from 0.5 to 0.7",
    twin_of=test_intrinsic_dimension_sets_distance,
)
@given(r=span(0.5, 0.7, first=0.6), n=span(3, 5, first=4), ambient=st.integers(8, 16))
def test_ambient_dimension_sets_distance(n, ambient, r):
    """Each point has D coordinates, so the formula for a ball in D dimensions seems to apply. But
    the points fill only a two-dimensional surface, and their neighbours are far nearer than it
    predicts.
    """
    none_near = (nearest_on_sphere(n=n, ambient=ambient) > r).named("no point within r")
    sc.assert_probability(none_near, equals=(1 - r**ambient) ** n)


def twice_as_near(n, d):
    """Whether the Gaussian point nearest the origin is under half as far as the second nearest."""
    return (gaussian_neighbour_ratio(n=n, d=d) < 0.5).named("nearest is twice as near as the next")


def chance_twice_as_near(n, d):
    """Its probability. Squared distances are χ² with CDF F, and the second least, s, has
    F(s) ~ Beta(2, n − 1). Given s, the least is below s/4 with probability F(s/4)/F(s).
    """
    u = (np.arange(500) + 0.5) / 500
    s = stats.chi2.ppf(stats.beta.ppf(u, 2, n - 1), d)
    return np.mean(stats.chi2.cdf(s / 4, d) / stats.chi2.cdf(s, d))


gaussian_clouds = {"n": st.integers(20, 30), "d": st.integers(2, 3)}


@sc.claim(
    "Among n ≥ 20 points from N(0, I) in d = 2 or 3 dimensions, the nearest to the origin is "
    "under half as far as the next with probability between 2⁻ᵈ and 1.3·2⁻ᵈ, close to the 2⁻ᵈ of "
    "points that fill a d-dimensional ball evenly.",
    domain="d = 2 and 3, and n from 20 to 30. The exact chance is compared with the limits, and "
    "confirmed by simulation",
    source=CURSE,
    part_of=test_intrinsic_dimension_sets_distance,
    cases={"quick": 2, "default": 4, "nightly": 12},
)
@given(**gaussian_clouds)
def test_gaussian_fills_every_dimension(n, d):
    """Halving a small radius keeps a share 2⁻ᵐ of the mass of an m-dimensional set. Here m = d, and
    the peak of the density at the origin adds a little: the data are not uniform, yet use all their
    dimensions. The excess falls with n but grows with d, and at n = 20 it passes 1.3 from d = 5 on.
    """
    chance = chance_twice_as_near(n, d)
    assert 2**-d <= chance <= 1.3 * 2**-d
    sc.assert_probability(twice_as_near(n, d), equals=chance)


@sc.false_claim(
    "Samples that are not uniformly generated lie on a low-dimensional manifold.",
    correction="Real data often lie near a low-dimensional manifold, but that is a further "
    "assumption. N(0, I) is not uniform, and fills all its dimensions.",
    domain="20 to 30 points from N(0, I) in d = 2 and 3 dimensions",
    twin_of=test_gaussian_fills_every_dimension,
    source=CURSE,
    tags=["erratum"],
)
@given(**gaussian_clouds)
def test_non_uniform_means_low_dimensional(n, d):
    """Data on a manifold are not uniform, and it is tempting to turn that round. On a manifold with
    even one dimension fewer, the point nearest the origin would be under half as far as the next
    with probability about 2^{−(d−1)} or more. For Gaussian points it is near 2⁻ᵈ.
    """
    sc.assert_probability(twice_as_near(n, d), at_least=2 ** -(d - 1))
