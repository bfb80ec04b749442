"""E-values for the correlation ρ between two events whose own chances, p and q, are unknown.

At the true p and q, w = (1_A − p)(1_B − q)/(σ_A·σ_B) has mean ρ and a second moment 1 + ρ·γ_A·γ_B,
where γ is an event's skewness. So Bennett's (1962) bound gives an e-value for each stake. It is
taken at its least over confidence sequences for p and q, which costs little: the error in the
mean of w is the product of theirs. Exact.
"""

import math
from typing import NamedTuple

import numpy as np

# In resolutions. The main stake suits the last of some hundreds of pairs to hold, whose chance
# correlation takes up the rest of the resolution. Rare events need far smaller ones.
MAIN_STAKE = 0.65
STAKES = MAIN_STAKE * 2.0 ** np.arange(-10, 7)
LOG_WEIGHTS = np.log(np.where(STAKES == MAIN_STAKE, 0.6, 0.4 / (len(STAKES) - 1)))
CHANCES_SHARE = 0.1  # of the error rate, for the two confidence sequences
LARGEST_EXPONENT = 50.0  # a stake that reaches it is worthless anyway


class _Range(NamedTuple):
    """What a confidence sequence allows for an event, or for its complement if that is rarer."""

    error: np.ndarray
    sd: tuple[np.ndarray, np.ndarray]  # least and most
    peak: tuple[np.ndarray, np.ndarray]  # √((1 − p)/p), the event's standardised value
    skew: np.ndarray  # the most, of either sign


def _range(seen: np.ndarray, radius: float) -> _Range:
    """For the chances p with KL(seen ‖ p) ≤ radius, as KL ≥ (seen − p)²/(2·largest variance)."""
    seen = np.minimum(seen, 1 - seen)
    down = np.sqrt(2 * radius * seen * (1 - seen))
    up = np.minimum(radius + np.hypot(radius, down), math.sqrt(radius / 2))
    low, high = np.maximum(seen - down, 0), np.minimum(seen + up, 1)
    nearest_half = np.minimum(high, 0.5)
    variances = np.minimum(low * (1 - low), high * (1 - high)), nearest_half * (1 - nearest_half)
    least, most = np.sqrt(1 / high - 1), np.sqrt(1 / low - 1)
    skew = np.maximum(abs(most - 1 / most), abs(least - 1 / least))
    return _Range(up, (np.sqrt(variances[0]), np.sqrt(variances[1])), (least, most), skew)


class EventCorrelation:
    """From the shares of rows with A, with B and with both. No evidence exceeds `most`."""

    def __init__(self, count: int, shares: np.ndarray, resolution: np.ndarray, most: float) -> None:
        self.count, self.resolution, self.most = count, resolution, most
        self.p, self.q, both = shares
        self.covariance = both - self.p * self.q
        scale = np.sqrt(self.p * (1 - self.p) * self.q * (1 - self.q))
        self.estimate = np.where(scale > 0, self.covariance / scale, 0).clip(-1, 1)

    def spread(self, null: np.ndarray) -> np.ndarray:
        return np.ones(len(null))

    def _bets(self, side: np.ndarray, pick: np.ndarray) -> tuple[np.ndarray, ...]:
        """A row earns λ·y − cost·|y| + gain, where y = −side·null. This gives those three."""
        # A mixture over Jeffreys's prior trails the best chance by at most log(2√n).
        level = self.most + math.log(2 / CHANCES_SHARE) + math.log(2 * self.count**0.5)
        p, q = self.p[pick], self.q[pick]
        a, b = _range(p, level / self.count), _range(q, level / self.count)
        least = side * self.covariance[pick] - a.error * b.error
        mean = least / np.where(least < 0, a.sd[0] * b.sd[0], a.sd[1] * b.sd[1])
        together = np.maximum(a.peak[1] * b.peak[1], 1 / (a.peak[0] * b.peak[0]))
        apart = np.maximum(a.peak[1] / b.peak[0], b.peak[1] / a.peak[0])
        peak = np.where((side > 0) == ((p > 0.5) == (q > 0.5)), together, apart)[:, None]
        stake = self.resolution[pick, None] * STAKES
        penalty = (np.expm1(stake * peak) - stake * peak) / peak**2
        cost = penalty * (a.skew * b.skew)[:, None]
        # With a larger cost, the evidence would not grow with the distance from the truth.
        usable = (cost < stake) & (stake * peak < LARGEST_EXPONENT)
        gain = np.where(usable, stake * mean[:, None] - penalty, -np.inf)
        gain += (LOG_WEIGHTS + math.log(1 - CHANCES_SHARE)) / self.count
        return stake, np.where(usable, cost, 0), gain

    def log_e(self, null: np.ndarray, side: np.ndarray, pick: np.ndarray) -> np.ndarray:
        (stake, cost, gain), y = self._bets(side, pick), -(side * null)[:, None]
        return np.minimum(self.count * (stake * y - cost * abs(y) + gain).max(axis=1), self.most)

    def reach(self, side: np.ndarray, level: float) -> np.ndarray:
        """The largest value of −side·ρ that the evidence at this level does not rule out."""
        stake, cost, gain = self._bets(side, np.arange(len(side)))
        lacking = level / self.count - gain
        return (lacking / (stake - np.sign(lacking) * cost)).min(axis=1)
