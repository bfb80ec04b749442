"""Why an assertion is being made, which a claim tells the assertions inside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from statclaims.budget import Account

if TYPE_CHECKING:
    from statclaims.evidence import Evidence


class Purpose(NamedTuple):
    in_claim: bool = False  # if not, only `runs_on` counts
    # Other cases can stand in for this one, so an assertion that costs too much may be set aside.
    sets_aside: bool = False
    # Before it refutes an unbounded mean, the simulator runs on in search of a rare event.
    runs_on: bool = True
    # A nominal assertion that looks wrong raises `Suspected` long before it could be refuted.
    screening: bool = False
    # Assertions only glance at about so many rows: they raise `Suspected`, or return undecided.
    glance: int | None = None
    # For each assertion in turn, a default resolution in standard deviations for a closer look.
    closer: Iterator[float | None] | None = None
    # The claim's budget. Without one here, a budget in the settings is each assertion's own.
    account: Account | None = None
    # For a picture: it takes each assertion's check, measures it and decides nothing.
    meter: Callable[[Any], Evidence] | None = None


class Suspected(BaseException):
    """Ends a case that looks wrong, as `rows` rows can show. No test may catch it."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.calls = 0  # of the simulator, with the guards'


_current: ContextVar[Purpose] = ContextVar("purpose", default=Purpose())  # noqa: B039


def current() -> Purpose:
    purpose = _current.get()
    return purpose if purpose.in_claim else Purpose(runs_on=purpose.runs_on)


@contextmanager
def serving(**changes: Any) -> Iterator[None]:
    token = _current.set(current()._replace(**changes))
    try:
        yield
    finally:
        _current.reset(token)
