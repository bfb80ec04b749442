"""Follows a batched simulator's draws to its rows, to see how hard to look for dependence.

It only ever raises a suspicion: sound code shares seeds among rows, shuffles them and rejects some.
"""

import warnings
from collections import Counter
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SFC64

from statclaims.errors import SimulatorError
from statclaims.simulation.outputs import Outputs, named
from statclaims.simulation.recording import Recorder
from statclaims.simulation.source import Source
from statclaims.simulation.values import differ

FEWEST_TRACED_ROWS = 4  # two to alter, and two to watch
MOVED = 0.01  # of the rows' spread; less may be a solver's tolerance, and biases next to nothing
_STREAM = 1  # among the source's spare ones


class Suspicion(NamedTuple):
    untraced: bool = False  # some draw belongs to no one row, as far as can be seen
    shared_draw: bool = False  # some draw stays as it is when there are more rows
    mixed_rows: bool = False  # one row's draws move other rows
    opaque: bool = False  # no draw could be altered, to see whether they do


class _Tape(Recorder):
    """Keeps its draws' values. Given a `script` of values, it returns those in their place."""

    def __init__(self, bits: SFC64, script: dict[int, np.ndarray] | None = None) -> None:
        super().__init__(bits)
        self.script = script or {}
        self.values: list[np.ndarray] = []
        self.recorded_words = 0

    def record(self, method: str, draw: partial[Any]) -> Any:
        before, scripted = self.words, self.script.get(len(self.draws))
        value = super().record(method, draw)
        self.recorded_words += self.words - before
        if scripted is not None and scripted.shape == np.shape(value):
            value[...] = scripted
        self.values.append(np.array(value))
        return value

    @property
    def hidden_words(self) -> int:
        return self.words - self.recorded_words


class Trace:
    """The draws of a small call and of a larger one."""

    def __init__(self, source: Source, rows: int) -> None:
        self.source = source
        # Another size than the probe's, so that a reduction over the wrong axis cannot hide.
        self.sizes = source.probe_size, min(source.batch, rows) if source.batch > 2 else 1
        quarter = self.sizes[1] // 4
        self.middle = slice(quarter, self.sizes[1] - quarter)
        self.outer = np.delete(np.arange(self.sizes[1]), self.middle)
        self.rows_drawn = 0
        self.small, self.large = (_Tape(source.streams.spare(_STREAM)) for _ in self.sizes)
        self._draw(self.small, self.sizes[0])
        self.outputs = self._draw(self.large, self.sizes[1])
        self.row_axes = self._row_axes()

    def _draw(self, tape: _Tape, rows: int) -> Outputs:
        self.rows_drawn += rows
        return self.source.draw_with(tape, rows)

    def _row_axes(self) -> dict[int, int]:
        """For each draw that has one, the axis whose length is `reps`."""
        small, large = self.small.draws, self.large.draws
        if _methods(self.small) != _methods(self.large):
            return {}
        lengths = (
            list(zip(a.shape, b.shape, strict=False)) for a, b in zip(small, large, strict=True)
        )
        return {i: each.index(self.sizes) for i, each in enumerate(lengths) if self.sizes in each}

    def suspicion(self, names: list[Any]) -> Suspicion:
        small, large, seeded = self.small, self.large, self.source.call.seeded
        elsewhere = large.spawned or self.source.reads_globals or not seeded
        draws = self.source.uses_rng or self.source.reads_globals
        repeated = Counter(small.draws).items() & Counter(large.draws).items()
        traced = 0 < len(self.row_axes) == len(large.draws) and not large.hidden_words
        testable = bool(self.row_axes) and self.sizes[1] >= FEWEST_TRACED_ROWS and seeded
        moved = testable and self._middles_differ(self.outputs, self._swamped, names)
        return Suspicion(
            untraced=elsewhere or moved or not (traced and testable),
            shared_draw=elsewhere
            or bool(repeated)
            or 0 < large.hidden_words < 2 * small.hidden_words,
            # Both calls have the same set of rows, so a loop that waits for every row to converge
            # ends alike in both. A mean or a standard deviation over the batch does not.
            mixed_rows=moved and self._middles_differ(self._doubled, self._swamped, names),
            opaque=seeded and draws and not self.row_axes and _methods(small) == _methods(large),
        )

    def _middles_differ(self, a: Outputs | None, b: Outputs | None, names: list[Any]) -> bool:
        if a is None or b is None:
            return False
        pairs = ((named(a)[name][self.middle], named(b)[name][self.middle]) for name in names)
        return any(differ(x, y, floor=MOVED * _spread(x)) for x, y in pairs)

    @cached_property
    def _swamped(self) -> Outputs | None:
        """The outputs when every row outside the middle gets the most extreme row's draws."""
        return self._altered(copies=len(self.outer))

    @cached_property
    def _doubled(self) -> Outputs | None:
        """Only one of those rows gets them, and the others repeat the middle's."""
        return self._altered(copies=1)

    def _altered(self, copies: int) -> Outputs | None:
        draws = (self.large.values[i].swapaxes(0, axis) for i, axis in self.row_axes.items())
        rows = np.arange(self.sizes[1])
        extreme = np.argmax(sum(map(_excess, draws)))
        rows[self.outer] = np.resize(rows[self.middle], len(self.outer))
        rows[self.outer[:copies]] = extreme
        script = {i: self.large.values[i].take(rows, axis) for i, axis in self.row_axes.items()}
        tape = _Tape(self.source.streams.spare(_STREAM), script)
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                outputs = self._draw(tape, len(rows))
        except SimulatorError:  # these are not draws that the simulator has to cope with
            return None
        # Where a draw's parameters follow an altered one, the later draws are out of step.
        in_step = tape.draws == self.large.draws
        return outputs if in_step else None


def _excess(draw: np.ndarray) -> np.ndarray:
    """How far each row's values lie above the usual, so as to raise both a mean and a spread."""
    if not draw.size:
        return np.zeros(len(draw))
    with np.errstate(all="ignore"):
        x = draw.reshape(len(draw), -1).astype(float)
        return np.mean(np.fmax((x - x.mean(axis=0)) / x.std(axis=0), 0) ** 2, axis=1)


def _methods(tape: _Tape) -> list[str]:
    return [draw.method for draw in tape.draws]


def _spread(rows: np.ndarray) -> Any:
    """By component, the typical distance between two rows, or 0 if they are not floats."""
    if rows.dtype.kind != "f":
        return 0
    with np.errstate(all="ignore"):
        return np.median(np.nan_to_num(abs(np.diff(rows.astype(float), axis=0)), posinf=0), axis=0)
