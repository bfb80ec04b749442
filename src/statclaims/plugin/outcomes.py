"""Squaring a claim's verdict with pytest's, so that a report fails a claim exactly when it does."""

import re
from typing import Any

import pytest

from statclaims.reports.record import Claim, failed

# A traceback reaches a file outside the project by climbing from the working folder.
_CLIMB = re.compile(r"^(?:\.\.[/\\])+(?:[^:\n]*[/\\])?", re.MULTILINE)


class Outcome:
    """What the reports of one test say: those of its setup, subtests, call and teardown."""

    def __init__(self) -> None:
        self.findings: dict[str, Any] = {}
        self.failure: str | None = None
        self.excuse: str | None = None

    def add(self, report: pytest.TestReport, findings: dict[str, Any] | None) -> None:
        """`findings` come only with the test's own setup and call."""
        if report.when == "setup":  # a plugin may run a test again
            self.failure = self.excuse = None
        if findings is not None:
            self.findings = findings
        if report.failed and self.failure is None:
            self.failure = reason(report)
        elif report.skipped and findings is not None:
            expected = getattr(report, "wasxfail", None)
            self.excuse = reason(report) if expected is None else f"Expected to fail. {expected}"

    def applied_to(self, unrun: Claim) -> Claim:
        claim: Any = {**unrun, **self.findings}
        if self.failure is not None:
            if not failed(claim):
                claim.update(verdict="error", message=self.failure)
        elif self.excuse is not None:
            claim.update(verdict="skipped", message=self.excuse.strip(), traceback="")
        elif failed(claim):
            passed = "Something outside the claim caught its failure, so pytest passed it."
            claim.update(verdict="skipped", message=f"{passed}\n{claim['message']}")
        return claim


def reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    return _CLIMB.sub("", report.longreprtext)
