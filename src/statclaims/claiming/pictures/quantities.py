"""What one assertion's rows show: each quantity's estimate, beside the range that is claimed."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from statclaims.assertions.cdfs.references import Elliptical
from statclaims.assertions.engine.checking import Check
from statclaims.assertions.statistic import Rows
from statclaims.assertions.targets import Targets, per_component
from statclaims.reports.wording import relation_in_words
from statclaims.rules import estimates
from statclaims.simulation.describing import describe
from statclaims.simulation.values import ComplexShape

LEVELS = np.array([0.1, 0.5, 0.9])  # the quantiles that stand for a distribution
SLICES = 5  # of one output, within each of which the other is looked at for dependence
MOST_LABELS = MOST_MARGINS = 24
ONE_FOR_EACH_SIMULATION = ("mean", "probability", "always", "variance", "quantile")


class Table(NamedTuple):
    """Its rows are the estimate, its interval's ends and the claimed ends; NaN if there is none."""

    subjects: tuple[int, ...]  # the simulations that it is of, by their place in the assertion
    values: np.ndarray


class Measured(NamedTuple):
    check: Check
    rows: Rows
    shape: tuple[int, ...]
    relation: str
    tables: list[Table]
    columns: list[Any]  # what each column of a table is of
    law: Any = None  # the reference, if it is a SciPy law
    lead: int = 0  # the component that is shown where not all can be, as a flat index
    refuted: bool = False

    @property
    def reps(self) -> int:
        return self.rows[0].shape[1]

    @property
    def estimate(self) -> np.ndarray:
        """As evidence would have it: of the difference, if the target is a simulation."""
        first, *rival = (table.values[0] for table in self.tables)
        return first - rival[0] if rival else first

    @property
    def misses(self) -> np.ndarray:
        """How far each column's interval lies outside the claim, in its own widths."""
        (_, low, high, least, most), *rival = (table.values for table in self.tables)
        if rival:
            least = np.nan if self.relation in ("at most", "below") else rival[0][1]
            most = np.nan if self.relation in ("at least", "above") else rival[0][2]
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.fmax(least - high, low - most) / (high - low))


def measured(check: Check, rows: Rows, shape: tuple[int, ...], component: list[int]) -> Measured:
    """It leads with `component` if the rows have it, and otherwise with their first."""
    with np.errstate(all="ignore"):
        if check.kind in OWN_CHARTS:
            lead = _flat(component, shape)
            return OWN_CHARTS[check.kind](check, rows, shape, lead)._replace(lead=lead)
        found = _with_targets(check, rows, shape)
    return found._replace(lead=_flat(component, found.shape))


def worst_margin(found: Measured) -> list[int]:
    """The evidence against a joint law names no component, so the rows must."""
    if found.check.kind != "distribution":
        return []
    components = map(list, itertools.islice(np.ndindex(found.shape), MOST_MARGINS))
    return max(
        components, key=lambda c: measured(found.check, found.rows, found.shape, c).misses.max()
    )


def _flat(component: list[int], shape: tuple[int, ...]) -> int:
    fits = len(component) == len(shape) > 0 and all(
        map(operator.lt, component, shape, strict=False)
    )
    return int(np.ravel_multi_index(component, shape)) if fits else 0


def _table(subjects: tuple[int, ...], found: np.ndarray, least: Any, most: Any) -> Table:
    values = np.empty((5, found.shape[1]))
    values[:3] = found
    values[3], values[4] = (np.nan if end is None else end for end in (least, most))
    return Table(subjects, values)


def _with_targets(check: Check, rows: Rows, shape: tuple[int, ...]) -> Measured:
    targets: Targets = check.claimed
    if check.kind == "covariance" and len(rows) == 1:
        count, shape = len(rows[0]), 2 * shape
        rows = [rows[0].repeat(count, axis=0), np.tile(rows[0], (count, 1))]
    targets = (targets.as_complex() if isinstance(shape, ComplexShape) else targets).fitted(shape)
    ends = (targets.low, targets.high) if targets.rival is None else (None, None)
    if check.kind in ONE_FOR_EACH_SIMULATION:
        tables = [_table((i,), _of_one(check, x, shape), *ends) for i, x in enumerate(rows)]
    else:
        found = getattr(estimates, check.kind)(*rows)
        tables = [_table(tuple(range(len(check.sims))), found, *ends)]
    relation = relation_in_words(targets.relation, targets.low, targets.high)
    columns = [index[0] if len(index) == 1 else index for index in np.ndindex(shape)]
    return Measured(check, rows, shape, relation, tables, columns)


