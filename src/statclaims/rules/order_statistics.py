"""Estimates of quantiles, and their confidence limits."""

import math

import numpy as np

from statclaims.rules.evalues import Bernoulli

RANKS_TRIED = 33  # at once, in the search for a limit's rank


def order_statistics(
    rows: np.ndarray, q: np.ndarray, resolution: np.ndarray, level: float
) -> np.ndarray:
    """Lower limits, estimates and upper limits, at the ranks where the test would reject."""
    ordered = np.sort(rows.astype(float), axis=1)
    padded = np.pad(ordered, [(0, 0), (1, 1)], constant_values=[(0, 0), (-np.inf, np.inf)])
    cases = list(zip(q, resolution, strict=True))
    ranks = {case: _ranks(rows.shape[1], *case, level) for case in set(cases)}
    return np.take_along_axis(padded, np.array([ranks[c] for c in cases]), 1).T


def _ranks(count: int, q: float, resolution: float, level: float) -> tuple[int, int, int]:
    """The ranks, from 1, of a q-quantile's lower limit, estimate and upper limit."""

    def first_rejected(side: int) -> int:
        """The count nearest to q·count on `side` that rejects q, or one beyond the possible."""
        inner, outer = round(q * count), count + 1 if side > 0 else -1
        while abs(outer - inner) > 1:
            hits = np.unique(np.linspace(inner, outer - side, RANKS_TRIED).astype(int))[::side]
            every = np.ones(len(hits))
            evalues = Bernoulli(count, hits, resolution * every)
            rejects = evalues.log_e(q * every, side * every, np.arange(len(hits))) >= level
            inner, outer = [inner, *hits[~rejects]][-1], [*hits[rejects], outer][0]
        return int(outer)

    return first_rejected(-1) + 1, math.ceil(q * count), first_rejected(1)
