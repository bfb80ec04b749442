"""Runs of consecutive replications as flat columns, and the frame that they add up to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from statclaims.errors import SimulatorError, UsageError
from statclaims.simulation.blocks import Block
from statclaims.simulation.outputs import named, with_missing
from statclaims.studies.attempts import Attempt

LARGE_CHUNK = 4096  # rows
NULL_ROWS = 2**16  # a column without errors repeats one such array, and so takes no memory


class Chunk(NamedTuple):
    start: int
    size: int
    columns: dict[str, np.ndarray]  # real numbers, booleans, or objects that are strings or None
    errors: dict[int, str]  # by replication
    notes: Mapping[str, np.ndarray] = {}  # a method's "warning" and "seconds"


def chunk_of(block: Block, attempt: Attempt, who: object) -> Chunk:
    """A lone output is called `value`; a vector `w` becomes `w[0]`, `w[1]`, ..."""
    columns = {}
    for key, rows in named({} if attempt.outputs is None else attempt.outputs).items():
        name = "value" if key is None else str(key)
        if rows.ndim == 1 and rows.dtype.kind in "biuf" and rows.itemsize <= 8:
            columns[name] = rows
            continue
        parts = {".real": rows.real, ".imag": rows.imag} if rows.dtype.kind == "c" else {"": rows}
        for suffix, part in parts.items():
            values = _plain(part, name, who)
            if values.ndim == 1:
                columns[name + suffix] = values
                continue
            for index in np.ndindex(values.shape[1:]):
                columns[f"{name}{list(index)}{suffix}"] = values[:, *index]
    errors = {block.start + place: text for place, text in attempt.errors.items()}
    return Chunk(block.start, block.size, columns, errors, attempt.notes)


def _plain(rows: np.ndarray, name: str, who: object) -> np.ndarray:
    if rows.dtype.kind in "biuf":
        return rows if rows.itemsize <= 8 else rows.astype(float)
    values = rows.astype(object)
    if all(isinstance(value, str | None) for value in values.flat):
        return values
    try:
        return values.astype(float)
    except TypeError, ValueError:
        raise SimulatorError(
            f"{who} returned {values.flat[0]!r} in {name!r}, but a study's columns hold numbers, "
            "booleans or strings. Return the parts that you need as a flat dict."
        ) from None


def covered(chunks: list[Chunk], reps: int) -> np.ndarray:
    """Which of the first `reps` replications the chunks hold."""
    held = np.zeros(reps, bool)
    for chunk in chunks:
        held[chunk.start : chunk.start + chunk.size] = True
    return held


class Gathering:
    """Keeps each condition's chunks. Large ones move at once to their place in a whole column.

    That halves the memory, and fresh memory is much of what a cheap row costs.
    """

    def __init__(self, conditions: int, reps: int) -> None:
        self.chunks: list[list[Chunk]] = [[] for _ in range(conditions)]
        self.reps = reps
        self.whole: dict[str, np.ndarray] = {}

    def keep(self, number: int, chunk: Chunk) -> None:
        start, size = number * self.reps + chunk.start, min(chunk.size, self.reps - chunk.start)
        for name, values in chunk.columns.items() if size >= LARGE_CHUNK else ():
            if name not in self.whole:
                self.whole[name] = np.empty(len(self.chunks) * self.reps, values.dtype)
            if (place := self.whole[name][start : start + size]).dtype == values.dtype:
                place[:] = values[:size]
                chunk.columns[name] = place
        self.chunks[number].append(chunk)


def frame_of(
    table: pd.DataFrame, chunks: list[list[Chunk]], reps: range, whole: Mapping[str, Any] = {}
) -> pd.DataFrame:
    """The replications `reps` of each condition in `table`, from that condition's `chunks`.

    `whole` has a `Gathering`'s columns.
    """
    total = len(table) * len(reps)
    parts: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    notes: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
    errors: dict[int, str] = {}
    for number, own in enumerate(chunks):
        offset = number * len(reps) - reps.start
        for chunk in sorted(own, key=lambda chunk: chunk.start):
            first, end = max(chunk.start, reps.start), min(chunk.start + chunk.size, reps.stop)
            if first >= end:
                continue
            rows = slice(first - chunk.start, end - chunk.start)
            for name, values in chunk.columns.items():
                parts[name].append((offset + first, values[rows]))
            for name, values in chunk.notes.items():
                notes[name].append((offset + first, values[rows]))
            if chunk.errors:
                errors |= {offset + rep: text for rep, text in chunk.errors.items() if rep in reps}
    if notes and "method" in parts:
        raise UsageError("The column 'method' holds the methods' names. Rename that output.")
    if clashes := [name for name in parts if name in table]:
        raise UsageError(
            f"{clashes[0]!r} names both a parameter and an output, and each needs a column. "
            "Rename the output, or leave it out: the parameters are in the frame already."
        )
    failed = np.array(list(errors), np.intp)
    columns = {name: column.array.repeat(len(reps)) for name, column in table.items()}
    columns[own_column("rep", [*table, *parts])] = np.tile(
        np.arange(reps.start, reps.stop), len(table)
    )
    columns |= {
        name: _column(found, total, failed, whole.get(name)) for name, found in parts.items()
    }
    columns[own_column("error", [*table, *parts])] = error_column(errors, total).to_pandas()
    for name, found in notes.items():
        values = np.empty(total, found[0][1].dtype)
        for start, part in found:
            values[start : start + len(part)] = part
        is_text = values.dtype == object
        column = pa.array(values, pa.large_string()).to_pandas() if is_text else values
        columns[own_column(name, [*table, *parts])] = column
    return pd.DataFrame(columns, copy=False)


def own_column(name: str, taken: Any) -> str:
    """The study's own columns give way to a parameter or an output of the same name."""
    return own_column(f"{name}_", taken) if name in taken else name


def error_column(errors: dict[int, str], size: int) -> Any:
    """An Arrow array of `size` strings, null but at the keys of `errors`."""
    if not errors:
        nulls = pa.nulls(min(size, NULL_ROWS), pa.large_string())
        return pa.chunked_array([nulls[: size - start] for start in range(0, size, NULL_ROWS)])
    texts = np.full(size, None)
    texts[list(errors)] = np.array(list(errors.values()), object)
    return pa.array(texts, pa.large_string())


def _column(parts: list[tuple[int, np.ndarray]], total: int, failed: np.ndarray, whole: Any) -> Any:
    dtype = np.result_type(*{part.dtype for _, part in parts})
    values = whole if whole is not None and whole.dtype == dtype else np.empty(total, dtype)
    missing = np.ones(total, bool)
    for start, part in parts:
        if part.base is not values:
            values[start : start + len(part)] = part
        missing[start : start + len(part)] = False
    missing[failed] = True
    if values.dtype == object:
        values[missing] = None
        if len({part.dtype for _, part in parts}) > 1:  # some blocks had no text
            values = with_missing(values)
        return pd.Series(values).infer_objects()
    if not missing.any():
        return values
    values[missing] = np.nan if dtype.kind == "f" else 0
    if dtype.kind == "f":
        return values
    nullable = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
    return nullable(values, missing)
