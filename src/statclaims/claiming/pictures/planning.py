"""Which pictures a claim gets, in which order, and on how many rows."""

import functools
import logging
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from statclaims import config
from statclaims.assertions.engine.checking import decide
from statclaims.claiming.cases import Case
from statclaims.claiming.choosing import is_address
from statclaims.claiming.decorators import Claim
from statclaims.claiming.domain import Domain, draws_as_it_runs
from statclaims.claiming.pictures import charting, names
from statclaims.claiming.pictures.allowance import Allowance, RunAllowance, Spent
from statclaims.claiming.pictures.meter import Meter, Refutation
from statclaims.claiming.pictures.quantities import OWN_CHARTS, Measured, worst_margin
from statclaims.claiming.pictures.sweeps import (
    Body,
    Points,
    measure_along,
    measuring,
    picture_along,
    picture_of,
    visit_case,
)
from statclaims.claiming.typical import distinct, is_number, survey
from statclaims.errors import Refuted
from statclaims.evidence import Evidence, row_component
from statclaims.reports.charts import known
from statclaims.reports.coverage import chances_in
from statclaims.reports.record import Picture
from statclaims.simulation.describing import describe

CLAIM_SHARE = 0.05  # of a claim's time, which its pictures plan to spend on rows
LEAST_SECONDS = 4e-4  # for a point's rows; its other costs are about as much
EXTRAS_SHARE, EXTRAS_SECONDS = 0.3, 0.15  # a claim that has spent both begins no further picture
# Further pictures may use this much of the run's allowance; less, for parts and twins. The rest is
# kept for later claims' first pictures.
EXTRAS_PART, MINOR_EXTRAS_PART = 0.6, 0.45
ROWS = [24, 50, 100, 200, 500, 1000, 2000, 5000]  # at a point; more would not show
HISTOGRAM_POINTS = 8  # a picture of one case gets the time of so many points
PATIENCE = 3  # times its plan, after which a costly point makes do with the rows that it has
PRECISION = 0.005  # of a chance in a coverage panel or an erratum
LONGEST_CHOICE = 60  # characters; longer values make an axis only if nothing else does

_RUN = RunAllowance()
_log = logging.getLogger("statclaims")


def picture_fields(claim: Claim) -> dict[str, Any]:
    """Those of the record. Without pictures, a report draws the cases that were tried."""
    started = time.monotonic()
    with measuring(claim):
        plan = _Plan(claim, _RUN.for_claim())
        try:
            plan.carry_out()
        except Spent:
            pass  # the pictures that are complete are kept
        except (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception) as error:
            _log.warning("The pictures of %s are incomplete: %r", claim.id, error)
    _RUN.spent += time.monotonic() - started
    pictures = sorted(plan.pictures.values(), key=_dullness)
    pictures.sort(key=lambda picture: picture["parameter"] != plan.panel)
    return {"pictures": pictures, "fresh": plan.fresh}


