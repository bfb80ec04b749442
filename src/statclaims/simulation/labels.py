"""Lining up pandas objects by their labels, before they become arrays.

A row's labels need one order in every block, in every process and under every seed. So the order
comes from a pilot: a few calls of the simulator on fixed streams, whose rows are never judged.
"""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from statclaims.errors import SimulatorError

Labels = tuple[list[Any], ...]  # along each axis of some pandas objects

_COUNTS = ("count", "proportion")  # the names that `value_counts` gives, as it sorts by value


def is_labelled(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def labels_of(*values: Any) -> Labels:
    return tuple(list(axis) for value in values if is_labelled(value) for axis in value.axes)


def usual_order(examples: Iterable[Any], axis: int) -> Any:
    """The examples' labels: in their own order if they keep one, and otherwise sorted."""
    labels = None
    for example in examples:
        own = example.axes[axis]
        by_value = example.ndim == 1 and example.name in _COUNTS
        if by_value or (labels is not None and not own.equals(labels)):
            return _sorted(own)
        if own.is_monotonic_increasing:
            return own
        labels = own
    return labels


def _sorted(labels: Any) -> Any:
    try:
        return labels.sort_values()
    except TypeError:
        return labels[np.argsort([repr(label) for label in labels])]


def in_order(value: Any, labels: Any, axis: int, what: str) -> Any:
    own = value.axes[axis]
    if own.equals(labels):
        return value
    if own.is_unique and len(own) == len(labels) and labels.is_unique:
        places = own.get_indexer(labels)
        if (places >= 0).all():
            return value.take(places, axis=axis)
    raise SimulatorError(
        f"{what} with the labels {list(labels[:8])} and then {list(own[:8])}, which cannot be "
        "matched one to one. Give it the same labels every time, as in "
        ".reindex(labels, fill_value=0), or use .to_numpy() if only the positions matter."
    )


def same_replications(parts: Mapping[Any, Any], reps: int, who: object) -> Mapping[Any, Any]:
    """A batch's outputs, with the rows that share an index label in the same place."""
    indexes = {
        n: part.index for n, part in parts.items() if is_labelled(part) and len(part) == reps
    }
    if all(index.is_monotonic_increasing for index in indexes.values()):
        return parts
    labels = next(iter(indexes.values()))
    # Two rows sampled from a table are too often its rows 1 and 0 by chance.
    if reps > 2 and labels.is_unique and labels.isin(range(reps)).all():
        labels = labels.sort_values()  # these number the replications
        if unlabelled := [name for name in parts if name not in indexes]:
            raise SimulatorError(
                f"{who} returned a shuffled index beside {unlabelled[0]!r}, which has none, so "
                "their rows cannot be paired. Use .sort_index(), or pair by position with "
                ".to_numpy()."
            )
    return {
        name: in_order(part, labels, 0, f"{who} returned outputs") if name in indexes else part
        for name, part in parts.items()
    }
