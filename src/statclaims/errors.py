"""The four exceptions. Only the two that carry evidence are verdicts."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from statclaims.evidence import Evidence


class FailedCheck(AssertionError):
    """An assertion that did not hold, with the `evidence` that it gathered."""

    def __init__(self, evidence: Evidence) -> None:
        super().__init__(str(evidence))
        self.evidence = evidence

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.evidence,)


class Refuted(FailedCheck):
    """The evidence shows that the claim is false."""

    __module__ = "statclaims"


class Undecided(FailedCheck):
    """The evidence supports neither verdict; the message says what would decide it."""

    __module__ = "statclaims"


class SimulatorError(Exception):
    """The simulator is faulty, so its rows say nothing about the claim."""

    __module__ = "statclaims"


class UsageError(Exception):
    """The call is faulty."""

    __module__ = "statclaims"
