"""Sharing out blocks. A wave is what workers get at once; a task is one worker's part of it."""

import heapq
import math
from collections.abc import Iterator

from statclaims.simulation.blocks import Block

LONGEST_WAVE = 1.0  # seconds; it bounds the work that an early verdict can waste
LONGEST_TASK = 0.25  # seconds; shorter tasks even out workers of different speeds
BLOCKS_PER_WORKER = 128  # in one wave; it bounds the memory of results in flight
ENOUGH_BLOCKS = 8  # for each worker; with this many, an odd one out hardly delays the wave
AIM = 0.95  # of the forecast, since a verdict may come a little early
OVERSHOOT = 1.5  # times the forecast, at most, to give every worker a block
GROWTH = 40  # times the work so far, which is all that the forecast rests on


def next_wave(
    blocks: Iterator[Block], workers: int, *, left: float, spent: float, row_seconds: float
) -> list[Block]:
    """The next blocks, given the seconds of work that are `left` and were `spent`."""
    seconds = min(AIM * left, GROWTH * spent, LONGEST_WAVE * workers)
    wave, total = [], 0.0
    for block in blocks:
        wave.append(block)
        total += block.size * row_seconds
        even = len(wave) % workers == 0 or len(wave) >= ENOUGH_BLOCKS * workers
        full = len(wave) >= BLOCKS_PER_WORKER * workers
        if (total >= seconds and even) or total >= OVERSHOOT * left or full:
            break
    return wave


def as_tasks(wave: list[Block], workers: int, seconds: float) -> list[list[Block]]:
    """Tasks with about as many rows each, for a wave of this much work."""
    count = workers * max(1, math.ceil(seconds / workers / LONGEST_TASK))
    tasks: list[tuple[int, int, list[Block]]] = [(0, i, []) for i in range(count)]
    for block in sorted(wave, key=lambda block: -block.size):
        rows, i, task = tasks[0]
        heapq.heapreplace(tasks, (rows + block.size, i, [*task, block]))
    return [sorted(task) for _, _, task in tasks if task]
