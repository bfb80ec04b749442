"""From a block to its summary. This is the part of an assertion that workers run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from statclaims.assertions.statistic import RowFault, Rows, Statistic
from statclaims.errors import SimulatorError, UsageError
from statclaims.guards.guard import keeps
from statclaims.simulation.blocks import Block
from statclaims.simulation.describing import describe
from statclaims.simulation.outputs import Outputs, named, take
from statclaims.simulation.source import Source
from statclaims.simulation.values import ComplexShape, as_events, as_numbers, parts
from statclaims.simulation.views import Simulation, filtered, view

# What rows must be ("ordered" admits infinity), or what turns a simulation's rows into numbers.
Values = Literal["events", "finite", "ordered"] | Callable[[Outputs, Simulation], np.ndarray]

MOST_COMPONENTS = 100_000  # a look at more would take longer than most blocks


@dataclass
class Reader:
    """The rows of some simulations, each a view of the source that `source_of` numbers."""

    sims: list[Simulation]
    sources: list[Source]
    source_of: list[int]
    values: Values
    max_reps: int
    shape: tuple[int, ...] | None = None  # of a row, once one has been seen

    def __str__(self) -> str:
        return " against ".join(map(str, self.sims))

    def draw(self, block: Block) -> list[Outputs]:
        return [source.draw(block) for source in self.sources]

    def keeps(self, block: Block) -> bool:
        return all(keeps(source, block) for source in self.sources)

    def sims_on(self, source: int) -> list[Simulation]:
        return [sim for sim, own in zip(self.sims, self.source_of, strict=True) if own == source]

    def unchecked_rows(self, source: int, outputs: Outputs) -> Rows | None:
        """Those of the simulations on one source, for its guard."""
        arrays = []
        for sim in self.sims_on(source):
            if (rows := view(sim, outputs)) is None:
                return None
            arrays.append(self._by_component(self._numbers(rows, sim)))
        return arrays

    def _numbers(self, outputs: Outputs, sim: Simulation) -> np.ndarray:
        return self.values(outputs, sim) if callable(self.values) else as_numbers(outputs, sim)

    def _by_component(self, rows: np.ndarray) -> np.ndarray:
        shape = self.shape or ()
        return _by_component(parts(rows) if isinstance(shape, ComplexShape) else rows, shape)

    def rows(self, block: Block, outputs: list[Outputs]) -> Rows | None:
        """Checked rows, as many for each simulation; None if a condition left none."""
        if block.start + block.size > self.max_reps:
            outputs = [take(part, slice(self.max_reps - block.start)) for part in outputs]
        arrays = []
        for i, sim in enumerate(self.sims):
            if (rows := view(sim, outputs[self.source_of[i]])) is None:
                return None
            arrays.append(self._checked(rows, block, i))
        self._check_shape(arrays)
        count = min(map(len, arrays))
        return [self._by_component(rows[:count]) for rows in arrays]

    def _checked(self, outputs: Outputs, block: Block, i: int) -> np.ndarray:
        sim = self.sims[i]
        rows = self._numbers(outputs, sim)
        if rows.dtype.kind in "fc" and not np.isfinite(rows).all():
            nan = np.isnan(rows)
            bad = nan if nan.any() or self.values != "finite" else np.isinf(rows)
            if count := np.count_nonzero(bad.reshape(len(rows), -1).any(axis=1)):
                what = "NaN" if nan.any() else "infinity (an overflow, or a division by zero)"
                seed = self.sources[0].seed
                replay = f"repeat the assertion under sc.settings(seed={seed})"
                if len(self.sources) == 1:
                    replay = f"call .sample({block.start + block.size}, rng={seed}) on it"
                replay = f" To replay, {replay}." if sim._call.seeded else ""
                raise SimulatorError(
                    f"{sim} returned {what} in {count:,} of a block's {len(rows):,} rows. Nothing "
                    "is dropped or redrawn, since that would bias the verdict. Mend the simulator, "
                    f"narrow the domain, or state the condition with .where.{replay}"
                )
        return as_events(rows, sim) if self.values == "events" else rows

    def _check_shape(self, arrays: list[np.ndarray]) -> None:
        shapes = [rows.shape[1:] for rows in arrays]
        try:
            shape = shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
        except ValueError:
            raise UsageError(f"{self}: rows of shapes {shapes} cannot be compared.") from None
        if isinstance(self.shape, ComplexShape) or any(rows.dtype.kind == "c" for rows in arrays):
            if not isinstance(self.shape, ComplexShape | None):
                raise SimulatorError(
                    f"{self} gave real rows at first, and then complex ones. Return them all "
                    "with .astype(complex)."
                )
            shape = ComplexShape((*shape, 2))
        if self.shape is None:
            if math.prod(shape) > MOST_COMPONENTS:
                raise UsageError(
                    f"{self} has rows of shape {shape}, over the limit of {MOST_COMPONENTS:,} "
                    "components. Reduce each row in the simulator."
                )
            self.shape = shape
        if shape != self.shape:
            raise SimulatorError(
                f"{self} changed the shape of its rows between blocks, from {self.shape} to "
                f"{shape}. Keep the replication on axis 0."
            )


def _by_component(rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if rows.shape[1:] != shape:
        padding = [1] * (len(shape) + 1 - rows.ndim)
        rows = rows.reshape(len(rows), *padding, *rows.shape[1:])
        rows = np.broadcast_to(rows, (len(rows), *shape))
    return np.ascontiguousarray(rows.reshape(len(rows), -1).T)


class Counterexample(NamedTuple):
    """One replication that refutes the claim."""

    row: int  # among the block's kept rows
    component: int
    value: Any
    outputs: str


class BlockSummary(NamedTuple):
    summary: Any
    kept: int
    counterexample: Counterexample | None
    outputs: list[Outputs] | None


@dataclass
class Summariser:
    """The runner's job for an assertion."""

    reader: Reader
    statistic: Statistic

    def __str__(self) -> str:
        return str(self.reader)

    def warm_up(self) -> None:
        for source in self.reader.sources:
            source.warm_up()

    def __call__(self, block: Block) -> BlockSummary:
        return self.summarise(block, self.reader.draw(block))

    def summarise(self, block: Block, outputs: list[Outputs]) -> BlockSummary:
        returned = outputs if self.reader.keeps(block) else None
        rows = self.reader.rows(block, outputs)
        if rows is None:
            return BlockSummary(None, 0, None, returned)
        with np.errstate(all="ignore"):
            try:
                summary = self.statistic.summarise(rows)
            except RowFault as fault:
                raise SimulatorError(f"{self.reader} {fault}") from None
            flags = self.statistic.counterexamples(rows)
        counterexample = None
        if flags is not None and flags.any():
            row, component = map(int, np.argwhere(flags.T)[0])
            others = named(filtered(self.reader.sims[0], outputs[0]))  # type: ignore[arg-type]
            shown = (
                f"{name or 'row'}={describe(part[row : row + 1].tolist()[0])}"
                for name, part in others.items()
            )
            counterexample = Counterexample(
                row, component, rows[0][component, row].item(), ", ".join(shown)
            )
        return BlockSummary(summary, rows[0].shape[1], counterexample, returned)
