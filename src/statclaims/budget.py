"""Sharing a budget among a claim's cases and their simulations."""

import math
import time
from collections.abc import Hashable, Sequence
from datetime import timedelta

from statclaims import terminal
from statclaims.config import Budget, RecordedShares

FEWEST_ROWS = 500  # cases are dropped before one gets fewer; they resolve about 0.3 sd
GRACE = 0.25  # of the budget, by which a case that has been started may go over it
# A check takes at most this many times its rows if it looks wrong, and this many times its share of
# a time budget if its minimum sample needs that.
MAX_OVERRUN = 8


class Allowance:
    """The rows that an assertion may draw before it settles for the resolution it has reached.

    `calls` counts every replication: `reserve` for the guards, and `width` for each row. Under a
    time budget it is None until the `deadline` has passed, and a replay is given what it became.
    """

    def __init__(self, width: int, reserve: int) -> None:
        self.width, self.reserve = width, reserve
        self.calls: int | None = None
        self.opened, self.deadline = time.monotonic(), math.inf
        # What the budget could stretch to: so many calls, or until this moment.
        self.most_calls, self.last_moment = 0.0, 0.0
        self._marked, self._marked_rows, self._best_pace = self.opened, 0, 0.0
        self.whole_calls = self.whole_seconds = 0.0  # the budget of which it is a share
        self.budget_end = math.inf  # the moment after which the user is told of an extension

    @property
    def rows(self) -> float:
        return math.inf if self.calls is None else (self.calls - self.reserve) // self.width

    @property
    def whole_rows(self) -> float:
        in_calls = (self.whole_calls - self.reserve) // self.width
        return max(in_calls, int(self.whole_seconds * self._best_pace))

    @property
    def max_overrun_rows(self) -> float:
        return (MAX_OVERRUN * (self.calls or math.inf) - self.reserve) / self.width

    def calls_for(self, rows: float) -> int:
        return math.ceil(rows) * self.width + self.reserve

    def admits(self, end: int) -> bool:
        """Whether a block that ends at this row may be drawn."""
        return end <= self.rows and time.monotonic() < self.deadline

    def rows_left(self, drawn: int) -> float:
        if self.deadline == math.inf:
            return self.rows - drawn
        return min(max(self.deadline - time.monotonic(), 0) * self._pace(drawn), self.rows - drawn)

    def _pace(self, drawn: int) -> float:
        """Rows a second. A stretch in which workers were starting says little of the next."""
        since = (drawn - self._marked_rows) / max(time.monotonic() - self._marked, 1e-9)
        return max(since, self._best_pace)

    def fix(self, drawn: int) -> None:
        """Turn times into rows, at the pace of those `drawn`."""
        if self.calls is None or time.monotonic() >= self.deadline:
            self.calls = self.calls_for(drawn + int(self.rows_left(drawn)))
        self.deadline = math.inf
        if self.last_moment and drawn > self._marked_rows:
            now, self._best_pace = time.monotonic(), self._pace(drawn)
            self._marked, self._marked_rows = now, drawn
            self.most_calls = self.calls_for(
                drawn + int((self.last_moment - now) * self._best_pace)
            )

    @property
    def affordable_rows(self) -> float:
        return max((self.most_calls - self.reserve) // self.width, self.rows)

    def extend(self, rows: float) -> None:
        seconds = (rows - self._marked_rows) / max(self._best_pace, 1e-9)
        if rows > self.rows and self._marked + seconds > self.budget_end:
            self.budget_end = math.inf
            terminal.say(
                f"statclaims: a check needs {rows:,.0f} replications or more for a verdict, so it "
                f"goes over its time budget, by at most {MAX_OVERRUN} times."
            )
        self.calls = self.calls_for(rows)


class Account:
    """What is left of one budget, in replications or seconds."""

    def __init__(self, budget: Budget, *, cases: int = 1) -> None:
        self.budget, self.cases = budget, cases
        self.total = 0.0
        if not isinstance(budget, RecordedShares):
            self.total = budget.total_seconds() if isinstance(budget, timedelta) else budget
        self.shares: list[int] = []  # the `calls` of each assertion, in order, for a replay
        self.max_calls = self.deadline = math.inf  # limits on shares that were recorded
        self.has_verdict = False  # until a case has one, a claim may go over its budget to get it
        self._started, self._calls, self._begun = time.monotonic(), 0, 0
        self._allowances: dict[Hashable, Allowance] = {}
        self._each = self._most = self._left_before = self._cheapest = self.total

    @property
    def _left(self) -> float:
        timed = isinstance(self.budget, timedelta)
        return self.total - (time.monotonic() - self._started if timed else self._calls)

    @property
    def is_spent(self) -> bool:
        return self._left <= 0

    def anew(self) -> Account:
        """The whole budget again for one case; of a time, what is left, but half at least."""
        budget = self.budget
        if isinstance(budget, timedelta):
            budget = timedelta(seconds=max(self._left, self.total / 2))
        account = Account(budget)
        account.shares = self.shares
        return account

    def limit_replay(self, shares: RecordedShares) -> Account:
        """Return an account of `shares` that stops them at `MAX_OVERRUN` times this budget."""
        account = Account(shares)
        if isinstance(self.budget, timedelta):
            account.deadline = time.monotonic() + MAX_OVERRUN * self.total
        elif not isinstance(self.budget, RecordedShares):
            account.max_calls = MAX_OVERRUN * self.total
        return account

    def begin_case(self) -> bool:
        """Set the next case's share, or return False if the budget does not run to another."""
        if isinstance(self.budget, RecordedShares):
            self._begun += 1
            return self._begun == 1 or not self.budget.used_up
        left, cases = self._left, max(self.cases - self._begun, 1)
        if self._begun:
            is_owed = not self.has_verdict and self.total - left < (MAX_OVERRUN - 1) * self.total
            if (self.total - left) / self._begun > left and not is_owed:
                return False
            self._cheapest = max(min(self._cheapest, self._left_before - left), 1e-9)
            cases = max(min(cases, int(left / self._cheapest)), 1)
            self._most = self.total if is_owed else min(left + GRACE * self.total, self.total)
        # It is taken to have as many simulations as the last case had.
        self._each = left / cases / max(len(self._allowances), 1)
        self._begun, self._allowances, self._left_before = self._begun + 1, {}, left
        return True

    def allowance(self, simulations: Hashable, *, width: int, reserve: int) -> Allowance:
        """Assertions on the same `simulations` share their rows, and so one allowance."""
        if simulations in self._allowances:
            return self._allowances[simulations]
        allowance = Allowance(width, reserve)
        if isinstance(self.budget, RecordedShares):
            allowance.calls = int(min(self.budget.next(), self.max_calls))
            allowance.deadline = self.deadline
            return allowance
        share = max(min(self._each, self._left), 0)
        if isinstance(self.budget, timedelta):
            allowance.deadline, allowance.whole_seconds = allowance.opened + share, self.total
            allowance.budget_end = self._started + (1 + GRACE) * self.total
            allowance.last_moment = self._started + MAX_OVERRUN * self.total
            if self.has_verdict:
                seconds = max(self._most, MAX_OVERRUN * self.total / self.cases)
                allowance.last_moment = min(allowance.opened + seconds, allowance.last_moment)
        else:
            allowance.calls, allowance.most_calls = int(share), self._most
            allowance.whole_calls = self.total
        self._allowances[simulations] = allowance
        return allowance

    def charge(self, calls: int) -> None:
        self._calls += calls


def recorded_shares(shares: Sequence[int | None]) -> str:
    """The budget, such as "812+790", that gives these assertions the same rows on any machine."""
    if not (shares and all(shares)):
        return ""
    return "+".join(map(str, shares)) + "+" * (len(shares) == 1)
