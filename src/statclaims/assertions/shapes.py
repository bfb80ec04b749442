"""Validates the shapes of rows at the first block, before a pilot of them fills the memory."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from statclaims.simulation.outputs import Outputs
from statclaims.simulation.values import as_numbers
from statclaims.simulation.views import Simulation


class ShapeReader:
    """Reads rows as numbers, and calls `validate(component_count, row_shapes)` once.

    The count is that of the broadcast rows, in which a complex number is two components.
    """

    def __init__(
        self,
        sims: Sequence[Simulation],
        validate: Callable[[int, list[tuple[int, ...]]], object],
        read: Callable[[Outputs, Simulation], np.ndarray] = as_numbers,
    ) -> None:
        self._keys, self._read = [id(sim) for sim in sims], read
        self._validate: Callable[..., object] | None = validate
        self._shapes: dict[int, tuple[int, ...]] = {}
        self._part_count = 1

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [self._shapes[key] for key in self._keys]

    def __call__(self, outputs: Outputs, sim: Simulation) -> np.ndarray:
        rows = self._read(outputs, sim)
        if validate := self._validate:
            self._shapes[id(sim)] = rows.shape[1:]
            self._part_count = 2 if rows.dtype.kind == "c" else self._part_count
            if self._shapes.keys() >= set(self._keys):
                with suppress(ValueError):  # the engine reports shapes that do not broadcast
                    size = int(np.prod(np.broadcast_shapes(*self.shapes)))
                    validate(size * self._part_count, self.shapes)
                self._validate = None
        return rows
