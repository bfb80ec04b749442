"""The zip plot (Morris, White and Crowther, 2019): every interval, about the truth."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.rules.estimates import wilson
from statclaims.studies.estimates import read_estimates
from statclaims.studies.frames import list_value_columns, validate_frame
from statclaims.studies.groups import check_unmixed, group_columns
from statclaims.studies.plots import layout

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 2000
TITLE_WIDTH = 32  # characters
PANEL = 3.0, 2.3  # inches
SHOWN_LIMITS = 0.98  # the axis spans a little more than this share, so a wild fit hides no others


def plot_zip(
    frame: pd.DataFrame,
    *,
    truth: Any,
    estimate: str,
    se: str | None = None,
    interval: tuple[str, str] | None = None,
    df: float | str | None = None,
    level: float = 0.95,
    by: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw intervals about the truth, stacked by how nearly they miss it.

    Each method has a colour and a column of panels, and each condition a row. Misses are black,
    and with nominal coverage begin at `level`. A lopsided top shows bias or skew. Of many
    intervals, 2,000 evenly spaced in rank are drawn. The parameters are `performance`'s. `ax`
    takes one condition and method; by default, the first panel of a new figure is returned.

    Examples
    --------
    >>> import statclaims as sc
    >>> one = sc.simulator(lambda rng, reps: {"t": rng.normal(size=reps), "se": [1] * reps})
    >>> ax = sc.plot_zip(sc.study(one, {}, reps=100), truth=0, estimate="t", se="se")
    """
    value_columns = list_value_columns(estimate, se, df, interval=interval)
    frame, truth = validate_frame(frame, truth=truth, value_columns=value_columns, rep="rep")
    found = read_estimates(
        frame, truth=truth, estimate=estimate, se=se, interval=interval, df=df, level=level
    )
    if found.interval is None or not len(found.estimate):
        raise UsageError("A zip plot needs intervals: give se= or interval=, with some values.")
    names = group_columns(frame, by)
    places, titles = layout.facets(frame, names, TITLE_WIDTH)
    if ax is not None and titles.size > 1:
        raise UsageError(
            f"A panel of a zip plot shows one condition and method, but {names} make several. "
            "Leave out ax= to get a panel for each, or keep one value of each first."
        )
    if by is None:
        cure = "A panel of a zip plot shows one condition and method. Name their columns in by=."
        check_unmixed(frame, places, rep="rep", used=[truth, *value_columns], cure=cure)
    axes = np.array([[ax]]) if ax else _new_axes(titles)
    methods, own_places = layout.methods_of(frame, names)[0], places[found.rows]
    ends = np.array([found.estimate, *found.interval]) - found.truth
    for place, (panel, title) in enumerate(zip(axes.flat, titles.flat, strict=True)):
        if title is None:
            panel.set_visible(False)
            continue
        edge = _edge(ends[:, own_places // axes.shape[1] == place // axes.shape[1]])
        own, colour = own_places == place, layout.style(methods[places == place][0])["color"]
        failed = (places == place).sum() - own.sum()
        _draw(panel, ends[:, own], edge, colour, failed)
        nominal = panel.axhline(100 * level, color="0.4", linestyle="--", linewidth=1)
        if title:
            panel.set_title(title, fontsize="medium", parse_math=False)
    first, across, up = (
        axes[0, 0],
        "interval minus truth",
        "centile, from surest hit to widest miss",
    )
    if titles.size == 1:
        first.set(xlabel=across, ylabel=up)
    else:
        first.figure.supxlabel(across, size="medium")
        first.figure.supylabel(up, size="medium")
    keys = [*first.plot([], [], color="black"), nominal]
    layout.legend(first, keys, ["misses", "nominal coverage"], own_figure=ax is None)
    return first


def _edge(ends: np.ndarray) -> float:
    """Where a row of panels cuts its intervals off."""
    sizes = abs(ends[np.isfinite(ends)])
    return (sizes.size and min(1.05 * sizes.max(), 2 * np.quantile(sizes, SHOWN_LIMITS))) or 1.0


def _draw(ax: Axes, ends: np.ndarray, edge: float, colour: str, failed: int) -> None:
    error, low, high = ends[:, ~np.isnan(ends).any(axis=0)]
    covers, n = (low <= 0) & (high >= 0), len(error)
    with np.errstate(all="ignore"):
        nearness = np.nan_to_num(abs(error / (np.where(error > 0, low, high) - error)))
    ranks = np.linspace(0, n - 1, min(n, MOST_LINES)).round().astype(int)
    drawn, centiles = np.lexsort((nearness, ~covers))[ranks], 100 * (ranks + 0.5) / n
    for shade, hit in ((colour, True), ("black", False)):
        own = covers[drawn] == hit
        left, right = (np.clip(limit[drawn][own], -edge, edge) for limit in (low, high))
        ax.hlines(centiles[own], left, right, color=shade, linewidth=0.7)
    summary = "no intervals"
    if n:
        least, most = (100 * end for end in wilson(covers.mean(), n))
        summary = f"coverage {100 * covers.mean():.1f}% ({least:.1f} to {most:.1f})"
        ax.axhspan(least, most, color="0.2", alpha=0.2, linewidth=0, zorder=3)
    summary += f"\n{failed:,} failed" * bool(failed)
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 2}
    ax.text(0.5, 0.04, summary, transform=ax.transAxes, ha="center", size="small", bbox=box)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(xlim=(-edge, edge), ylim=(0, 100))


def _new_axes(titles: np.ndarray) -> Any:
    rows, columns = titles.shape
    height = PANEL[1] + layout.extent(filter(None, [" ", *titles.flat]))[1]
    size = max(columns * PANEL[0] + 0.6, 6.4), max(rows * height + 0.4, 4)
    return layout.panels(rows, columns, size, sharey=True)
