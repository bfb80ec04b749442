"""A condition's parameters as the index holds them, so that a frame needs no simulator."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statclaims.simulation.calls import Call
from statclaims.simulation.describing import describe
from statclaims.studies.grids import once_each, tabulate_parameters


class Labels(NamedTuple):
    values: dict[str, Any]  # a number, text, a boolean or None; for an object, {"label": text}
    digests: dict[str, str]  # these distinguish objects with equal labels
    given: list[str]  # the parameters in the grid; the others are the simulator's defaults
    reps: int | None  # the most that were requested, as the last block may hold more


class _Label(NamedTuple):
    text: str

    def __repr__(self) -> str:
        return self.text


def create_labels(
    calls: list[Call], digests: list[dict[str, str]], reps: int | None
) -> list[Labels]:
    rows = zip(calls, once_each(_encode_value, calls), digests, strict=True)
    return [Labels(values, own, list(call.params), reps) for call, values, own in rows]


def _encode_value(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (type(None), bool, int, float, str):
        return value
    return {"label": str(value) if isinstance(value, str) else describe(value)}


def tabulate_labels(conditions: list[Labels | None]) -> pd.DataFrame:
    """Return the parameter table. The row of a condition without labels is missing values."""
    known = {i: labels for i, labels in enumerate(conditions) if labels}
    names = dict.fromkeys(name for labels in known.values() for name in labels.given)
    values = {n: [_decode_value(labels.values.get(n)) for labels in known.values()] for n in names}
    keys = {name: [labels.digests.get(name) for labels in known.values()] for name in names}
    table = tabulate_parameters(values, keys, len(known))
    return table.set_axis(list(known)).reindex(range(len(conditions)))


def _decode_value(value: Any) -> Any:
    return _Label(value["label"]) if isinstance(value, dict) else value