class _Plan:
    def __init__(self, claim: Claim, allowance: Allowance) -> None:
        assert claim.search
        self.claim, self.search, self.allowance = claim, claim.search, allowance
        self.meter = Meter(config.seed_in_force(), allowance, _refutation(claim.search.decisive))
        self.meter.allowed_lines = claim.reached_lines
        self.cases = cases = [*self.search.tried, *self.search.extra]
        asserting = sum(entry.seconds for case in cases for entry in case.entries)
        # Both are too large at first, for they include the harness's own time.
        self.meter.row_seconds = claim.seconds / max(sum(case.calls for case in cases), 1)
        self.meter.body_seconds = (claim.seconds - asserting) / max(len(cases), 1)
        own = max(EXTRAS_SHARE * claim.seconds, EXTRAS_SECONDS)
        spare = _RUN.seconds(MINOR_EXTRAS_PART if claim.part_of or claim.twin_of else EXTRAS_PART)
        self.extras_until = time.monotonic() + min(own, spare)
        self.of_coverage = not {"coverage", "miscoverage"}.isdisjoint(claim.tags)
        self.planned = CLAIM_SHARE * claim.seconds
        self.pictures: dict[str, Picture] = {}  # by parameter
        self.fresh: Picture | None = None
        self.panel: str | None = None  # the parameter of the picture for the coverage panel

    def carry_out(self) -> None:
        failed, runs = self.search.decisive, self.claim.runs
        if runs is None or (failed and failed.verdict != "refuted") or not _repeatable(self.cases):
            return
        self._rows(0, 1)
        if not isinstance(runs, Domain):
            self.meter.body_seconds = 0.0
            self._draw_from({}, {}, lambda params: lambda: list(map(decide, runs)))
            return
        found = survey(runs)
        if any(map(draws_as_it_runs, found.typical.values())):
            return
        axes = {name: found.along(name) for name in found.typical}
        # A failure is drawn where it fails. The typical case may be one that the test rejects.
        first = self.search.tried[0]
        chosen = failed or (first if self.claim.replay else None)
        for place in _place(chosen) if chosen else found.typical, _place(first):
            if not self.pictures:
                visit_case(runs, place, functools.partial(self._draw_from, axes))

    def _draw_from(self, axes: dict[str, list[Any]], held: dict[str, Any], body: Body) -> None:
        axes = _worth_drawing({name: _with(held[name], axes[name]) for name in held})
        each = max(self.planned / (sum(map(len, axes.values())) + 1), LEAST_SECONDS)
        if not (case := self._pilot(body(held), each)):
            return
        if isinstance(checks := self.claim.runs, list):
            # The test has ended, and may have undone a patch that its simulators depended on.
            recorded = zip(checks, self.search.tried[0].entries, strict=False)
            verdicts = {id(check): entry.evidence for check, entry in recorded}
            if any(_contradicts(found, verdicts.get(id(found.check))) for found in case):
                return
        if (refutation := self.meter.refutation) and case[0].refuted and not refutation.component:
            self.meter.refutation = refutation._replace(component=worst_margin(case[0]))
        if "erratum" in self.claim.tags:
            self._measure_erratum(body, held)
        if charting.within(case, scalars=not axes):
            self._one_case(body, held, self._rows(HISTOGRAM_POINTS * each, 2), scalars=not axes)
        measured: dict[str, Points] = {}
        # In the quick profile, only the leading picture gets every point.
        stride = 2 if config.current().profile == "quick" else 1
        for name, values in axes.items():
            shown = self._leading() or (self.claim.figures and not self.of_coverage)
            if shown and time.monotonic() > self.extras_until:
                break
            few = values if len(values) <= 5 else [*values[:-1:stride], values[-1]]
            points = measure_along(self.meter, body, held, name, few, self._rows(each, len(few)))
            measured[name] = points
            self._keep(picture_along(name, held, points))
        if leading := self._leading():
            self._complete(leading, body, held, axes, measured.get(leading["parameter"], []), each)

    def _leading(self) -> Picture | None:
        """For a claim about coverage, the one that its panel will show."""
        shown = (p for p in self.pictures.values() if not self.of_coverage or chances_in(p))
        return min(shown, key=_dullness, default=None)

    def _pilot(self, test: Callable[[], object], seconds: float) -> list[Measured]:
        """Few rows say little of what many cost, so it goes on while more seem affordable."""
        case, rows = [], 0
        while (more := self._rows(seconds, HISTOGRAM_POINTS)) > 3 * rows:
            case, rows = self.meter.measure(test, more), more
            if self.meter.fault and not case:
                break
            self.meter.learn_pace()
        return case

    def _complete(
        self,
        picture: Picture,
        body: Body,
        held: dict[str, Any],
        axes: dict[str, list[Any]],
        points: Points,
        each: float,
    ) -> None:
        """Give it all its points, and for a coverage panel enough rows."""
        name, values = picture["parameter"], axes.get(picture["parameter"], [])
        rows = 0
        if self.of_coverage:
            self.panel = name
            rows, points = self._precise_rows(_least_certain(picture), max(len(values), 1)), []
        elif time.monotonic() > self.extras_until:
            return
        if not name:
            if rows:
                self._one_case(body, held, rows, scalars=not axes)
            return
        done = {describe(value): case for value, case in points}
        if rest := [value for value in values if describe(value) not in done]:
            more = measure_along(self.meter, body, held, name, rest, rows or self._rows(each, 1))
            done |= {describe(value): case for value, case in more}
            self._keep(picture_along(name, held, [(v, done[describe(v)]) for v in values]))

    def _keep(self, picture: Picture) -> None:
        if picture["charts"] and (len(picture["charts"][0]["x"]) > 1 or not picture["parameter"]):
            self.pictures[picture["parameter"]] = picture

    def _one_case(self, body: Body, held: dict[str, Any], rows: int, *, scalars: bool) -> None:
        case = self.meter.measure(body(held), rows)
        self._keep(picture_of("", held, case, charting.within(case, scalars=scalars)))

    def _rows(self, seconds: float, points: int) -> int:
        """For each of so many points, if each may take so long."""
        meter, allowance = self.meter, self.allowance
        allowance.charge(seconds=points * (ROWS[0] * meter.row_seconds + meter.body_seconds))
        meter.patience = PATIENCE * seconds
        affordable = allowance.rows / points / max(meter.simulations, 1) / 2
        most = min(seconds / meter.row_seconds, affordable)
        return max(rows for rows in ROWS if rows <= max(most, ROWS[0]))

    def _precise_rows(self, chance: float, points: int) -> int:
        """Enough for `PRECISION`, or as many as the allowance runs to."""
        meter, allowance = self.meter, self.allowance
        wanted = max(4 * chance * (1 - chance) / PRECISION**2, 1000)
        in_time = allowance.seconds / 2 / meter.row_seconds
        most = min(in_time, allowance.rows / max(meter.simulations, 1) / 2) / points
        meter.patience = math.inf
        return max(int(min(math.ceil(wanted / 1000) * 1000, most)), ROWS[0])

    def _measure_erratum(self, body: Body, held: dict[str, Any]) -> None:
        """The quantity that refuted it, on fresh rows, if they are enough to speak against it."""
        if self.meter.refutation is None:
            return
        case = self.meter.measure(body(held), self._precise_rows(0.5, 1))
        if not case or not (found := case[0]).refuted:
            return
        column = int(found.misses.argmax()) if found.check.kind in OWN_CHARTS else found.lead
        if found.misses[column] > 0:
            chart = charting.one_number(found, names.series_names(case)[0], column)
            self.fresh = picture_of("", held, [found], [chart])


