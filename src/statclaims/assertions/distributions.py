"""`assert_distribution`: which comparison a reference calls for. The statistics are in `cdfs`."""

import math
from typing import Any

import numpy as np

from statclaims.assertions.cdfs import references
from statclaims.assertions.cdfs.directions import Directions, validate_component_count
from statclaims.assertions.cdfs.grid import BOTH_SIDES, Agreement, cell_count
from statclaims.assertions.cdfs.one_sample import OneSample
from statclaims.assertions.cdfs.two_samples import TwoSamples
from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.shapes import ShapeReader
from statclaims.assertions.statistic import Rows, Statistic
from statclaims.assertions.targets import checked_resolution, finite_numbers
from statclaims.config import PROFILES, Profile, current
from statclaims.errors import UsageError
from statclaims.evidence import Evidence
from statclaims.rules import rounding
from statclaims.simulation.describing import describe
from statclaims.simulation.simulators import Simulator
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

PILOT_ROWS_PER_CELL = 4  # which keeps a second simulation's cells to about equal masses
_SIDES = {"reference": BOTH_SIDES, "at_least": (-1.0,), "at_most": (1.0,)}


def assert_distribution(
    sim: Simulation,
    reference: Any = None,
    *,
    at_least: Any = None,
    at_most: Any = None,
    within: float | None = None,
    joint: bool = True,
    resolution: float | None = None,
) -> Evidence:
    """Assert that the rows follow `reference`. Exact; see `assert_mean`.

    Parameters
    ----------
    reference : SciPy distribution or Simulation
        Frozen or new-style, continuous or discrete, univariate or multivariate. One value outside
        a univariate law's support refutes the claim.
    at_least, at_most : SciPy distribution or Simulation
        In place of `reference`, a stochastic order. `at_least` says that the rows are at least as
        large: P(row ≤ t) ≤ P(reference ≤ t) for every t. A valid p-value is
        `at_least=stats.uniform()`. Vector rows are ordered component by component.
    within : float, optional
        The gap between the two CDFs that is allowed, for a law that is only approximate.
    joint : bool
        Against a simulation or a multivariate law, vector rows are compared jointly, along their
        components and some combinations of them. If False, only the margins are.
    resolution : float, optional
        The largest further gap that may go unnoticed: by default half the profile's share, and at
        most half of `within`.

    Examples
    --------
    >>> import statclaims as sc
    >>> from scipy import stats
    >>> largest = sc.simulator(lambda rng, reps: rng.random((reps, 3)).max(axis=1))
    >>> sc.assert_distribution(largest(), stats.beta(3, 1)).verdict
    'holds'
    >>> sc.assert_distribution(largest(), at_least=stats.uniform()).verdict
    'holds'
    """
    laws = zip(_SIDES, (reference, at_least, at_most), strict=True)
    given = {name: law for name, law in laws if law is not None}
    if len(given) != 1:
        raise UsageError(
            "assert_distribution needs exactly one of a reference, at_least= and at_most=. For "
            "bounds on both sides, make two assertions."
        )
    if not isinstance(joint, bool | np.bool):
        raise UsageError(f"joint={joint!r} must be True or False.")
    [(relation, law)] = given.items()
    claim = _agreement(_SIDES[relation], within, resolution)
    check = _check(sim, law, claim, joint=bool(joint) and relation == "reference")
    if relation != "reference":
        check.kind, check.relation = "dominance", relation.replace("_", " ")
    subjects = str(sim), str(law) if isinstance(law, Simulation) else references.name_of(law)
    check.fields["subjects"] = subjects[::-1] if relation == "at_most" else subjects
    return decide(check)


def _agreement(sides: tuple[float, ...], within: Any, resolution: Any) -> Agreement:
    given = checked_resolution(resolution, below=1)
    if given is not None and given.size > 1:
        raise UsageError(f"resolution={resolution!r} must be one number for a distribution.")
    gap = finite_numbers("within", 0 if within is None else within)
    if gap.size > 1 or not 0 <= gap.item() < 1:
        raise UsageError(
            f"within={within!r} must be one number from 0 to below 1: a gap between two CDFs."
        )
    step = min(PROFILES[current().profile].share, gap.item() or 1) / 2
    return Agreement(step if given is None else given.item(), given is not None, gap.item(), sides)


def _check(sim: Simulation, law: Any, claim: Agreement, *, joint: bool) -> Check:
    pilot_rows = PILOT_ROWS_PER_CELL * cell_count(claim.resolution)
    if isinstance(law, Simulation | Simulator):
        return _two_samples([sim, law], claim, pilot_rows, joint=joint, broadcasts=True)
    if references.is_univariate(law):

        def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
            return OneSample(claim, profile, rows, law, shape)

        return Check("distribution", law, [sim], "ordered", build)
    if not references.is_multivariate(law):
        raise UsageError(
            f"The reference {describe(law)} must be a SciPy distribution with its parameters, such "
            "as stats.norm(0, 1), or another simulation. For labels, use assert_frequencies."
        )
    if joint:
        validate_component_count(references.get_dimension(law))
    cell_count(claim.resolution, references.get_dimension(law))
    if (known := references.as_elliptical(law)) is None:
        sims = [sim, references.as_simulation(law)]
        return _two_samples(sims, claim, pilot_rows, joint=joint, broadcasts=False)
    size, joint = len(known.centre), joint and len(known.centre) > 1

    def validate_shape(component_count: int, shapes: list[tuple[int, ...]]) -> None:
        if component_count != size:
            raise _misfit(sim, shapes[0], (size,))

    def build_known(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        if not joint:
            return OneSample(claim, profile, rows, known.along(np.eye(size), shape), shape)
        drawn = references.draws(law, pilot_rows, np.random.default_rng(0)).T
        directions = Directions(rows[0], drawn, shape, rounding.epsilon(rows[0].dtype))
        shape = (len(directions.weights),)
        along = known.along(directions.weights, shape)
        return OneSample(claim, profile, rows, along, shape, directions)

    read = ShapeReader([sim], validate_shape)
    return Check("distribution", known, [sim], read, build_known, pilot_rows if joint else 0)


def _are_alike(ours: tuple[int, ...], theirs: tuple[int, ...]) -> bool:
    """A reference that stands for each component in turn has no joint law."""
    return math.prod(ours) == math.prod(theirs) == math.prod(np.broadcast_shapes(ours, theirs))


def _two_samples(
    sims: list[Any], claim: Agreement, pilot_rows: int, *, joint: bool, broadcasts: bool
) -> Check:
    def validate_shapes(component_count: int, shapes: list[tuple[int, ...]]) -> None:
        if not (_are_alike(*shapes) or broadcasts):
            raise _misfit(sims[0], *shapes)
        if joint and _are_alike(*shapes):
            validate_component_count(component_count)
        cell_count(claim.resolution, component_count)

    read = ShapeReader(sims, validate_shapes)

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        directions = None
        if joint and _are_alike(*read.shapes) and len(rows[0]) > 1:
            eps = rounding.epsilon(*(x.dtype for x in rows))
            directions = Directions(rows[0], rows[1], shape, eps)
        return TwoSamples(claim, profile, rows, directions)

    return Check("distribution", None, sims, read, build, pilot_rows, paired=False)


def _misfit(sim: Simulation, ours: tuple[int, ...], theirs: tuple[int, ...]) -> UsageError:
    return UsageError(
        f"{sim} has rows of shape {ours}, but the reference's values have the shape {theirs}. Give "
        "a law with one dimension for each component."
    )
