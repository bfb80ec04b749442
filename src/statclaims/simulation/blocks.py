"""Blocks: the runs of rows that share a stream, and the calls in which each is drawn.

Sizes follow from the simulator and the seed, never from timing or workers. Stored studies depend
on them, so a change here needs a new store format.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from statclaims.simulation.calls import Call
from statclaims.simulation.recording import Recorder

ARRAY_SIZE = 2**16  # numbers in a call's largest array: it stays in cache and bounds memory
DRAWS_PER_CALL = 2**21  # in all, for simulators that draw step by step
DRAWS_PER_BLOCK = 2**20  # smaller calls are joined up to this, to spread a block's own cost
HIDDEN_DRAW_ROWS = 512  # rows per block where `rng.spawn` or another library hides the draws
SINGLE_ROWS = 256  # rows per block of a one-at-a-time simulator
GROWTH = 12  # a block adds one part in this many, which bounds the work done past a verdict
FIRST_SINGLE_ROWS, FIRST_BATCHED_ROWS = 4, 16  # small, so that a gross error is refuted early
WORTHWHILE_ROWS = 2048  # from here on, a cheap batched call costs its rows and little more


class Block(NamedTuple):
    number: int
    start: int
    size: int


def schedule(cap: int, *, batched: bool, thrifty: bool = False) -> Iterator[Block]:
    """Blocks of at most `cap` rows.

    A batched simulator pays for each call, so its first blocks grow fast: fourfold to 256 rows,
    and then twofold. They do not if it is `thrifty`, as under a budget, where rows cost most.
    """
    number = start = 0
    while True:
        least = FIRST_BATCHED_ROWS if batched else FIRST_SINGLE_ROWS
        if batched and not thrifty:
            least = min(max(3 * start, least) if start < 256 else start, WORTHWHILE_ROWS)
        size = min(max(least, start // GROWTH), cap)
        yield Block(number, start, size)
        number, start = number + 1, start + size


def call_sizes(rows: int, batch: int) -> list[int]:
    """A block's calls: as few as can be, and of about equal size."""
    calls = -(-rows // batch)
    return [(rows + i) // calls for i in range(calls)]


def draws_per_row(probe: Recorder, rows: int) -> float:
    return max(sum(math.prod(draw.shape) for draw in probe.draws), probe.words, 1) / rows


def largest_sizes(call: Call, probe: Recorder, rows: int, row_size: int) -> tuple[int, int]:
    """The most rows in a call and in a block, given what a call for `rows` rows drew."""
    batch = cap = 2 * ARRAY_SIZE // max(row_size, 1)
    if not call.batched:
        batch = cap = min(cap, SINGLE_ROWS)
    else:
        sizes = [math.prod(draw.shape) for draw in probe.draws]
        largest = max(*sizes, probe.words - sum(sizes), 1) / rows
        total = draws_per_row(probe, rows)
        batch = int(min(cap, ARRAY_SIZE / largest, DRAWS_PER_CALL / total))
        cap = int(min(cap, DRAWS_PER_BLOCK / total))
        if probe.spawned or ("integers", ()) in probe.draws or probe.words < rows:
            batch = cap = min(batch, HIDDEN_DRAW_ROWS)
    batch = max(batch, 2)
    if call.block and call.block < batch:  # its rows cost more than their draws show
        return call.block, call.block
    return batch, max(batch, cap)
