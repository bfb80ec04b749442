"""Tells whoever is waiting how far a long run has come, and how long it will take."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from statclaims import terminal
from statclaims.config import PROFILES, current
from statclaims.evidence import round_up

DELAY = 3.0  # seconds before anything is shown
TICK = 0.5
LONG_WAIT = 60.0  # seconds; a longer forecast is said in words, even in a log
REPEAT = 30.0  # seconds between such lines, where there is no bar
TIMED_SECONDS = 1.0  # a run that is younger has shown only what its first calls cost
SETTLED_ROWS = 64  # after which the pace so far is a better guide than the first call
START_UP = 15.0  # seconds after a handover, in which the pace so far is mostly that of starting
USUAL_ROWS = 40  # over the squared resolution in standard deviations: what a true claim takes


class Progress:
    """The clock of one claim, or of one assertion or study outside a claim."""

    def __init__(self, subject: object, *, cases: int = 1, cure: bool = True) -> None:
        self.subject, self.cases = subject, cases
        self.budgeted, self.cure = current().budget is not None, cure
        self.started = self._case_started = self._part_started = time.monotonic()
        self.cases_done = 0
        self._counters: tuple[Callable[[], float], Callable[[], float | None]] | None = None
        self._usual_rows = USUAL_ROWS / PROFILES[current().profile].share ** 2
        self._probe_seconds = 0.0
        self._handover = -math.inf, math.inf  # when it was, and the pace before it
        self._next_line = 0.0
        self._bar: Any = None

    def next_case(self) -> None:
        self.cases_done += 1
        self._case_started = time.monotonic()

    def begin(self) -> None:
        self._counters, self._part_started = None, time.monotonic()
        self._handover = -math.inf, math.inf

    def follow(self, rows_done: Callable[[], float], rows_left: Callable[[], float | None]) -> None:
        """Watch a run that has made its first call. `rows_left` is None until it can tell."""
        self._probe_seconds = time.monotonic() - self._part_started
        self._counters = rows_done, rows_left

    def _forecast(self, now: float) -> tuple[float, float, float] | None:
        """The rows done and in all for the present run, and the seconds left for everything."""
        if (counters := self._counters) is None:
            return None
        done, left = counters[0](), counters[1]()
        left = self._usual_rows if left is None else left
        pace = (now - self._part_started) / done if done else math.inf
        if done < SETTLED_ROWS:  # workers may be starting
            pace = min(pace, self._probe_seconds)
        if now - self._handover[0] < START_UP:
            pace = min(pace, self._handover[1])
        if now - self._part_started < min(TIMED_SECONDS, DELAY):
            pace = 0
        this_case = now - self._case_started + left * pace
        earlier = self._case_started - self.started
        later = 0 if self.budgeted else max(self.cases - self.cases_done - 1, 0)
        return (
            done,
            max(done + left, 1),
            left * pace + later * (earlier + this_case) / (self.cases_done + 1),
        )

    def show(self) -> None:
        now = time.monotonic()
        if not terminal.stream():  # as under pythonw
            return
        if now - self.started < DELAY or (forecast := self._forecast(now)) is None:
            return
        done, total, seconds = forecast
        stream = terminal.stream()
        case = f"case {self.cases_done + 1} of {self.cases}, " if self.cases > 1 else ""
        # A bar would write over pytest's own line.
        watched = not terminal.uncaptured and ("ipykernel" in sys.modules or stream.isatty())
        if (seconds >= LONG_WAIT or self._next_line) and now >= self._next_line:
            line = (
                f"statclaims: {self.subject}: {case}{done:,.0f} of about {round_up(total):,.0f} "
                f"replications. At this pace it needs another {_duration(seconds)}."
            )
            if self.cure and not self.budgeted and not self._next_line:
                line += (
                    ' For a coarser verdict sooner, at the same error rates, give it budget="30s" '
                    "(in @sc.claim or sc.settings), or run pytest --claims-budget=30s."
                )
            self._next_line = float("inf") if watched else now + REPEAT
            terminal.say(line)
        if watched:
            from tqdm import tqdm

            if self._bar is None:
                layout = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt}{postfix}"
                self._bar = tqdm(file=stream, unit_scale=True, leave=False, bar_format=layout)
            self._bar.n, self._bar.total = done, max(total, 1)
            self._bar.set_description_str(str(self.subject)[:40], refresh=False)
            self._bar.set_postfix_str(f"{case}{_duration(seconds)} left")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


class _Ticker:
    """One thread shows all progress, since a simulator's call may last longer than `DELAY`."""

    def __init__(self) -> None:
        self.watched: list[Progress] = []
        self.lock = threading.Lock()
        self.thread: threading.Thread | None = None

    def add(self, progress: Progress) -> None:
        with self.lock:
            self.watched.append(progress)
            if not (self.thread and self.thread.is_alive()):
                self.thread = threading.Thread(target=self._run, name="statclaims", daemon=True)
                self.thread.start()

    def remove(self, progress: Progress) -> None:
        with self.lock:
            self.watched.remove(progress)
            progress.close()

    def _run(self) -> None:
        while True:
            time.sleep(TICK)
            with self.lock:
                if not self.watched:
                    self.thread = None
                    return
                for progress in self.watched:
                    progress.show()


_ticker = _Ticker()
_outer: ContextVar[Progress | None] = ContextVar("progress", default=None)


def handing_over(row_seconds: float) -> None:
    """Workers may be started now, for a run that has had this pace."""
    if progress := _outer.get():
        progress._handover = time.monotonic(), row_seconds


@contextmanager
def watching(subject: object, **options: Any) -> Iterator[Progress]:
    """The progress of the claim that is running, or else a new one."""
    if progress := _outer.get():
        progress.begin()
        yield progress
        return
    progress = Progress(subject, **options)
    token = _outer.set(progress)
    _ticker.add(progress)
    try:
        yield progress
    finally:
        _ticker.remove(progress)
        _outer.reset(token)
