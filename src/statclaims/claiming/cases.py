"""One case of a claim: running it, and what a report and a replay need of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from unittest import SkipTest

import pytest
from hypothesis.errors import UnsatisfiedAssumption
from hypothesis.strategies import DataObject

from statclaims import config, ledger, purpose
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.engine.sharing import sharing_blocks
from statclaims.assertions.monitoring import detect_assertions
from statclaims.budget import recorded_shares
from statclaims.claiming.domain import Input
from statclaims.claiming.notation import literal, written
from statclaims.errors import Undecided, UsageError
from statclaims.evidence import Evidence
from statclaims.reports.record import Verdict
from statclaims.simulation.describing import describe

# What an exception means, by the first row that fits. None is for Hypothesis or Python to handle.
_MEANINGS: list[tuple[Any, Verdict | None]] = [
    (UnsatisfiedAssumption, None),
    (pytest.exit.Exception, "interrupted"),
    ((pytest.skip.Exception, pytest.xfail.Exception, SkipTest), "skipped"),
    (Undecided, "undecided"),
    ((AssertionError, pytest.fail.Exception, purpose.Suspected), "refuted"),
    ((Exception, SystemExit), "error"),
    (BaseException, None),
]
_GRAVEST_FIRST = [None, "interrupted", "error", "refuted", "undecided", "skipped"]


@dataclass(eq=False)
class Case:
    params: dict[str, str]
    verdict: Verdict
    exception: BaseException | None
    entries: list[ledger.Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)  # of which `params` is the text
    set_aside: bool = False  # it is undecided, but other cases can stand in for it
    # It ran no assertion. It is then set aside, without an exception or entries.
    is_empty: bool = False
    suspected: purpose.Suspected | None = None  # if so, it only looks refuted
    notes_complete: bool = False  # they include those that its strategies made
    recalled: bool = False  # it failed in an earlier run
    # Two values of --claims-case that run it again. Either may be empty.
    literal: str = ""
    address: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # what a replay needs, beyond the run's

    @property
    def rows(self) -> int:
        """Those that its last assertion took."""
        if self.suspected:
            return self.suspected.rows
        return self.entries[-1].evidence.reps if self.entries else 0

    @property
    def calls(self) -> int:
        unposted = self.suspected.calls if self.suspected else 0
        return unposted + sum(entry.calls for entry in self.entries)


def verdict_of(error: BaseException) -> Verdict | None:
    """A group means what the gravest of its members does."""
    if isinstance(error, BaseExceptionGroup):
        return min(map(verdict_of, error.exceptions), key=_GRAVEST_FIRST.index)
    return next(verdict for kinds, verdict in _MEANINGS if isinstance(error, kinds))


def run_case(given: Input, settings: dict[str, Any], **why: Any) -> Case:
    """`why` has fields of a `Purpose`."""
    __tracebackhide__ = True
    # Both are written first, since the test may change its arguments.
    shown = {n: written(v) for n, v in given.params.items() if not isinstance(v, DataObject)}
    plain = literal(given.params)
    case = Case(shown, "holds", None, notes=given.notes, settings=settings.copy())
    case.arguments = given.params
    # Setting the seed restarts `sample`, so a replay of this case alone draws the same rows.
    overrides = {"seed": config.seed_in_force()} | settings
    with (
        config.settings(**{name: value for name, value in overrides.items() if name != "closer"}),
        purpose.serving(**purpose.Purpose(in_claim=True, **why)._asdict()),
        ledger.collecting() as case.entries,
        sharing_blocks(),
        detect_assertions() as detector,
    ):
        try:
            returned = given.run()
            if returned is not None and not isinstance(returned, Evidence):
                raise UsageError(f"The claim returned {describe(returned)}. Assert it instead.")
        except BaseException as error:
            if (verdict := verdict_of(error)) is None:
                raise
            case.verdict, case.exception = verdict, error
            case.suspected = _suspicion_in(error)
    if shares := recorded_shares([entry.evidence.budget for entry in case.entries]):
        case.settings["budget"] = shares
    aside = next((entry.evidence for entry in case.entries if entry.set_aside), None)
    if aside and case.verdict == "holds":
        case.verdict, case.exception, case.set_aside = "undecided", Undecided(aside), True
    if case.verdict == "holds" and not (case.entries or detector.has_asserted):
        case.verdict, case.set_aside, case.is_empty = "undecided", True, True
        case.notes.append("No assertion ran.")
    case.literal, case.address = "" if given.interactive else plain, given.address
    return case


def run_recording_checks(test: Callable[[], object], checks: list[Check]) -> object:
    """Run `test`, and append each assertion's check to `checks` for pictures to measure."""
    __tracebackhide__ = True

    def record_and_decide(check: Check) -> Evidence:
        __tracebackhide__ = True
        checks.append(check)
        with purpose.serving(meter=None):
            return decide(check)

    with purpose.serving(meter=record_and_decide):
        return test()


def _suspicion_in(error: BaseException) -> purpose.Suspected | None:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_suspicion_in, error.exceptions)), None)
    return error if isinstance(error, purpose.Suspected) else None
