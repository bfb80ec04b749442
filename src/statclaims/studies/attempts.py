"""Drawing blocks from a simulator whose replications may raise."""

import bisect
import itertools
import re
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from statclaims.errors import SimulatorError
from statclaims.simulation.blocks import Block, call_sizes
from statclaims.simulation.calls import Call
from statclaims.simulation.outputs import Outputs, concatenate, each, take


class Attempt(NamedTuple):
    outputs: Outputs | None  # zeros where a replication failed, or None if all did
    errors: dict[int, str]  # by place in the block
    notes: dict[str, np.ndarray]  # a method's "warning" and "seconds", which failed rows have too


def attempt(call: Call, rng: Generator, reps: int, batch: int) -> Attempt:
    """The rows that `Source.draw` gives on this stream, with exceptions as values."""
    errors: dict[int, str] = {}

    def note(rows: range, error: Exception | None) -> None:
        errors.update(dict.fromkeys(rows, message(error)))

    parts = call.run(rng, call_sizes(reps, batch), note)
    outputs = concatenate(parts) if len(parts) > 1 else next(iter(parts), None)
    return Attempt(with_gaps(outputs, errors, reps), errors, {})


def with_gaps(outputs: Outputs | None, errors: dict[int, str], reps: int) -> Outputs | None:
    if outputs is None or not errors:
        return outputs
    succeeded = np.ones(reps, bool)
    succeeded[list(errors)] = False

    def spread(kept: np.ndarray) -> np.ndarray:
        full = np.full((reps, *kept.shape[1:]), None if kept.dtype == object else 0, kept.dtype)
        full[succeeded] = kept
        return full

    return each(outputs, spread)


def repeat_call(
    call: Call, rng: Generator, block: Block, batch: int, rep: int
) -> tuple[Block, Outputs]:
    """The call of `block` that gives replication `rep`, after those before it. It may raise."""
    sizes = call_sizes(block.size, batch if call.batched else 1)
    ends = list(itertools.accumulate(sizes))
    last = bisect.bisect_right(ends, rep - block.start)

    def raise_last(rows: range, error: Exception | None) -> None:
        if rows.stop == ends[last]:
            raise error or SimulatorError(f"{call} returned None.")

    outputs = call.run(rng, sizes[: last + 1], raise_last)[-1]
    rows = Block(block.number, block.start + ends[last] - sizes[last], sizes[last])
    return rows, take(outputs, slice(-rows.size, None))


def message(error: Exception | None) -> str:
    """An exception or a warning, as the frame shows it."""
    if error is None:
        return "None was returned"
    if isinstance(error, MemoryError):  # the machine's failure, which a store must not keep
        raise error
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", f"{type(error).__name__}: {error}")
    return text.removesuffix(": ").encode(errors="backslashreplace").decode()
