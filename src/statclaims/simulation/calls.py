"""A simulator's function with its parameters, and the one loop that calls it."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from numpy.random import Generator
from threadpoolctl import ThreadpoolController

from statclaims.errors import SimulatorError
from statclaims.simulation import global_generators
from statclaims.simulation.describing import describe
from statclaims.simulation.identity import Identity, identify
from statclaims.simulation.outputs import Outputs, Pilot, regular, snapshot, stack
from statclaims.simulation.streams import stream_key


@dataclass(frozen=True, eq=False, repr=False)
class Call:
    function: Callable[..., Any]
    name: str
    batched: bool
    block: int | None
    params: dict[str, Any]
    defaults: dict[str, Any]
    seeded: bool = True
    variant: int = 0  # tells apart the streams of different conditions whose keys would be equal
    keys: dict[str, str] | None = None  # the parameters' stream keys, if calls share that work

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={describe(value)}" for name, value in self.params.items())
        return f"{self.name}({arguments})"

    @cached_property
    def key_parts(self) -> tuple[str, ...]:
        """`stream_key` in pieces, so that calls can share the long text of a table."""
        keys = self.keys or {n: stream_key(v) for n, v in (self.defaults | self.params).items()}
        parts = [self.name, "{"]
        for i, name in enumerate(sorted(keys, key=repr)):
            parts += [f"{',' * bool(i)}{name!r}:", keys[name]]
        return *parts, f"}}#{self.variant}" if self.variant else "}"

    @property
    def stream_key(self) -> str:
        return "".join(self.key_parts)

    @cached_property
    def pilot(self) -> Pilot:
        return Pilot(self.function, self.params, self.batched)

    def get_data_call(self) -> Call:
        """Return the call that draws the data, which is this one except for a study's method."""
        return self

    def identity(self) -> Identity:
        """Of its parameters as they are now, since a model or an array may be changed in place."""
        return identify(sorted((self.defaults | self.params).items()))

    def same_as(self, other: Call) -> bool:
        if self is other or self.function is not other.function:
            return self is other
        ours, theirs = self.defaults | self.params, other.defaults | other.params
        return (
            (self.batched, self.block) == (other.batched, other.block)
            and ours.keys() == theirs.keys()
            and all(v is theirs[n] or identify(v) == identify(theirs[n]) for n, v in ours.items())
        )

    def run(
        self,
        rng: Generator,
        sizes: list[int],
        on_error: Callable[[range, Exception | None], None] | None = None,
    ) -> list[Outputs]:
        """Draw so many rows on one stream: with a call for each size, or for each row.

        It gives each batched call's outputs, or the single rows stacked as one. A call that raises
        gives none, and goes to `on_error` with its rows. So does a single row that is None.
        """
        function, params, batched = self.function, self.params, self.batched
        seeds, results = global_generators.seeds_for(rng), []
        end = 0
        with global_generators.borrowing():
            for size in sizes if batched else [1] * sum(sizes):
                end += size
                global_generators.seed(seeds)
                try:
                    result = function(rng, size, **params) if batched else function(rng, **params)
                except Exception as error:
                    (on_error or self._blame)(range(end - size, end), error)
                    continue
                if result is None and on_error and not batched:
                    on_error(range(end - 1, end), None)
                else:
                    results.append(regular(result, size, self) if batched else snapshot(result))
        return results if batched or not results else [stack(results, self)]

    def _blame(self, rows: range, error: Exception) -> None:
        cure = (
            "Mend the simulator, or keep these parameters out of the claim's domain. If a fit is "
            "allowed to fail now and then, catch that and return it as an output: see 'Fits that "
            "sometimes fail' in the manual's recipes."
        )
        if "Generator(SFC64)" in str(error):
            cure = "If a library refuses `rng`, give it a seed: random_state=rng.integers(2**31)."
        raise SimulatorError(f"{self} raised {type(error).__name__}: {error}\n{cure}") from error


@lru_cache(maxsize=1)
def _blas(modules_loaded: int) -> ThreadpoolController:
    """Looked up again after any import, which may have loaded another BLAS."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Pin BLAS and OpenMP to one thread, since the thread count changes a result's last bits."""
    return _blas(len(sys.modules)).limit(limits=1)
