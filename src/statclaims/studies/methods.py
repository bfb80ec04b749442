"""Methods that share each data set, and that draw, fail, warn and are timed on their own."""

import contextvars
import hashlib
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from statclaims.errors import SimulatorError, UsageError
from statclaims.introspection import get_signature
from statclaims.simulation import global_generators
from statclaims.simulation.calls import Call
from statclaims.simulation.describing import describe
from statclaims.simulation.outputs import Outputs, Pilot, regular, snapshot, stack, take
from statclaims.simulation.recording import Recorder
from statclaims.studies.attempts import Attempt, attempt, message, with_gaps
from statclaims.studies.copies import copy_of

# These are about a program's future or its housekeeping, not about a fit.
_FOR_DEVELOPERS = (
    *(DeprecationWarning, PendingDeprecationWarning, FutureWarning),
    *(ImportWarning, ResourceWarning),
)


class Method(NamedTuple):
    name: str
    function: Callable[..., Any]
    takes_rng: bool
    salt: int  # a digest of its name, which sets its streams apart


def read_methods(methods: Any) -> list[Method]:
    if methods is None:
        return []
    if not (isinstance(methods, Mapping) and methods and all(isinstance(n, str) for n in methods)):
        raise UsageError(
            f"methods={describe(methods)} must be a dict from names to functions of a data set, "
            "such as {'mean': np.mean, 'median': np.median}."
        )
    return [Method(name, f, _takes_rng(name, f), _salt(name)) for name, f in methods.items()]


def _salt(name: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii(name).encode()).digest())


def _takes_rng(name: str, function: Any) -> bool:
    cure = "Write it as f(data) or f(data, rng), and put all that it needs in the data set."
    if not callable(function):
        raise UsageError(f"The method {name!r} is {describe(function)}, not a function. {cure}")
    try:
        signature = get_signature(function)
    except TypeError, ValueError:  # as for some that are written in C
        return False
    asks = "rng" in signature.parameters
    try:
        signature.bind(None, **({"rng": None} if asks else {}))
    except TypeError as error:
        raise UsageError(f"The method {name!r} cannot be called: {error}. {cure}") from None
    return asks


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MethodCall(Call):
    """One method in one condition. Its function, parameters and stream are the generator's."""

    generator: Call
    method: Method

    def __repr__(self) -> str:
        return f"the method {self.method.name!r} on {self.generator}"

    def get_data_call(self) -> Call:
        return self.generator

    @cached_property
    def pilot(self) -> Pilot:
        return Pilot(self._example, {}, batched=False)

    def _example(self, rng: Generator) -> Any:
        data = _generate(self.generator, rng)
        fits = _Fits(self, rng, copying=_can_copy(data))
        fits.add(data, 0)
        return fits.rows[0]


def with_methods(calls: list[Call], methods: list[Method]) -> list[Call]:
    """Each condition's call, once for each method if there are any."""
    if not methods:
        return calls
    return [_method_call(call, method) for call in calls for method in methods]


def _method_call(call: Call, method: Method) -> MethodCall:
    shared = {field.name: getattr(call, field.name) for field in fields(call)}
    shared["batched"] = False
    return MethodCall(**shared, generator=call, method=method)


def attempts(calls: list[Any], rng: Generator, reps: int, batch: int) -> list[Attempt]:
    """A block of a simulator, or of some methods of one condition. `rng` is at its start."""
    if isinstance(calls[0], MethodCall):
        return [result for result, _ in _compare(calls, rng, reps)]
    return [attempt(calls[0], rng, reps, batch)]


def repeat_method(call: MethodCall, rng: Generator, reps: int) -> Attempt:
    """The first rows of a block. If the last of them fails, its exception is raised."""
    [(result, error)] = _compare([call], rng, reps)
    if reps - 1 in result.errors:
        raise error or SimulatorError(f"In {call}, None was returned.")
    return result


class _Uncopyable(Exception):
    pass


def _can_copy(data: Any) -> bool:
    try:
        copy_of(data, dict)
    except Exception:
        return False
    return True


def _compare(
    calls: list[MethodCall], rng: Generator, reps: int
) -> list[tuple[Attempt, Exception | None]]:
    """Each method's rows and last exception. Data sets that cannot be copied are drawn again."""
    try:
        return _run(calls, rng, reps, copying=True)
    except _Uncopyable as error:
        if not calls[0].seeded and len(calls) > 1:
            raise SimulatorError(
                f"The data sets of {calls[0].generator} cannot be copied ({error}), and with "
                "seeded=False they cannot be drawn again for each method. Return plain data."
            ) from None
    start: Any = rng.bit_generator.seed_seq
    again = (SFC64(SeedSequence(start.entropy, spawn_key=start.spawn_key)) for _ in calls)
    return [_run([call], Generator(next(again)), reps, copying=False)[0] for call in calls]


