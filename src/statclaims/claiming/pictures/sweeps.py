"""Running a claim's test along one parameter, with the others held."""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from typing import Any

import numpy as np

from statclaims import config
from statclaims.claiming.decorators import Claim
from statclaims.claiming.domain import Domain, Input
from statclaims.claiming.pictures import charting
from statclaims.claiming.pictures.meter import Meter
from statclaims.claiming.pictures.quantities import Measured
from statclaims.reports.record import Chart, Picture
from statclaims.simulation import global_generators
from statclaims.simulation.calls import one_thread
from statclaims.simulation.describing import describe

Body = Callable[[dict[str, Any]], Callable[[], object]]  # the test, at any parameters
Points = list[tuple[Any, list[Measured]]]


@contextmanager
def measuring(claim: Claim) -> Iterator[None]:
    """Under the claim's settings. Its test has had its say, so it prints and warns no more."""
    with (
        config.settings(**claim.settings),
        one_thread(),
        global_generators.preserving(),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(StringIO()),
        redirect_stderr(StringIO()),
    ):
        yield


def visit_case(domain: Domain, case: Any, use: Callable[[dict[str, Any], Body], None]) -> None:
    """Call `use` with a case's parameters and the test, inside the test's other decorators."""

    def visit(given: Input) -> None:
        use(given.params, lambda params: given.at(_copied(params)))

    domain.replay(visit, case)


def _copied(params: dict[str, Any]) -> dict[str, Any]:
    """The test may change its arguments."""
    plain = (list, dict, set, np.ndarray)
    return {n: copy.deepcopy(v) if isinstance(v, plain) else v for n, v in params.items()}


def measure_along(
    meter: Meter, body: Body, held: dict[str, Any], name: str, values: list[Any], rows: int
) -> Points:
    return [(value, meter.measure(body(held | {name: value}), rows)) for value in values]


def picture_along(name: str, held: dict[str, Any], points: Points) -> Picture:
    points = [(value, case) for value, case in points if case]
    measured = [found for _, case in points for found in case]
    return picture_of(name, held, measured, charting.along(name, points))


def picture_of(
    name: str, held: dict[str, Any], measured: list[Measured], charts: list[Chart]
) -> Picture:
    others = {other: describe(value) for other, value in held.items() if other != name}
    reps = min((found.reps for found in measured), default=0)
    return {"parameter": name, "held": others, "reps": reps, "charts": charts}
