"""A method's own copy of a data set, which it may alter as it likes."""

import copy
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_SCALARS = frozenset({type(None), bool, int, float, str, np.bool, np.int64, np.float64})
# They are seeded for each method, so whatever refers to one must go on doing so.
_GLOBAL_GENERATORS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]


def copy_of(data: Any, stand_ins: Callable[[], dict[int, Any]]) -> Any:
    """A deep copy, in which `stand_ins()` replace the objects that have those ids."""
    kind = type(data)
    if kind is np.ndarray and not data.dtype.hasobject:
        return data.copy("K")
    if kind in (tuple, list, dict):  # of arrays and numbers, this takes a tenth of `deepcopy`
        parts = []
        for part in data.values() if kind is dict else data:
            if type(part) is np.ndarray and not part.dtype.hasobject:
                part = part.copy("K")
            elif type(part) not in _SCALARS:
                break
            parts.append(part)
        else:
            return dict(zip(data, parts, strict=True)) if kind is dict else kind(parts)
    return _deep(data, {id(g): g for g in _GLOBAL_GENERATORS} | stand_ins())


def _deep(data: Any, memo: dict[int, Any]) -> Any:
    """pandas does not copy the objects in its cells, even for `deepcopy`."""
    known = len(memo)
    result = copy.deepcopy(data, memo)
    for table in list(memo.values())[known:]:
        if isinstance(table, pd.Series) and _holds_objects(table):
            table.iloc[:] = _deep(table.to_numpy(), memo)
        elif isinstance(table, pd.DataFrame):
            for i, dtype in enumerate(table.dtypes.tolist()):
                if dtype.kind == "O" and _holds_objects(cells := table.iloc[:, i]):
                    copied = _deep(cells.to_numpy(), memo)
                    table.isetitem(i, pd.Series(copied, table.index, object))
    return result


def _holds_objects(cells: pd.Series) -> bool:
    return cells.dtype == object and not _SCALARS.issuperset(map(type, cells.to_numpy()))
