"""What a simulator returns, made regular: an array or a dict of arrays, one row a replication."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator

from statclaims.errors import SimulatorError
from statclaims.simulation import global_generators
from statclaims.simulation.labels import in_order, is_labelled, same_replications, usual_order
from statclaims.simulation.narrow import as_numpy, is_foreign, keeping_precision

Outputs = np.ndarray | dict[str, np.ndarray]
Layout = dict[str | None, tuple[int, ...]]

_SCALARS = frozenset({bool, int, float, str, np.bool, np.int64, np.float64})
_NUMBERS = _SCALARS - {str}
_NUMBER_CODES = "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]
PILOT_CALLS = 16  # two labels in random order keep one order this long once in 30,000 times


def named(outputs: Outputs) -> Mapping[Any, np.ndarray]:
    """The outputs by name; a lone array's is None."""
    return outputs if isinstance(outputs, dict) else {None: outputs}


def each(outputs: Outputs, function: Callable[[np.ndarray], np.ndarray]) -> Outputs:
    if isinstance(outputs, dict):
        return {name: function(rows) for name, rows in outputs.items()}
    return function(outputs)


def take(outputs: Outputs, index: Any) -> Outputs:
    return each(outputs, lambda rows: rows[index])


def count_rows(outputs: Outputs) -> int:
    return len(next(iter(named(outputs).values())))


def concatenate(blocks: Sequence[Any]) -> Outputs:
    if isinstance(blocks[0], dict):
        return {name: _joined([block[name] for block in blocks]) for name in blocks[0]}
    return _joined(blocks)


def _joined(blocks: Sequence[np.ndarray]) -> np.ndarray:
    kinds = {block.dtype.kind for block in blocks}
    if len(kinds) > 1 and kinds & {"U", "O"}:
        return with_missing(np.concatenate(blocks, dtype=object))
    return keeping_precision(np.concatenate(blocks), blocks)


def layout_of(outputs: Outputs) -> Layout:
    return {name: rows.shape[1:] for name, rows in named(outputs).items()}


def _fields(result: Any) -> Mapping[Any, Any] | None:
    """The named parts of a dict, a named tuple or a DataFrame."""
    if isinstance(result, Mapping):
        return result
    if isinstance(result, tuple) and hasattr(result, "_fields"):
        return {name: getattr(result, name) for name in result._fields}
    if not hasattr(type(result), "columns"):
        return None
    if len(set(result.columns)) < len(result.columns):
        raise SimulatorError(
            f"A simulator returned the columns {list(result.columns)}. Give each its own name."
        )
    return {name: result[name] for name in result.columns}


class Pilot:
    """Calls on fixed streams, made only if a block leaves an output's labels or shape open."""

    def __init__(self, function: Callable[..., Any], params: dict[str, Any], batched: bool) -> None:
        self._function, self._params, self._batched = function, params, batched
        self._results: list[Mapping[Any, Any]] = []

    @property
    def consulted(self) -> bool:
        """It has been, if any output has labels."""
        return bool(self._results)

    def examples(self, name: Any) -> Iterator[Any]:
        """Rows of one output, or whole batches of it if they are DataFrames."""
        for number in range(PILOT_CALLS):
            if number == len(self._results):
                self._results.append(self._call(Generator(SFC64(number))))
            part: Any = self._results[number].get(name)
            in_rows = self._batched and isinstance(part, list | tuple | np.ndarray)
            yield from part if in_rows else [part]

    def _call(self, rng: Generator) -> Mapping[Any, Any]:
        try:
            with global_generators.LOCK, global_generators.preserving():
                global_generators.seed(global_generators.seeds_for(rng))
                result = self._function(rng, *[2] * self._batched, **self._params)
        except Exception:  # a failure is reported where it meets a real row
            return {}
        return _fields(result) or {None: result}


def regular(result: Any, reps: int, who: object) -> Outputs:
    """A copy of what `who` returned for `reps` replications, checked to have that many rows."""
    if _is_regular(result, reps):
        return result.copy("K")
    if type(result) is dict and result and all(_is_regular(x, reps) for x in result.values()):
        return {name: rows.copy("K") for name, rows in result.items()}
    fields = _fields(result)
    if result is None or (fields is not None and not fields):
        raise SimulatorError(f"{who} returned {result!r}. Return an array or a dict of arrays.")
    parts = same_replications(fields or {None: result}, reps, who)
    outputs = {name: _rows(part, reps, who, name) for name, part in parts.items()}
    return outputs[None] if fields is None else outputs


def _is_regular(rows: Any, reps: int) -> bool:
    plain = type(rows) is np.ndarray and rows.dtype.char in _NUMBER_CODES
    return plain and rows.shape[:1] == (reps,) and rows.dtype.isbuiltin == 1


