"""A study's grid: its conditions, and how their parameters appear as columns."""

import itertools
import math
from collections import defaultdict
from collections.abc import (
    Callable,
    Container,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.simulation.calls import Call
from statclaims.simulation.describing import describe
from statclaims.simulation.identity import identify
from statclaims.simulation.simulators import Simulator
from statclaims.simulation.streams import stream_key

GUARDED_NUMBERS = 8  # of each numeric parameter's values
MAX_CONDITION_COUNT = 10**6


def calls_of(simulator: Any, grid: Any, *, with_methods: bool) -> list[Call]:
    """One call for each condition, in the grid's order."""
    if with_methods and callable(simulator) and not isinstance(simulator, Simulator):
        simulator = Simulator(simulator, batched=False, block=None, seeded=True)
    if not isinstance(simulator, Simulator):
        raise UsageError(
            f"A study needs a simulator, not {describe(simulator)}. Decorate the function with "
            "@sc.simulator and pass it uncalled; the grid gives its parameters."
        )
    calls = [simulator(**params)._call for params in expand_grid(grid)]
    # Worked out now, before a run can change a parameter.
    pairs = zip(calls, once_each(stream_key, calls), strict=True)
    return [replace(call, keys=keys) for call, keys in pairs]


def expand_grid(grid: Any) -> list[Mapping[str, Any]]:
    """Return each condition's parameters."""
    if isinstance(grid, pd.DataFrame):
        _validate_condition_count(len(grid))
        conditions = grid.to_dict("records")
    elif isinstance(grid, Mapping):
        levels = [_read_limited(_levels(name, values)) for name, values in grid.items()]
        _validate_condition_count(math.prod(map(len, levels)))
        conditions = [dict(zip(grid, values, strict=True)) for values in itertools.product(*levels)]
    else:
        conditions = _read_limited(grid) if isinstance(grid, Iterable) else [grid]
    if not conditions:
        raise UsageError("The grid has no conditions. Give every parameter at least one value.")
    if not all(isinstance(c, Mapping) and all(isinstance(k, str) for k in c) for c in conditions):
        raise UsageError(
            f"The grid {describe(grid)} must be a dict of lists, such as {{'n': [10, 50]}}, or a "
            "list of dicts, such as [{'n': 10}, {'n': 50}]."
        )
    return conditions


def _read_limited(values: Iterable[Any]) -> list[Any]:
    items = list(itertools.islice(values, MAX_CONDITION_COUNT + 1))
    _validate_condition_count(len(items))
    return items


def _validate_condition_count(count: int) -> None:
    if count > MAX_CONDITION_COUNT:
        raise UsageError(
            f"The grid has at least {count:,} conditions, and the limit is "
            f"{MAX_CONDITION_COUNT:,}. A dict's lists are crossed: give fewer values, or a list "
            "of dicts with only the combinations that you need."
        )


def _levels(name: str, values: Any) -> Iterable[Any]:
    if isinstance(values, Set):
        raise UsageError(f"The grid's {name!r} is a set, which has no order. Give a list.")
    several = pd.api.types.is_list_like(values) and not isinstance(values, Mapping)
    return values if several else [values]


def once_each(read: Callable[[Any], Any], calls: list[Call]) -> list[dict[str, Any]]:
    """`read` of each call's parameters, and only once for an object that calls share."""
    params = [call.defaults | call.params for call in calls]
    distinct = {id(value): value for given in params for value in given.values()}
    results = {address: read(value) for address, value in distinct.items()}
    return [{name: results[id(given[name])] for name in sorted(given)} for given in params]


def parameter_table(calls: list[Call]) -> pd.DataFrame:
    """A distinct row for each condition. Numbers and strings stay; the rest become labels."""
    identities, seen = once_each(identify, calls), set()
    for call, own in zip(calls, identities, strict=True):
        if (key := tuple(own.items())) in seen:
            raise UsageError(
                f"The grid has {call} twice, which would repeat the same rows. List it once, and "
                "raise reps= for more replications."
            )
        seen.add(key)
    names = dict.fromkeys(name for call in calls for name in call.params)
    keys = {name: [own.get(name) for own in identities] for name in names}
    values = {name: [_item((c.defaults | c.params).get(name)) for c in calls] for name in names}
    return tabulate_parameters(values, keys, len(calls))


def tabulate_parameters(
    values: dict[str, list[Any]], keys: dict[str, list[Any]], row_count: int
) -> pd.DataFrame:
    """Return the table of `values`, of which two are the same if their `keys` are."""
    columns = {n: v if _is_plain(v) else _labels(v, keys[n]) for n, v in values.items()}
    table = pd.DataFrame(columns, index=range(row_count))
    if table.duplicated().any():  # as 1 and 1.0 are, in a column of numbers
        for name in values:
            if table[name].nunique(dropna=False) < len(set(keys[name])):
                table[name] = _labels(values[name], keys[name])
    return table


def get_row_key(table: pd.DataFrame, index: int) -> str:
    """Return the key of a condition in a frame's `attrs["variants"]`."""
    return stream_key({name: column.iloc[index] for name, column in table.items()})


def _item(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_plain(values: list[Any]) -> bool:
    kinds = {type(value) for value in values} - {type(None)}
    return kinds <= {int, float} or kinds in ({str}, {bool})


def _labels(values: list[Any], keys: list[Any]) -> list[str]:
    labels, used = {}, set()
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(2))
    for key, value in dict(zip(keys, values, strict=True)).items():
        label = text = str(value) if isinstance(value, str) else describe(value)
        while label in used:
            label = f"{text} #{next(numbers[text])}"
        labels[key] = label
        used.add(label)
    return [labels[key] for key in keys]


def free_variants(streams: Sequence[Hashable], taken: Container[tuple[Any, int]] = ()) -> list[int]:
    """For each stream key, the lowest variant that neither an earlier one nor `taken` has."""
    counters: dict[Hashable, Iterator[int]] = defaultdict(itertools.count)
    return [next(j for j in counters[key] if (key, j) not in taken) for key in streams]


def with_variants(calls: list[Call], variants: list[int]) -> list[Call]:
    return [replace(c, variant=j) if j else c for c, j in zip(calls, variants, strict=True)]


def conditions_to_guard(table: pd.DataFrame) -> set[int]:
    """The first condition with each parameter value, since a value may pick a branch of code."""
    chosen = {0}
    for _, column in table.items():
        firsts = column.drop_duplicates().index
        if pd.api.types.is_numeric_dtype(column):
            firsts = firsts[np.linspace(0, len(firsts) - 1, GUARDED_NUMBERS).round().astype(int)]
        chosen.update(firsts)
    return chosen
