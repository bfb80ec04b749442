"""Draws the blocks of any number of simulations side by side, under their guards."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from statclaims.assertions.engine.reading import BlockSummary, Reader, Summariser, Values
from statclaims.assertions.engine.sharing import guarded
from statclaims.assertions.statistic import Rows, Statistic
from statclaims.config import current
from statclaims.errors import SimulatorError
from statclaims.guards.guard import Judged
from statclaims.parallel.runner import run_blocks
from statclaims.simulation.blocks import Block
from statclaims.simulation.narrow import keeping_precision
from statclaims.simulation.outputs import Outputs
from statclaims.simulation.source import blocks_of
from statclaims.simulation.values import check_kept_share
from statclaims.simulation.views import RowwiseCheck, Simulation, on_same_rows, outputs_used

_SEED_STEP = 2**128  # between the seeds of simulations that draw independently

Admits = Callable[[Block], bool]


class Sampler:
    """Simulations on the same rows share a source, if they are to be `paired`."""

    def __init__(self, sims: list[Simulation], values: Values, seed: int, *, paired: bool) -> None:
        self.sims, self.max_reps = sims, current().max_reps
        leaders = [
            next(j for j in range(i + 1) if i == j or (paired and on_same_rows(sims[j], sim)))
            for i, sim in enumerate(sims)
        ]
        distinct = sorted(set(leaders))
        self.guards, self._paid = [], 0
        for number, i in enumerate(distinct):
            guard, paid = guarded(sims[i]._call, seed + number * _SEED_STEP)
            self.guards.append(guard)
            self._paid += paid
        sources, source_of = [g.source for g in self.guards], list(map(distinct.index, leaders))
        self.reader = Reader(sims, sources, source_of, values, self.max_reps)
        self.batched = all(source.call.batched for source in sources)
        self.seeded = all(source.call.seeded for source in sources)
        self.drawn = self.kept = 0
        self.seen: list[Block] = []  # those whose outputs are at hand
        self._names = [outputs_used(self.reader.sims_on(i)) for i in range(len(sources))]
        self._rowwise = [RowwiseCheck(sim) for sim in sims]
        self._next = self._new_rows = 0

    @property
    def calls(self) -> int:
        """The replications that this assertion has cost, with its guards'."""
        extra = sum(guard.extra_rows for guard in self.guards) - self._paid
        return extra + self._new_rows * len(self.guards)

    def at_hand(self, block: Block) -> list[Outputs] | None:
        known = all(block in guard.blocks for guard in self.guards)
        return [guard.blocks[block] for guard in self.guards] if known else None

    def _upcoming(self, admits: Admits) -> Iterator[Block]:
        for block in itertools.islice(blocks_of(self.reader.sources), self._next, None):
            if block.start >= self.max_reps or not admits(block):
                return
            yield block

    def _count(self, block: Block, kept: int, outputs: list[Outputs] | None) -> None:
        """Count a block, and show it to the guards."""
        self._next, self.drawn = block.number + 1, min(block.start + block.size, self.max_reps)
        self._new_rows += 0 if self.at_hand(block) else block.size
        self.kept += kept
        if outputs is not None and not (self.seen and block.number <= self.seen[-1].number):
            self.seen.append(block)
            for guard, own, names in zip(self.guards, outputs, self._names, strict=True):
                guard.see(block, own, names)
            for check, source in zip(self._rowwise, self.reader.source_of, strict=True):
                check.see(outputs[source])
        check_kept_share(self.reader, kept=self.kept, drawn=self.drawn)

    def pilot(self, wanted: Callable[[], float]) -> Rows:
        """The first rows: one at least, and those `wanted` within a quarter of `max_reps`."""
        found: list[Rows] = []
        for block in self._upcoming(lambda block: True):
            outputs = self.at_hand(block) or self.reader.draw(block)
            rows = self.reader.rows(block, outputs)
            found += [rows] if rows else []
            keep = self.reader.keeps(block) or len(found) == 1
            self._count(block, rows[0].shape[1] if rows else 0, outputs if keep else None)
            if found and (self.kept >= wanted() or 4 * self.drawn >= self.max_reps):
                return [keeping_precision(np.hstack(x), x) for x in zip(*found, strict=True)]
        raise SimulatorError(
            f"{self.reader} kept none of {self.drawn:,} rows. Widen the condition, or raise "
            "max_reps."
        )

    def unguard(self) -> None:
        """Spare the guards' calls, for rows from which nothing will be concluded."""
        self._names = [set() for _ in self._names]

    def rewind(self) -> None:
        """Start again, to judge the pilot's rows too."""
        self._next = self.kept = 0

    def restart(self) -> None:
        """Start again from the first block, as a new assertion would. Cached blocks are reused."""
        self._next = self.kept = self.drawn = 0

    def summaries(
        self, statistic: Statistic, admits: Admits, rows_left: Callable[[], float]
    ) -> Iterator[BlockSummary]:
        """Of the next blocks, for as long as `admits` them. `rows_left` plans the workers' share.

        An unseeded simulator gets no workers, which might each copy its generator's state.
        """
        job, rewound_to = Summariser(self.reader, statistic), self.drawn
        blocks = self._upcoming(lambda block: block.start < rewound_to or admits(block))
        for block in blocks:
            if (outputs := self.at_hand(block)) is not None:
                results = iter([(block, job.summarise(block, outputs))])
            else:
                ahead = itertools.chain([block], blocks)
                results = run_blocks(job, ahead, rows_left if self.seeded else lambda: 0)
            for done, result in results:
                self._count(done, result.kept, result.outputs)
                yield result

    def first_rows(self) -> list[Rows]:
        parts = (self.reader.rows(block, self.at_hand(block) or []) for block in self.seen)
        return [rows for rows in parts if rows]

    def check(self, statistic: Statistic, pilot: Rows, *, refuting: bool) -> None:
        """The last guards before a verdict."""
        for check in self._rowwise:
            check.underflow.validate_errors()
        for i, (guard, names) in enumerate(zip(self.guards, self._names, strict=True)):
            guard.check(self.seen, self._judged(i, statistic, pilot), names, refuting=refuting)

    def _judged(self, source: int, statistic: Statistic, pilot: Rows) -> Judged:
        def judged(outputs: Outputs) -> np.ndarray | None:
            if (rows := self.reader.unchecked_rows(source, outputs)) is None:
                return None
            with np.errstate(all="ignore"):
                terms = statistic.averaged(rows, pilot) if len(self.guards) == 1 else None
            return np.vstack(rows if terms is None else [*rows, terms])

        return judged
