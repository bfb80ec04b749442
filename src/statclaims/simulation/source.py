"""A call with a seed: the source of reproducible blocks."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

from numpy.random import Generator

from statclaims import ledger
from statclaims.config import current
from statclaims.errors import SimulatorError
from statclaims.simulation import global_generators
from statclaims.simulation.blocks import Block, call_sizes, draws_per_row, largest_sizes, schedule
from statclaims.simulation.calls import Call
from statclaims.simulation.outputs import Outputs, concatenate, count_rows, layout_of
from statclaims.simulation.recording import Recorder
from statclaims.simulation.streams import Streams

_warm: set[str] = set()


class Source:
    """Probes the call, for its outputs and the most rows in a call (`batch`) and block (`cap`)."""

    def __init__(self, call: Call, seed: int, *, probe_stream: int = 0) -> None:
        ledger.simulations["run"] += 1
        self.call, self.seed = call, seed
        self.streams = Streams(seed, *call.key_parts)
        self.probe_size = min(2, call.block or 2) if call.batched else 1
        probe = Recorder(self.streams.spare(probe_stream))
        with global_generators.LOCK, global_generators.borrowing():
            with global_generators.noting_copies() as copies:
                self.layout = layout_of(self._run(probe, [self.probe_size])[0])
            positions = global_generators.get_moved_positions(global_generators.seeds_for(probe))
        self.uses_globals = any(position is not None for position in positions)
        self.reads_globals = self.uses_globals or bool(copies)
        self.uses_rng = probe.used
        self.draws_per_row = draws_per_row(probe, self.probe_size)
        self.row_size = sum(map(math.prod, self.layout.values()))
        self.batch, self.cap = largest_sizes(call, probe, self.probe_size, self.row_size)

    def warm_up(self) -> None:
        """In a new process, let the simulator import what it needs."""
        if self.call.name not in _warm:
            self.draw_with(Generator(self.streams.spare(0)), self.probe_size)
            _warm.add(self.call.name)

    def draw(self, block: Block) -> Outputs:
        """A block's rows, from its own stream."""
        return self.draw_with(Generator(self.streams.for_block(block.number)), block.size)

    def draw_with(self, rng: Generator, rows: int) -> Outputs:
        sizes = call_sizes(rows, self.batch)
        with global_generators.LOCK if self.reads_globals else nullcontext():
            parts = self._run(rng, sizes)
        parts = [self.checked(part) for part in parts]
        return parts[0] if len(parts) == 1 else concatenate(parts)

    def _run(self, rng: Generator, sizes: list[int]) -> list[Outputs]:
        return self.call.run(rng, sizes)

    def checked(self, outputs: Outputs) -> Outputs:
        if (layout := layout_of(outputs)) != self.layout:
            before, after = (shapes.get(None, shapes) for shapes in (self.layout, layout))
            raise SimulatorError(
                f"{self.call} changed its outputs between blocks: a row was {before} at "
                f"reps={self.probe_size} and {after} at reps={count_rows(outputs)}. Return the "
                "same names and shapes every time, with the replication on axis 0."
            )
        return outputs


def blocks_of(sources: list[Source]) -> Iterator[Block]:
    """The blocks in which an assertion draws from these sources, side by side."""
    return schedule(
        min(source.cap for source in sources),
        batched=all(source.call.batched for source in sources),
        thrifty=current().budget is not None,
    )
