"""When a run stops: the sequential test proposes a verdict, and row counts say if it stands yet."""

import math
from collections.abc import Callable

import numpy as np

from statclaims import purpose, terminal
from statclaims.assertions.engine.deciding import Outcome, Run, concluded, suspect
from statclaims.assertions.engine.sampling import Admits
from statclaims.budget import MAX_OVERRUN
from statclaims.evidence import Verdict
from statclaims.simulation.blocks import HIDDEN_DRAW_ROWS

# Obstacles are slow to compute, and matter only to a long run: first here, then at this factor.
FIRST_OBSTACLE_ROWS, OBSTACLE_GROWTH = 100_000, 1.5
# Random numbers that a batched simulator draws in search of a rare event, before a nominal check
# holds and before it is refuted.
HOLD_DRAWS, CONFIRMATION_DRAWS = 2**20, 2**25
CONFIRMATION_LOOK_GROWTH = 1.5  # a rare event stays in the summary, so few looks are needed
# Standard errors on the wrong side of the target, as `Statistic.compute_miss` counts them.
SUSPICIOUS_MISS, CLEARED_MISS = 3.5, 2.5  # no check holds from the first until it is at the second
AGREEING_MISS = 0.5  # a costly case within this is excluded at once
FAILING_MISS = 5.0  # a costly case beyond this is never excluded


def agrees(miss: float, overrun: float) -> bool:
    """Whether a costly case may be excluded after `overrun` times its rows.

    A real error's `miss` grows with the root of the rows, and so does the threshold.
    """
    return miss <= AGREEING_MISS * math.sqrt(overrun)


