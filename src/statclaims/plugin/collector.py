"""The plugin's part in the main process: it gathers the results record and hands it on."""

import json
import logging
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import pytest

from statclaims.errors import UsageError
from statclaims.plugin.observer import Observer
from statclaims.plugin.outcomes import Outcome, reason
from statclaims.reports import record


class Collector:
    def __init__(self, observer: Observer, folder: Path | None, syllabus: Path | None) -> None:
        self.observer, self.config, self.run = observer, observer.config, observer.run
        self.folder = folder
        self.started = time.time()
        self.claims: dict[str, Any] = {}
        self.outcomes: dict[str, Outcome] = defaultdict(Outcome)
        self.broken_files: list[pytest.CollectReport] = []
        self.alarm = {"bound": 0.0, "assertions": 0, "nominal": 0}
        self.syllabus: list[record.Slide] = []
        self.results: record.Results | None = None
        self.closing: tuple[str, bool] | None = None
        self.test_notes: list[tuple[str, str]] = []  # of suspicious checks outside claims
        if folder:
            from statclaims.plugin.syllabus import read_syllabus
            from statclaims.reports.files import check_writable

            try:
                check_writable(folder)
                self.syllabus = read_syllabus(syllabus) if syllabus else []
            except UsageError as error:
                raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["claims_seed"] = str(self.run.seed)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.broken_files.append(report)

    def pytest_collection_finish(self) -> None:
        """Without xdist the claims are known now, even if none gets to run."""
        self._expect(self.observer.unsent)

    def _expect(self, claims: list[Any]) -> None:
        for claim in claims:
            self.claims.setdefault(claim["node"], claim)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        message = json.loads(getattr(report, "statclaims", "{}"))
        self._expect(message.get("unrun", []))
        for rate, exact in message.get("rates", []):
            self.alarm["bound"] = min(self.alarm["bound"] + rate, 1.0)
            self.alarm["assertions"] += 1
            self.alarm["nominal"] += not exact
        for quantity, note in message.get("suspicious", []):
            self.test_notes.append((report.nodeid, f"{quantity}: {note}"))
        if "claim" in message or not report.passed:
            self.outcomes[report.nodeid].add(report, message.get("claim"))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        idle = self.config.option.collectonly or exitstatus == pytest.ExitCode.USAGE_ERROR
        if idle or not (self.claims or self.alarm["assertions"] or self.folder):
            return
        self.results = self._record()
        if self.folder:
            from statclaims.reports.coverage import describe_unknown_sources
            from statclaims.reports.files import write_report

            for warning in describe_unknown_sources(self.syllabus, self.results["claims"]):
                logging.getLogger("statclaims").warning(warning)
            try:
                write_report(self.results, self.folder)
                self.closing = f"Report: {self.folder / 'index.html'}", False
            except (OSError, UsageError) as error:
                self.closing = f"The report could not be written: {error}", True
                session.exitstatus = exitstatus or pytest.ExitCode.INTERNAL_ERROR

    def _record(self) -> record.Results:
        from statclaims.plugin.environment import environment

        if (cut := self.observer.interrupted) and cut[0] in self.claims:
            self.claims[cut[0]] |= cut[1]
        claims = [self.outcomes[node].applied_to(claim) for node, claim in self.claims.items()]
        # A file that was not collected may hold claims, and they must not just go missing.
        for report in self.broken_files if self.folder else []:
            node, verdict = report.nodeid, "error" if report.failed else "skipped"
            entry: Any = record.blank_claim(node, f"The claims in {node}.", node)
            claims.append(
                entry | {"topic": "Not collected", "verdict": verdict, "message": reason(report)}
            )
        claims = self.observer.paths.hide(claims)
        record.separate_ids(claims)
        bare: record.Environment = {"versions": {}, "commit": None, "platform": ""}
        return {
            "format": record.FORMAT,
            "seed": cast(int, self.run.seed),
            "profile": self.run.profile,
            "started": datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds"),
            "seconds": round(time.time() - self.started, 2),
            "false_alarm": cast(Any, self.alarm),
            "environment": environment(self.config.rootpath) if self.folder else bare,
            "syllabus": self.syllabus,
            "claims": claims,
        }

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.results is None:
            return
        from statclaims.reports.terminal import case_lines, closing_lines

        terminalreporter.section("claims")
        verbose = self.config.get_verbosity() > 0
        lines = closing_lines(self.results, verbose=verbose, test_notes=self.test_notes)
        if self.config.getoption("claims_case") and len(self.results["claims"]) == 1:
            lines = case_lines(self.results)
        for line, unexpected in [*lines, *([self.closing] if self.closing else [])]:
            terminalreporter.line(line, red=unexpected)
