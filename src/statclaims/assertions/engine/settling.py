"""Runs a statistic to the end of its budget, and settles for the resolution that it reached."""

import math

import numpy as np

from statclaims import purpose
from statclaims.assertions.engine.deciding import Outcome
from statclaims.assertions.engine.stopping import FAILING_MISS, StoppingRule, agrees
from statclaims.assertions.statistic import LOOKS_WRONG_MISS, State, Statistic
from statclaims.budget import FEWEST_ROWS, Allowance
from statclaims.evidence import round_up
from statclaims.simulation.blocks import Block

OVERRUN_STEP = 1.25  # a check that is still open draws this many times its rows, and tries again
SAFE_MARGIN = 1.5  # on the rows that a check needs, for the budget that is advised


class BudgetedRun:
    """A run within `allowance`, which it may extend to reach a verdict if `is_extensible`."""

    def __init__(self, rule: StoppingRule, allowance: Allowance, *, is_extensible: bool) -> None:
        self.rule, self.allowance, self.is_extensible = rule, allowance, is_extensible
        self.run, self.sampler, self.statistic = rule.run, rule.run.sampler, rule.run.statistic
        self._overrun_end = 0.0  # blocks that start before this row are drawn beyond the allowance
        self._planned_count = 0.0  # of judged rows when the allowance ended, or 0 before that
        self._is_at_limit = False

    def decide(self) -> Outcome | None:
        """Return the outcome, or None if `max_reps` runs out first."""
        sampler, allowance = self.sampler, self.allowance
        while (outcome := self.rule.advance(self._admits, self._get_max_rows)) is None:
            if sampler.drawn >= sampler.max_reps:
                return self.rule.finish()
            allowance.fix(sampler.drawn)
            min_rows = min(FEWEST_ROWS, allowance.affordable_rows)
            if self.is_extensible and allowance.rows < min_rows:
                allowance.extend(min_rows)
            elif outcome := self._evaluate_end():
                break
        return outcome

    def _admits(self, block: Block) -> bool:
        allowance, end = self.allowance, block.start + block.size
        if block.start < self._overrun_end:
            self._is_at_limit = end > allowance.max_overrun_rows
            return not self._is_at_limit
        is_cached = allowance.calls is None and self.sampler.at_hand(block) is not None
        return is_cached or allowance.admits(end)

    def _get_max_rows(self) -> float:
        drawn = self.sampler.drawn
        return max(self.allowance.rows_left(drawn), self._overrun_end - drawn)

    @np.errstate(all="ignore")
    def _evaluate_end(self) -> Outcome | None:
        """Return the outcome at the end of the admitted rows, or None after admitting more."""
        rule, run, statistic, drawn = self.rule, self.run, self.statistic, self.sampler.drawn
        count = run.state.constraints.evalues.count
        if not self._planned_count:
            self._planned_count = count
            statistic.pay_for(count * max(FEWEST_ROWS / drawn, 1), run.test.refute_level)
            verdict = run.look()
            if verdict == "refuted" and purpose.current().screening and not statistic.exact:
                raise purpose.Suspected(drawn)
            if outcome := rule.evaluate_look(verdict):
                return outcome
        if rule.refutation:
            return self._confirm(statistic.count_full_rows(run.test.refute_level) * drawn / count)
        # The longer it has overrun, the larger a miss must be to be worth still more.
        miss = statistic.compute_miss(run.state)
        is_worthwhile = miss > LOOKS_WRONG_MISS * math.sqrt(count / self._planned_count)
        if not self._is_at_limit and (is_worthwhile or rule.is_suspicious()):
            self._overrun_end = OVERRUN_STEP * drawn
            return None
        return self._settle(miss)

    def _confirm(self, end: float) -> Outcome | None:
        """Confirm a nominal refutation up to the row `end`, or as far as the budget allows."""
        allowance, drawn = self.allowance, self.sampler.drawn
        if drawn < end and allowance.whole_rows > OVERRUN_STEP * allowance.rows:
            # It ends the claim, so it takes the whole budget in place of one case's share.
            if drawn < allowance.whole_rows:
                self.rule.withdraw_refutation()
                self._extend(allowance.whole_rows)
                return None
            allowance.extend(allowance.whole_rows)
            self._is_at_limit = False
        self._overrun_end = end
        return self.rule.finish() if self._is_at_limit or drawn >= end else None

    def _extend(self, row_count: float) -> None:
        """Make `row_count` its share, as if it had had that from the start."""
        self.statistic.pay_for(math.inf, self.run.test.refute_level)
        self.allowance.extend(row_count)
        self._overrun_end = self._planned_count = 0
        self._is_at_limit = False

    def _settle(self, miss: float) -> Outcome | None:
        """Hold at the resolution reached, or else extend the allowance or end undecided."""
        state, statistic, drawn = self.run.state, self.statistic, self.sampler.drawn
        count = state.constraints.evalues.count
        reached = statistic.reached(state, self._planned_count)
        reached = np.where(state.test.met_at > 0, -np.inf, reached)
        coarsest = _coarsest(statistic, state)
        needed = _rows_needed(state, reached, coarsest) * drawn / count
        if (reached <= coarsest).all():
            explicit = statistic.targets.resolution is not None
            state.test.withdraw_refutation()
            state.test.settle(np.maximum(state.constraints.resolution, 0 if explicit else reached))
            return self.rule.finish()
        may_be_false = purpose.current().sets_aside and not agrees(
            miss, count / self._planned_count
        )
        is_affordable = self.is_extensible and drawn < needed <= self.allowance.affordable_rows
        if self._is_at_limit or not (is_affordable or needed <= drawn or may_be_false):
            return self._give_up(max(needed, drawn), miss)
        if is_affordable:
            self._extend(OVERRUN_STEP * drawn)
        else:
            self._overrun_end = OVERRUN_STEP * drawn
        return None

    def _give_up(self, needed: float, miss: float) -> Outcome:
        state, statistic = self.run.state, self.statistic
        if obstacle := statistic.obstacle(state):
            return Outcome("undecided", state, obstacle.message)
        reason = f"The budget ran to {state.drawn:,} replications"
        if miss > FAILING_MISS:
            reason += (
                f", at which the estimate is {miss:.1f} standard errors on the wrong side: too few "
                "to refute the claim. A larger budget would decide it."
            )
            return Outcome("undecided", state, reason)
        if state.constraints.min_count > state.constraints.evalues.count:
            reason += f". {statistic.explain_cost(state, '')}"
            return Outcome("undecided", state, reason, too_costly=True, needed_rows=needed)
        if statistic.strict:
            reason += ", too few to show the strict inequality."
        elif statistic.targets.resolution is not None:
            reason += ", too few for the resolution= that was given."
        else:
            reason += ", too few for a verdict that means anything."
        if math.isfinite(needed):
            enough = round_up(self.allowance.calls_for(SAFE_MARGIN * max(needed, FEWEST_ROWS)))
            reason += f" budget={enough:.0f} replications would do."
        return Outcome("undecided", state, reason, too_costly=True, needed_rows=needed)


def _coarsest(statistic: Statistic, state: State) -> np.ndarray:
    if statistic.strict:
        return np.zeros(len(statistic.side))
    if statistic.targets.resolution is not None:
        return state.constraints.resolution
    return np.maximum(statistic.coarsest(state), state.constraints.resolution)


def _rows_needed(state: State, reached: np.ndarray, coarsest: np.ndarray) -> float:
    """For a true claim, if the uncertainty goes on falling as a/√n + b/n."""
    c, count = state.constraints, state.constraints.evalues.count
    estimate = c.evalues.estimate
    miss = c.side * (c.target - estimate)
    a = c.evalues.spread(estimate) * math.sqrt(2 * state.test.hold_level)
    b = count * np.maximum(reached - miss - a / math.sqrt(count), 0)
    room = coarsest + np.maximum(-miss, 0)
    rows = ((a / room + np.sqrt((a / room) ** 2 + 4 * b / room)) / 2) ** 2
    rows = np.where(np.isfinite(reached), rows, max(2 * count, FEWEST_ROWS, c.min_count))
    return float(
        np.nan_to_num(rows, nan=np.inf, posinf=np.inf).max(where=reached > coarsest, initial=0)
    )
