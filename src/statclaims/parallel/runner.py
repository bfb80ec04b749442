"""Runs blocks in order: here at first, then in waves on joblib's workers once that pays.

Timing decides only where a block runs. Its size, its stream and its place in the order are
fixed, so results do not depend on the workers.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from statclaims.config import current
from statclaims.parallel.progress import handing_over
from statclaims.parallel.waves import as_tasks, next_wave
from statclaims.simulation.blocks import Block

if TYPE_CHECKING:
    from statclaims.parallel.workers import Workers

T = TypeVar("T", covariant=True)

TIMING = 0.003  # seconds of work here before its pace is trusted
WARM_START = 0.025  # seconds of work left that repay handing it to a running pool
REMOTE_START = 0.1  # the same for a cluster
COLD_START = 2.0  # the same for starting a pool, counting all the work done without one
WATCHED_OBJECTS = 50_000  # looking for patches in this many costs about a quarter of WARM_START
# An opening block with fewer rows and seconds than these times a call's overhead, not its rows.
FEW_ROWS, FEW_SECONDS = 256, 0.02

_log = logging.getLogger("statclaims")
_said: set[str] = set()


class Job(Protocol[T]):
    """If its results hold running times, it also has `agrees(block, ours, theirs)`."""

    def __call__(self, block: Block) -> T: ...

    def warm_up(self) -> None:
        """Load whatever the job imports lazily. A worker calls it on a fresh copy for each task."""


def _identical(block: Block, ours: Any, theirs: Any) -> bool:
    import joblib

    return bool(joblib.hash(ours) == joblib.hash(theirs))


class _Unshared:
    seconds = 0.0  # of work done in this process since workers last had any


def run_blocks[T](
    job: Job[T], blocks: Iterator[Block], rows_left: Callable[[], float]
) -> Iterator[tuple[Block, T]]:
    """Yield each block with `job(block)`, in order, for as long as the caller wants more.

    `rows_left` forecasts how many more rows that will be. The caller pins BLAS (`one_thread`).
    An exception is raised at its block's turn, from this process.
    """
    with ExitStack() as stack:
        handover = _Handover(job, blocks, rows_left, stack)
        for block in blocks:
            started = time.perf_counter()
            result = job(block)
            seconds = time.perf_counter() - started
            yield block, result
            handover.spent += seconds
            _Unshared.seconds += seconds
            overhead = block.start < block.size < FEW_ROWS and seconds < FEW_SECONDS
            if handover.possible and handover.spent >= TIMING and not overhead:
                yield from handover.while_it_pays(block, result, seconds / block.size)


class _Handover:
    """Gives a job's blocks to workers, for as long as that pays and they can be trusted."""

    def __init__(
        self,
        job: Job[Any],
        blocks: Iterator[Block],
        rows_left: Callable[[], float],
        stack: ExitStack,
    ) -> None:
        self.job, self.blocks, self.rows_left, self.stack = job, blocks, rows_left, stack
        self.possible = current().n_jobs != 1
        self.spent = 0.0  # seconds of work so far
        self.workers: Workers | None = None
        self.repeated = False

    def while_it_pays(
        self, last: Block, last_result: Any, row_seconds: float
    ) -> Iterator[tuple[Block, Any]]:
        handing_over(row_seconds)
        while workers := self._workers_for(left := self.rows_left() * row_seconds):
            wave = next_wave(
                self.blocks, workers.count, left=left, spent=self.spent, row_seconds=row_seconds
            )
            if not wave:
                return
            seconds = sum(block.size for block in wave) * row_seconds
            results, failure = self._run(workers, wave, seconds, (last, last_result))
            self.spent, _Unshared.seconds = self.spent + seconds, 0.0
            for block in wave:
                if block.number not in results:
                    results[block.number] = self.job(block)  # raises the simulator's own error
                    if self.possible:
                        self._stay(workers.refusal(str(failure)))
                yield block, results.pop(block.number)

    def _workers_for(self, seconds_left: float) -> Workers | None:
        cold_pays = seconds_left + _Unshared.seconds >= COLD_START
        if not self.possible or seconds_left < WARM_START:
            return None
        if not cold_pays and "joblib" not in sys.modules:
            return None
        # Imported late, since joblib takes longer to load than most assertions take to run.
        from statclaims.parallel.patches import objects_watched
        from statclaims.parallel.workers import Unfit, Workers

        try:
            workers = self.workers = self.workers or Workers(self.job, self.stack)
        except Unfit as reason:
            self._stay(reason)
            return None
        self.possible = workers.count > 1
        least = REMOTE_START if workers.remote else WARM_START
        if not (workers.threads or self.repeated):
            least = max(least, WARM_START * objects_watched() / WATCHED_OBJECTS)
        pays = seconds_left >= least and (cold_pays or workers.are_running())
        return workers if self.possible and pays else None

    def _run(
        self, workers: Workers, wave: list[Block], seconds: float, known: tuple[Block, Any]
    ) -> tuple[dict[int, Any], str | None]:
        """The first wave also repeats the `known` block, to show state that nothing else sees."""
        from statclaims.parallel.workers import Unfit

        agrees = getattr(self.job, "agrees", _identical)
        first, self.repeated = not self.repeated, True
        blocks = [known[0], *wave] if first else wave
        try:
            results, failure = workers.run(as_tasks(blocks, workers.count, seconds))
            if first and known[0].number not in results:
                raise workers.refusal(str(failure))
            if first and not agrees(*known, results[known[0].number]):
                raise Unfit("a worker that repeated a block got other rows")
        except Unfit as reason:
            self._stay(reason)
            return {}, None
        return results, failure

    def _stay(self, reason: Exception) -> None:
        """Say so once for each reason. A log record cannot become an error, as a warning can."""
        from statclaims.parallel.workers import Unfit

        if not isinstance(reason, Unfit):
            raise reason
        self.possible = False
        if str(reason) not in _said:
            _said.add(str(reason))
            _log.warning("statclaims runs %s in one process, because %s", self.job, reason)
