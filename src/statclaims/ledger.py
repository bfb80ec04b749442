"""How claims and the pytest plugin learn of the assertions made inside a test."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from statclaims.evidence import Evidence


class Lean(NamedTuple):
    z_scores: Any  # by how many standard errors each constraint misses its target
    rows: int


class Entry(NamedTuple):
    evidence: Evidence
    false_fail_rate: float  # with that of its guards
    calls: int  # the replications that it cost: with its guards', and without those it shared
    simulators: tuple[Callable[..., Any], ...]
    # It was undecided, but did not raise: it would have cost too much, or no verdict was wanted.
    # Its case must not count as one that held.
    set_aside: bool = False
    lean: Lean | None = None  # if a closer look may refine its resolution
    seconds: float = 0.0


_open: list[list[Entry]] = []
# How many simulations this process has "built" and "run". A claim that adds only to the first
# has forgotten its assertion.
simulations: Counter[str] = Counter()


def post(entry: Entry) -> None:
    for entries in _open:
        entries.append(entry)


@contextmanager
def collecting() -> Iterator[list[Entry]]:
    """The entries posted within the block."""
    entries: list[Entry] = []
    _open.append(entries)
    try:
        yield entries
    finally:
        _open[:] = [other for other in _open if other is not entries]
