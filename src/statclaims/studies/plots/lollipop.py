"""The lollipop plot: one measure, for every method in every condition."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.studies.groups import group
from statclaims.studies.plots import layout
from statclaims.studies.results import select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_FACETS = 4  # side by side, unless the user asks for more
LABEL_WIDTH, LONGEST_LINE = 28, 80  # characters
PANEL_WIDTH = 2.8  # inches


def plot_lollipop(
    results: pd.DataFrame,
    measure: str,
    *,
    facet: str | None = None,
    target: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one measure with its 95% Monte Carlo interval: a row a condition, a colour a method.

    A share gets Wilson's interval, which has a width even when no replication missed. Failures
    are counted in the margin.

    Parameters
    ----------
    results : pandas.DataFrame
        From `performance`.
    measure : str
    facet : column name, optional
        The parameter that gets a panel for each value. By default, the one of up to four values
        that saves the most rows.
    target : float, optional
        Where the stems start: by default the nominal level for a coverage, and otherwise 0.
    ax : matplotlib.axes.Axes, optional
        To draw everything in one panel. By default, the first of a new figure is returned.

    Examples
    --------
    >>> import statclaims as sc
    >>> largest = sc.simulator(lambda rng, reps, *, n: rng.random((reps, n)).max(axis=1))
    >>> frame = sc.study(largest, {"n": [5, 20]}, reps=100)
    >>> ax = sc.plot_lollipop(sc.performance(frame, truth=1, estimate="value"), "bias")
    """
    rows, by = select(results, [measure])
    if facet is not None and (ax is not None or facet not in by):
        raise UsageError(f"facet={facet!r} must be one of {by}, and needs a new figure: no ax=.")
    parameters = layout.varying(rows, by)
    if facet is None and ax is None:
        facet = _best_facet(rows, parameters)
    places, titles = layout.conditions_of(rows, [] if facet is None else [facet], LABEL_WIDTH)
    width = LABEL_WIDTH if ax is None else LONGEST_LINE  # the user's axes cannot grow taller
    y, labels = layout.conditions_of(rows, [n for n in parameters if n != facet], width)
    methods, names = layout.methods_of(rows, by)
    in_a_row = 1 if facet == "method" else len(names)
    if labels == [""] and in_a_row > 1:  # then each method has a row
        y, labels, in_a_row = methods, [layout.wrap(name, LABEL_WIDTH) for name in names], 1
    if in_a_row > 1:
        y = y + (methods - (in_a_row - 1) / 2) / (in_a_row + 1)

    axes = [ax] if ax else _new_axes(labels, titles, in_a_row, rows["failed"].any())
    start = (layout.ideal(results, measure) or 0) if target is None else target
    value, low, high = layout.monte_carlo_interval(rows, measure)
    reach, failed = np.maximum([value - low, high - value], 0), rows["failed"].to_numpy()
    handles = {}
    for place, panel in enumerate(axes):
        panel.axvline(start, color="0.3", linewidth=0.8)
        for method in range(len(names)):
            own, style = (places == place) & (methods == method), layout.style(method)
            panel.hlines(y[own], start, value[own], color=style["color"], alpha=0.3, linewidth=1)
            bars = panel.errorbar(
                value[own], y[own], xerr=reach[:, own], ls="", ms=4.5, capsize=2, **style
            )
            handles[method] = bars.lines[0]
            for i in np.flatnonzero(own & (failed > 0)):
                note = " " + layout.failures(failed[i], measure)
                look = {"color": style["color"], "fontsize": "small", "va": "center"}
                panel.text(1, y[i], note, transform=panel.get_yaxis_transform(), **look)
        for row in range(1, len(labels), 2) if in_a_row > 1 else ():
            panel.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
        panel.locator_params(axis="x", nbins=4 if len(axes) > 1 else 6)
        if titles[place]:
            panel.set_title(titles[place], fontsize="medium", parse_math=False)
    axes[0].set_yticks(range(len(labels)), labels, parse_math=False)
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    say = axes[0].figure.supxlabel if len(axes) > 1 else axes[0].set_xlabel
    say(f"{layout.title(measure)}, with 95% Monte Carlo interval", size="medium", parse_math=False)
    if in_a_row > 1:
        layout.legend(axes[0], list(handles.values()), names, own_figure=ax is None)
    return axes[0]


def _best_facet(rows: pd.DataFrame, parameters: list[Any]) -> Any:
    def rows_left(facet: Any) -> int:
        return len(group(rows, [name for name in parameters if name != facet])[1])

    few = [name for name in parameters if rows[name].nunique(dropna=False) <= MOST_FACETS]
    return min([None, *few], key=rows_left) if len(parameters) > 1 else None


def _new_axes(labels: list[str], titles: list[str], in_a_row: int, notes: bool) -> list[Any]:
    label_width, label_height = layout.extent(labels)
    row_height = max(0.14 * (in_a_row + 1), label_height + 0.1)
    panels_width = max(PANEL_WIDTH * len(titles), 5) + 0.9 * notes * len(titles)
    height = 1 + layout.extent(titles)[1] + row_height * len(labels)
    size = label_width + 0.4 + panels_width, min(height, 300)  # Matplotlib can save no taller
    return list(layout.panels(1, len(titles), size, sharex=True, sharey=True)[0])
