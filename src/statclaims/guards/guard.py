"""A source under its guards. Assertions and studies use the guards through this module alone."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from statclaims.config import current
from statclaims.errors import SimulatorError
from statclaims.guards import call_size, independence, reproducibility
from statclaims.guards.call_size import CallSizeTest, InStep
from statclaims.guards.independence import IndependenceTest
from statclaims.guards.reproducibility import ReproducibilityCheck
from statclaims.guards.tracing import Suspicion, Trace
from statclaims.simulation.blocks import Block, call_sizes
from statclaims.simulation.outputs import Outputs, concatenate, count_rows, named, take
from statclaims.simulation.source import Source
from statclaims.simulation.values import differ, relative_rounding

# The chance that the guards accuse a sound simulator in one assertion.
FALSE_ALARM_RATE = sum(test.FALSE_ALARM_RATE for test in (call_size, independence, reproducibility))

KEPT_NUMBERS = 2**20  # the blocks that hold the first this many are kept
PILOT_ROWS = 1024  # enough for an interval that seldom misses to have missed
SPOT_PAIRS = 2  # of calls compared, where every draw was traced to its own row
FEWEST_PAIRS = 12  # compared otherwise, and before any refutation; fresh calls make up the number
MOST_PAIRS = 64
SMALLEST_CALL = 16  # rows; in fewer, even identical ones are no surprise
# A draw that looks shared shows best in the largest calls. It gets this many pairs of them, as far
# as so many times the rows judged allow.
FULL_SIZE_PAIRS, FULL_SIZE_EFFORT = 24, 3
# Such a draw, or a slow chain, may decide a rare event for a whole call. If no call's rows have
# varied, so many small calls look for one, before a hold and before a refutation.
SEARCH_CALLS = {False: 256, True: 2048}
SEARCHED_ROWS = 2  # in each; a rare event seldom occurs in both of two independent rows
SEARCH_SHARE = 1 / 6  # of the rows judged, the most that it adds to a hold under a budget
# The rows of a traced call are this share of those judged, within limits. Among more rows, an event
# that depends a little on other rows' draws is surer to flip.
TRACED_SHARE, TRACED_ROWS = 1 / 64, (32, 1024)
AMPLE_ROWS = 4096  # judged; beside these, a first look at call sizes costs little
SETTLING_CALL = 256  # rows to which calls may grow while a suspicion lasts, however few were judged
TIE_SHARE = 1 / 64  # of the rounding that two workings may differ by: 8 ulps, which count as a tie
_FIRST_STREAM = 2**16  # among the source's spare ones

# The numbers that are judged in one call's outputs, as (components, count); None if there are none.
Judged = Callable[[Outputs], np.ndarray | None]

_CHAIN = (
    " Successive draws of a Markov chain are not independent either: run one short chain for "
    "each row, as 'MCMC' in the manual's recipes shows."
)
_FAULTS = {
    "call": "those of one call resemble each other. Give every row its own draws, with "
    "size=(reps, ...), or pass a shared value as a parameter. Never sort or sum along axis 0."
    + _CHAIN,
    "neighbour": "each resembles another of its call. Give every row its own draws, and never "
    "sort, sum or repeat along axis 0." + _CHAIN,
    "position": "they are alike from call to call, as when some of their draws come from a fixed "
    "inner seed. Draw them all from `rng`.",
    "size": "their law depends on `reps`. Look for a reduction over axis 0 or over the whole "
    "batch, such as x.mean() or x.std(), and reduce with axis=1.",
}


class Guard:
    """Is shown a source's blocks, keeps the first ones, and raises if the simulator is faulty.

    `names` are the outputs to guard, or None for all.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.blocks: dict[Block, Outputs] = {}
        self._reproducibility = ReproducibilityCheck(source)
        self._trace: Trace | None = None
        self._own_rows = source.probe_size

    @property
    def extra_rows(self) -> int:
        """The replications that it has cost, with the source's probe."""
        traced = self._trace.rows_drawn if self._trace else 0
        return self._own_rows + self._reproducibility.rows_drawn + traced

    def _names(self, names: set[str] | None) -> list[Any]:
        return [name for name in self.source.layout if names is None or name in names]

    def see(self, block: Block, outputs: Outputs, names: set[str] | None = None) -> None:
        self.blocks[block] = outputs
        if self.source.call.seeded:
            self._reproducibility.see(block, outputs, self._names(names))

    def unchanged(self) -> bool:
        """Whether the simulator still gives the first block that it gave before."""
        for block, outputs in self.blocks.items():
            if not self.source.call.seeded:
                return True
            self._own_rows += block.size
            again = named(self.source.draw(block))
            return not any(differ(rows, again[name]) for name, rows in named(outputs).items())
        return False

    def check(
        self,
        blocks: list[Block],
        judged: Judged,
        names: set[str] | None = None,
        *,
        refuting: bool = False,
    ) -> None:
        """The last guards, before anything is concluded from `blocks`, which it has seen."""
        source = self.source
        if source.call.seeded:
            self._reproducibility.check_constant(self._names(names))
        total = sum(block.size for block in blocks)
        suspicion = self._suspicion(self._names(names), max(total, refuting * AMPLE_ROWS))
        thorough = suspicion.untraced or (refuting and source.call.batched)
        calls = self._calls(blocks)
        pairs = _spread(
            list(zip(calls[-2::-2], calls[::-2], strict=False))[::-1],
            MOST_PAIRS if thorough else SPOT_PAIRS,
        )
        pilot = _pilot(judged(self.blocks[block]) for block in blocks)
        if pilot is None or (source.call.batched and source.batch == 1):
            return
        dtypes = (named(self.blocks[blocks[0]])[name].dtype for name in self._names(names))
        rounding = max(map(relative_rounding, [np.dtype(float), *dtypes])) * TIE_SHARE
        check = _Comparisons(self, IndependenceTest(pilot, rounding), judged)
        for pair in pairs:
            check.compare(*(take(self.blocks[block], rows) for block, rows in pair), fresh=False)

        if refuting and len(pairs) < FEWEST_PAIRS:  # few calls, whose pairs left many rows out
            for block, rows in calls:
                middle = (rows.start + rows.stop) // 2
                halves = slice(rows.start, middle), slice(middle, rows.stop)
                if middle > rows.start:
                    check.compare(*(take(self.blocks[block], half) for half in halves), fresh=False)
                if suspicion.untraced and source.call.batched and total < PILOT_ROWS:
                    # One run of a chain's events may fill both halves.
                    check.compare_with_fresh(take(self.blocks[block], rows))

        largest = max(rows.stop - rows.start for _, rows in calls)
        for _ in range(FEWEST_PAIRS - len(pairs) if thorough else 0):
            check.compare_fresh(total // FEWEST_PAIRS)
        limited = not refuting and current().budget is not None
        if suspicion.shared_draw and not limited:
            size = max(min(source.batch, total // 2), 1)
            done = sum(2 * (rows.stop - rows.start) > size for (_, rows), _ in pairs)
            for _ in range(min(FULL_SIZE_PAIRS - done, FULL_SIZE_EFFORT * total // (2 * size))):
                check.compare_fresh(size)
        if suspicion.shared_draw or (refuting and source.call.batched):
            outputs = (take(self.blocks[block], rows) for block, rows in calls)
            affordable_calls = int(total * SEARCH_SHARE / SEARCHED_ROWS) if limited else total
            check.search_for_change(outputs, min(affordable_calls, SEARCH_CALLS[refuting]))
        if refuting and suspicion.untraced:
            # Rare events that come in runs leave most pairs with nothing to compare.
            for _ in range(min(total // SMALLEST_CALL * 2, 2 * MOST_PAIRS)):
                if check.test.telling_pairs < FEWEST_PAIRS / 2 and not check.test.suspicious:
                    check.compare_fresh(2 * SMALLEST_CALL)
        # Larger calls settle a suspicion in fewer pairs, but cost more than a budget can spare.
        most = largest if limited else max(total, SETTLING_CALL)
        while check.test.suspicious:
            check.compare_fresh(largest := min(2 * largest, most))
        if suspicion.mixed_rows or (suspicion.opaque and (refuting or total >= AMPLE_ROWS)):
            assert self._trace is not None
            affordable = max(total, AMPLE_ROWS * refuting) / 2
            test = CallSizeTest(pilot, mixed_rows=suspicion.mixed_rows, affordable=affordable)
            check.compare_call_sizes(test, self._trace.row_axes)

    def _suspicion(self, names: list[Any], judged: int) -> Suspicion:
        source = self.source
        if not source.call.batched or source.batch == 1:
            # Its rows are separate calls. They can still repeat, if it copies a generator.
            return Suspicion(
                untraced=source.call.seeded and not (source.uses_rng or source.uses_globals)
            )
        rows = int(np.clip(judged * TRACED_SHARE, *TRACED_ROWS))
        if self._trace is None or min(rows, source.batch) >= 2 * self._trace.sizes[1] > 2:
            self._own_rows += self._trace.rows_drawn if self._trace else 0
            self._trace = Trace(source, rows)
        return self._trace.suspicion(names)

    def _calls(self, blocks: list[Block]) -> list[tuple[Block, slice]]:
        """Each call's block and rows. A one-at-a-time simulator's block counts as one call."""
        return [
            (block, slice(*ends))
            for block in blocks
            for ends in itertools.pairwise(
                itertools.accumulate(call_sizes(block.size, self.source.batch), initial=0)
            )
        ]


def keeps(source: Source, block: Block) -> bool:
    """Whether a guard wants to see this block's outputs."""
    return block.start * source.row_size < KEPT_NUMBERS


def usual_extra_rows(source: Source) -> int:
    """What the guards cost a sound simulator, for a budget to set aside."""
    return 100 if source.call.batched else 24


def _pilot(blocks: Iterator[np.ndarray | None]) -> np.ndarray | None:
    """The first judged rows, which the tests centre and scale by."""
    found: list[np.ndarray] = []
    for rows in blocks:
        found += [] if rows is None else [rows]
        if sum(part.shape[1] for part in found) >= PILOT_ROWS:
            break
    return np.hstack(found) if found else None


def _spread(items: list[Any], most: int) -> list[Any]:
    """At most so many of them, evenly spaced and ending with the last."""
    return items[:: -max(-(-len(items) // most), 1)][::-1]


class _Comparisons:
    """One test of independence, with the fresh calls that it takes."""

    def __init__(self, guard: Guard, test: IndependenceTest, judged: Judged) -> None:
        self.guard, self.source, self.test, self.judged = guard, guard.source, test, judged
        self.streams: Iterator[int] = itertools.count(_FIRST_STREAM)

    def _draw(self, rows: int, rng: Generator) -> Outputs:
        self.guard._own_rows += rows
        return self.source.draw_with(rng, rows)

    def _fresh(self, rows: int) -> Outputs:
        return self._draw(rows, Generator(self.source.streams.spare(next(self.streams))))

    def compare(self, *calls: Outputs, fresh: bool) -> None:
        first, second = map(self.judged, calls)
        if first is None or second is None:  # a condition kept no rows, which counts as no sign
            first = second = self.test.centre
        self.test.see(first, second, fresh=fresh)
        if cause := self.test.cause:
            raise self._fault(cause)

    def compare_fresh(self, rows: int) -> None:
        rows = min(max(rows, SMALLEST_CALL), self.source.batch)
        self.compare(self._fresh(rows), self._fresh(rows), fresh=True)

    def compare_with_fresh(self, outputs: Outputs) -> None:
        """Compare a judged call with a fresh one. That gives a suspicion, but no evidence."""
        self.compare(outputs, self._fresh(count_rows(outputs)), fresh=False)

    def search_for_change(self, calls: Iterator[Outputs], most: int) -> None:
        """Look for rows that are constant within each call, but not from call to call."""
        fresh = (self._fresh(min(SEARCHED_ROWS, self.source.batch)) for _ in range(most))
        first = None
        for rows in map(self.judged, itertools.chain(calls, fresh)):
            if rows is None or rows.shape[1] < 2:
                continue
            first = rows[:, 0] if first is None else first
            if (rows != rows[:, :1]).any():
                return
            if (changed := rows[:, 0] != first).any():
                return self.test.suspect_calls(changed)

    def compare_call_sizes(self, test: CallSizeTest, row_axes: dict[int, int]) -> None:
        sizes = 1, min(call_size.LARGER_CALL, self.source.batch)

        def first_row(rows: int, stream: int) -> Outputs:
            rng = InStep(self.source.streams.spare(stream), rows, row_axes)
            return take(self._draw(rows, rng), slice(1))

        pairs = call_size.FIRST_PAIRS
        while test.wants_more:
            streams = list(itertools.islice(self.streams, pairs))
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    firsts = [[first_row(rows, stream) for stream in streams] for rows in sizes]
                    test.see(*map(self._in_place, firsts))
            except SimulatorError:  # no assertion asks for one row, so that need not work
                return
            if test.differs:
                raise self._fault("size")
            pairs += pairs // 2

    def _in_place(self, rows: list[Outputs]) -> np.ndarray:
        """Their judged numbers, with NaN for each row that a condition leaves out."""
        numbers = self.judged(concatenate(rows))
        if numbers is not None and numbers.shape[1] == len(rows):
            return numbers
        gap = self.test.centre * np.nan
        return np.hstack([gap if (own := self.judged(row)) is None else own for row in rows])

    def _fault(self, cause: str) -> SimulatorError:
        return SimulatorError(
            f"The rows of {self.source.call} are not independent: {_FAULTS[cause]}"
        )
