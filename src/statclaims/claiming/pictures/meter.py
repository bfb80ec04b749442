"""Runs a test's body with assertions that measure so many fresh rows, and decide nothing."""

import itertools
import math
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from statclaims import config, purpose
from statclaims.assertions.engine.checking import Check
from statclaims.assertions.engine.reading import Reader
from statclaims.assertions.monitoring import Line, UnreachedLine, restrict_to_lines
from statclaims.claiming.cases import verdict_of
from statclaims.claiming.pictures.allowance import Allowance
from statclaims.claiming.pictures.quantities import Measured, measured
from statclaims.errors import UsageError
from statclaims.evidence import Evidence
from statclaims.simulation.blocks import Block
from statclaims.simulation.calls import Call
from statclaims.simulation.outputs import Outputs, concatenate
from statclaims.simulation.source import Source

FRESH_SEED = 2**65  # added to the run's seed, so that no row is one that a verdict stopped on
MOST_NUMBERS = 2**22  # in one simulation's rows
MOST_ASSERTIONS = 24  # in one case
FEWEST_ROWS, FEWEST_KEPT = 24, 8  # that are drawn, and that meet a condition
PROBE_ROWS = 2


class _Enough(BaseException):
    """Ends one case early."""


class Refutation(NamedTuple):
    """The assertion that a claim's pictures must show."""

    place: int  # among the test's assertions
    kind: str
    component: list[int]


class _Drawn(NamedTuple):
    source: Source
    outputs: Outputs
    rows: int
    seconds: float
    probe_seconds: float


class Meter:
    """It raises `Spent` rather than go past its `allowance`.

    If `allowed_lines` is set, a test's body ends before any other line of test code.
    """

    def __init__(
        self, seed: int, allowance: Allowance, refutation: Refutation | None = None
    ) -> None:
        self.seed, self.allowance, self.refutation = seed, allowance, refutation
        self.allowed_lines: set[Line] | None = None
        self.patience = math.inf  # seconds, after which a simulation is drawn no further
        # What a row of all a case's simulations is expected to take, and the test's code.
        self.row_seconds = self.body_seconds = 0.0
        self.fault: BaseException | None = None  # what ended the latest case early
        self._drawn: list[_Drawn] = []
        self._blocks = itertools.count()

    @property
    def simulations(self) -> int:
        return len(self._drawn)

    def learn_pace(self) -> None:
        """From the latest case. A probe has next to no rows, so it shows what a call costs."""
        spent = (max(d.seconds - d.probe_seconds / 2, d.seconds / 4) / d.rows for d in self._drawn)
        self.row_seconds = max(sum(spent), 1e-9)

    def measure(self, body: Callable[[], object], rows: int) -> list[Measured]:
        """The assertions that `body` makes until it ends or fails; none, off its domain.

        The one that was refuted comes first, and ends `body` as it did in the verdict's run.
        """
        found: list[Measured] = []
        self._drawn, self._blocks, self.fault = [], itertools.count(), None

        def meter(check: Check) -> Evidence:
            if len(found) == MOST_ASSERTIONS:
                raise _Enough
            failed = self.refutation
            refuted = failed and (failed.place, failed.kind) == (len(found), check.kind)
            one = self._measure(check, rows, failed.component if failed and refuted else [])
            found.append(one._replace(refuted=bool(refuted)))
            if refuted:
                raise _Enough
            return self._evidence(found[-1])

        self.allowance.charge(seconds=self.body_seconds)
        lines = self.allowed_lines
        try:
            with (
                config.settings(seed=self.seed),  # restarts `sample`, as a case does
                purpose.serving(in_claim=True, meter=meter),
                nullcontext() if lines is None else restrict_to_lines(lines, sys._getframe()),
            ):
                body()
        except _Enough, UnreachedLine:
            pass
        except UnsatisfiedAssumption:
            self.fault = UsageError("The case fails an assume() in the test.")
            return []
        except BaseException as error:
            if verdict_of(error) in (None, "interrupted"):
                raise
            self.fault = error
        return sorted(found, key=lambda one: not one.refuted)

    def _draw(self, call: Call, rows: int) -> _Drawn:
        for known in self._drawn:
            if known.source.call.same_as(call):
                return known
        self.allowance.charge(PROBE_ROWS)
        probed = time.monotonic()
        source = Source(call, self.seed + FRESH_SEED)
        rows = max(min(rows, MOST_NUMBERS // max(source.row_size, 1)), FEWEST_ROWS)
        parts: list[Outputs] = []
        done, started, seconds = 0, time.monotonic(), 0.0
        while done < rows and (done < FEWEST_ROWS or seconds < self.patience):
            size = min(rows - done, source.batch if call.batched else max(done // 2, 1))
            self.allowance.charge(size, seconds=size * seconds / max(done, 1))
            # A stream for each part, or those of `np.random` would all start with the same rows.
            parts.append(source.draw(Block(next(self._blocks), done, size)))
            done, seconds = done + size, time.monotonic() - started
        self._drawn.append(_Drawn(source, concatenate(parts), done, seconds, started - probed))
        return self._drawn[-1]

    def _measure(self, check: Check, rows: int, component: list[int]) -> Measured:
        drawn = (self._draw(sim._call, rows) for sim in check.sims)
        sources, outputs, sizes, *_ = zip(*drawn, strict=True)
        own = list(range(len(sources)))
        reader = Reader(check.sims, list(sources), own, check.values, max(sizes))
        kept = reader.rows(Block(0, 0, max(sizes)), list(outputs))
        if kept is None or kept[0].shape[1] < FEWEST_KEPT:
            raise _Enough
        return measured(check, kept, reader.shape or (), component)

    def _evidence(self, found: Measured) -> Evidence:
        """For a test that goes on to use an estimate."""
        sims, estimate = found.check.sims, found.estimate
        fits = estimate.size == math.prod(found.shape)
        value: Any = estimate.reshape(found.shape)[()] if fits else np.nan
        return Evidence(
            verdict="undecided",
            estimate=value,
            interval=(value - np.inf, value + np.inf),
            resolution=np.inf,
            reps=found.reps,
            exact=False,
            seed=self.seed,
            params=sims[0].params,
            kind=found.check.kind,
            subjects=("",) * 2,
            relation="within",
            target=(-np.inf, np.inf),
            note="This was only measured, for a picture.",
        )
