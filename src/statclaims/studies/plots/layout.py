"""What the plots share: panels, methods' colours, labels that fit, and Monte Carlo intervals."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from statclaims.errors import UsageError
from statclaims.rules.estimates import Z, wilson
from statclaims.studies.groups import group
from statclaims.studies.results import IN_PERCENT, SHARES, texts

CHARACTER, LINE = 0.085, 0.18  # inches that a label's text takes
MOST_PANELS, PANELS_ACROSS = 60, 3
_MARKERS = "osD^vP<>h"  # nine, against ten colours, so that no pair recurs soon


def panels(rows: int, columns: int, size: tuple[float, float], **sharing: Any) -> Any:
    """A new figure's axes, as a matrix."""
    from matplotlib import pyplot

    if rows * columns > MOST_PANELS:
        raise UsageError(
            f"This plot would have {rows * columns} panels. Keep some of the conditions first, as "
            "with .query('n == 50')."
        )
    options: Any = {"figsize": size, "layout": "constrained", "squeeze": False}
    return pyplot.subplots(rows, columns, **options, **sharing)[1]


def varying(rows: pd.DataFrame, names: Iterable[Any]) -> list[Any]:
    """The parameters among `names` that have several values."""
    return [n for n in names if n != "method" and rows[n].nunique(dropna=False) > 1]


def levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's level, and their labels. Numbers ascend; text keeps its order."""
    numeric = pd.api.types.is_numeric_dtype(values)
    codes, distinct = pd.factorize(values, sort=numeric, use_na_sentinel=False)
    return codes, texts(distinct)


def methods_of(rows: pd.DataFrame, by: list[Any]) -> tuple[np.ndarray, list[str]]:
    """Each row's method, and their names. Without any, there is one with no name."""
    return levels(rows["method"]) if "method" in by else (np.zeros(len(rows), int), [""])


def style(method: int) -> dict[str, Any]:
    return {"color": f"C{method}", "marker": _MARKERS[method % len(_MARKERS)]}


def conditions_of(rows: pd.DataFrame, names: list[Any], width: int) -> tuple[np.ndarray, list[str]]:
    """Each row's combination of these parameters, and their labels of at most `width` a line."""
    codes, keys = group(rows, names)
    columns = [[f"{name} = {text}" for text in texts(keys[name])] for name in names]
    labels = []
    for parts in zip(*columns, strict=True) if names else [()]:
        line = ", ".join(parts)
        labels.append(line if len(line) <= width else "\n".join(wrap(p, width) for p in parts))
    return codes, labels


def facets(rows: pd.DataFrame, by: list[Any], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's panel, and a matrix of the panels' titles, with None where there is no panel.

    Methods go across and conditions down. With one method, conditions go across as well.
    """
    conditions, labels = conditions_of(rows, varying(rows, by), width)
    methods, names = methods_of(rows, by)
    places = conditions * len(names) + methods
    across = len(names) if len(names) > 1 else min(len(labels), PANELS_ACROSS)
    titles = np.full((places.max() // across + 1, across), None)
    for place in np.unique(places):
        condition, method = divmod(place, len(names))
        titles.flat[place] = f"{wrap(names[method], width)}\n{labels[condition]}".strip()
    return places, titles


def wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width)


def extent(labels: Iterable[str]) -> tuple[float, float]:
    """About the greatest width and height of these labels, in inches."""
    lines = [label.split("\n") for label in labels]
    return CHARACTER * max(len(x) for own in lines for x in own), LINE * max(map(len, lines))


def legend(ax: Any, handles: list[Any], labels: list[str], *, own_figure: bool) -> None:
    """Above a figure of ours, which grows to hold it, or within the user's axes."""
    labels, blanks = [wrap(label, 45) for label in labels], [" "] * len(labels)
    if own_figure:
        (width, height), (room, tall) = extent(labels), ax.figure.get_size_inches()
        rows = -(-len(labels) // max(int(room / (width + 0.7)), 1))
        ax.figure.set_size_inches(room, tall + rows * (height + 0.07))
        place = {"loc": "outside upper center", "ncols": -(-len(labels) // rows), "frameon": False}
        box = ax.figure.legend(handles, blanks, **place)
    else:
        box = ax.legend(handles, blanks, fontsize="small")
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)  # set late, or one that starts with _ is dropped


def title(measure: str) -> str:
    words = (word.upper() if word in ("se", "mse") else word for word in measure.split("_"))
    return " ".join(words) + " (%)" * (measure in IN_PERCENT)


def ideal(results: pd.DataFrame, measure: str) -> float | None:
    if measure.endswith("coverage"):
        return float(results.attrs.get("level", 0.95))
    return 0 if measure in ("bias", "relative_bias", *IN_PERCENT) else None


def failures(count: int, measure: str) -> str:
    """A comparison also loses the data sets on which the reference failed."""
    return f"{count:,} {'unpaired' if measure == 'relative_precision' else 'failed'}"


def monte_carlo_interval(rows: pd.DataFrame, measure: str) -> tuple[Any, Any, Any]:
    """The values, with NaN for any that cannot be drawn, and their 95% limits."""
    value, mcse = rows["value"].to_numpy(float), rows["mcse"].to_numpy(float)
    value = np.where(np.isfinite(value), value, np.nan)
    if measure in SHARES:
        return value, *wilson(value, rows["used"].to_numpy())
    return value, value - Z * mcse, value + Z * mcse
