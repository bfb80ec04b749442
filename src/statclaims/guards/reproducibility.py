"""Guards on where a simulator's randomness comes from: its stream, and nothing else."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from statclaims.errors import SimulatorError
from statclaims.guards.fixed_seeds import STREAM_INDICES, check_fixed_seed
from statclaims.simulation.blocks import SINGLE_ROWS, Block
from statclaims.simulation.outputs import Outputs, named
from statclaims.simulation.source import Source
from statclaims.simulation.values import differ

FALSE_ALARM_RATE = 1e-15  # shared among the outputs, and the blocks in which each is tested
REPRODUCED = 14  # nats of rows that came out the same again, after which no more are repeated
FEWEST_SEEDS = 16  # that sound code picks an inner seed from, so that two streams may well agree
SOLVER_TOLERANCE = 1e-6  # of the rows' size, for code whose threads add up in any order
CANCELLED = 1e-12  # rows that differ by less may be one number, summed in different orders
_SPARE_BLOCKS = 2**31  # block numbers that no run reaches


class ReproducibilityCheck:
    """The same stream must give the same rows, and another stream other rows.

    Constant rows show neither, so it watches blocks until they have varied enough.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.rows_drawn = 0
        self._seed_checked = False
        self.first: dict[Any, np.ndarray] = {}
        self.reproduced: dict[Any, float] = defaultdict(float)
        self.varied: set[Any] = set()
        self.follows_stream: set[Any] = set()

    def see(self, block: Block, outputs: Outputs, names: list[Any]) -> None:
        pending = (name for name in names if self.reproduced[name] < REPRODUCED)
        rows = {name: named(outputs)[name] for name in pending if named(outputs)[name].size}
        new = [name for name in rows if name not in self.first]
        self.first |= {name: rows[name][:1] for name in new}
        varying = [name for name in rows if _varies(rows[name], self.first[name])]
        if not self.source.uses_rng:
            self.varied.update(n for n in rows if {*_bytes(rows[n])} != {*_bytes(self.first[n])})
        if new or varying:
            self._check_repeats(block, rows)
        for name in varying:
            surprise = _surprise(rows[name])
            self.reproduced[name] += max(surprise, 1)
            if surprise and name not in self.follows_stream:
                self._check_other_streams(name, rows[name], surprise)
        if names and block.start >= SINGLE_ROWS:
            self.check_constant(names)

    def _draw(self, block: Block) -> Any:
        self.rows_drawn += block.size
        return named(self.source.draw(block))

    def _check_repeats(self, block: Block, rows: dict[Any, np.ndarray]) -> None:
        again = self._draw(block)
        if any(differ(rows[name], again[name], share=SOLVER_TOLERANCE) for name in rows):
            raise SimulatorError(
                f"{self.source.call} gave different rows when run twice on the same stream. Draw "
                "from `rng`, np.random or random, seed any other generator from `rng` (as in "
                "random_state=rng.integers(2**31)), and keep no state between calls. If its "
                "randomness cannot be seeded, use @sc.simulator(seeded=False)."
            )

    def _check_other_streams(self, name: Any, rows: np.ndarray, surprise: float) -> None:
        level = math.log(len(self.source.layout) * REPRODUCED / FALSE_ALARM_RATE)
        for attempt in range(math.ceil(level / min(surprise, math.log(FEWEST_SEEDS)))):
            other = self._draw(Block(_SPARE_BLOCKS + attempt, 0, len(rows)))[name]
            if _bytes(rows) != _bytes(other):
                self.follows_stream.add(name)
                return
        place = "" if name is None else f" in {name!r}"
        raise SimulatorError(
            f"{self.source.call} gave the same rows{place} on different streams, as a fixed inner "
            "seed does. Draw from `rng`, or seed the other generator from it."
        )

    def check_constant(self, names: list[Any]) -> None:
        """A fixed seed for each row gives constant rows, which look like a sure result."""
        source = self.source
        if source.uses_rng:
            return
        data_call, varied = source.call.get_data_call(), self.varied.intersection(names)
        # A method's own draws make its rows vary, even if its data sets do not.
        if not self._seed_checked and (not varied or data_call is not source.call):
            self._seed_checked = True
            self.rows_drawn += len(STREAM_INDICES) * source.probe_size
            check_fixed_seed(data_call, source.streams, is_data_set=data_call is not source.call)
        # Compiled code may hide its seed. In a batch, that gives rows that vary.
        is_batch = source.call.batched and source.batch > 1
        if not (varied or is_batch or source.reads_globals):
            raise SimulatorError(
                f"{source.call} gives the same row every time, and draws from no generator that is "
                "seeded for it. If it has a fixed inner seed, replace that by rng.integers(2**31). "
                "If its randomness cannot be seeded, or it has none, use "
                "@sc.simulator(seeded=False)."
            )


def _bytes(rows: np.ndarray) -> list[Any]:
    """One value for each row, equal only for rows that are exactly alike."""
    if rows.dtype.kind not in "biufc" or rows.itemsize > 8:
        return [repr(row) for row in rows.tolist()]
    flat = np.ascontiguousarray(rows, np.result_type(rows, float)).reshape(len(rows), -1)
    return flat.view(f"V{flat[0].nbytes}").ravel().tolist()


def _surprise(rows: np.ndarray) -> float:
    """−log of the greatest chance that independent rows come out just like these."""
    counts = Counter(_bytes(rows)).values()
    return sum(count * math.log(len(rows) / count) for count in counts)


def _varies(rows: np.ndarray, first: np.ndarray) -> bool:
    return differ(np.broadcast_to(first, rows.shape), rows, floor=CANCELLED)
