"""The heat map: one measure over two parameters."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.studies.groups import column
from statclaims.studies.plots import layout
from statclaims.studies.results import cells, select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LABELLED_CELLS, MOST_LABELLED_COLUMNS = 150, 10
MOST_TICKS = 13
X_WIDTH, Y_WIDTH, TITLE_WIDTH = 12, 24, 30  # characters in a line of a label
PALE_ERRORS = 6  # the colours span this many Monte Carlo SEs, so that chance alone stays pale


def plot_heatmap(
    results: pd.DataFrame, measure: str, *, x: str, y: str, ax: Axes | None = None
) -> Axes:
    """Draw one measure over two parameters, with each cell's Monte Carlo error and failures.

    Each method has a column of panels, and each value of the other parameters a row. They share
    one scale. If the measure has an ideal value (no bias, nominal coverage), that value is white.

    Parameters
    ----------
    results : pandas.DataFrame
        From `performance`.
    measure : str
    x, y : column names
    ax : matplotlib.axes.Axes, optional
        For results that need one panel. By default, the first of a new figure is returned.

    Examples
    --------
    >>> import statclaims as sc
    >>> share = sc.simulator(lambda rng, reps, *, n, p: rng.binomial(n, p, reps) / n)
    >>> frame = sc.study(share, {"n": [5, 20], "p": [0.1, 0.5]}, reps=100)
    >>> results = sc.performance(frame, truth="p", estimate="value")
    >>> ax = sc.plot_heatmap(results, "mse", x="n", y="p")
    """
    rows, by = select(results, [measure])
    (i, ys), (j, xs) = (layout.levels(column(rows, *named)) for named in (("y", y), ("x", x)))
    xs, ys = [layout.wrap(t, X_WIDTH) for t in xs], [layout.wrap(t, Y_WIDTH) for t in ys]
    others = [name for name in by if name not in (x, y)]
    places, titles = layout.facets(rows, others, TITLE_WIDTH)
    if ax is not None and titles.size > 1:
        raise UsageError(
            f"Several groups share a cell of {x!r} and {y!r}. Leave out ax= to get a panel for "
            f"each, or keep one value of each of {others} first."
        )
    axes = np.array([[ax]]) if ax else _new_axes(titles, xs, ys)
    values = np.full((titles.size, len(ys), len(xs)), np.nan)
    values[places, i, j] = rows["value"]
    colours = _colours(rows, layout.ideal(results, measure))
    for panel, title, own in zip(axes.flat, titles.flat, values, strict=True):
        if title is None:
            panel.set_visible(False)
            continue
        panel.set_facecolor("0.8")  # of empty cells
        image = panel.imshow(own, origin="lower", aspect="auto", **colours)
        if title:
            panel.set_title(title, fontsize="medium", parse_math=False)
        for axis, name, labels in ((panel.xaxis, x, xs), (panel.yaxis, y, ys)):
            ticks = range(0, len(labels), 1 + len(labels) // MOST_TICKS)
            axis.set_ticks(ticks, [labels[tick] for tick in ticks], parse_math=False)
            axis.set_label_text(layout.wrap(str(name), Y_WIDTH), parse_math=False)
        if titles.size > 1 and all(title is not None for title in titles.flat):
            panel.label_outer()
    bar = image.figure.colorbar(image, ax=ax or axes, aspect=20 * len(axes))
    bar.set_label(layout.title(measure), parse_math=False)

    labelled = values[0].size <= MOST_LABELLED_CELLS and len(xs) <= MOST_LABELLED_COLUMNS
    for k, (cell, value, failed) in enumerate(
        zip(cells(rows), rows["value"], rows["failed"], strict=True)
    ):
        dark = np.isfinite(value) and np.dot(image.to_rgba(value)[:3], [0.3, 0.59, 0.11]) < 0.5
        lines = [*cell.split(), *[layout.failures(failed, measure)] * bool(failed)]
        if labelled or failed:
            look = {"color": "white" if dark else "black", "ha": "center", "va": "center"}
            text = "\n".join(lines) if labelled else "×"
            axes.flat[places[k]].text(j[k], i[k], text, fontsize="small", **look)
    if not labelled and rows["failed"].any():
        bar.set_label(f"{layout.title(measure)}\n×: some replications failed", parse_math=False)
    return axes[0, 0]


def _colours(rows: pd.DataFrame, ideal: float | None) -> dict[str, Any]:
    from matplotlib.colors import CenteredNorm, Normalize

    if ideal is None:
        norm = Normalize()
        norm.autoscale(np.ma.masked_invalid(rows["value"]))
        return {"norm": norm}
    reach = np.append(abs(rows["value"] - ideal), PALE_ERRORS * rows["mcse"])
    return {
        "cmap": "RdBu",
        "norm": CenteredNorm(ideal, reach[np.isfinite(reach)].max(initial=0) or 1),
    }


def _new_axes(titles: np.ndarray, xs: list[str], ys: list[str]) -> Any:
    (x_width, x_height), (y_width, y_height) = layout.extent(xs), layout.extent(ys)
    width = max(min(len(xs), MOST_TICKS) * max(x_width + 0.1, 0.9), 2.8)
    height = max(min(len(ys), MOST_TICKS + 2) * max(y_height, 0.55), 1.8)
    height += layout.extent(filter(None, [" ", *titles.flat]))[1] + 0.15
    rows, columns = titles.shape
    size = columns * (width + 0.1) + y_width + 1.9, rows * height + x_height + 0.6
    return layout.panels(rows, columns, size)
