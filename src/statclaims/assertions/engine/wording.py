"""Turns a run's outcome into its `Evidence`."""

import math
from typing import Any

import numpy as np

from statclaims.assertions.engine.deciding import Outcome, Run
from statclaims.assertions.statistic import LOOKS_WRONG_MISS, Estimate
from statclaims.evidence import Evidence, one_in, round_up
from statclaims.simulation.values import ComplexShape

ADVICE_MARGIN = 2  # on a forecast of rows, since a sequential test's length varies
RESOLUTION_MARGIN = 1.5  # on the resolution that these rows reached, for other rows' sake


def evidence_of(run: Run, outcome: Outcome, **about: Any) -> Evidence:
    """`about` has the fields that do not depend on the rows."""
    statistic, state = run.statistic, outcome.state
    shape = run.sampler.reader.shape if statistic.shape is None else statistic.shape
    assert shape is not None
    estimate = statistic.estimate(state, outcome.verdict)
    level = state.test.hold_level if outcome.verdict == "holds" else state.test.refute_level
    count = max(state.constraints.evalues.count, outcome.confirmed_count)
    rarest = None if statistic.exact else min(level / count, 1.0)
    if found := outcome.counterexample:
        estimate = statistic.with_counterexample(estimate, found.component, found.value)
        note = f"Replication {found.row:,} {estimate.note}{found.outputs}"
    elif outcome.verdict == "undecided":
        note = outcome.reason or _what_would_decide(run, outcome, estimate)
    elif outcome.verdict == "refuted" and rarest:
        note = _saving_event(run, outcome, rarest)
    elif outcome.miss:
        note = (
            f"The estimate is {outcome.miss:.1f} standard errors on the wrong side of the target: "
            "too few to refute the claim, which may be wrong by less than the resolution. A finer "
            f"resolution= or a larger budget would show that. {estimate.note}"
        ).strip()
    else:
        note = estimate.note
    if isinstance(shape, ComplexShape):
        part = ("real", "imaginary")[estimate.component % 2]
        note = f"{note} The component's last index stands for the {part} part.".strip()

    def shaped(values: np.ndarray | None, default: float = 0) -> Any:
        array = np.full(shape, default) if values is None else values.reshape(shape) + 0.0
        if not shape:
            return float(array)
        array.flags.writeable = False
        return array

    targets = statistic.targets
    return Evidence(
        verdict=outcome.verdict,
        estimate=shaped(estimate.value),
        interval=(shaped(estimate.low), shaped(estimate.high)),
        resolution=shaped(estimate.resolution),
        reps=state.drawn,
        exact=statistic.exact,
        relation=targets.relation,
        target=(shaped(targets.low, -np.inf), shaped(targets.high, np.inf)),
        component=tuple(map(int, np.unravel_index(estimate.component, shape))) if shape else (),
        rarest=rarest,
        resolution_in_sd=statistic.resolution_in_sd(state, estimate),
        note=note,
        suspicious=bool(outcome.miss),
        **about,
    )


def _saving_event(run: Run, outcome: Outcome, rarest: float) -> str:
    c = outcome.state.constraints
    misses = c.side * (c.target - c.evalues.estimate) * run.statistic.event_scale(outcome.state)
    miss = misses[outcome.state.test.broken].max()
    return (
        f"The claim could be true only if rows of size {round_up(miss / rarest):,g} or more occur, "
        f"less often than 1 in {one_in(rarest)}, and none was drawn."
    )


def _what_would_decide(run: Run, outcome: Outcome, estimate: Estimate) -> str:
    state, statistic, max_reps = outcome.state, run.statistic, run.sampler.max_reps
    if obstacle := statistic.obstacle(state):
        return obstacle.message
    constraints, looks_wrong = state.constraints, statistic.compute_miss(state) > LOOKS_WRONG_MISS
    fewest = statistic.fewest_rows * (
        state.test.refute_level / state.test.hold_level if looks_wrong else 1
    )
    rows = max(state.drawn + run.rows_wanted(), fewest * state.drawn / state.kept)
    enough = f"max_reps={round_up(ADVICE_MARGIN * rows):.0f} in sc.settings would decide it"
    if outcome.too_costly:
        return statistic.explain_cost(state, enough)
    share = f" Only {state.kept:,} rows met the condition." if state.kept < state.drawn else ""
    text = f"max_reps={max_reps:,} ran out.{share} {enough}."
    if constraints.evalues.count < statistic.fewest_rows:
        return (
            f"{text} Without bounds= it takes {statistic.fewest_rows:,} replications or more, "
            "whatever the resolution; to pay less, give budget= in place of max_reps."
        )
    if statistic.strict or looks_wrong:
        return text
    excess = statistic.reached(state, constraints.evalues.count) - constraints.resolution
    coarser = RESOLUTION_MARGIN * (
        estimate.resolution.max() + statistic.unit * max(excess.max(), 0)
    )
    if (
        math.isfinite(coarser)
        and coarser <= RESOLUTION_MARGIN * statistic.unit * statistic.coarsest(state).max()
    ):
        return f"{text} So would resolution={round_up(coarser):g}."
    return text
