"""Finds each row among a reference's labels, and gives its number."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from fractions import Fraction
from functools import cached_property
from numbers import Number, Real
from typing import Any

import numpy as np

from statclaims.errors import SimulatorError, UsageError
from statclaims.rules import rounding
from statclaims.rules.integers import get_tie_width
from statclaims.rules.multinomial import farthest_label
from statclaims.simulation.describing import describe
from statclaims.simulation.outputs import Outputs, is_missing
from statclaims.simulation.values import one_output

# In place of a number: it is no label; it is one but for what may be rounding; it is NaN or None.
UNKNOWN, NEARLY, MISSING = -1, -2, -3
LARGEST_TABLE = 2**21  # whole numbers over a wider range are searched for instead
_INT = frozenset({int})


def plain(label: Any) -> Any:
    """One form for a label, whichever container it has been through."""
    if type(label) is int or (type(label) is tuple and _INT.issuperset(map(type, label))):
        return label
    if isinstance(label, str):  # NumPy drops trailing zeros from text and bytes
        return str.__str__(label).rstrip("\0")
    if isinstance(label, bytes):
        return bytes(label).rstrip(b"\0")
    if isinstance(label, tuple | list | np.ndarray):
        return tuple(map(plain, label))
    if isinstance(label, np.datetime64 | date | np.timedelta64 | timedelta):
        import pandas as pd

        time = (pd.Timestamp if isinstance(label, np.datetime64 | date) else pd.Timedelta)(label)
        return None if time is pd.NaT else time
    label = label.item() if isinstance(label, np.generic) else label
    return None if is_missing(label) else label


class _Integers:
    """Numbers some sorted, distinct integers."""

    def __init__(self, keys: np.ndarray, numbers: np.ndarray) -> None:
        self.keys, self.numbers, self.table = keys, numbers, None
        if int(keys[-1]) - int(keys[0]) < LARGEST_TABLE:
            self.table = np.full(keys[-1] - keys[0] + 3, UNKNOWN, np.int32)
            self.table[keys - keys[0] + 1] = numbers

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.table is None:
            return _searched(self.keys, self.numbers, values)
        return self.table.take(values - (self.keys[0] - 1), mode="clip")


def _searched(keys: np.ndarray, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    places = keys[:-1].searchsorted(values)
    return np.where(keys[places] == values, numbers[places], UNKNOWN)


def _sorted(numbers: dict[Any, int]) -> tuple[np.ndarray, np.ndarray]:
    keys = np.array(list(numbers))
    order = keys.argsort()
    return keys[order], np.fromiter(numbers.values(), int)[order]


class _Vocabulary:
    """Numbers single values, whatever the dtype in which they arrive."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.numbers = {value: i for i, value in enumerate(dict.fromkeys(values))}
        self.size = len(self.numbers)
        if any(type(value) is str for value in self.numbers):
            for value in [value for value in self.numbers if isinstance(value, Number)]:
                self._spell(value)

    def _spell(self, value: Any) -> None:
        """Beside text, NumPy turns a number into text too."""
        forms = {str(value)}
        if _is_whole(value):
            kinds = (int, float, bool) if value in (0, 1) else (int, float)
            forms |= {str(kind(value)) for kind in kinds}
        if str(value) in self.numbers:
            raise UsageError(
                f"The reference has both {value!r} and {str(value)!r}, which an array of text "
                "cannot tell apart. Rename one of them."
            )
        self.numbers = dict.fromkeys(forms, self.numbers[value]) | self.numbers

    @cached_property
    def _whole(self) -> _Integers | None:
        numbers = {int(value): i for value, i in self.numbers.items() if _is_whole(value)}
        return _Integers(*_sorted(numbers)) if numbers else None

    @cached_property
    def _text(self) -> tuple[np.ndarray, np.ndarray] | None:
        numbers = {value: i for value, i in self.numbers.items() if type(value) is str}
        return _sorted(numbers) if numbers else None

    @cached_property
    def _reals(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Labels that are equal as floats stay separate, for `_nearest` to report."""
        pairs = sorted((float(v), i) for v, i in self.numbers.items() if isinstance(v, Real))
        return (np.array([v for v, _ in pairs]), np.array([i for _, i in pairs])) if pairs else None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        kind = values.dtype.kind
        if kind in "biu" and self._whole:
            numbers = self._whole(values.astype(np.int64, copy=False))
            if (self._whole.keys[0] >= 0 or kind != "u") and (numbers >= 0).all():
                return numbers
        if kind == "U" and self._text:
            return _searched(*self._text, values)
        if kind == "f" and self._reals:
            numbers = self._nearest(values, *self._reals)
            return np.where(np.isnan(values), self.numbers.get(None, MISSING), numbers)
        items = list(values.flat) if kind in "mM" else values.ravel().tolist()
        with suppress(TypeError):  # some are not yet in their plain form
            return np.fromiter(map(self.numbers.get, items), int).reshape(values.shape)
        eps = rounding.epsilon(values.dtype)
        if kind == "c":
            found = {item: self._find(item, eps) for item in set(items)}
            return np.fromiter(map(found.get, items), int).reshape(values.shape)
        return np.array([self._find(plain(item), eps) for item in items]).reshape(values.shape)

    def _find(self, value: Any, eps: float) -> int:
        with suppress(TypeError):  # it cannot be hashed
            if value in self.numbers:
                return self.numbers[value]
        if isinstance(value, float) and self._reals:
            return int(self._nearest(np.array([value]), *self._reals)[0])
        if isinstance(value, complex):
            keys = np.array([key for key in self.numbers if isinstance(key, complex | Real)] or [0])
            key = keys[abs(keys - value).argmin()].item()
            if abs(key - value) <= rounding.tie_width(abs(key)):
                return self.numbers.get(key, UNKNOWN)
            if abs(key - value) <= rounding.doubtful_width(abs(key), eps):
                return NEARLY
        return MISSING if value is None else UNKNOWN

    @staticmethod
    def _nearest(values: np.ndarray, keys: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """A row is a label if it is that but for float64's rounding, or in the row's own dtype."""
        eps, x = rounding.epsilon(values.dtype), values.astype(float)
        with np.errstate(all="ignore"):
            narrowed = keys if eps == rounding.EPS else rounding.rounded(keys, eps)
            if (narrowed[1:] == narrowed[:-1]).any():
                raise UsageError(
                    "The rows' dtype is too narrow to tell the reference's labels apart. Return "
                    "them as integers, or as float64 if the labels are below 2**53."
                )
            above = narrowed[:-1].searchsorted(x)
            below = np.maximum(above - 1, 0)
            places = np.where(x - narrowed[below] < narrowed[above] - x, below, above)
            away = np.where(x == narrowed[places], 0, abs(x - keys[places]))
            near = np.where(away <= rounding.doubtful_width(keys, eps)[places], NEARLY, UNKNOWN)
        width = get_tie_width(keys, integer_rows=False)
        return np.where(away <= width[places], numbers[places], near)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | float | Fraction) and -(2**62) < value < 2**62 and value % 1 == 0


class Labelling:
    """Turns a simulation's rows into the numbers of their `labels`, which are plain and distinct.

    A vector is followed one entry at a time, through the numbers of the labels' beginnings.
    """

    def __init__(self, labels: list[Any]) -> None:
        self.labels = labels

    @cached_property
    def _as_wholes(self) -> _Vocabulary:
        return _Vocabulary(self.labels)

    @cached_property
    def _by_entry(self) -> tuple[_Vocabulary, list[_Integers]]:
        entries, count = self.labels, len(self.labels)
        while set(map(type, entries)) == {tuple} and len(set(map(len, entries))) == 1:
            entries = [entry for label in entries for entry in label]
        vocabulary, steps = _Vocabulary(entries), []
        columns = np.fromiter(map(vocabulary.numbers.get, entries), int).reshape(count, -1).T
        so_far = np.zeros(count, int)
        for j, column in enumerate(columns, 1):
            keys, first, so_far = np.unique(so_far * vocabulary.size + column, True, True)
            steps.append(_Integers(keys, first if j == len(columns) else np.arange(len(keys))))
        return vocabulary, steps

    def __call__(self, outputs: Outputs, who: object) -> np.ndarray:
        rows = one_output(outputs, who)
        if rows.ndim == 1 and (rows.dtype == object or type(self.labels[0]) is not tuple):
            numbers = self._as_wholes(rows)
        else:
            numbers = self._of_vectors(rows, who)
        if numbers.min() == MISSING:
            raise SimulatorError(
                f"{who} returned a missing value (NaN or None). Mend the simulator, or give the "
                "label None a probability."
            )
        return numbers

    def _of_vectors(self, rows: np.ndarray, who: object) -> np.ndarray:
        vocabulary, steps = self._by_entry
        if math.prod(rows.shape[1:]) != len(steps):
            raise UsageError(
                f"{who} has rows of shape {rows.shape[1:]}, which cannot be labels such as "
                f"{describe(self.labels[0])}. A whole row is one label, and a vector is a tuple."
            )
        entries = vocabulary(rows.reshape(len(rows), -1))
        numbers = np.zeros(len(rows), int)
        for step, column in zip(steps, entries.T, strict=True):
            numbers = step(numbers * np.int64(vocabulary.size) + column)
        if entries.min() >= 0:
            return numbers
        least = entries.min(axis=1)
        plainly_unknown = (least == NEARLY) & (entries == UNKNOWN).any(axis=1)
        return np.where(least < 0, np.where(plainly_unknown, UNKNOWN, least), numbers)


def departure(counts: np.ndarray, chances: np.ndarray, name: Callable[[int], str]) -> str:
    """Which label departs most from its chance, and whether too many never came up."""
    total, k = int(counts.sum()), farthest_label(counts, chances)
    text = (
        f"It departs at {name(k)}, which is {counts[k] / total:.4g} ({counts[k]:,} of {total:,} "
        f"rows) against the reference's {chances[k]:.4g}."
    )
    unseen, absent = np.count_nonzero(counts == 0), (1 - chances) ** total
    if unseen > (usual := absent.sum()) + 1 + 2 * math.sqrt(absent @ (1 - absent)):
        text += f" {unseen:,} values never came up, where about {usual:,.0f} would be usual."
    return text