def _rows(result: Any, reps: int, who: object, name: Any) -> np.ndarray:
    place = "" if name is None else f" in {name!r}"
    result = fill_masked(result)
    if isinstance(result, list | tuple) and not _SCALARS.issuperset(map(type, result)):
        result = _gaps_shaped(_aligned(list(map(as_numpy, result)), who, name), who, name)
    elif is_labelled(result) and result.ndim == 2:
        [result] = _aligned([result], who, name, first_axis=1)
    try:
        rows = as_numpy(result if is_foreign(result) else np.array(result))
    except ValueError as error:
        raise SimulatorError(
            f"{who} returned rows of different shapes{place}. Give every replication the same "
            "shape, and return several outputs as a dict."
        ) from error
    if rows.shape[:1] != (reps,):
        raise SimulatorError(
            f"{who} returned shape {rows.shape}{place} for reps={reps}, but needs one row per "
            "replication. Draw with size=(reps, n), reduce with axis=1, and return several "
            "outputs as a dict."
        )
    if isinstance(result, list):
        rows = keeping_precision(rows, result)
    # NumPy spells out a NaN beside text, and cuts short the members of a text enumeration.
    if rows.dtype.kind == "U" and ((rows == "nan").any() or _holds_enum(result)):
        rows = np.array(result, object)
    return with_missing(rows) if rows.dtype == object else rows


def fill_masked(value: Any) -> Any:
    """Return `value` with NaN or None for its masked entries, at any depth of lists and tuples."""
    if isinstance(value, list | tuple):
        return value if _SCALARS.issuperset(map(type, value)) else list(map(fill_masked, value))
    if type(value) is np.ndarray or not isinstance(value, np.ma.MaskedArray):
        return value
    if not np.ma.is_masked(value):
        return value.data
    if value.ndim == 0:
        return None
    if value.dtype.kind in "fc":
        return value.filled(np.nan)
    return np.where(value.mask, np.array(None), value.data.astype(object))


def _holds_enum(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return not _SCALARS.issuperset(map(type, result)) and any(map(_holds_enum, result))
    return isinstance(result, Enum)


def _examples(who: Any, name: Any) -> Iterator[Any]:
    if hasattr(who, "pilot"):  # a `map` has none
        yield from who.pilot.examples(name)


def _aligned(items: Sequence[Any], who: object, name: Any, first_axis: int = 0) -> Sequence[Any]:
    first = next(filter(is_labelled, items), None)
    if first is None:
        return items

    def alike(item: Any) -> bool:
        return is_labelled(item) and item.ndim == first.ndim

    what = f"{who} returned {'a row' if name is None else repr(name)}"
    for axis in range(first_axis, first.ndim):
        labels = usual_order(filter(alike, _examples(who, name)), axis)
        labels = usual_order(filter(alike, items), axis) if labels is None else labels
        items = [in_order(item, labels, axis, what) if alike(item) else item for item in items]
    return items


def _gaps_shaped(items: Sequence[Any], who: object, name: Any) -> Sequence[Any]:
    """Where None stands for a whole vector, a vector of None."""
    if not any(item is None for item in items):
        return items
    present = (item for item in itertools.chain(items, _examples(who, name)) if item is not None)
    gap = np.full(next(map(np.shape, present), ()), None)
    return [gap if item is None else item for item in items] if gap.ndim else items


def with_missing(values: np.ndarray) -> np.ndarray:
    """Objects as text with None in the gaps, or as numbers with NaN, if they are either."""
    missing = np.fromiter(map(is_missing, values.flat), bool, values.size).reshape(values.shape)
    kinds = set(map(type, values[~missing]))
    if not all(issubclass(kind, str | Number | np.bool) for kind in kinds):
        return values
    if any(issubclass(kind, str) for kind in kinds):
        texts = np.fromiter(map(_text, values.flat), object, values.size).reshape(values.shape)
        return np.where(missing, np.array(None), texts)
    if not missing.any():
        return values
    is_complex = any(issubclass(kind, complex | np.complexfloating) for kind in kinds)
    return np.where(missing, np.nan, values).astype(complex if is_complex else float)


def _text(value: Any) -> str:
    return str.__str__(value) if isinstance(value, str) else str(value)  # an enumeration's value


def is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "MaskedConstant")


def snapshot(row: Any) -> Any:
    """One replication's result, safe from a simulator that reuses its arrays."""
    if type(row) in _SCALARS:
        return row
    if type(row) is dict and _SCALARS.issuperset(map(type, row.values())):
        return row.copy()
    if (fields := _fields(row)) is not None:
        return {name: snapshot(part) for name, part in fields.items()}
    return row.copy() if isinstance(row, np.ndarray | list) or is_labelled(row) else as_numpy(row)


def stack(rows: list[Any], who: object) -> Outputs:
    """The snapshots of single replications, as outputs."""
    first = rows[0]
    names = first.keys() if isinstance(first, dict) else None
    for row in rows:
        if row is None:
            raise SimulatorError(f"{who} returned None. Return a number, an array or a dict.")
        if (row.keys() if isinstance(row, dict) else None) != names:
            raise SimulatorError(
                f"{who} changed its output names between replications, from {first!r} to "
                f"{row!r}. Return the same names every time."
            )
    columns: Any = rows if names is None else {name: [row[name] for row in rows] for name in names}
    if names and all(_NUMBERS.issuperset(map(type, column)) for column in columns.values()):
        arrays = {name: np.array(column) for name, column in columns.items()}
        if not any(array.dtype.hasobject for array in arrays.values()):  # from a huge integer
            return arrays
    return regular(columns, len(rows), who)
