"""A test of whether a row's law depends on `reps`, as after a reduction over the whole batch.

It compares a row drawn alone with the first row of a larger call on the same stream. The two mostly
have the same draws, so even a small effect shows. Whatever they share, a bounded feature of one has
the mean of the other's if their laws agree, and that has an exact test.
"""

import math
import random
from functools import partial
from typing import Any

import numpy as np
from numpy.random import SFC64

from statclaims.rules.evalues import Bounded
from statclaims.rules.summaries import Moments
from statclaims.simulation.recording import Recorder

FALSE_ALARM_RATE = 1e-15
LARGER_CALL = 7  # rows, which shows most of what any larger call would; few samples have this size
FIRST_PAIRS = 32
MOST_PAIRS = 2**17  # enough for the coverage of an interval whose x.std() is over n = 50
PATIENCE = 2**14  # pairs, for rows that are alike; with mixed rows, they hint at just this fault
ALIKE = 0.4  # the variance of a pair's difference, as a share of that for unrelated rows
FEWEST_UNEQUAL = 24  # pairs, to judge by whether they are alike; those of events are mostly equal
LEANING_Z = 2.0
# Differences in a feature's mean that are let pass: one too small to show within `MOST_PAIRS`, and
# one that a loop which waits for every row to converge may cause, where that cannot be ruled out.
NEGLIGIBLE, CONVERGENCE = 0.0005, 0.01


class InStep(Recorder):
    """Gives the first row the same numbers, whatever the number of `rows`.

    Each draw starts from a random state of its own. Its values stay independent and of their law,
    so the test is exact whether or not that succeeds in pairing the rows.
    """

    def __init__(self, bits: SFC64, rows: int, row_axes: dict[int, int]) -> None:
        super().__init__(bits)
        self.rows, self.row_axes = rows, row_axes
        self.states = random.Random(int(bits.random_raw()))

    def record(self, method: str, draw: partial[Any]) -> Any:
        words = {"state": np.frombuffer(self.states.randbytes(32), "<u8").astype(np.uint64)}
        self.bit_generator.state = {**self.bit_generator.state, "has_uint32": 0, "state": words}
        axis, value = self.row_axes.get(len(self.draws), 0), super().record(method, draw)
        shape, arguments = np.shape(value), [*draw.args[1:], *draw.keywords.values()]
        if axis and shape[axis : axis + 1] == (self.rows,):
            others = [a for a in arguments if not (isinstance(a, tuple) and a == shape)]
            if all(map(np.isscalar, others)):  # all its entries have one law, so any order will do
                value[...] = np.moveaxis(value.reshape(np.moveaxis(value, axis, 0).shape), 0, axis)
        return value


class CallSizeTest:
    """Rows arrive in the shape (components, count). `pilot` has others to centre and scale by."""

    def __init__(self, pilot: np.ndarray, *, mixed_rows: bool, affordable: float) -> None:
        with np.errstate(all="ignore"):
            usual = Moments.of(np.nan_to_num(pilot.astype(float), posinf=0, neginf=0))
        self.centre, self.scale = usual.mean[:, None], 2 * np.where(usual.sd, usual.sd, 1)[:, None]
        self.patience = min(PATIENCE, affordable)
        self.tolerance = NEGLIGIBLE if mixed_rows else CONVERGENCE
        self.differences: Moments | None = None
        features = np.sort(self._features(pilot))
        self.variance = features.var(axis=1).round(12)
        self.discrete = 2 * np.count_nonzero(np.diff(features), axis=1) < features.shape[1]
        self.unequal = np.zeros(len(features), int)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        """Location and spread, each from 0 to 1."""
        with np.errstate(all="ignore"):
            u = np.fmax(np.fmin((rows - self.centre) / self.scale, 1), -1)
        return np.vstack([(u + 1) / 2, u**2])

    def see(self, alone: np.ndarray, in_batch: np.ndarray) -> None:
        differences = self._features(alone) - self._features(in_batch)
        self.unequal += np.count_nonzero(differences, axis=1)
        new = Moments.of(differences)
        self.differences = new if self.differences is None else self.differences + new

    @property
    def wants_more(self) -> bool:
        if (m := self.differences) is None:
            return True
        z = math.sqrt(LEANING_Z**2 + 2 * math.log(len(m.mean) / 2))
        margin = z * m.sd / math.sqrt(m.count)
        leaning = (abs(m.mean) > margin) & (abs(m.mean) + margin > 2 * self.tolerance)
        alike = (m.sd**2 < ALIKE * 2 * self.variance) | (self.unequal < FEWEST_UNEQUAL)
        unseen = self.discrete * z / m.count  # pairs that are seldom unequal may not have been yet
        unsettled = (self.variance > 0) & (abs(m.mean) + margin + unseen > 2 * self.tolerance)
        patient = m.count < self.patience and (alike & unsettled).any()
        return m.count < MOST_PAIRS and bool(leaning.any() or patient)

    @property
    def differs(self) -> bool:
        if (m := self.differences) is None:
            return False
        ones, every = np.ones_like(m.mean), np.arange(len(m.mean))
        side = np.where(m.mean > 0, 1, -1)
        with np.errstate(all="ignore"):
            bets = Bounded(m.count, m.mean, m.sd, -ones, ones, caution=ones)
            log_e = bets.log_e(side * self.tolerance, side, every)
        return bool(log_e.max() >= math.log(2 * len(every) / FALSE_ALARM_RATE))
