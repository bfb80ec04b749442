"""`simulator`: a function that draws replications, ready to be given its parameters."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from statclaims.config import whole_number
from statclaims.errors import UsageError
from statclaims.introspection import get_signature
from statclaims.simulation.calls import Call
from statclaims.simulation.views import Simulation


class Simulator:
    """A function made by `simulator`. Call it with keyword parameters for a `Simulation`."""

    __test__ = False

    def __init__(
        self, function: Callable[..., Any], batched: bool, block: int | None, seeded: bool
    ) -> None:
        functools.update_wrapper(self, function)
        self._function, self._batched, self._block = function, batched, block
        self._seeded = seeded
        self._name = getattr(function, "__name__", type(function).__name__)
        self._signature = _own_parameters(function, self._name, batched)

    def __repr__(self) -> str:
        return f"<simulator {self._name}({', '.join(self._signature.parameters)})>"

    def __call__(self, /, *positional: Any, **params: Any) -> Simulation:
        known = self._signature.parameters
        takes = f"It takes, by keyword: {', '.join(known)}." if known else "It takes none."
        if positional:
            raise UsageError(f"{self._name} got parameters by position. {takes}")
        try:
            self._signature.bind_partial(**params)  # so that a misspelt name is reported first
            self._signature.bind(**params)
        except TypeError as error:
            raise UsageError(f"{self._name}: {error}. {takes}") from None
        defaults = {name: p.default for name, p in known.items() if p.default is not p.empty}
        call = Call(
            self._function, self._name, self._batched, self._block, params, defaults, self._seeded
        )
        return Simulation(call)


def _own_parameters(function: Callable[..., Any], name: str, batched: bool) -> inspect.Signature:
    """The signature without `rng` and `reps`."""
    parameters = list(get_signature(function).parameters.values())
    given = 2 if batched else 1
    leading = [p for p in parameters[:given] if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if len(leading) < given or (not batched and [p.name for p in parameters[1:2]] == ["reps"]):
        raise UsageError(
            f"{name} has the wrong signature. Write f(rng, reps, *, ...) under @sc.simulator, or "
            "f(rng, *, ...) under @sc.simulator(batched=False) to return one replication."
        )
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters[given:]])


@overload
def simulator(
    function: Callable[..., Any],
    /,
    *,
    batched: bool = True,
    block: int | None = None,
    seeded: bool = True,
) -> Simulator: ...
@overload
def simulator(
    *, batched: bool = True, block: int | None = None, seeded: bool = True
) -> Callable[[Callable[..., Any]], Simulator]: ...
def simulator(
    function: Any = None, /, *, batched: bool = True, block: int | None = None, seeded: bool = True
) -> Any:
    """Make a function a simulator.

    `f(rng, reps, *, params)` returns an array, or a dict of arrays, with one independent row for
    each replication. It draws from `rng`, a NumPy `Generator`, or from the global generators of
    NumPy, Python and PyTorch, which are seeded for it.

    Parameters
    ----------
    batched : bool
        If False, `f(rng, *, params)` returns one replication.
    block : int, optional
        The most rows in one call. Give it where intermediates are far larger than the draws.
    seeded : bool
        If False, its randomness is its own: the operating system's, or compiled code's. Verdicts
        keep their error rates, but cannot be replayed, and it runs in one process.

    Examples
    --------
    >>> import statclaims as sc
    >>> @sc.simulator
    ... def sample_mean(rng, reps, *, n):
    ...     return rng.normal(size=(reps, n)).mean(axis=1)
    >>> sample_mean(n=10)
    sample_mean(n=10)
    >>> sample_mean(n=10).sample(3).shape
    (3,)
    """
    if block is not None:
        block = whole_number("block", block)
    if function is None:
        return functools.partial(simulator, batched=batched, block=block, seeded=seeded)
    if not callable(function):
        raise UsageError(f"simulator got {function!r}. Give its options by keyword.")
    return Simulator(function, batched, block, seeded)
