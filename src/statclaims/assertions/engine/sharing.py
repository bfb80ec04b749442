"""Within one case of a claim, assertions on the same simulation share its first blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from statclaims.guards.guard import Guard
from statclaims.simulation.calls import Call
from statclaims.simulation.source import Source

MOST_SHARED = 4  # simulations, each with up to 8 MB of rows
_shared: ContextVar[dict[Any, Guard] | None] = ContextVar("shared", default=None)


@contextmanager
def sharing_blocks() -> Iterator[None]:
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


def guarded(call: Call, seed: int) -> tuple[Guard, int]:
    """A guarded source of `call`, and the extra rows that earlier assertions paid for it."""
    shared = _shared.get()
    if shared is None or (identity := call.identity()).unreadable:
        return Guard(Source(call, seed)), 0
    guard = shared.pop((call, identity, seed), None)
    paid = guard.extra_rows if guard else 0
    if guard is None or not guard.unchanged():
        guard, paid = Guard(Source(call, seed)), 0
    shared[call, identity, seed] = guard
    if len(shared) > MOST_SHARED:
        del shared[next(iter(shared))]
    return guard, paid
