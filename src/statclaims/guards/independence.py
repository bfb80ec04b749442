"""A test of whether rows are independent, exact for any law and blind to how they were drawn.

It lays two calls side by side. If all their rows are independent and alike, swapping two of them
changes nothing in law, so each contrast below is a sum of terms with fair, independent signs.
Divided by the root of their sum of squares it is a Z with E exp(λZ) ≤ exp(λ²/2) (Efron, 1969).
Mixing over a normal λ makes Z² an e-value.
"""

import math

import numpy as np

FALSE_ALARM_RATE = 1e-15  # for each test; a run's bound on false alarms counts it
MOST_PAIRS = 2048  # of fresh calls in one test
# The variance of λ. A contrast gains evidence once it is about twice as variable as it should be,
# which is far less than it takes to turn a verdict.
MIXTURE_VARIANCE = 3
SUSPICIOUS = 3.0  # nats; sound rows pass it, and pay for a few more calls, once in some 100 tests
MOST_SUSPICION = 64.0  # nats; it takes about 200 sound pairs to wear off
# What a pair with too few terms takes off a suspicion, which so waits for a rare event to recur.
FADING = 0.04
FEWEST_TERMS = 8  # in a contrast; a few rows at the end of a call may be rounded differently

# What each contrast sees, in the order of `_contrasts`.
CAUSES = ("call", "call", "call", "call", "neighbour", "neighbour", "position")


class IndependenceTest:
    """Pairs of calls raise or lower a suspicion. Only fresh ones, drawn for it, give evidence.

    Each contrast keeps a CUSUM, which starts again whenever it falls below 0. Rows arrive in the
    shape (components, count). `pilot` holds some that are never fresh, to centre and scale by.
    """

    def __init__(self, pilot: np.ndarray, rounding: float) -> None:
        ordered = np.sort(np.nan_to_num(pilot.astype(float), posinf=0, neginf=0), axis=1)
        self.centre = ordered[:, [ordered.shape[1] // 2]]
        size = np.maximum(-ordered[:, :1], ordered[:, -1:])
        self.scale = np.where(size > 0, size, 1)
        self.tie = rounding * abs(self.centre) / self.scale
        self.suspicion, self.evidence = np.zeros((2, len(CAUSES), len(pilot)))
        self.fresh_pairs = self.telling_pairs = 0

    def see(self, first: np.ndarray, second: np.ndarray, *, fresh: bool) -> None:
        count = min(first.shape[1], second.shape[1])
        with np.errstate(all="ignore"):
            pair = (np.stack([first[:, :count], second[:, :count]]) - self.centre) / self.scale
            squares, enough = self._contrasts(np.fmax(np.fmin(pair, 1e100), -1e100))
        gain = (
            squares * MIXTURE_VARIANCE / (1 + MIXTURE_VARIANCE) - math.log1p(MIXTURE_VARIANCE)
        ) / 2
        self.suspicion = np.clip(
            self.suspicion + np.where(enough, gain, -FADING), 0, MOST_SUSPICION
        )
        self.telling_pairs += bool(enough.any())
        if fresh:
            self.evidence = np.maximum(self.evidence + np.where(enough, gain, 0), 0)
            self.fresh_pairs += 1

    def _contrasts(self, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Z² of each contrast by component, and whether it has enough terms to bet on."""
        (a, b), (far_a, far_b), count = pair, abs(pair), pair.shape[2]
        half = (count + 1) // 2
        terms = np.zeros((len(CAUSES), *a.shape))
        terms[0], terms[1] = a - b, far_a - far_b  # the calls' means, and their spreads
        terms[:2] *= abs(terms[:2]) > self.tie
        signs = np.sign(terms[:2], out=terms[2:4])[0]  # the same again, whatever the tails
        terms[4, :, 1:] = signs[:, 1:] * signs[:, :-1]  # a chain, or each row repeated
        terms[5, :, half:] = signs[:, half:] * signs[:, : count - half]  # one half made twice
        steps = pair[:, :, 1::2] - pair[:, :, :-1:2]
        steps = np.sign(steps) * (abs(steps) > self.tie)
        terms[6, :, : count // 2] = steps[0] * steps[1]  # a fixed seed
        sums_of_squares = np.vecdot(terms, terms)
        fewest = np.array([min(FEWEST_TERMS, half)] * 4 + [FEWEST_TERMS] * 3)[:, None]
        enough = sums_of_squares[[2, 3, 2, 3, 4, 5, 6]] >= fewest
        return terms.sum(axis=2) ** 2 / sums_of_squares, enough & (sums_of_squares > 1e-290)

    def suspect_calls(self, components: np.ndarray) -> None:
        """These have been seen to change from call to call, and never within one."""
        self.suspicion[CAUSES.index("call"), components] = MOST_SUSPICION

    @property
    def suspicious(self) -> bool:
        level = SUSPICIOUS + math.log(self.suspicion.size)
        return self.fresh_pairs < MOST_PAIRS and bool(self.suspicion.max() > level)

    @property
    def cause(self) -> str | None:
        """What the rows have been shown to depend on, if anything."""
        # By Ville's inequality, for each contrast and each pair at which its sum may have started.
        level = math.log(self.evidence.size * MOST_PAIRS / FALSE_ALARM_RATE)
        by_contrast = self.evidence.max(axis=1)
        return CAUSES[by_contrast.argmax()] if by_contrast.max() >= level else None
