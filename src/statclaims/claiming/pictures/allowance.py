"""What a run and a claim can spare for pictures."""

import math
import time
from datetime import timedelta

from statclaims import config

RUN_SHARE, BUDGET_SHARE = 0.45, 0.2  # under the promised half and quarter, to allow for rendering


class Spent(BaseException):
    """The pictures have used up their allowance. No test may catch it."""


class RunAllowance:
    """The time that this process has earned. What one claim leaves, the next may use."""

    def __init__(self) -> None:
        self.started = time.monotonic() - time.process_time()  # its imports count too
        self.spent = 0.0

    def seconds(self, part: float = 1.0) -> float:
        """What is left of that part of it."""
        return part * RUN_SHARE * (time.monotonic() - self.started - self.spent) - self.spent

    def for_claim(self) -> Allowance:
        now = time.monotonic()
        allowance = Allowance(now + self.seconds())
        if isinstance(budget := config.current().budget, timedelta):
            allowance.deadline = min(
                allowance.deadline, now + BUDGET_SHARE * budget.total_seconds()
            )
        elif budget is not None:
            allowance.rows = BUDGET_SHARE * (budget if isinstance(budget, int) else 0)
        return allowance


class Allowance:
    """One claim's pictures end at `deadline`, or after so many `rows`."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline, self.rows = deadline, math.inf

    @property
    def seconds(self) -> float:
        return self.deadline - time.monotonic()

    def charge(self, rows: int = 0, *, seconds: float = 0.0) -> None:
        """For what is about to be drawn, and is expected to take so long."""
        self.rows -= rows
        if self.rows < 0 or seconds > self.seconds:
            raise Spent
