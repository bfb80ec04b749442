"""The plugin's part in the process that runs the tests: it puts evidence on their reports."""

import json
from collections.abc import Generator
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from statclaims import ledger, purpose, terminal
from statclaims.config import Settings, open_sample_scope
from statclaims.errors import FailedCheck, SimulatorError, UsageError
from statclaims.plugin.paths import PathHider
from statclaims.plugin.replay import replay_command

if TYPE_CHECKING:
    from statclaims.claiming.decorators import Claim

_ENTRIES = pytest.StashKey[list[ledger.Entry]]()
_RUNNING = pytest.StashKey[bool]()  # a report made meanwhile is that of a subtest


def claim_of(item: pytest.Item) -> Claim | None:
    return getattr(getattr(item, "function", None), "statclaim", None)


class Observer:
    """Messages travel as JSON text in `report.statclaims`, which xdist carries to the collector."""

    def __init__(
        self, config: pytest.Config, run: Settings, scheduler: str | None, illustrated: bool
    ) -> None:
        self.config, self.run, self.scheduler, self.illustrated = (
            config,
            run,
            scheduler,
            illustrated,
        )
        self.unsent: list[Any] = []
        self.interrupted: tuple[str, dict[str, Any]] | None = None  # a claim's node and findings

    @cached_property
    def paths(self) -> PathHider:
        return PathHider(self.config.rootpath)

    def pytest_sessionstart(self) -> None:
        if self.scheduler:
            from statclaims.parallel.cluster import connected

            stack = ExitStack()
            self.config.add_cleanup(stack.close)
            try:
                stack.enter_context(connected(self.scheduler))
            except UsageError as error:
                raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, object, object]:
        with open_sample_scope(f"collector {collector.name}"):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any]
    ) -> Generator[None, object, object]:
        """A fixture's samples differ from the test's, whichever test requests it first."""
        __tracebackhide__ = True
        with open_sample_scope(f"fixture {fixturedef.argname}"):
            return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if wanted := self.config.getoption("claims_id"):
            chosen = _with_ids(items, wanted)
            self.config.hook.pytest_deselected(items=[i for i in items if i not in chosen])
            items[:] = [item for item in items if item in chosen]
        claims = {item.nodeid: claim for item in items if (claim := claim_of(item))}
        if self.config.getoption("claims_case") is not None and len(claims) != 1:
            raise pytest.UsageError(
                f"A case belongs to one claim, but {len(claims)} are selected. Name its test."
            )
        if claims:
            from statclaims.claiming.records import unrun

            self.unsent = unrun(claims)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if claim := claim_of(item):
            claim.search, claim.raised = None, None
            claim.node = item.nodeid.partition("::")[2]
            claim.replay = self.config.getoption("claims_case")
            claim.closer = self.config.getoption("claims_closer")
        try:
            with ledger.collecting() as item.stash[_ENTRIES], open_sample_scope("teardown"):
                return (yield)
        finally:
            if claim:
                claim.node = claim.replay = claim.closer = claim.runs = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        item.stash[_RUNNING] = True
        try:
            with open_sample_scope():
                return (yield)
        except KeyboardInterrupt as interrupt:
            self._keep_estimate(item, interrupt)
            raise
        finally:
            item.stash[_RUNNING] = False

    def _keep_estimate(self, item: pytest.Item, interrupt: KeyboardInterrupt) -> None:
        """pytest makes no report of a test that Ctrl-C ends, and xdist drops its exception."""
        text = "\n".join(getattr(interrupt, "__notes__", []))
        if text and hasattr(self.config, "workerinput"):
            terminal.say(f"{item.nodeid} was interrupted. {text}")
        if claim := claim_of(item):
            from statclaims.claiming.records import findings

            found = findings(claim, illustrated=False) | ({"message": text} if text else {})
            self.interrupted = item.nodeid, found

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        __tracebackhide__ = True
        claim, subtest = claim_of(item), item.stash.get(_RUNNING, False)
        if claim and subtest and call.excinfo and purpose.current().in_claim:
            from statclaims.claiming.cases import verdict_of

            # A subtest would swallow the failure, and its case would seem to hold.
            if verdict_of(call.excinfo.value) != "skipped":
                raise call.excinfo.value
        # pytest keeps a unittest method's exception to itself until the report is made.
        noted = self._note_replay(item, call)
        report = yield
        if not noted and report.failed and self._note_replay(item, call):
            report.longrepr = item.repr_failure(call.excinfo)  # type: ignore[arg-type]
        message: dict[str, Any] = {}
        if self.unsent:
            message["unrun"], self.unsent = self.unsent, []
        if entries := item.stash.get(_ENTRIES, []):
            message["rates"] = [(entry.false_fail_rate, entry.evidence.exact) for entry in entries]
            if not claim:  # a claim's are in its record
                found = (entry.evidence for entry in entries)
                message["suspicious"] = [(e.quantity, e.note) for e in found if e.suspicious]
            entries.clear()
        if claim and not subtest and call.when != "teardown":
            message["claim"] = self._outcome(item, claim, call)
        if message:
            report.statclaims = json.dumps(message)  # type: ignore[attr-defined]
        return report

    def _note_replay(self, item: pytest.Item, call: pytest.CallInfo[None]) -> bool:
        """End a failure's message with its replay command, if the failure is one of ours."""
        claim, error = claim_of(item), call.excinfo.value if call.excinfo else None
        if error is None or call.when != "call":
            return False
        if claim or isinstance(error, FailedCheck | SimulatorError):
            shares = [entry.evidence.budget for entry in item.stash.get(_ENTRIES, [])]
            error.add_note(f"Replay: {replay_command(item, self.run, claim, shares)}")
        return True

    def _outcome(self, item: pytest.Item, claim: Claim, call: pytest.CallInfo[None]) -> Any:
        """What the search found. The collector squares it with what pytest made of the test."""
        from statclaims.plugin.tracebacks import users_traceback

        error = call.excinfo.value if call.excinfo else None
        if call.when == "setup" and error is None:
            return {}
        search = claim.search if call.when == "call" else None
        case = search.decisive if search else None
        if search and (error is None or error is claim.raised):
            verdict, error = (case.verdict, case.exception) if case else ("holds", error)
        else:
            verdict = "error" if error else "skipped"
        text = "The test's body was not run." if error is None and not search else str(error or "")
        outcome: dict[str, Any] = {
            "verdict": verdict,
            "message": f"{type(error).__name__}: {text}" if verdict == "error" else text,
            "replay": replay_command(item, self.run, claim, paths=self.paths),
        }
        if error and verdict == "error":
            outcome["traceback"] = users_traceback(error, claim.test.__module__)
        if search:
            outcome |= self._findings(item, claim) | {"seconds": call.duration}
        return outcome

    def _findings(self, item: pytest.Item, claim: Claim) -> dict[str, Any]:
        """Pictures and figures run the user's code again, and nothing that it does may count."""
        from statclaims.claiming.records import findings

        if _torn_down(item):
            claim.runs = None
        item.stash[_RUNNING] = True
        try:
            with open_sample_scope():
                return findings(claim, illustrated=self.illustrated)
        except KeyboardInterrupt:  # the run ends, but this verdict has been reached
            item.session.shouldstop = "KeyboardInterrupt"
            return findings(claim, illustrated=False)
        finally:
            item.stash[_RUNNING] = False
            item.stash.get(_ENTRIES, []).clear()


def _torn_down(item: pytest.Item) -> bool:
    """unittest has undone `setUp` by the end of the call, so the test would now be another."""
    from unittest import TestCase

    owner = getattr(item, "cls", None)
    return bool(owner and issubclass(owner, TestCase) and owner.setUp is not TestCase.setUp)


def _with_ids(items: list[pytest.Item], wanted: list[str]) -> set[pytest.Item]:
    from statclaims.claiming.ids import id_of, suggestion

    def lineage(claim: Claim | None) -> list[str]:
        return [claim.id, *lineage(claim.twin_of or claim.part_of)] if claim else []

    lineages = {item: lineage(claim_of(item)) for item in items}
    known = {name for names in lineages.values() for name in names}
    wanted = list(map(id_of, wanted))
    for name in wanted:
        if name not in known:
            hint = suggestion(name, known) or "A report lists the ids."
            raise pytest.UsageError(f"Unknown claim id {name!r}. {hint}")
    # A case belongs to one claim, not to its parts and twins.
    depth = 1 if items and items[0].config.getoption("claims_case") is not None else None
    return {item for item, names in lineages.items() if set(names[:depth]) & set(wanted)}
