"""Random streams, keyed by the seed, the simulator's name and its parameters.

A key only picks a stream, and never says that two parameters are the same: `identity` does that.
It ignores containers and dtypes, so that `[1, 2]` and `np.array([1.0, 2.0])` get the same rows.
Stored studies depend on every character of it.
"""

import dataclasses
import hashlib
import struct
from collections.abc import Iterable, Mapping, Sequence, Set
from enum import Enum
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.random import SFC64, SeedSequence

from statclaims.simulation.describing import is_frozen_distribution

_PLAIN_CLASSES = (str, bytes, complex, type(None), range, Enum)
_LISTED = 64  # more numbers than this count by a digest


def stream_key(value: Any) -> str:
    """Numbers and text count by value, whatever holds them, and other objects by name."""
    if type(value) is int:
        return repr(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _PLAIN_CLASSES):
        return repr(value)
    if isinstance(value, Integral):
        return repr(int(value))
    if isinstance(value, Real):
        return repr(int(float(value)) if float(value).is_integer() else float(value))
    if isinstance(value, Mapping):
        pairs = (f"{stream_key(k)}:{stream_key(v)}" for k, v in value.items())
        return f"{{{','.join(sorted(pairs))}}}"
    if isinstance(value, Set):
        return f"{{{','.join(sorted(stream_key(item) for item in value))}}}"
    if isinstance(value, list | tuple):
        if len(value) > _LISTED and all(isinstance(item, Real) for item in value):
            return _array_key(np.array(value, float))
        return f"[{','.join(_keys(value))}]"
    if not isinstance(value, type):
        if hasattr(value, "__array__"):
            labels = stream_key(list(value.columns)) if hasattr(value, "columns") else ""
            return labels + _array_key(np.asarray(value))
        if dataclasses.is_dataclass(value):
            contents = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return type(value).__qualname__ + stream_key(contents)
        if is_frozen_distribution(value):
            return value.dist.name + stream_key([value.args, value.kwds])
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _keys(items: Sequence[Any]) -> Iterable[str]:
    """Each item's key. A table's column is mostly of one type, and then this is quick."""
    kinds = set(map(type, items))
    if kinds <= {str, int, type(None)}:
        return map(repr, items)
    if kinds == {float}:
        return [repr(int(x) if x.is_integer() else x) for x in items]
    return map(stream_key, items)


def _array_key(array: np.ndarray) -> str:
    numeric = array.dtype.kind in "biuf"
    if not numeric and array.ndim == 2 and array.size and array.shape[1] <= _LISTED:
        rows = zip(*map(_keys, array.T.tolist()), strict=True)
        return f"[[{'],['.join(map(','.join, rows))}]]"
    if not numeric or array.ndim == 0 or len(array) <= _LISTED >= array[:1].size:
        return stream_key(array.tolist())
    if array.ndim > 1:
        return stream_key([array.shape, array.ravel()])
    return hashlib.sha256((array.astype("<f8") + 0.0).tobytes()).hexdigest()


class Streams:
    """Independent streams for one seed and one call: one for each block, and spare ones."""

    def __init__(self, seed: int, *key: str) -> None:
        digest = hashlib.sha256(f"{seed}:".encode())
        for part in key:
            digest.update(part.encode())
        self._words = struct.unpack_from("<4I", digest.digest())

    def for_block(self, number: int) -> SFC64:
        return self._stream(0, number)

    def spare(self, number: int) -> SFC64:
        return self._stream(1, number)

    def _stream(self, *spawn_key: int) -> SFC64:
        """NumPy appends a spawn key to the entropy. Doing so here takes half the time."""
        return SFC64(SeedSequence(np.array(self._words + spawn_key, np.uint32)))
