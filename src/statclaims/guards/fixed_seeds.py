"""Proof that all of a simulator's random numbers come from a fixed seed.

Constant rows are no such proof, since a simulator may be deterministic. So it is run on two
streams, and must draw from a generator that is in the same state both times.
"""

import pickle
import random
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import BuiltinMethodType, MethodType
from typing import Any, NamedTuple

import numpy as np

from statclaims.errors import SimulatorError
from statclaims.simulation import global_generators
from statclaims.simulation.calls import Call
from statclaims.simulation.recording import Recorder
from statclaims.simulation.streams import Streams

STREAM_INDICES = (2, 3)  # among the source's spare streams
_STATE_METHODS = {"seed", "get_state", "set_state", "getstate", "setstate"}
_GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
_TOOL_IDS = (4, 3, 5, 2, 1, 0)  # of `sys.monitoring`, the unreserved ones first


class _GeneratorStates(NamedTuple):
    first_draws: list[bytes]  # each generator that was drawn from, pickled before its first draw
    final_globals: list[Any]  # for each global generator, its position, or None if it was not used


def check_fixed_seed(call: Call, streams: Streams, *, is_data_set: bool) -> None:
    """Raise if `call` draws the same random numbers on every stream.

    The data set for a study's methods may not be one cached array either, unless it is a parameter.
    """
    (first, first_result), (second, second_result) = (
        _observe_call(call, streams.spare(index)) for index in STREAM_INDICES
    )
    if first is None or first != second:
        return
    if first.first_draws or any(state is not None for state in first.final_globals):
        cause = "draws all its random numbers from a fixed inner seed"
    elif is_data_set and _is_cached(call, first_result, second_result):
        cause = "draws no random numbers and returns a cached data set"
    else:
        return
    raise SimulatorError(
        f"{call} {cause}, so every replication has the same data. Draw them from `rng`, or with "
        "the seed rng.integers(2**31). If they are meant to be fixed, pass them as a parameter."
    )


def _is_cached(call: Call, first: Any, second: Any) -> bool:
    """Return whether two results hold the same array object, which no parameter can have given."""
    if not all(value is None or np.isscalar(value) for value in call.params.values()):
        return False
    return bool(_get_array_ids(first) & _get_array_ids(second))


def _get_array_ids(data: Any) -> set[int]:
    if isinstance(data, dict | list | tuple):
        return set().union(*map(_get_array_ids, data.values() if isinstance(data, dict) else data))
    return {id(data)} if hasattr(data, "__array__") and np.ndim(data) > 0 else set()


def _observe_call(call: Call, bits: np.random.SFC64) -> tuple[_GeneratorStates | None, Any]:
    """Return the states and the result. Both are None if `call` raises or depends on `rng`."""
    rng, reps = Recorder(bits), min(2, call.block or 2)
    seeds = global_generators.seeds_for(rng)
    with global_generators.LOCK, global_generators.borrowing():
        global_generators.seed(global_generators.seeds_for(rng))
        try:
            with _record_first_draws() as states:
                result = call.function(rng, *[reps] * call.batched, **call.params)
        except Exception:  # it is reported where a judged row raises it
            return None, None
        final_globals = global_generators.get_moved_positions(seeds)
    uses_rng, reference = rng.used, weakref.ref(rng)
    del rng
    if uses_rng or reference() is not None:  # the result may hold it, to draw from later
        return None, None
    return _GeneratorStates(states, final_globals), result


@contextmanager
def _record_first_draws() -> Iterator[list[bytes]]:
    """Yield a list that gets each generator, pickled before this thread first draws from it."""
    states: list[bytes] = []
    generators: dict[int, Any] = {}  # kept alive, so that no id is reused
    monitoring, thread_id = sys.monitoring, threading.get_ident()

    def record_call(code: Any, offset: int, function: Any, first_argument: Any) -> None:
        if threading.get_ident() != thread_id:
            return
        is_bound = type(function) in (MethodType, BuiltinMethodType)
        generator = function.__self__ if is_bound else first_argument
        if id(generator) not in generators and _is_draw(type(generator), function):
            generators[id(generator)] = generator
            states.append(pickle.dumps(generator))

    tool_id = next(index for index in _TOOL_IDS if monitoring.get_tool(index) is None)
    monitoring.use_tool_id(tool_id, "statclaims seed guard")
    try:
        monitoring.register_callback(tool_id, monitoring.events.CALL, record_call)
        monitoring.set_events(tool_id, monitoring.events.CALL)
        yield states
    finally:
        monitoring.free_tool_id(tool_id)


def _is_draw(owner: type, function: Any) -> bool:
    if not issubclass(owner, _GENERATOR_TYPES) or issubclass(owner, random.SystemRandom | Recorder):
        return False
    method_name = getattr(function, "__name__", "")
    is_public = hasattr(owner, method_name) and not method_name.startswith("_")
    return is_public and method_name not in _STATE_METHODS
