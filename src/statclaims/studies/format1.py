"""Recognising a simulator and its conditions in a store of format 1, which has no index."""

import hashlib
from collections import Counter
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from statclaims.simulation.blocks import Block
from statclaims.simulation.calls import Call
from statclaims.simulation.describing import is_frozen_distribution
from statclaims.studies.chunks import Chunk
from statclaims.studies.conditions import Condition
from statclaims.studies.fingerprints import get_package
from statclaims.studies.readers import PersistentReader
from statclaims.studies.reruns import Rows, rerun, stored_blocks
from statclaims.studies.syntax import read_syntax


def plain_key(call: Call) -> str | None:
    """Its key in format 1, if its parameters are numbers, text, or lists of those."""
    try:
        return _digest([call.stream_key, sorted((call.defaults | call.params).items())], None)
    except TypeError, RecursionError:
        return None


def compute_simulator_key(call: Call) -> str | None:
    """Return its fingerprint in format 1, if it uses only functions, libraries and plain data."""
    reader = PersistentReader(get_package(call), is_parameter=False)
    try:
        return _digest([call.name, call.batched, call.block, call.function], reader)
    except TypeError, RecursionError:
        return None


def _digest(value: Any, reader: PersistentReader | None) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (type(None), bool, int, float, complex, str, bytes, range):
        return repr(value)
    if type(value) in (list, tuple):
        parts = [type(value).__name__, *value]
    elif reader:
        parts = _read_parts(value, reader)
    else:
        raise TypeError
    text = repr([_digest(part, reader) for part in parts])
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _read_parts(value: Any, reader: PersistentReader) -> list[Any]:
    if type(value) is dict:
        return ["dict", *value.items()]
    if type(value) is np.ndarray:
        is_raw = value.dtype.hasobject
        contents = value.tolist() if is_raw else hashlib.sha256(value.tobytes()).hexdigest()
        return ["array", str(value.dtype), value.shape, contents]
    if isinstance(value, pd.DataFrame | pd.Series):
        columns = [(name, c.to_numpy()) for name, c in pd.DataFrame(value).items()]
        typed = [(name, str(values.dtype), values) for name, values in columns]
        return [type(value).__name__, value.index.to_numpy(), typed]
    if isinstance(value, ModuleType) and reader.is_library(value):
        return ["module", value.__name__]
    if is_frozen_distribution(value):
        return [value.dist.name, value.args, sorted(value.kwds.items())]
    if isinstance(value, FunctionType | type) and reader.add_dependency(value.__module__):
        public = [part for part in value.__module__.split(".") if not part.startswith("_")]
        return [f"{'.'.join(public)}:{value.__qualname__}"]
    if isinstance(value, FunctionType):
        variables = sorted(reader.variables(value).items())
        defaults = [value.__defaults__, value.__kwdefaults__]
        return [read_syntax(value.__code__), defaults, variables, [[] for _ in variables]]
    raise TypeError


def find_conditions(
    calls: list[Call], wanted: list[int], seed: int, stored: dict[str, list[Chunk]]
) -> dict[int, str]:
    """The key in `stored` of each `wanted` call that has one. No key is given out twice."""
    left, found, opaque = dict(stored), {}, []
    for i in wanted:
        if (key := plain_key(calls[i])) is None:
            opaque.append(i)
        elif left.pop(key, None):
            found[i] = key
    return found | (_by_behaviour(calls, opaque, seed, left) if opaque and left else {})


def _by_behaviour(
    calls: list[Call], wanted: list[int], seed: int, stored: dict[str, list[Chunk]]
) -> dict[int, str]:
    """A condition is the one whose rows it gives. In any doubt, it must give every one of them."""
    conditions = {i: Condition(calls[i], seed, guarded=False) for i in wanted}
    ends = {key: max(chunk.start + chunk.size for chunk in own) for key, own in stored.items()}
    starts = {key: Rows(own, 1) for key, own in stored.items()}
    first = rerun(calls, seed, {i: (c, c.blocks(1)) for i, c in conditions.items()})
    pairs = [
        (i, key)
        for i in wanted
        for key, start in starts.items()
        if not start.held[0] or not start.difference(first[i], [Block(0, 0, 1)])
    ]
    rivals = Counter(member for pair in pairs for member in pair)
    found: dict[int, str] = {}
    for i, key in pairs:
        if i in found or key in found.values():
            continue
        rows, blocks = stored_blocks(conditions[i], stored[key], ends[key])
        if not blocks:
            continue
        rounds = [rows.telling(blocks)]
        if rivals[i] > 1 or rivals[key] > 1 or not rows.is_continuous():
            rounds.append([block for block in blocks if block not in rounds[0]])
        if not any(
            rows.difference(rerun(calls, seed, {i: (conditions[i], some)})[i], some)
            for some in filter(None, rounds)
        ):
            found[i] = key
    return found