def _refutation(case: Case | None) -> Refutation | None:
    if case is None or not isinstance(case.exception, Refuted):
        return None
    evidence = case.exception.evidence
    return Refutation(len(case.entries) - 1, evidence.kind, row_component(evidence))


def _contradicts(found: Measured, evidence: Evidence | None) -> bool:
    """Return whether `found` is far outside the interval of the verdict on the same check."""
    if evidence is None or found.check.kind in OWN_CHARTS:
        return False
    low, high = map(np.ravel, evidence.interval)
    if found.estimate.shape != low.shape:
        return False
    with np.errstate(all="ignore"):
        margin = sum(table.values[2] - table.values[1] for table in found.tables) * 2
        margin += 1e-9 * abs(found.estimate)
        return bool(np.any((found.estimate + margin < low) | (found.estimate - margin > high)))


def _repeatable(cases: list[Case]) -> bool:
    """Whether the test makes assertions, and acts on no verdict, as a search for a size does."""
    passed = (entry for case in cases if case.verdict == "holds" for entry in case.entries)
    handles = any(entry.evidence.verdict == "refuted" for entry in passed)
    return any(case.entries for case in cases) and not handles


def _place(case: Case) -> str | dict[str, Any]:
    return case.address if is_address(case.address) else case.arguments


def _least_certain(picture: Picture) -> float:
    """The chance nearest to a half that its intervals allow, with a margin."""
    series = (s for c in picture["charts"] if c["kind"] == "probability" for s in c["series"])
    pairs = (pair for s in series for pair in map(known, zip(s["low"], s["high"], strict=True)))
    nearest = (min(max(0.5, pair[0] - 0.01), pair[1] + 0.01) for pair in pairs if len(pair) == 2)
    return min(nearest, key=lambda chance: abs(chance - 0.5), default=0.0)


def _with(held: Any, values: list[Any]) -> list[Any]:
    """The held value takes the place of its nearest neighbour, so that all pictures share it."""
    if not all(map(is_number, [held, *values])):
        return distinct([held, *values])[: len(values)]
    if not math.isfinite(held):
        return values
    nearest = min(values, key=lambda value: abs(value - held))
    replaced = {nearest} if values[0] < nearest < values[-1] else set()
    return sorted({held} | ({*values} - replaced))


def _worth_drawing(axes: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Numbers come first, since there may be no time for the rest."""

    def readable(value: Any) -> bool:
        sequence = isinstance(value, list | tuple | np.ndarray)
        return not sequence and len(describe(value)) <= LONGEST_CHOICE

    varied = {name: values for name, values in axes.items() if len(values) > 1}
    names = [name for name in varied if all(map(readable, varied[name]))] or list(varied)
    names.sort(key=lambda name: not all(map(is_number, varied[name])))
    return {name: varied[name] for name in names}


def _dullness(picture: Picture) -> tuple[bool, bool]:
    """Pictures in which something changes come first, and of those, curves before choices."""
    if not picture["parameter"]:
        return False, False
    moves = False
    for series in (series for chart in picture["charts"] for series in chart["series"]):
        lows, highs = known(series["low"]), known(series["high"])
        moves |= bool(lows and highs) and max(lows) - min(highs) > max(highs) - max(lows)
    return not moves, isinstance(picture["charts"][0]["x"][0], str)
