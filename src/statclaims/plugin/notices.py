"""Gets what the harness has to say past pytest, which hides a passing test's log and output."""

import logging
import os
import sys
import warnings
from functools import partial

import pytest

from statclaims import terminal


class _ToSummary(logging.Handler):
    def __init__(self, config: pytest.Config) -> None:
        super().__init__(logging.WARNING)
        self.config = config

    def emit(self, record: logging.LogRecord) -> None:
        """It goes round the warning filters, so `-W error` cannot fail a test with it."""
        text = UserWarning(record.getMessage())
        message = warnings.WarningMessage(text, UserWarning, "statclaims", 0, line="")
        self.config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": message, "when": "runtest", "nodeid": "", "location": None}
        )


def show_notices(config: pytest.Config) -> None:
    log, handler = logging.getLogger("statclaims"), _ToSummary(config)
    log.addHandler(handler)
    config.add_cleanup(lambda: log.removeHandler(handler))
    if stderr := sys.__stderr__:  # capture is off for now, in xdist's workers too
        real = os.fdopen(os.dup(stderr.fileno()), "w", encoding=stderr.encoding)
        terminal.uncaptured.append(real)
        config.add_cleanup(real.close)
        config.add_cleanup(partial(terminal.uncaptured.remove, real))
