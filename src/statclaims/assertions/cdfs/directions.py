"""The directions along which two joint laws are compared.

Two laws are one if they agree along every direction (Cramér and Wold, 1936). A pilot of each picks
a few. Its rows are never judged, so the choice leaves both error rates exact.
"""

import math

import numpy as np
from scipy import linalg

from statclaims.errors import UsageError
from statclaims.rules import rounding
from statclaims.rules.integers import is_integer, subtract_exactly

MOST_COMPONENTS = 1000  # the pilots' covariance matrices then take about a second
MOST_PAIRS = 10  # every pair of 5 components; of more, those on which the pilots differ most
RANDOM_DIRECTIONS = 8  # for dependence that no pair shows; fewer for fewer components
TRIMMED = 0.02  # of a pilot's rows, the farthest, which heavy tails would let decide a covariance
RIDGE = 1e-9  # in standardised variances: a thinner direction may be a solver's tolerance
# Of the scale. NumPy's singular normal laws, for one, are √eps thick where they should be flat.
FLAT = 1e-5
FAR = 1000  # times a component's scale; rows up to there are allowed for in a sum's rounding
HUGE = 1e150  # stands in for infinity, which would make a difference NaN
SHOWN_TERMS = 6
MAX_UNSHIFTED_INTEGER = 2**24  # a component whose median is larger is measured from its median


def validate_component_count(component_count: int) -> None:
    if component_count > MOST_COMPONENTS:
        raise UsageError(
            f"A joint law may have {MOST_COMPONENTS:,} components, but this has "
            f"{component_count:,}. Give joint=False to compare only the margins, or test fewer "
            "components."
        )


class Directions:
    """The components themselves, then sums and differences of pairs, then other combinations."""

    def __init__(self, x: np.ndarray, y: np.ndarray, shape: tuple[int, ...], eps: float) -> None:
        d, self._row_origin = len(x), np.zeros((len(x), 1), int)
        if is_integer(x, y):
            median = np.sort(y, axis=1)[:, [y.shape[1] // 2]]
            self._row_origin = median * (abs(median.astype(float)) > MAX_UNSHIFTED_INTEGER)
        x, y = (np.clip(self._shift(rows).astype(float), -HUGE, HUGE) for rows in (x, y))
        pooled = np.hstack([x, y])
        centre, scale = _centre_and_scale(pooled)
        noise = rounding.doubtful_ulps(eps) * rounding.EPS * (abs(centre) + scale)
        varies = np.ptp(pooled, axis=1) > noise

        pairs = others = np.zeros((0, d))
        if varies.sum() > 1:
            zx, zy = (((rows.T - centre) / scale).T[varies] for rows in (x, y))
            expand = np.eye(d)[varies] / scale
            ridge = RIDGE + (noise / scale)[varies] ** 2
            found = _pairs(zx, zy) @ expand, _others(zx, zy, ridge) @ expand
            # Where both laws are constant, as in a sum of shares, only their rounding could differ.
            thickness = noise + FLAT * scale
            pairs, others = (w[np.ptp(w @ pooled, axis=1) > abs(w) @ thickness] for w in found)
        self.shape, self.scale, self.counts = shape, scale, (d, len(pairs), len(others))
        self.weights = np.vstack([np.eye(d), pairs, others])
        leading = (abs(self.weights) * scale).argmax(axis=1)[:, None]
        self.weights /= np.take_along_axis(self.weights, leading, axis=1)

        combined = abs(self.weights) * (np.arange(len(self.weights)) >= d)[:, None]
        self.tie_width = rounding.tie_width(combined @ (abs(centre) + FAR * scale))
        self.doubtful_width = combined @ noise
        self.origin = np.pad(self._row_origin, [(0, len(self.weights) - d), (0, 0)])

    def _shift(self, x: np.ndarray) -> np.ndarray:
        return subtract_exactly(x, self._row_origin) if self._row_origin.any() else x

    def __str__(self) -> str:
        return "{:,} components, {} sums and differences of pairs, and {} other directions".format(
            *self.counts
        )

    def project(self, x: np.ndarray) -> np.ndarray:
        projected = np.empty((len(self.weights), x.shape[1]))
        margins, combinations = np.split(projected, [len(x)])
        margins[:] = self._shift(x)
        np.matmul(self.weights[len(x) :], margins.clip(-HUGE, HUGE), out=combinations)
        return projected

    def name(self, direction: int) -> str:
        weights = self.weights[direction]
        order = np.argsort(-abs(weights) * self.scale, kind="stable")[: np.count_nonzero(weights)]
        terms = (
            f"{weights[i]:+.3g}*X{list(map(int, np.unravel_index(i, self.shape)))}"
            for i in order[:SHOWN_TERMS]
        )
        text = " ".join(f"{term[0]} {term[1:].removeprefix('1*')}" for term in terms)
        text = text.removeprefix("+ ") + " + ..." * (len(order) > SHOWN_TERMS)
        is_shifted = len(order) > 1 and self._row_origin[order].any()
        return f"{text} (large integers measured from their medians)" if is_shifted else text


def _centre_and_scale(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scales are in ratios of powers of two, so that like components get like weights."""
    centre = np.median(x, axis=1)
    away = abs(x - centre[:, None])
    scale = np.array([np.median(row[row > 0]) if row.any() else 1 for row in away])
    usual = np.sort(scale)[len(scale) // 2]
    return centre, usual * 2 ** np.round(np.log2(scale) - math.log2(usual))


def _pairs(zx: np.ndarray, zy: np.ndarray) -> np.ndarray:
    """Pairs are ranked by the pilots' covariances of bounded values, and of their sizes."""

    def gap(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        sd = np.hstack([x, y]).std(axis=1) + RIDGE
        return abs(np.cov(x, bias=True) - np.cov(y, bias=True)) / np.outer(sd, sd)

    ux, uy = np.tanh(zx / 2), np.tanh(zy / 2)
    gaps = gap(ux, uy), gap(abs(ux), abs(uy))
    i, j = np.triu_indices(len(zx), 1)
    chosen = np.sort(np.argsort(-np.maximum(*gaps)[i, j], kind="stable")[:MOST_PAIRS])
    first, second = np.eye(len(zx))[i[chosen]], np.eye(len(zx))[j[chosen]]
    return np.vstack([first + second, first - second])


def _others(zx: np.ndarray, zy: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Where the pilots' variances and means differ most, the sum of all, and random directions."""
    d, reach = len(zx), [abs(z).max(axis=0) for z in (zx, zy)]
    zx, zy = (
        z[:, r <= np.quantile(r, 1 - TRIMMED, method="lower")]
        for z, r in zip((zx, zy), reach, strict=True)
    )
    a, b = (np.cov(z, bias=True) for z in (zx, zy))
    floor = np.diag(ridge + RIDGE * np.diag(a + b))
    axes = linalg.eigh(a + floor, a + b + 2 * floor)[1].T
    shift = axes @ (zx.mean(axis=1) - zy.mean(axis=1)) @ axes
    random = np.random.default_rng(0).normal(size=(min(RANDOM_DIRECTIONS, 2**d - 2), d))
    return np.vstack([axes[0], axes[-1], shift, *[np.ones(d)] * (d > 2), random])
