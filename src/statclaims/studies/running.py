"""Runs the blocks of all conditions as one sequence, so that small conditions share workers."""

import itertools
import math
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from typing import Any, NamedTuple, cast

from numpy.random import Generator

from statclaims.errors import SimulatorError
from statclaims.parallel.progress import watching
from statclaims.parallel.runner import run_blocks
from statclaims.simulation import global_generators
from statclaims.simulation.blocks import Block
from statclaims.simulation.calls import Call, one_thread
from statclaims.simulation.streams import Streams
from statclaims.studies.attempts import Attempt
from statclaims.studies.chunks import Chunk, chunk_of
from statclaims.studies.conditions import Condition
from statclaims.studies.data_files import Accesses, get_accesses, merge_accesses, record_accesses
from statclaims.studies.methods import MethodCall, attempts

PIECE_ROWS = 2048  # a batched simulator's first blocks go together, up to this or a full call
TASK_SECONDS = 1.0  # after this long, a worker hands back the rest of its task


class Piece(NamedTuple):
    """Blocks of one condition. To the runner, it is one block of the whole study."""

    number: int
    start: int
    size: int
    members: list[int]  # the condition's call, or those of the methods that share these data sets
    batch: int
    uses_globals: bool
    streams: Streams
    blocks: list[Block]


class _Result(NamedTuple):
    attempts: list[list[Attempt]]  # for each block, each member's
    accesses: Accesses  # the files that a worker opened


class _Job:
    def __init__(self, calls: list[Call], seed: int) -> None:
        self.calls, self.seed = calls, seed
        self.allowed, self.deadline = TASK_SECONDS, math.inf
        self.shipped, self.records_files = False, get_accesses() is not None

    def __str__(self) -> str:
        return f"study of {self.calls[0].name}"

    def warm_up(self) -> None:
        """Called by a worker at the start of each task."""
        self.shipped = True

    def __call__(self, block: Any) -> _Result | None:
        """None if the task is overdue: its length was forecast from a cheaper condition."""
        if time.monotonic() > self.deadline:
            return None
        if self.shipped and self.deadline == math.inf:
            self.deadline = time.monotonic() + self.allowed
        if not self.shipped:
            return _Result(self._draw(block), {})
        with ExitStack() as stack:
            accesses = stack.enter_context(record_accesses()) if self.records_files else {}
            result = _Result(self._draw_on_worker(block), accesses)
        for attempt in itertools.chain(*result.attempts):
            for error in attempt.errors.values():
                if error.startswith("FileNotFoundError"):  # perhaps only this machine lacks it
                    raise SimulatorError(error)
        return result

    def _draw_on_worker(self, block: Piece) -> list[list[Attempt]]:
        modules = len(sys.modules)
        with one_thread():
            results = self._draw(block)
        if len(sys.modules) == modules:
            return results
        with one_thread():  # the simulator imported something, perhaps an unpinned BLAS
            return self._draw(block)

    def _draw(self, piece: Piece) -> list[list[Attempt]]:
        calls = [self.calls[member] for member in piece.members]
        rngs = {block: Generator(piece.streams.for_block(block.number)) for block in piece.blocks}
        with global_generators.LOCK if piece.uses_globals else nullcontext():
            return [attempts(calls, rng, block.size, piece.batch) for block, rng in rngs.items()]

    def agrees(self, piece: Piece, ours: _Result, theirs: _Result) -> bool:
        """Whether a worker gave the rows that this process did, but for running times."""
        for i, member in enumerate(piece.members):
            sides = [[block[i] for block in side.attempts] for side in (ours, theirs)]
            if not _alike(sides, lambda outputs: outputs):
                condition = Condition(self.calls[member], self.seed, guarded=False)
                while not _alike(sides, condition.without_times):
                    if not condition.find_running_time():
                        return False
        return True


def _alike(sides: list[list[Attempt]], read: Callable[[Any], Any]) -> bool:
    import joblib  # loaded by now, and slow to load for a study that needs no workers

    lasting = ([(read(a.outputs), a.errors, a.notes.get("warning")) for a in s] for s in sides)
    return len(set(map(joblib.hash, lasting))) == 1


def run_conditions(
    calls: list[Call],
    seed: int,
    work: dict[int, tuple[Condition, list[Block]]],
    *,
    keep: Callable[[int, Chunk], None],
    pause: Callable[[], None],
) -> None:
    """Run the blocks in `work`, and `keep` each one's chunk under its condition's number.

    Results come in bursts. `pause` is called after one, before the wait for the next.
    """
    job, queue = _Job(calls, seed), deque(_pieces(work))
    total, done = sum(piece.size for piece in queue), 0
    overdue: list[Piece] = []

    def upcoming() -> Iterator[Block]:
        while queue and not overdue:
            pause()
            yield cast(Block, queue.popleft())

    def rows_left() -> int:
        return total - done

    def rows_to_share() -> int:
        """None if it is unseeded, since workers might each copy its generator's state."""
        return rows_left() if calls[0].seeded else 0

    with global_generators.preserving(), one_thread(), watching(job, cure=False) as progress:
        progress.follow(lambda: done, rows_left)
        while queue:
            for unit, results in run_blocks(job, upcoming(), rows_to_share):
                piece = cast(Piece, unit)
                if results is None:
                    overdue.append(piece)
                    continue
                if (accesses := get_accesses()) is not None:
                    merge_accesses(accesses, results.accesses)
                for block, shared in zip(piece.blocks, results.attempts, strict=True):
                    for member, result in zip(piece.members, shared, strict=True):
                        condition, blocks = work[member]
                        chunk = chunk_of(block, result, condition.call)
                        condition.check(block, result.outputs, last=block == blocks[-1])
                        keep(member, chunk)
                done += piece.size
            queue.extendleft(reversed(overdue))  # the runner starts again, and times them afresh
            overdue.clear()


def _pieces(work: dict[int, tuple[Condition, list[Block]]]) -> Iterator[Piece]:
    numbers, start = itertools.count(), 0
    for _, group in itertools.groupby(work, lambda i: _generator(work[i][0].call)):
        members: dict[Block, list[int]] = defaultdict(list)
        for member in group:
            condition, blocks = work[member]
            for block in blocks:
                members[block].append(member)
        blocks = sorted(members)
        opening = min(PIECE_ROWS, condition.batch) if condition.call.batched else 0
        uses_globals = not condition.source or condition.source.reads_globals
        together = [block for block in blocks if block.start < opening]
        for some in filter(None, [together, *([block] for block in blocks[len(together) :])]):
            size, sharing = sum(block.size for block in some), members[some[0]]
            yield Piece(
                next(numbers),
                start,
                size,
                sharing,
                condition.batch,
                uses_globals,
                condition.streams,
                some,
            )
            start += size


def _generator(call: Call) -> Call:
    return call.generator if isinstance(call, MethodCall) else call