def _of_one(check: Check, x: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if check.kind == "quantile":
        return estimates.quantile(x, per_component("q", np.array(check.fields["q"]), shape))
    return estimates.covariance(x, x) if check.kind == "variance" else estimates.mean(x)


def _distribution(check: Check, rows: Rows, shape: tuple[int, ...], lead: int) -> Measured:
    law = check.claimed
    ends: list[Any] = [None, None]
    if isinstance(law, Elliptical):
        law = law.along(np.eye(len(law.centre))[[lead]], ())
    relation = check.relation or "equals"
    if law is not None:
        inverse = law.icdf if hasattr(law, "icdf") else law.ppf
        claimed = of_component(inverse, LEVELS, shape, lead)
        ends = [None if relation == side else claimed for side in ("at most", "at least")]
    found = (estimates.quantile(x[[lead]].repeat(len(LEVELS), axis=0), LEVELS) for x in rows)
    tables = [_table((i,), quantiles, *ends) for i, quantiles in enumerate(found)]
    return Measured(check, rows, shape, relation, tables, [f"{q:.0%}" for q in LEVELS], law)


def of_component(
    function: Callable[[Any], Any], x: np.ndarray, shape: tuple[int, ...], lead: int
) -> np.ndarray:
    """A law's function at each x, although the law may have parameters for each component."""
    values = function(x.reshape(-1, *[1] * (len(shape) + 1)))
    return np.broadcast_to(values, (len(x), 1, *shape)).reshape(len(x), -1)[:, lead]


def _frequencies(check: Check, rows: Rows, shape: tuple[int, ...], lead: int) -> Measured:
    labels = list(check.claimed)[:MOST_LABELS]
    chances = [check.claimed[label] for label in labels]
    found = estimates.chance(rows[0] == np.arange(len(labels))[:, None])
    table = _table((0,), found, chances, chances)
    return Measured(check, rows, shape, "equals", [table], list(map(describe, labels)))


def _independence(check: Check, rows: Rows, shape: tuple[int, ...], lead: int) -> Measured:
    """How often y is above its median, among the rows in each slice of x."""
    x, y = (values[lead].astype(float) for values in rows)
    high = y > np.median(y) if (y > np.median(y)).any() else y >= np.median(y)
    slices = np.array_split(high[np.argsort(x, kind="stable")], SLICES)
    found = np.hstack([estimates.chance(part[None]) for part in slices])
    table = _table((0, 1), found, high.mean(), high.mean())
    return Measured(check, rows, shape, "equals", [table], list(range(1, SLICES + 1)))


def _family(check: Check, rows: Rows, shape: tuple[int, ...], lead: int) -> Measured:
    """One component's means. A rate claims the powers that start from the first of them."""
    grid, targets = list(check.fields["grid"]), check.claimed
    found = estimates.mean(np.vstack([x[lead] for x in rows]))
    ends, relation = [None, None], "rises" if targets.relation == "above" else "falls"
    if check.kind == "rate":
        slopes = (
            None if end is None else np.broadcast_to(end, shape).flat[lead]
            for end in (targets.low, targets.high)
        )
        growth, start = np.divide(grid, grid[0]), found[0, 0]
        ends = [None if slope is None else start * growth**slope for slope in slopes]
        ends = ends[:: int(math.copysign(1, start))]
        relation = "equals" if targets.relation == "equals" else relation_in_words("within", *ends)
    return Measured(check, rows, shape, relation, [_table((0,), found, *ends)], grid)


# The kinds whose pictures show something other than the quantity that is judged.
OWN_CHARTS = {
    "distribution": _distribution,
    "dominance": _distribution,
    "frequencies": _frequencies,
    "independence": _independence,
    "trend": _family,
    "rate": _family,
}
