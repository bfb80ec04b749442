"""A pytest session inside a fork. It seeks verdicts alone, and writes no report."""

import os
import sys
from collections.abc import Generator
from functools import partial
from typing import Any, NamedTuple

import hypothesis
import pytest

from statclaims.claiming.cases import verdict_of
from statclaims.mutation.forks import Channel, has_threads, limit_time, run_forked, timed_out
from statclaims.plugin.observer import claim_of
from statclaims.reports.mutants_record import Outcome

_PASSED = 77  # the exit code of a test's fork; the code under test might itself exit with 0


class Failure(NamedTuple):
    claim: str
    outcome: Outcome
    message: str


class _Unforked(NamedTuple):
    """Sent before a test that runs in its session's own process."""

    test_index: int
    claim: str
    is_last: bool


def ended(claim: str, code: int) -> Failure:
    return Failure(claim, "time-out" if timed_out(code) else "error", f"It ended with code {code}.")


def first_failure(messages: list[Any]) -> Failure | None:
    return next((message for message in messages if isinstance(message, Failure)), None)


def name_of(item: pytest.Item) -> str:
    claim = claim_of(item)
    return claim.id if claim else item.nodeid


class Session:
    """A pytest plugin, which stops at the first test that fails, and sends a `Failure`.

    Each test gets a fork of its own. So its outcome does not depend on which others ran, and no
    cache or shared fixture hides a line from it. If importing the tests starts threads, which a
    fork would wait for in vain, each test gets a whole session instead.
    """

    def __init__(self, channel: Channel, seed: int) -> None:
        self.channel, self.seed = channel, seed
        self.directory, self.start_index = os.getcwd(), 0

    def run(self, paths: list[str], *options: str) -> int:
        scratch = self.channel.folder
        sys.path.insert(0, os.getcwd())  # as `python -m pytest` does
        arguments = [
            *(f"./{os.path.relpath(path)}" for path in paths),  # pytest refuses a "[" in a path
            *("--claims-profile=quick", f"--claims-seed={self.seed}"),
            # Workers would import the code as it is on disk, and so would pytest's rewriter.
            *("--claims-jobs=1", "--claims-scheduler=", "-o", "claims_scheduler=", "-n0"),
            *("--assert=plain", "--claims-report=", "-o", "claims_report=", "--junit-xml="),
            *("-o", f"cache_dir={scratch / 'cache'}", f"--basetemp={scratch / 'tmp'}"),
            *("-q", "--no-header", *options),
        ]
        while True:
            message_count = len(self.channel.received())
            code = run_forked(partial(self.run_pytest, arguments))
            messages = self.channel.received()[message_count:]
            test = next((message for message in messages if isinstance(message, _Unforked)), None)
            if test is None:
                if code < 0:
                    self.channel.send(ended(os.path.relpath(paths[0]), code))
                return code
            if code != _PASSED:
                self.channel.send(ended(test.claim, code))
            if code != _PASSED or test.is_last:
                return pytest.ExitCode.OK
            self.start_index = test.test_index + 1

    def run_pytest(self, arguments: list[str]) -> int:
        return int(pytest.main(arguments, plugins=[self]))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        test: Any = getattr(item, "function", None)
        if claim := claim_of(item):
            claim.hurried = True
        elif hypothesis.is_hypothesis_test(test):  # a seed also turns its database off
            hypothesis.seed(self.seed)(test)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("a test file could not be collected")
        limit_time(0)
        items = self.choose(session.items)[self.start_index :]
        if items and has_threads():
            self.channel.send(_Unforked(self.start_index, name_of(items[0]), len(items) == 1))
            os._exit(self.run_test(items[0]))
        for item in items:
            if (code := run_forked(partial(self.run_test, item))) != _PASSED:
                # Unless it crashed, the fork has sent a better one already.
                self.channel.send(ended(name_of(item), code))
                break
        return True

    def choose(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """The tests to run, in order."""
        return items

    def run_test(self, item: pytest.Item) -> int:
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return 1 if item.session.testsfailed else _PASSED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed:
            self.channel.send(Failure(name_of(item), _outcome(item, call), report.longreprtext))
        return report


def _outcome(item: pytest.Item, call: pytest.CallInfo[None]) -> Outcome:
    error, claim = call.excinfo.value if call.excinfo else None, claim_of(item)
    verdict = verdict_of(error) if error and call.when == "call" else "error"
    if claim and claim.search and error and error is claim.raised:
        case = claim.search.decisive
        if case is None:
            return "twin held"
        verdict = case.verdict
    return verdict if verdict == "refuted" or verdict == "undecided" else "error"
