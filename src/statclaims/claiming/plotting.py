"""`plot_claim`: a report's picture, on Matplotlib's axes."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from statclaims import config
from statclaims.claiming.choosing import Choice, like, whole_case
from statclaims.claiming.decorators import as_claim
from statclaims.claiming.domain import Domain
from statclaims.claiming.pictures import charting
from statclaims.claiming.pictures.allowance import Allowance
from statclaims.claiming.pictures.meter import FEWEST_ROWS, Meter
from statclaims.claiming.pictures.sweeps import (
    Body,
    measuring,
    picture_along,
    picture_of,
    visit_case,
)
from statclaims.claiming.trying import other_arguments
from statclaims.claiming.typical import is_number, survey
from statclaims.errors import UsageError
from statclaims.reports import captions, charts
from statclaims.reports.record import Chart, Picture
from statclaims.simulation.describing import describe
from statclaims.studies.plots import layout

PANEL = (4.8, 3.8)  # inches
_MARKERS = "osD^"


def plot_claim(
    claim: Callable[..., Any],
    /,
    along: str | None = None,
    values: Iterable[Any] | None = None,
    *,
    case: Mapping[str, Any] | str | None = None,
    reps: int = 2000,
    ax: Any = None,
) -> Any:
    """Draw what a claim's assertions measure, over what they claim, as one parameter varies.

    It shows estimates with 95% intervals, and gives no verdict.

    Parameters
    ----------
    claim : test function
        One decorated with `claim` or `false_claim`.
    along : str, optional
        The parameter to vary. Without it, one case is drawn: a histogram, for a distribution.
    values : iterable, optional
        Its values; by default, a spread of those in the claim's domain. One at which the test
        raises is left out, with a warning.
    case : dict or str, optional
        Values for the other parameters, in place of those of the typical case, and for any
        fixtures. Text is read as `check` reads it.
    reps : int
        Replications at each point.
    ax : Axes, optional
        Draws the first assertion there. By default each gets a panel of a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import statclaims as sc
    >>> figure = sc.plot_claim(sc.course("sample-mean-unbiased"), "n", [1, 10, 100])
    >>> figure.axes[0].get_xlabel()
    'n'
    """
    spec, reps = as_claim("claim", claim), config.whole_number("reps", reps, at_least=FEWEST_ROWS)
    with measuring(spec):
        meter = Meter(config.seed_in_force(), Allowance())
        picture, faults = _measured(claim, meter, along, values, case or {}, reps)
    if not picture["charts"]:
        raise meter.fault or UsageError(
            f"{spec.id} has nothing to draw, since it makes no assertion about a simulation."
        )
    if faults:
        first = next(iter(faults.values()))
        warnings.warn(
            f"The test did not finish at {', '.join(faults)}, so points are missing. "
            f"{type(first).__name__}: {first}",
            stacklevel=2,
        )
    count = len(picture["charts"])
    if ax is None:
        rows, columns = math.ceil(count / 2), min(count, 2)
        axes = list(layout.panels(rows, columns, (PANEL[0] * columns, PANEL[1] * rows)).flat)
        for spare in axes[count:]:
            spare.remove()
        caption = layout.wrap(captions.caption(picture), 60 * columns)
        axes[0].figure.supxlabel(caption, fontsize="small", parse_math=False)
    else:
        axes = [ax]
    for own, chart in zip(axes, picture["charts"], strict=False):
        _draw(own, chart)
    return axes[0].figure


def _measured(
    test: Any, meter: Meter, along: str | None, values: Any, case: Any, reps: int
) -> tuple[Picture, dict[str, BaseException]]:
    """With what went wrong at any of the values that were asked for."""
    text, params = (case, {}) if isinstance(case, str) else ("", dict(case))
    fixtures, inner = other_arguments(test, params), test.statclaim.test
    params = {name: value for name, value in params.items() if name not in fixtures}
    args = (test.__self__,) if inspect.ismethod(test) else ()
    domain = Domain(inner, test, args, fixtures) if hasattr(inner, "hypothesis") else None
    known = domain.parameters if domain else []
    for name in [*params, *[text] * bool(text and not domain), *[along] * (along is not None)]:
        if name not in known:
            has = f"It has {', '.join(known)}." if known else "It has none."
            raise UsageError(f"{test.statclaim.id} has no parameter {name!r}. {has}")
    if values is not None:
        values = list(values) if np.iterable(values) and not isinstance(values, str) else []
        if along is None or not values:
            raise UsageError('Give a parameter with a list of its values, as in "n", [10, 100].')
    usual = survey(domain).along(along) if domain and along else []
    pictures, faults = [], {}

    def paint(held: dict[str, Any], body: Body) -> None:
        if along is None:
            one = meter.measure(body(held), reps)
            pictures.append(picture_of("", held, one, charting.within(one, scalars=True)))
            return
        spread = [like(usual, value) for value in values or usual]
        points = []
        for value in sorted(spread) if all(map(is_number, spread)) else spread:
            points.append((value, meter.measure(body(held | {along: value}), reps)))
            if values and meter.fault:
                faults[f"{along}={describe(value)}"] = meter.fault
        pictures.append(picture_along(along, held, points))

    if domain:
        visit_case(domain, whole_case(domain, Choice(text, params)), paint)
    else:
        paint({}, lambda _: lambda: inner(*args, **fixtures))
    return pictures[0], faults


def _draw(ax: Any, chart: Chart) -> None:
    x, several = np.array(charts.positions(chart)), len(chart["series"]) > 1
    words, handles = charts.claim_in_words(chart), {}
    for number, series in enumerate(chart["series"]):
        ends = [series["y"], series["low"], series["high"], series["least"], series["most"]]
        y, low, high, least, most = np.array(ends, float)
        colour, name = f"C{number}", series["name"] if several else "simulated"
        if chart["kind"] == "histogram":
            width = x[1] - x[0] if len(x) > 1 else 1
            handles[name] = ax.bar(x, y, width, color=colour, alpha=0.35)
        else:
            bars = np.maximum([y - low, high - y], 0)
            handles[name] = ax.errorbar(x, y, bars, fmt=_MARKERS[number], color=colour)
        style = (
            {"marker": "_", "markersize": 24, "linestyle": ""} if charts.are_choices(chart) else {}
        )
        for end in (least, most):
            if np.isfinite(end).any():
                [line] = ax.plot(x, end, color=colour if several else "black", **style)
                handles.setdefault(f"claimed: {words}" if words else "claimed", line)
    if words and not charts.has_curve(chart):
        ax.set_title(layout.wrap(f"Claimed: {words}", 55), fontsize="small", parse_math=False)
    across, up = charts.x_axis(chart), charts.y_axis(chart)
    ax.set(xscale="log" if across.log else "linear", yscale="log" if up.log else "linear")
    ax.set(xlim=across[:2], ylim=up[:2])
    if charts.are_choices(chart):
        ax.set_xticks(x, [layout.wrap(str(name), 12) for name in chart["x"]], parse_math=False)
    ax.set_xlabel(chart["x_label"], parse_math=False)
    ax.set_ylabel(layout.wrap(charts.y_title(chart), 40), parse_math=False)
    layout.legend(ax, list(handles.values()), list(handles), own_figure=False)