class StoppingRule:
    """Decides at each look of `run` whether it ends. No decision reads the clock.

    `check_guards` is called before a confirmation, which a faulty simulator would only waste.
    """

    def __init__(self, run: Run, check_guards: Callable[[], None], *, has_budget: bool) -> None:
        self._check_guards = check_guards
        self.run, self.has_budget, self.purpose = run, has_budget, purpose.current()
        self.refutation: Outcome | None = None  # a nominal one, while it is being confirmed
        self._suspicious_since = 0  # the rows drawn when a hold was first withheld as suspicious
        self._is_announced = False
        self._next_obstacle = float(FIRST_OBSTACLE_ROWS)

    def advance(
        self,
        admits: Admits = lambda block: True,
        get_max_rows: Callable[[], float] = lambda: math.inf,
    ) -> Outcome | None:
        """Draw until the run ends, or return None when `admits` or `max_reps` ends the blocks.

        `get_max_rows` forecasts how many more rows `admits` will allow.
        """
        for verdict in self.run.looks(admits, lambda: min(self.forecast_rows(), get_max_rows())):
            if outcome := self.evaluate_look(verdict):
                return outcome
        return None

    @np.errstate(all="ignore")
    def evaluate_look(self, verdict: Verdict | None) -> Outcome | None:
        """Return the outcome if the latest look, which gave `verdict`, ends the run."""
        run, state = self.run, self.run.state
        if self.purpose.screening and not run.statistic.exact:
            suspect(state)
        if self.refutation and not state.test.still_breaks(state.constraints):
            self.withdraw_refutation()
        if verdict and not self.refutation:
            outcome = concluded(run, verdict)
            if outcome.verdict == "holds":
                is_early = state.drawn < self._count_min_rows() or self.is_suspicious()
                return None if is_early else self.finish()
            if outcome.verdict == "undecided" or run.statistic.exact or not self.purpose.runs_on:
                return outcome
            self.refutation = outcome
            if not self.has_budget:  # under one, the guards cost less once there are more rows
                self._check_guards()
            self._announce_confirmation()
        if self.refutation:
            end = self.count_confirmation_rows()
            run.next_look = min(CONFIRMATION_LOOK_GROWTH * state.drawn, end)
            return self.finish() if state.drawn >= end else None
        return self._find_obstacle()

    @np.errstate(all="ignore")
    def finish(self) -> Outcome | None:
        """Return the outcome of a run that draws no more rows, or None if its test is open."""
        run, state = self.run, self.run.state
        if self.refutation:
            return self.refutation._replace(confirmed_count=state.constraints.evalues.count)
        if not state.test.met_at.all() or state.test.broken.any():
            return None
        miss = run.statistic.compute_miss(state)
        return Outcome("holds", state, miss=miss if miss > SUSPICIOUS_MISS else 0)

    def withdraw_refutation(self) -> None:
        self.refutation, self.run.next_look = None, 0

    def is_suspicious(self) -> bool:
        """Whether the rows look too wrong for a hold, and have not yet had `MAX_OVERRUN` times."""
        state = self.run.state
        threshold = CLEARED_MISS if self._suspicious_since else SUSPICIOUS_MISS
        if self.run.statistic.compute_miss(state) <= threshold:
            return False
        self._suspicious_since = self._suspicious_since or state.drawn
        return state.drawn < MAX_OVERRUN * self._suspicious_since

    def forecast_rows(self) -> float:
        """Return the expected number of further rows. It plans work, and decides nothing."""
        run, sampler = self.run, self.run.sampler
        if self.refutation:
            end = self.count_confirmation_rows()
        elif run.latest and run.latest.test.met_at.all():
            end = max(self._count_min_rows(), MAX_OVERRUN * self._suspicious_since)
        else:
            return run.rows_left()
        return max(min(end, sampler.max_reps) - sampler.drawn, 0)

    def _count_rows_for_draws(self, draw_count: int) -> float:
        return draw_count / sum(source.draws_per_row for source in self.run.sampler.reader.sources)

    def _count_min_rows(self) -> float:
        """Return the rows before which a check may not hold, however clear it looks."""
        statistic = self.run.statistic
        if (
            statistic.exact
            or statistic.targets.relation == "equals"
            or not self.run.sampler.batched
        ):
            return 0
        return min(self._count_rows_for_draws(HOLD_DRAWS), self.run.count_equality_rows())

    def count_confirmation_rows(self) -> float:
        """Return the rows after which a nominal refutation stands, if no budget ends sooner."""
        sampler, equality_rows = self.run.sampler, self.run.count_equality_rows()
        if not sampler.batched:
            return equality_rows
        row_count = self._count_rows_for_draws(CONFIRMATION_DRAWS)
        sources = sampler.reader.sources
        if any(source.cap <= HIDDEN_DRAW_ROWS or source.call.block for source in sources):
            # Its rows may cost far more than the draws that are counted.
            return min(row_count, MAX_OVERRUN * equality_rows)
        return row_count

    def _announce_confirmation(self) -> None:
        sampler = self.run.sampler
        is_slow = self.has_budget or not sampler.batched
        if is_slow and not self._is_announced and sampler.drawn < self.count_confirmation_rows():
            self._is_announced = True
            terminal.say(
                f"statclaims: the check of {sampler.reader} looks wrong after {sampler.drawn:,} "
                "replications. It is being confirmed on more, in case a rare event explains it. "
                "Ctrl-C keeps the estimate."
            )

    def _find_obstacle(self) -> Outcome | None:
        state, statistic = self.run.state, self.run.statistic
        if self._is_too_costly():
            return Outcome("undecided", state, too_costly=True)
        if state.drawn >= self._next_obstacle:
            self._next_obstacle = OBSTACLE_GROWTH * state.drawn
            statistic.estimate_tails(state)
            if (obstacle := statistic.obstacle(state)) and obstacle.final:
                return Outcome("undecided", state, obstacle.message)
        return None

    def _is_too_costly(self) -> bool:
        """Whether only targets near the end of their range are open, and would take too long.

        They first get the rows that the profile's finest resolution would take, to be refuted in.
        """
        run, state, statistic = self.run, self.run.state, self.run.statistic
        quota = state.test.hold_level / statistic.profile.finest_probability
        if state.kept < quota or not (extreme := statistic.find_extreme(state)).any():
            return False
        if ((state.test.met_at == 0) & ~extreme).any():
            return False
        affordable = quota if self.purpose.sets_aside else run.sampler.max_reps - state.drawn
        if run.rows_wanted() <= affordable:
            return False
        overrun, miss = state.kept / quota, statistic.compute_miss(state)
        return agrees(miss, overrun) or (overrun >= MAX_OVERRUN and miss <= FAILING_MISS)
