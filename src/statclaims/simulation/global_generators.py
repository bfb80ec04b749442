"""`np.random`, `random` and PyTorch's generator, from which much ordinary code draws.

They are seeded before every call, not once a block, because a library may copy their state
without advancing it, as emcee does. The caller's own states are put back afterwards.
"""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

# Held while seeding, and throughout the calls of a simulator that draws from these generators.
LOCK = threading.RLock()
_preserved: list[object] = []
_PYTHON: Any = random.random.__self__  # type: ignore[attr-defined]
_seed_python = super(random.Random, _PYTHON).seed  # `random.seed` without its checks of the type


def _torch() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def stream_number(rng: np.random.Generator) -> int:
    """128 bits that tell `rng`'s stream from any other, and take nothing from it."""
    pool = rng.bit_generator.seed_seq.pool  # type: ignore[attr-defined]
    return int.from_bytes(pool.astype("<u4").tobytes())


def seeds_for(rng: np.random.Generator) -> random.Random:
    """A source of seeds that follows `rng`'s stream."""
    return random.Random(stream_number(rng))


def seed(seeds: random.Random) -> None:
    # One seed each, since NumPy and PyTorch would make the same numbers of a shared one.
    bits = seeds.getrandbits(128)
    with LOCK:
        np.random.seed(bits & 0xFFFFFFFF)  # noqa: NPY002
        _seed_python(bits >> 64)
        _PYTHON.gauss_next = None
        if "torch" in sys.modules and (torch := _torch()):
            torch.manual_seed(bits >> 32 & 0xFFFFFFFF)


def positions() -> list[Any]:
    """For each generator, something that shows where it stands. It moves them on."""
    torch = _torch()
    in_torch = torch and torch.get_state().numpy().tobytes()
    return [np.random.random(), random.random(), in_torch]  # noqa: NPY002


def get_moved_positions(seeds: random.Random) -> list[Any]:
    """Return each generator's position, or None if it is where `seed(seeds)` left it."""
    current = positions()
    seed(seeds)
    pairs = zip(current, positions(), strict=True)
    return [None if position == initial else position for position, initial in pairs]


@contextmanager
def noting_copies() -> Iterator[list[str]]:
    """Lists each request for a generator's state, since a copy of it leaves no other trace."""
    copies: list[str] = []
    getters = {(np.random, "get_state"): np.random.get_state, (random, "getstate"): random.getstate}

    def noted(name: str, getter: Any, *args: Any, **kwargs: Any) -> Any:
        copies.append(name)
        return getter(*args, **kwargs)

    try:
        for (module, name), getter in getters.items():
            setattr(module, name, partial(noted, name, getter))
        yield copies
    finally:
        for (module, name), getter in getters.items():
            setattr(module, name, getter)


@contextmanager
def preserving() -> Iterator[None]:
    torch = _torch()
    in_numpy, in_python = np.random.get_state(legacy=False), random.getstate()  # noqa: NPY002
    in_torch = torch and torch.get_state()
    _preserved.append(in_numpy)
    try:
        yield
    finally:
        _preserved.pop()
        if "key" in in_numpy["state"]:  # NumPy reads a list ten times faster
            in_numpy["state"]["key"] = in_numpy["state"]["key"].tolist()
        with LOCK:
            np.random.set_state(in_numpy)  # noqa: NPY002
            random.setstate(in_python)
            if torch:
                torch.set_state(in_torch)


def borrowing() -> AbstractContextManager[None]:
    """`preserving`, unless a caller that draws many blocks has seen to it already."""
    return nullcontext() if _preserved else preserving()
