"""Looks at a statistic as its rows arrive."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from statclaims import purpose
from statclaims.assertions.engine.reading import Counterexample
from statclaims.assertions.engine.sampling import Admits, Sampler
from statclaims.assertions.statistic import State, Statistic
from statclaims.errors import SimulatorError
from statclaims.evidence import Verdict
from statclaims.rules.decision import SequentialTest
from statclaims.simulation.blocks import GROWTH

LOOK_GROWTH = 1.02  # the rows grow by at least this factor between looks
EARLY_LOOK_GROWTH = 1.9  # the same before a verdict is possible, for a suspicion alone
# A true equality takes this times hold_level/δ² rows, at a resolution of δ standard deviations.
EQUALITY_ROWS_FACTOR = 2.9
# In fewer rows, skewed laws look wrong too often. That matters less once a claim is being shrunk.
SCREENING_ROWS, SHRINKING_ROWS = 128, 32
GLANCE_Z = 5.5  # standard errors; a glance that errs only wastes a full run of its case


class Outcome(NamedTuple):
    verdict: Verdict
    state: State
    reason: str = ""  # why it is undecided; by default, `max_reps` ran out
    counterexample: Counterexample | None = None
    too_costly: bool = False  # it is undecided only for its cost, so a claim may set it aside
    needed_rows: float = math.inf  # for a verdict, if a budget was too small
    confirmed_count: int = 0  # of the judged rows on which a nominal refutation was confirmed
    miss: float = 0  # in standard errors, if it holds although that is suspiciously large


def is_look(drawn: int, last_look: int) -> bool:
    return drawn >= last_look * LOOK_GROWTH


class Run:
    """A statistic, the summary of its rows so far, and the sequential test on that."""

    def __init__(self, sampler: Sampler, statistic: Statistic, test: SequentialTest) -> None:
        self.sampler, self.statistic, self.test = sampler, statistic, test
        self.counterexample: Counterexample | None = None
        self.latest: State | None = None
        self._summary: Any = None
        self._last_look = 0  # of the regular ones, which do not depend on where a budget ends
        self.next_look = 0.0  # no regular look comes before this row
        self._early_looks = purpose.current().screening or bool(purpose.current().glance)

    @property
    def state(self) -> State:
        if self.latest is None:
            raise SimulatorError(
                f"{self.sampler.reader} never gave two rows in one block, which a variance needs. "
                "Raise block= or max_reps, or widen the condition."
            )
        return self.latest

    def looks(self, admits: Admits, rows_left: Callable[[], float]) -> Iterator[Verdict | None]:
        """The test's verdict at each look, until `admits` or `max_reps` ends the blocks."""
        sampler = self.sampler

        def open_ended(block: Any) -> bool:
            return self._summary is None or admits(block)

        for block in sampler.summaries(self.statistic, open_ended, rows_left):
            if (part := block.summary) is not None:
                self._summary = part if self._summary is None else self._summary + part
            if found := block.counterexample:
                self.counterexample = found._replace(row=sampler.kept - block.kept + found.row)
            if self._summary is not None and (found or self._is_due()):
                self._last_look = sampler.drawn
                yield self.look()
        if self._summary is not None and (not self.latest or self.latest.drawn < sampler.drawn):
            yield self.look()

    def _is_due(self) -> bool:
        drawn, level = self.sampler.drawn, min(self.test.hold_level, self.test.refute_level)
        if self.sampler.kept >= self.statistic.earliest_verdict(level):
            return drawn >= self.next_look and is_look(drawn, self._last_look)
        return self._early_looks and drawn >= self._last_look * EARLY_LOOK_GROWTH

    def look(self) -> Verdict | None:
        sampler = self.sampler
        with np.errstate(all="ignore"):
            constraints = self.statistic.constraints(self._summary)
            verdict = self.test.judge(constraints)
        test = copy.copy(self.test)
        self.latest = State(
            self._summary, constraints, test, sampler.drawn, sampler.kept, sampler.first_rows
        )
        return "refuted" if self.counterexample else verdict

    def rows_wanted(self) -> float:
        """A forecast of the further rows that a verdict takes."""
        state, drawn = self.latest, self.sampler.drawn
        if self._summary is None:
            return self.statistic.fewest_rows
        with np.errstate(all="ignore"):
            fresh = state and state.drawn == drawn
            c = state.constraints if state and fresh else self.statistic.constraints(self._summary)
            count = c.evalues.count
            more = max(
                self.test.rows_to_verdict(c), max(self.statistic.fewest_rows, c.min_count) - count
            )
        return max(drawn / GROWTH, more * (drawn / count))

    def count_equality_rows(self) -> float:
        """Return the rows that a true `equals=` would take on average, at this run's resolution."""
        state, statistic, share = self.state, self.statistic, self.statistic.profile.share
        c = state.constraints
        if statistic.targets.resolution is not None:
            with np.errstate(all="ignore"):
                share = float(np.clip((c.resolution / c.evalues.spread(c.target)).min(), 1e-9, 1e9))
        count = EQUALITY_ROWS_FACTOR * self.test.hold_level / share**2
        return count * state.drawn / c.evalues.count

    def catch_up(self) -> bool:
        """Look at all the rows so far, if there are any."""
        if self._summary is not None:
            self.look()
        return self._summary is not None

    def rows_left(self) -> float:
        return min(self.rows_wanted(), self.sampler.max_reps - self.sampler.drawn)


def measure(run: Run, rows: int) -> Iterator[State]:
    """The state at each look within so many rows, whatever the test makes of it."""
    for _ in run.looks(lambda block: block.start < rows, lambda: rows - run.sampler.drawn):
        yield run.state


def glance(run: Run, rows: int) -> Outcome:
    """Raise `Suspected` if so few rows look wrong. Nothing is decided."""
    z = math.sqrt(GLANCE_Z**2 + 2 * math.log(max(len(run.statistic.side) / 2, 1)))
    for more in (0, SCREENING_ROWS):
        for state in measure(run, rows + more):
            if run.counterexample or state.test.broken.any():
                raise purpose.Suspected(state.drawn)
            if state.test.met_at.all():
                break
            suspect(state)
        suspect(run.state, z)
        if not (purpose.current().screening and run.state.constraints.z_scores().max() > z / 2):
            break
    return Outcome("undecided", run.state, "This was only a glance, in search of a smaller case.")


def suspect(state: State, z: float | None = None) -> None:
    """Raise `Suspected` at a miss of `z` standard errors: by default, the least that refutes."""
    refuting_z, miss = math.sqrt(2 * state.test.refute_level), state.constraints.z_scores().max()
    fewest = SCREENING_ROWS if purpose.current().screening else SHRINKING_ROWS
    if state.constraints.evalues.count >= fewest and miss >= (refuting_z if z is None else z):
        raise purpose.Suspected(math.ceil(state.drawn * min(refuting_z / miss, 1) ** 2))


def concluded(run: Run, verdict: Verdict) -> Outcome:
    """The outcome of a look that gave a verdict, unless rounding might be all that refutes."""
    state, found = run.state, run.counterexample
    if verdict == "undecided":
        return Outcome(
            verdict,
            state,
            "The difference is smaller than the resolution, so the strict inequality cannot be "
            "shown. Give a finer resolution=, or claim at_least=, at_most= or equals=.",
        )
    if verdict == "refuted":
        with np.errstate(all="ignore"):
            doubt = run.statistic.rounding_doubt(state, found and (found.component, found.value))
        if doubt:
            state.test.withdraw_refutation()
            return Outcome("undecided", state, doubt)
    return Outcome(verdict, state, counterexample=found)
