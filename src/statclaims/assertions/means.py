"""`assert_mean`, whose docstring also says what the assertions share."""

import numpy as np
from numpy.typing import ArrayLike

from statclaims.assertions.bounded import PILOT_ROWS, BoundedMean
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.probabilities import Probability
from statclaims.assertions.statistic import Rows, Statistic
from statclaims.assertions.targets import (
    Target,
    Targets,
    checked_bounds,
    checked_resolution,
    per_component,
)
from statclaims.assertions.unbounded import UnboundedMean
from statclaims.config import Profile, current
from statclaims.evidence import Evidence
from statclaims.rules.evalues import RAREST_EVENT
from statclaims.simulation.values import ComplexShape
from statclaims.simulation.views import Simulation

__tracebackhide__ = True


def assert_mean(
    sim: Simulation,
    *,
    equals: Target = None,
    at_least: Target = None,
    at_most: Target = None,
    above: Target = None,
    below: Target = None,
    resolution: ArrayLike | None = None,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
) -> Evidence:
    """Assert something of the mean of `sim`'s rows, simulating until the verdict is sure.

    A true claim is refuted with probability at most `false_fail_rate`. One that is wrong by
    `resolution` or more holds with probability at most `false_pass_rate`. One that is wrong by
    less may get either verdict. With `bounds` both rates are exact. Without, they are nominal,
    and assume a finite variance that no event rarer than the evidence's `rarest` dominates:
    1 in 1,000 or rarer, unless a budget pays for less.

    Parameters
    ----------
    sim : Simulation
        If its rows are vectors, every component must hold.
    equals, at_least, at_most, above, below : number, array or Simulation
        Give one, or `at_least` with `at_most`. `above` and `below` are strict: they hold only
        once that is demonstrated, and a tie is undecided. Outputs of one simulation are
        compared on the same draws; different simulations draw independently.
    resolution : float, optional
        The smallest error that is sure to be caught; it is not a tolerance. By default, the
        profile's share of the rows' standard deviation.
    bounds : (low, high), optional
        Limits that every row keeps to, on both sides of a comparison.

    Returns
    -------
    Evidence

    Raises
    ------
    Refuted, Undecided
        Assertion errors that carry the `evidence`.
    SimulatorError, UsageError
        The simulator, or the call, is faulty. Neither is a verdict.

    Examples
    --------
    >>> import statclaims as sc
    >>> die = sc.simulator(lambda rng, reps: rng.integers(1, 7, reps))
    >>> sc.assert_mean(die(), equals=3.5, bounds=(1, 6)).verdict
    'holds'
    """
    step, ends = checked_resolution(resolution), checked_bounds(bounds)
    targets = Targets.parse(step, equals, at_least, at_most, above, below)

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        as_number = isinstance(shape, ComplexShape) and targets.relation == "equals"
        fitted = (targets.as_complex() if as_number else targets).fitted(shape)
        if ends is not None:
            limits = [per_component("bounds=", end, shape) for end in ends]
            return BoundedMean(fitted, profile, rows, limits)
        if _is_rare_chance(fitted, rows):
            return Probability(fitted, profile)
        return UnboundedMean(fitted, profile, rows)

    sims = [sim] if targets.rival is None else [sim, targets.rival]
    return decide(Check("mean", targets, sims, "finite", build, 0 if ends is None else PILOT_ROWS))


def _is_rare_chance(targets: Targets, rows: Rows) -> bool:
    """Whether it is about an event that is rarer than a nominal test allows for, or may be."""
    if targets.rival is not None or rows[0].dtype != bool:
        return False
    ends = np.concatenate(targets.ends)
    to_end = np.minimum(ends, 1 - ends)
    rare = 1 / RAREST_EVENT if current().budget is None else 1
    return bool((to_end >= 0).all() and ((to_end > 0) & (to_end < rare)).any())
