"""E-values on counts of labels. Counts have the shape (tables, labels), and each table gets one.

Each is a mixture of likelihood ratios, so it is exact whenever we look. Half of its weight is on
departures of all the labels at once, and half on those of a single label. To leave out a term only
lowers a mixture, so terms are worked out only where a cheap score says that they may matter.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln, kl_div

from statclaims.rules.evalues import LOG_WEIGHTS, STEPS

# Of the Dirichlet priors: from a label that takes nearly all, to departures of 1 in 60,000.
CONCENTRATIONS = 2.0 ** np.arange(-4, 33)[:, None]
WORTH_Z = 3.0  # standard errors; any refutation is further out, and most true claims are not


def against_chances(counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Log evidence that the labels do not have these chances, which are all above 0."""
    expected = counts.sum(axis=1, keepdims=True) * chances

    def whole(i: int) -> np.ndarray:
        return _dirichlet_multinomial(counts[i], chances[i])

    def single(i: int) -> np.ndarray:
        k = farthest_label(counts[i], chances[i])
        both = np.array([counts[i, k], counts[i].sum() - counts[i, k]])
        return _dirichlet_multinomial(both, np.array([chances[i, k], 1 - chances[i, k] + 1e-16]))

    scores = ((counts - expected) ** 2 - counts) / expected
    return _mixed(scores, np.minimum(expected, 1).sum(axis=1), whole, single)


def farthest_label(counts: np.ndarray, chances: np.ndarray) -> int:
    return int(kl_div(counts, counts.sum() * chances).argmax())


def _dirichlet_multinomial(counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Its log likelihood ratio to `chances`, for each concentration of a prior centred on them."""
    total, seen = CONCENTRATIONS[:, 0] * chances.sum(), counts > 0
    # Labels with the same count and chance give the same term.
    kinds, repeats = np.unique(counts[seen] + 1j * chances[seen], return_counts=True)
    x, prior = kinds.real, CONCENTRATIONS * kinds.imag
    terms = gammaln(prior + x) - gammaln(prior) - x * np.log(kinds.imag)
    return terms @ repeats - gammaln(total + counts.sum()) + gammaln(total)


def against_each_other(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Log evidence that two independent samples of one size have different chances.

    Give each label an s in [−1, 1]. A pair of rows multiplies the evidence by (1 + s(X))(1 − s(Y)),
    whose mean is 1 − (E s)² if they have one law. Each s has a symmetric beta prior.
    """

    def single(i: int) -> np.ndarray:
        k = farthest_apart(a[i], b[i])
        return _beta_binomial(a[i, [k]], b[i, [k]])

    both = a + b
    scores = ((a - b) ** 2.0 - both) / np.maximum(both, 1)
    return _mixed(scores, (both > 1).sum(axis=1), lambda i: _beta_binomial(a[i], b[i]), single)


def farthest_apart(a: np.ndarray, b: np.ndarray) -> int:
    return int(((a - b) ** 2.0 / np.maximum(a + b, 1)).argmax())


def _beta_binomial(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    kinds, repeats = np.unique((a + 1j * b)[a + b > 1], return_counts=True)
    x, y, prior = kinds.real, kinds.imag, CONCENTRATIONS
    return (betaln(prior + x, prior + y) - betaln(prior, prior) + (x + y) * math.log(2)) @ repeats


def _mixed(
    scores: np.ndarray,
    freedom: np.ndarray,
    whole: Callable[[int], np.ndarray],
    single: Callable[[int], np.ndarray],
) -> np.ndarray:
    """Each label's score is about its z² − 1. `whole` and `single` give a table's terms."""
    log_e, labels = np.full(len(scores), -np.inf), scores.shape[1]
    for i in np.flatnonzero(scores.sum(axis=1) > WORTH_Z * np.sqrt(2 * freedom)):
        log_e[i] = np.logaddexp.reduce(whole(int(i)))
    for i in np.flatnonzero(scores.max(axis=1) > WORTH_Z**2 + 2 * math.log(labels)):
        log_e[i] = np.logaddexp.reduce([log_e[i], *single(int(i)) - math.log(labels)])
    return log_e - math.log(2 * len(CONCENTRATIONS))


@dataclass
class Distance:
    """A total variation distance, as observed. Exact for "it is below the null".

    The true distance is P(A) − Q(A) for one set A of labels, fixed in advance. The observed one is
    at least that set's share of the rows less Q(A), so Hoeffding's bets on that share apply to it.
    """

    count: int
    estimate: np.ndarray
    gap: float  # from the null, that the bets suit best
    sd: float = 0.5

    def spread(self, null: np.ndarray) -> np.ndarray:
        return np.full_like(null, self.sd)

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        stake, below = 4 * self.gap * STEPS, (null - self.estimate[pick])[:, None]
        terms = self.count * stake * (below - stake / 8) + LOG_WEIGHTS
        return np.where(side < 0, np.logaddexp.reduce(terms, axis=1), -np.inf)
