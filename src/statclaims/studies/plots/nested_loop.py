"""The nested-loop plot: a whole grid along one axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.studies.plots import layout
from statclaims.studies.results import select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, HEIGHT = 8.0, 3.4  # inches, for the measure
STEPS_HEIGHT = 0.34  # inches, for one parameter's steps
CAPTION_WIDTH = 95  # characters


def plot_nested_loop(
    results: pd.DataFrame,
    measure: str,
    *,
    order: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one measure over all the conditions, as a line of steps for each method.

    The conditions run as in nested loops, and grey steps below show each parameter's value. Bands
    are 95% Monte Carlo intervals. A cross marks where a method failed on some data sets, or, at
    the top, on all.

    Parameters
    ----------
    results : pandas.DataFrame
        From `performance`.
    measure : str
    order : list of column names, optional
        The outermost loops, first to last. The other parameters follow in the grid's order.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> import statclaims as sc
    >>> share = sc.simulator(lambda rng, reps, *, n, p: rng.binomial(n, p, reps) / n)
    >>> frame = sc.study(share, {"n": [5, 20], "p": [0.1, 0.3, 0.5]}, reps=100)
    >>> ax = sc.plot_nested_loop(sc.performance(frame, truth="p", estimate="value"), "mse")
    """
    rows, by = select(results, [measure])
    first = [order] if isinstance(order, str) else list(order or ())
    if not set(first) <= set(by) - {"method"}:
        raise UsageError(f"order={order!r} must list parameters, from {layout.varying(rows, by)}.")
    loops = {n: layout.levels(rows[n]) for n in layout.varying(rows, [*first, *by])}
    if not loops:
        raise UsageError("A nested-loop plot needs several conditions. Use sc.plot_lollipop.")
    grid, x = np.unique([codes for codes, _ in loops.values()], axis=1, return_inverse=True)
    captions = [
        layout.wrap(f"{name}: {', '.join(labels)}", CAPTION_WIDTH)
        for name, (_, labels) in loops.items()
    ]
    heights = [STEPS_HEIGHT + layout.extent([caption])[1] for caption in captions]
    own_figure = ax is None
    ax = ax or layout.panels(1, 1, (WIDTH, HEIGHT + sum(heights)))[0, 0]
    if (target := layout.ideal(results, measure)) is not None:
        ax.axhline(target, color="0.3", linewidth=0.8)
    handles, labels = _draw_methods(ax, rows, by, measure, x.ravel())
    shares = np.divide(heights, HEIGHT + sum(heights))
    _draw_loops(ax, grid, captions, shares, STEPS_HEIGHT / (HEIGHT + sum(heights)))
    ax.set(xlim=(0, grid.shape[1]), xticks=[], xlabel=f"{grid.shape[1]:,} conditions")
    ax.set_ylabel(layout.title(measure), y=(1 + shares.sum()) / 2, parse_math=False)
    if any(labels):
        layout.legend(ax, handles, labels, own_figure=own_figure)
    return ax


def _draw_methods(
    ax: Axes, rows: pd.DataFrame, by: list[Any], measure: str, x: np.ndarray
) -> tuple[list[Any], list[str]]:
    methods, names = layout.methods_of(rows, by)
    edges, handles, crosses = np.arange(x.max() + 2), [], []
    drawn = np.full((3, len(names), x.max() + 1), np.nan)
    drawn[:, methods, x] = layout.monte_carlo_interval(rows, measure)
    for method, (value, low, high) in enumerate(drawn.swapaxes(0, 1)):
        colour, ends = layout.style(method)["color"], edges.repeat(2)[1:-1]
        ax.fill_between(ends, low.repeat(2), high.repeat(2), color=colour, alpha=0.15, linewidth=0)
        handles += ax.plot(ends, value.repeat(2), color=colour, linewidth=1.4)
        own = rows[(methods == method) & (rows["failed"] > 0)]
        if len(own):
            worst = (own["failed"] / (own["failed"] + own["used"])).max()
            count = layout.failures(own["failed"].sum(), measure)
            names[method] += f" ({count}, up to {100 * worst:.3g}% of a condition)"
            at, look = x[own.index], {"color": colour, "marker": "x", "ls": "", "clip_on": False}
            shift = (method + 1) / (len(names) + 1)
            ax.plot(at + shift, value[at], **look)
            if len(lost := at[np.isnan(value[at])]):
                ax.plot(
                    lost + shift, np.ones(len(lost)), transform=ax.get_xaxis_transform(), **look
                )
            crosses = ax.plot([], [], "kx")
    return handles + crosses, names + ["conditions with failures"] * len(crosses)


def _draw_loops(
    ax: Axes, grid: np.ndarray, captions: list[str], shares: np.ndarray, steps_share: float
) -> None:
    """Below the measure, each parameter in its share of the axes' height."""
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    top, across = shares.sum(), ax.get_xaxis_transform()
    ax.set_ylim(high - (high - low) / (1 - top), high)
    for codes, caption, share in zip(grid, captions, shares, strict=True):
        look: Any = {"fontsize": "small", "va": "top", "color": "0.2", "parse_math": False}
        ax.text(0.005, top - 0.1 * steps_share, caption, transform=ax.transAxes, **look)
        top -= share
        steps = top + steps_share * (0.2 + 0.7 * codes / codes.max())
        ends = np.arange(len(codes) + 1).repeat(2)[1:-1]
        ax.plot(ends, steps.repeat(2), transform=across, color="0.5", linewidth=1)
