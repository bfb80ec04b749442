"""`sample_size`: the smallest n at which an assertion holds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from statclaims import ledger, purpose
from statclaims.assertions.monitoring import detect_assertions
from statclaims.config import seed_in_force, settings, whole_number
from statclaims.errors import UsageError
from statclaims.evidence import Evidence
from statclaims.simulation.describing import describe

# Probes above an answer n, for the saw teeth of discrete data: n plus these, and n times these.
STEPS_ABOVE = (1, 2, 3, 4, 5, 6, 8, 11)
FACTORS_ABOVE = (1.02, 1.05, 1.1, 1.2, 1.5)


@dataclass(frozen=True, repr=False)
class SampleSize:
    """What `sample_size` found.

    Attributes
    ----------
    n : int
        The check held here and at every larger size tried, and did not at n − 1.
    evidence, evidence_below : Evidence or None
        Of the check's last assertion, at n and at n − 1. The second is None if n is `low`.
    tried : dict
        Whether the check held, for each size tried.
    monotone : bool
        False if the check also held at some size below `n`.
    """

    n: int
    evidence: Evidence | None
    evidence_below: Evidence | None
    tried: dict[int, bool]

    @property
    def monotone(self) -> bool:
        return not self._lucky()

    def _lucky(self) -> list[int]:
        return [size for size, held in self.tried.items() if held and size < self.n]

    def __repr__(self) -> str:
        lines = [f"n = {self.n}, assuming that the check holds at the larger sizes not tried"]
        if lucky := self._lucky():
            lines.append(f"Not monotone: it also held at {lucky}, but not at {self.n - 1}.")
        sides = {self.n: self.evidence, self.n - 1: self.evidence_below}
        return "\n".join([*lines, *(f"At {n}, {found}" for n, found in sides.items() if found)])


class _Outcome(NamedTuple):
    evidence: Evidence | None
    failure: AssertionError | None


def sample_size(check: Callable[[int], object], low: int, high: int) -> SampleSize:
    """Find the smallest n from `low` to `high` from which `check(n)` holds.

    The search bisects, so it assumes monotonicity: once the check holds, it holds at every
    larger n. Discrete data give saw-toothed power and coverage, which break that. So it probes
    a dozen sizes above its answer, and moves the answer past any that fails.

    An assertion may hold when it is wrong by less than its resolution, so n may be too small by
    that much: give a `resolution=` that is fine enough. An undecided check has not held.

    Parameters
    ----------
    check : function of n
        It makes assertions.
    low, high : int

    Returns
    -------
    SampleSize
        With `n`, the `evidence` there and `evidence_below`, the sizes `tried`, and `monotone`.

    Raises
    ------
    Refuted, Undecided
        The check does not hold even at `high`.
    UsageError
        The check asserts nothing at one of the sizes tried.

    Examples
    --------
    >>> import statclaims as sc
    >>> six = sc.simulator(lambda rng, reps, *, n: rng.binomial(n, 1 / 6, reps) > 0)
    >>> sc.sample_size(lambda n: sc.assert_probability(six(n=n), at_least=0.5), 1, 100).n
    4
    """
    __tracebackhide__ = True
    if not callable(check):
        raise UsageError(f"check={describe(check)} must be a function of n that asserts.")
    low = whole_number("low", low, at_least=0)
    high = whole_number("high", high, at_least=low)
    outcomes: dict[int, _Outcome] = {}

    def holds(n: int) -> bool:
        if n not in outcomes:
            outcomes[n] = _run(check, n)
        return outcomes[n].failure is None

    with settings(seed=seed_in_force()), purpose.serving(in_claim=False):
        n, start = high, low
        while start <= high and (n := _first(holds, start, high)) <= high:
            above = {n + step for step in STEPS_ABOVE} | {math.ceil(n * f) for f in FACTORS_ABOVE}
            probes = sorted({min(size, high) for size in above} | outcomes.keys(), reverse=True)
            failing = next((size for size in probes if size > n and not holds(size)), None)
            if failing is None:
                below = outcomes[n - 1].evidence if n > low else None
                tried = {size: holds(size) for size in sorted(outcomes)}
                return SampleSize(n, outcomes[n].evidence, below, tried)
            start = failing + 1
    failure = outcomes[high].failure
    assert failure is not None
    failure.add_note(f"The check does not hold even at high={high}. Search up to a larger size.")
    raise failure


def _first(holds: Callable[[int], bool], low: int, high: int) -> int:
    """Where `holds` turns true, or high + 1. It gallops upwards, since large sizes cost most."""
    failed, step = low - 1, 1
    while not holds(held := min(failed + step, high)):
        if held == high:
            return high + 1
        failed, step = held, 2 * step
    while held - failed > 1:
        middle = (failed + held) // 2
        failed, held = (failed, middle) if holds(middle) else (middle, held)
    return held


def _run(check: Callable[[int], object], n: int) -> _Outcome:
    failure = None
    # Setting the seed restarts `sample`, so no outcome depends on the sizes tried before it.
    with (
        settings(seed=seed_in_force()),
        ledger.collecting() as entries,
        detect_assertions() as detector,
    ):
        try:
            returned = check(n)
        except AssertionError as error:
            failure = error
        else:
            if returned is not None and not isinstance(returned, Evidence):
                raise UsageError(
                    f"check({n}) returned {describe(returned)}. Assert it instead, as in "
                    "sc.assert_probability(rejects(n=n), at_least=0.8)."
                )
            if not detector.has_asserted:
                raise UsageError(
                    f"check({n}) asserted nothing, so it cannot be said to hold. Make an assertion "
                    "at every size, as in sc.assert_probability(rejects(n=n), at_least=0.8)."
                )
    return _Outcome(entries[-1].evidence if entries else None, failure)
