"""Telling which of a simulator's outputs are running times, by slowing it down.

A call is repeated on one stream, and every other run is held up at each reading of a clock, until
the gap since the last reading is longer than in any run before. A running time must then set a new
record, whatever its unit and however busy the machine. An output that varies at random does so
every time with a chance of 1/(2ᴿ·R!) in R rounds. One that only ever grows, as a counter does,
fails to fall back.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from statclaims.simulation.outputs import Outputs, named

ROUNDS = 8  # for a chance of 1e-7
GROWTH = 1.1  # of a gap in each round, so that a long time passes its own rounding too
MOST_PAUSES = 8  # of full length in one run; more readings than this share them
_CLOCKS = {
    *("datetime.now", "datetime.utcnow", "getrusage", "times"),
    *(
        name + unit
        for name in ("time", "perf_counter", "monotonic", "process_time", "thread_time")
        for unit in ("", "_ns")
    ),
}

Draw = Callable[[], Outputs | None]


def running_times(draw: Draw, pause: float) -> dict[Any, np.ndarray]:
    """For each output, which components are running times that `pause` seconds more will move."""
    gaps: Any = None
    record: Any = None
    rises: Any = True
    falls: Any = False
    for _ in range(ROUNDS):
        outputs, own = _watched(draw)
        if outputs is None or not len(own) or (gaps is not None and own.shape != gaps.shape):
            return {}
        gaps = own if gaps is None else np.maximum(gaps, own)
        slowed, gaps = _watched(draw, GROWTH * gaps + pause * min(1, MOST_PAUSES / len(gaps)))
        if slowed is None or gaps.shape != own.shape:
            return {}
        plain, longer = _flat(outputs), _flat(slowed)
        record = plain if record is None else record
        if not plain.shape == longer.shape == record.shape:
            return {}
        falls |= plain < record
        rises &= longer > np.maximum(record, plain)
        record = longer
        if not rises.all(axis=0).any():
            return {}
    found, masks = rises.all(axis=0) & falls.any(axis=0), {}
    for name, rows in _numeric(outputs).items():
        mask, found = np.split(found, [rows[0].size])
        if mask.any():
            masks[name] = mask.reshape(rows.shape[1:])
    return masks


def _numeric(outputs: Any) -> dict[Any, np.ndarray]:
    return {name: rows for name, rows in named(outputs).items() if rows.dtype.kind in "iuf"}


def _flat(outputs: Outputs) -> np.ndarray:
    """The numbers, as (rows, components)."""
    parts = [rows.reshape(len(rows), -1) for rows in _numeric(outputs).values()]
    return np.hstack(parts, dtype=float) if parts else np.empty((1, 0))


def _now() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def _watched(draw: Draw, least: np.ndarray | None = None) -> tuple[Outputs | None, np.ndarray]:
    """The outputs, and the most wall and CPU time that passed between readings of a clock.

    Each gap is made to last `least` or more.
    """
    before: list[np.ndarray] = []
    after: list[np.ndarray] = []

    def watch(frame: Any, event: str, function: Any) -> None:
        if event[:2] != "c_" or function.__qualname__ not in _CLOCKS:
            return
        if frame.f_globals.get("__package__") == __package__:  # timing a method
            return
        if event != "c_call":
            after.append(_now())
            return
        if least is not None and 0 < len(after) <= len(least):
            while (_now() < after[-1] + least[len(after) - 1]).any():
                pass
        before.append(_now())

    profiler = sys.getprofile()
    sys.setprofile(watch)
    try:
        outputs = draw()
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
        getattr(profiler, "enable", lambda: None)()  # cProfile's is set from C
    return outputs, np.subtract(after[1:], before[:-1])
