"""One condition of a study, or one method in it: its blocks, and the guards on them."""

import contextlib
import functools
import itertools
import zlib
from typing import Any

import numpy as np
from numpy.random import Generator

from statclaims.errors import SimulatorError
from statclaims.guards.guard import Guard, keeps
from statclaims.simulation.blocks import SINGLE_ROWS, Block, schedule
from statclaims.simulation.calls import Call
from statclaims.simulation.outputs import Outputs, named
from statclaims.simulation.source import Source
from statclaims.simulation.streams import Streams
from statclaims.studies.methods import MethodCall, attempts
from statclaims.studies.running_times import running_times

PROBE_STREAMS = (0, *range(1000, 1007))  # the assertions' own, then some that no guard uses
GUARDED_BLOCKS = 12  # by then a batched simulator's calls have thousands of rows
# Seconds by which a call is slowed. The second shows a time that is rounded to hundredths.
SHORT_PAUSE, LONG_PAUSE = 0.0002, 0.02
# Where to look for a running time. One row may lack it, so there are several streams.
_SEARCHES = ((0, SHORT_PAUSE), (0, LONG_PAUSE), *((s, SHORT_PAUSE) for s in PROBE_STREAMS[1:]))


class _AllFailed(SimulatorError):
    """A probe or a guard drew no rows, and so can tell nothing."""


class _ForgivingSource(Source):
    """Failed rows are zeros here, and so are the components that `times` marks."""

    times: dict[Any, np.ndarray] | None = None

    def outputs(self, rng: Generator, sizes: list[int]) -> Outputs | None:
        return attempts([self.call], rng, sum(sizes), max(sizes))[0].outputs

    def _run(self, rng: Generator, sizes: list[int]) -> list[Outputs]:
        if (outputs := self.outputs(rng, sizes)) is None:
            raise _AllFailed
        return [self.without_times(outputs)]

    def without_times(self, outputs: Outputs) -> Outputs:
        if not self.times:
            return outputs
        kept = {
            name: np.where(self.times[name], 0, rows) if name in self.times else rows
            for name, rows in named(outputs).items()
        }
        return kept.get(None, kept)


class Condition:
    """A simulator's blocks are the assertions'. A method's depend on no method's outputs."""

    def __init__(self, call: Call, seed: int, *, guarded: bool) -> None:
        self.call, self.source = call, _probe(call, seed)
        self.streams = self.source.streams if self.source else Streams(seed, *call.key_parts)
        self.batch = self.cap = min(SINGLE_ROWS, call.block or SINGLE_ROWS)
        if self.source and not isinstance(call, MethodCall):
            self.batch, self.cap = self.source.batch, self.source.cap
        self._guard = Guard(self.source) if self.source and guarded else None
        self._searches = iter(_SEARCHES)

    def blocks(self, reps: int) -> list[Block]:
        """Whole blocks, so that more replications never change earlier ones."""
        return list(_blocks(self.cap, self.call.batched, reps))

    def blocks_needed(self, reps: int) -> list[Block]:
        """For rows that are not stored: single ones stop at `reps`, once the guards have enough."""
        *blocks, last = self.blocks(reps)
        whole = self.call.batched or last.number < GUARDED_BLOCKS
        return [*blocks, last if whole else last._replace(size=reps - last.start)]

    def check(self, block: Block, outputs: Outputs | None, *, last: bool) -> None:
        source, guard = self.source, self._guard
        if not source or outputs is None:
            return
        source.checked(outputs)
        if not guard:
            return
        last = last or len(guard.blocks) + 1 == GUARDED_BLOCKS or not keeps(source, block)
        unseen = {block: outputs}
        while True:
            try:
                for each, rows in unseen.items():
                    with contextlib.suppress(_AllFailed):
                        guard.see(each, source.without_times(rows))
                if last:
                    with contextlib.suppress(_AllFailed):
                        guard.check(list(guard.blocks), _numbers)
            except SimulatorError:
                if not self.find_running_time():
                    raise
                unseen, guard = guard.blocks | unseen, Guard(source)
            else:
                self._guard = None if last else guard
                return

    @property
    def times(self) -> dict[Any, np.ndarray]:
        """For each output that has any, the components that are known to be running times."""
        return (self.source and self.source.times) or {}

    def find_running_time(self) -> bool:
        """Look for one more, after rows have failed to repeat."""
        if not (source := self.source):
            return False
        for stream, pause in self._searches:

            def draw(stream: int = stream) -> Outputs | None:
                rng = Generator(source.streams.spare(stream))
                return self.without_times(source.outputs(rng, [source.probe_size]))

            if found := running_times(draw, pause):
                known = self.times
                source.times = known | {n: mask | known.get(n, False) for n, mask in found.items()}
                return True
        return False

    def without_times(self, outputs: Outputs | None) -> Outputs | None:
        return (
            self.source.without_times(outputs) if self.source and outputs is not None else outputs
        )


@functools.lru_cache(maxsize=64)
def _blocks(cap: int, batched: bool, reps: int) -> tuple[Block, ...]:
    return tuple(itertools.takewhile(lambda b: b.start < reps, schedule(cap, batched=batched)))


def guard_generator(call: Call, seed: int) -> None:
    """Methods get one data set from each call of a batched generator, which hides its faults."""
    condition = Condition(call, seed, guarded=True)
    for block in (blocks := condition.blocks(SINGLE_ROWS)) if condition.source else ():
        rng = Generator(condition.streams.for_block(block.number))
        [result] = attempts([call], rng, block.size, condition.batch)
        condition.check(block, result.outputs, last=block == blocks[-1])


def _probe(call: Call, seed: int) -> _ForgivingSource | None:
    for stream in PROBE_STREAMS:
        with contextlib.suppress(_AllFailed):
            return _ForgivingSource(call, seed, probe_stream=stream)
    return None


def _numbers(outputs: Outputs) -> np.ndarray | None:
    """A study may judge any output, so the guard gets them all; text by a checksum."""
    columns = []
    for _, rows in sorted(named(outputs).items(), key=lambda item: repr(item[0])):
        if rows.dtype.kind not in "biufc":
            rows = np.vectorize(_as_number, otypes=[float])(rows)
        columns.append(rows.real.reshape(len(rows), -1).T)
    return numbers if (numbers := np.vstack(columns)).size else None


def _as_number(value: object) -> float:
    """The same in any call: beside text, a number becomes text and NaN becomes None."""
    text = str(value)
    try:
        return complex({"None": "nan", "True": "1", "False": "0"}.get(text, text)).real
    except ValueError:
        plain = isinstance(value, str)  # other objects may print their address
        return zlib.crc32(text.encode(errors="replace")) if plain else len(text)
