"""`assert_variance` and `assert_covariance`: means of centred products."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.averages import as_floats, ulp_of
from statclaims.assertions.engine.checking import Check, decide, require_simulation
from statclaims.assertions.statistic import Rows
from statclaims.assertions.targets import Target, Targets, checked_resolution
from statclaims.assertions.unbounded import UnboundedMean
from statclaims.config import Profile
from statclaims.errors import UsageError
from statclaims.evidence import Evidence
from statclaims.rules import rounding
from statclaims.rules.comoments import joined, select
from statclaims.rules.summaries import Moments
from statclaims.simulation.views import Simulation, on_same_rows, validate_shared_outputs

__tracebackhide__ = True

SMALLEST_CENTRED_BLOCK = 32  # in a smaller one, products about its mean are too dependent
# Products that share a centre can be nearly equal (for a fair coin) while their block's total still
# varies. So their standard deviation is taken to be at least this share of sd(x)·sd(y).
LEAST_SPREAD = 0.25
LARGEST_MATRIX = 300  # components of a row; a matrix then has about as many as any quantity may
PRODUCTS_AT_ONCE = 2**16  # they stay in cache, and a matrix's would not all fit in memory
GUARDED_PRODUCTS = 64  # of a matrix's; the guards also see every component by itself


def assert_variance(
    sim: Simulation,
    *,
    equals: Target = None,
    at_least: Target = None,
    at_most: Target = None,
    above: Target = None,
    below: Target = None,
    resolution: ArrayLike | None = None,
) -> Evidence:
    """Assert something of the variance of the rows: the mean of (x − μ)²; see `assert_mean`.

    Its rates are nominal, and assume a finite fourth moment. With another simulation as the
    target, the quantity is the difference of the two variances.

    Examples
    --------
    >>> import statclaims as sc
    >>> uniform = sc.simulator(lambda rng, reps: rng.random(reps))
    >>> sc.assert_variance(uniform(), equals=1 / 12).verdict
    'holds'
    """
    targets = Targets.parse(checked_resolution(resolution), equals, at_least, at_most, above, below)
    targets = targets.within(0, np.inf, "a variance")
    if targets.rival is None:
        return decide(Check("variance", targets, [sim], "finite", _builder(Covariance, targets)))
    build = _builder(VarianceDifference, targets)
    return decide(Check("variance", targets, [sim, targets.rival], "finite", build))


def assert_covariance(
    x: Simulation,
    y: Simulation | None = None,
    *,
    equals: ArrayLike | None = None,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    above: ArrayLike | None = None,
    below: ArrayLike | None = None,
    resolution: ArrayLike | None = None,
) -> Evidence:
    """Assert something of the covariance of two outputs of one simulation; see `assert_mean`.

    Its rates are nominal. Vector rows are paired component by component. Without `y`, the
    quantity is the covariance matrix of the vectors `x`, and each entry must hold.

    Examples
    --------
    >>> import statclaims as sc
    >>> u = sc.simulator(lambda rng, reps: rng.random(reps))()
    >>> sc.assert_covariance(u, u**2, equals=1 / 12).verdict
    'holds'
    >>> walk = sc.simulator(lambda rng, reps: rng.normal(size=(reps, 2)).cumsum(axis=1))
    >>> sc.assert_covariance(walk(), equals=[[1, 1], [1, 2]]).verdict
    'holds'
    """
    targets = Targets.parse(checked_resolution(resolution), equals, at_least, at_most, above, below)
    targets = targets.numeric()
    if y is not None:
        require_same_rows(x, y)
        return decide(Check("covariance", targets, [x, y], "finite", _builder(Covariance, targets)))

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Covariance:
        if len(shape) != 1 or shape[0] > LARGEST_MATRIX:
            raise UsageError(
                f"{x} has rows of shape {shape}, but a covariance matrix needs vectors of up to "
                f"{LARGEST_MATRIX} components. Give a second output, or use assert_variance."
            )
        if any(end.ndim and end.shape != 2 * shape for end in targets.ends):
            raise UsageError(
                f"The target for {x} must be a matrix of shape {2 * shape}, or one number for "
                "every entry. For the diagonal alone, use assert_variance."
            )
        return CovarianceMatrix(targets.fitted(2 * shape), profile, rows)

    return decide(Check("covariance", targets, [x], "finite", build))


def require_same_rows(x: Simulation, y: Simulation) -> None:
    require_simulation(x)
    require_simulation(y)
    if not on_same_rows(x, y):
        raise UsageError(
            f"{x} and {y} are not outputs of the same replications. Return both from one "
            "simulator, and give both the same .where."
        )
    validate_shared_outputs(x, y)


def _builder(statistic: type[Covariance], targets: Targets) -> Callable[..., Covariance]:
    return lambda shape, rows, profile: statistic(targets.fitted(shape), profile, rows)


class Covariance(UnboundedMean):
    """The covariance of two outputs, or the variance of one."""

    # The components of the two factors that are multiplied, and the product that each entry is.
    left: Any = slice(None)
    right: Any = slice(None)
    entries: Any = slice(None)

    def __init__(self, targets: Targets, profile: Profile, first: Rows) -> None:
        super().__init__(targets, profile, first)
        self.own_rows, self.power = False, 2 if len(first) == 1 else 1

    def factors(self, deviations: Rows) -> Rows:
        return deviations

    def ulps(self, rows: Rows) -> Rows:
        return [ulp_of(x) for x in rows]

    def product_moments(self, factors: Rows, ulp: np.ndarray) -> Moments:
        return self.moments(factors[0] * factors[-1], ulp)

    def summarise(self, rows: Rows) -> Moments | None:
        rows = as_floats(rows)
        if rows[0].shape[1] < 2:
            return None
        factors, ulps = self.factors(list(map(centred, rows))), self.ulps(rows)
        sd = [np.sqrt(np.einsum("kn,kn->k", z, z) / z.shape[1]) for z in factors]
        sd_x, ulp_x = sd[0][self.left], ulps[0][self.left]
        sd_y, ulp_y = sd[-1][self.right], ulps[-1][self.right]
        ulp = ulp_x * sd_y + ulp_y * sd_x + rounding.ULPS * ulp_x * ulp_y
        moments = self.product_moments(factors, np.spacing(sd_x * sd_y) + ulp)
        floor = moments.count**0.5 * sd_x * sd_y * LEAST_SPREAD
        return select(replace(moments, root=np.maximum(moments.root, floor)), self.entries)

    def independent_terms(self, rows: Rows) -> np.ndarray:
        factors = self.factors([steps(x) for x in as_floats(rows)])
        return (factors[0][self.left] * factors[-1][self.right])[self.entries]

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray | None:
        if len(rows) == 1:  # the guard looks at every spread anyway
            return None
        x, y = self.factors(about_pilot(rows, first))
        return x * y


class VarianceDifference(Covariance):
    """var(x) − var(y) = cov(x − y, x + y)."""

    def __init__(self, targets: Targets, profile: Profile, first: Rows) -> None:
        super().__init__(targets, profile, first)
        self.power = 2

    def factors(self, deviations: Rows) -> Rows:
        x, y = deviations
        return [x - y, x + y]

    def ulps(self, rows: Rows) -> Rows:
        return [np.maximum(*super().ulps(rows))]


class CovarianceMatrix(Covariance):
    def __init__(self, targets: Targets, profile: Profile, first: Rows) -> None:
        super().__init__(targets, profile, first)
        self.shape = (len(first[0]),) * 2
        self.left, self.right = np.triu_indices(len(first[0]))
        entries = np.zeros(self.shape, int)
        entries[self.left, self.right] = entries[self.right, self.left] = range(len(self.left))
        self.entries = entries.ravel()

    def product_moments(self, factors: Rows, ulp: np.ndarray) -> Moments:
        [z] = factors
        step = max(PRODUCTS_AT_ONCE // z.shape[1], 1)
        chunks = (slice(start, start + step) for start in range(0, len(ulp), step))
        return joined([self.moments(z[self.left[c]] * z[self.right[c]], ulp[c]) for c in chunks])

    def averaged(self, rows: Rows, first: Rows) -> np.ndarray:
        [z], some = (
            about_pilot(rows, first),
            slice(None, None, len(self.left) // GUARDED_PRODUCTS + 1),
        )
        return z[self.left[some]] * z[self.right[some]]


def about_pilot(rows: Rows, first: Rows) -> Rows:
    return [x - y.mean(axis=1, keepdims=True) for x, y in zip(as_floats(rows), first, strict=True)]


def steps(x: np.ndarray) -> np.ndarray:
    """Independent values whose products are unbiased for the covariance: half as many as rows."""
    return (x[:, 1::2] - x[:, :-1:2]) / 2**0.5


def centred(x: np.ndarray) -> np.ndarray:
    """Values whose products are unbiased for the covariance, and as good as independent."""
    count = x.shape[1]
    if count < SMALLEST_CENTRED_BLOCK:
        return steps(x)
    return (x - x.mean(axis=1, keepdims=True)) * (count / (count - 1)) ** 0.5
