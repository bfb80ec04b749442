"""A Generator that lists what a simulator draws from it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SFC64, Generator

# These return arrangements of the caller's own values, or no numbers at all.
_UNRECORDED = {"bytes", "choice", "permutation", "permuted", "shuffle", "spawn"}


class Draw(NamedTuple):
    method: str
    shape: tuple[int, ...]


class Recorder(Generator):
    def __init__(self, bits: SFC64) -> None:
        super().__init__(bits)
        self.draws: list[Draw] = []
        self.called = False
        self.nested = False  # within a method, which may call others
        self._first_word = self._word()

    def __repr__(self) -> str:
        """As the simulator's own `rng` would appear in a library's error."""
        return repr(Generator(self.bit_generator))

    def _word(self) -> int:
        return int(self.bit_generator.state["state"]["state"][3])  # SFC64's counter

    @property
    def words(self) -> int:
        """The 64-bit words drawn so far, by any route."""
        return self._word() - self._first_word

    @property
    def spawned(self) -> bool:
        return bool(self.bit_generator.seed_seq.n_children_spawned)  # type: ignore[attr-defined]

    @property
    def used(self) -> bool:
        return self.called or self.spawned or self.words > 0

    def record(self, method: str, draw: partial[Any]) -> Any:
        value = draw()
        self.draws.append(Draw(method, np.shape(value)))
        return value


def _recorded(method: str) -> Callable[..., Any]:
    original = getattr(Generator, method)

    def draw(self: Recorder, *args: Any, **kwargs: Any) -> Any:
        self.called = True
        if self.nested or method in _UNRECORDED:
            return original(self, *args, **kwargs)
        self.nested = True
        try:
            return self.record(method, partial(original, self, *args, **kwargs))
        finally:
            self.nested = False

    return draw


for _method in dir(Generator):
    if not _method.startswith("_") and callable(getattr(Generator, _method)):
        setattr(Recorder, _method, _recorded(_method))