def _generate(generator: Call, rng: Generator) -> Any:
    if not generator.batched:
        return generator.function(rng, **generator.params)
    # Two, since nothing else asks a batched simulator for one row.
    return take(regular(generator.function(rng, 2, **generator.params), 2, generator), 0)


def _run(
    calls: list[MethodCall], rng: Generator, reps: int, *, copying: bool
) -> list[tuple[Attempt, Exception | None]]:
    generator = calls[0].generator
    places, origin = iter(range(reps)), f" (in {generator.name})"
    # A probe asks which generators the data were drawn from, whatever the methods then use.
    aside = global_generators.preserving if isinstance(rng, Recorder) else nullcontext

    def replicate(rng: Generator) -> bool | None:
        place = next(places)
        data = _generate(generator, rng)
        if data is None:
            return None
        shared = log.take(origin)
        with aside():
            for fits in everyone:
                fits.add(data, place)
                if own := shared + log.take():
                    fits.warnings[place] = "\n".join(own)
        return True

    def no_data(rows: range, error: Exception | None) -> None:
        if isinstance(error, _Uncopyable | SimulatorError):
            raise error
        log.take()
        for fits in everyone:
            fits.errors[rows.start], fits.error = message(error) + origin, error

    # Warning filters belong to the whole process, so threads take turns.
    with global_generators.LOCK, _recording() as log:
        everyone = [_Fits(call, rng, copying, reps) for call in calls]
        Call(replicate, generator.name, False, None, {}, {}).run(rng, [reps], no_data)
        return [(fits.attempt(), fits.error) for fits in everyone]


class _Fits:
    """One method's results in a block. Its streams follow from the block's and from its name."""

    def __init__(self, call: MethodCall, rng: Generator, copying: bool, reps: int = 1) -> None:
        self.call, self.copying, self._data_rng = call, copying, rng
        self._seeds = random.Random(global_generators.stream_number(rng) ^ call.method.salt)
        self._entropy = self._seeds.getrandbits(128)
        self._context = contextvars.copy_context()  # so that its `np.seterr` reaches no other
        self.rows: list[Any] = []
        self.errors: dict[int, str] = {}
        self.error: Exception | None = None
        self.warnings, self.seconds = np.empty(reps, object), [np.nan] * reps

    @cached_property
    def rng(self) -> Generator:
        return Generator(SFC64(self._entropy))

    def _stand_ins(self) -> dict[int, Any]:
        """A copy of the generator's `rng` would repeat the draws of the next data set."""
        return {id(self._data_rng): self.rng}

    def add(self, data: Any, place: int) -> None:
        _, function, takes_rng, _ = self.call.method
        try:
            data = copy_of(data, self._stand_ins) if self.copying else data
        except Exception as error:
            raise _Uncopyable(message(error)) from None
        run, rng = self._context.run, self.rng if takes_rng else None
        global_generators.seed(self._seeds)
        failure, started = None, perf_counter()
        try:
            result = snapshot(run(function, data, rng=rng) if takes_rng else run(function, data))
        except Exception as error:
            result, failure = None, error
        self.seconds[place] = perf_counter() - started
        if result is None:
            self.errors[place], self.error = message(failure), failure
        else:
            self.rows.append(result)

    def attempt(self) -> Attempt:
        outputs: Outputs | None = stack(self.rows, self.call) if self.rows else None
        notes = {"warning": self.warnings, "seconds": np.array(self.seconds)}
        return Attempt(with_gaps(outputs, self.errors, len(self.seconds)), self.errors, notes)


class _Log:
    def __init__(self, caught: list[warnings.WarningMessage]) -> None:
        self.caught = caught
        # The user's filters say only which warnings are errors. A hidden one still counts.
        self.filters = [f if f[0] == "error" else ("always", *f[1:]) for f in warnings.filters]
        self.filters.append(("always", None, Warning, None, 0))
        self.take()

    def take(self, suffix: str = "") -> list[str]:
        """The distinct warnings of the last call, whose changes to the filters end with it."""
        if warnings.filters != self.filters:
            warnings.resetwarnings()
            warnings.filters.extend(self.filters)  # type: ignore[attr-defined]
        if not self.caught:
            return []
        kept: list[Any] = [w.message for w in self.caught]
        self.caught.clear()
        texts = (message(w) + suffix for w in kept if not isinstance(w, _FOR_DEVELOPERS))
        return list(dict.fromkeys(texts))


@contextmanager
def _recording() -> Iterator[_Log]:
    with warnings.catch_warnings(record=True) as caught:
        yield _Log(caught)
