"""Measurements as the charts of the results record."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from statclaims.claiming.pictures import names
from statclaims.claiming.pictures.quantities import OWN_CHARTS, Measured, of_component
from statclaims.claiming.typical import is_number
from statclaims.reports.record import Chart, Series
from statclaims.reports.wording import rounded
from statclaims.rules import estimates
from statclaims.simulation.describing import describe

MOST_CHARTS, MOST_SERIES = 4, 4  # in a picture, and in a chart
MOST_COLUMNS, MOST_BINS = 40, 30
TAIL = 0.01  # the share that a histogram leaves out at each end
FARTHEST_FENCE = 3  # and it ends this many interquartile ranges from the quartiles
_FIELDS = ("y", "low", "high", "least", "most")


def along(parameter: str, points: list[tuple[Any, list[Measured]]]) -> list[Chart]:
    """A chart for each assertion, but one for those that differ only in their constants."""
    # By chart and by series: each point's name for that series, and its five numbers.
    charts: dict[Any, dict[Any, dict[int, tuple[str, np.ndarray]]]] = defaultdict(dict)
    for place, (_, case) in enumerate(points):
        repeats: Counter[Any] = Counter()
        for found, titles in zip(case, names.series_names(case), strict=True):
            skeletons = tuple(map(names.skeleton, titles))
            key = found.check.kind, found.relation, names.quantity(found), skeletons
            repeats[key] += 1
            first = list(range(min(len(found.columns), MOST_SERIES // len(titles))))
            for column in _with_lead(found, first):
                suffix = _column_suffix(found, column)
                for i, (title, table) in enumerate(zip(titles, found.tables, strict=True)):
                    series = charts[key].setdefault((repeats[key], i, column), {})
                    series[place] = title + suffix, table.values[:, column]
    values = [value for value, _ in points]
    numeric = all(map(is_number, values))
    x: Any = [float(v) if numeric else rounded(describe(v)) for v in values]
    return _teaching(
        [
            _chart(
                kind,
                relation,
                parameter.replace("_", " "),
                label,
                x,
                _commonest(list(own.values()), len(x)),
            )
            for (kind, relation, label, _), own in charts.items()
        ]
    )


def _with_lead(found: Measured, columns: list[int]) -> list[int]:
    """The leading component takes the place of the nearest of these."""
    if found.check.kind in OWN_CHARTS:
        return columns
    nearest = min(columns, key=lambda column: abs(column - found.lead))
    return [found.lead if column == nearest else column for column in columns]


def _column_suffix(found: Measured, column: int) -> str:
    if len(found.columns) == 1:
        return ""
    name = found.columns[column]
    if found.check.kind in ("trend", "rate"):
        return f" at {name:.4g}"
    return f", {name}" if isinstance(name, str) else f" [{str(name).strip('()')}]"


def _commonest(series: list[dict[int, tuple[str, np.ndarray]]], count: int) -> list[Series]:
    shown = []
    for own in sorted(series, key=len, reverse=True)[:MOST_SERIES]:
        values = np.full((5, count), np.nan)
        for place, (_, numbers) in own.items():
            values[:, place] = numbers
        titles = [title for title, _ in own.values()]
        same = [title for title in titles if names.skeleton(title) == names.skeleton(titles[0])]
        shown.append(_series(names.shared_name(same), values))
    return shown


def within(case: list[Measured], *, scalars: bool) -> list[Chart]:
    """Those that one case can fill: histograms, trends, long vectors and, if asked, the rest."""
    charts = []
    for found, titles in zip(case, names.series_names(case), strict=True):
        kind = found.check.kind
        if kind in ("distribution", "dominance"):
            charts.append(_histogram(found, titles))
        elif scalars or "grid" in found.check.fields or len(found.columns) >= MOST_SERIES:
            charts.append(by_column(found, titles, _with_lead(found, _spaced(len(found.columns)))))
    return _teaching(charts)


def by_column(found: Measured, titles: list[str], picked: list[int]) -> Chart:
    x: Any = [found.columns[i] for i in picked]
    x = list(map(float, x)) if all(map(is_number, x)) else [str(name).strip("()") for name in x]
    labels = {"frequencies": "label", "independence": "fifth, from the lowest"}
    label = labels.get(found.check.kind, "component" if len(x) > 1 else "")
    label = _varied(found) if "grid" in found.check.fields else label
    series = [_series(n, t.values[:, picked]) for n, t in zip(titles, found.tables, strict=True)]
    return _chart(found.check.kind, found.relation, label, names.quantity(found), x, series)


def one_number(found: Measured, titles: list[str], column: int) -> Chart:
    """Its labels alone say which of the assertion's numbers it is."""
    if found.check.kind in ("distribution", "dominance"):
        return by_column(found, titles, [column]) | {"y_label": f"{found.columns[column]} quantile"}
    fifth = found.check.kind == "independence"
    suffix = f", in fifth {column + 1}" if fifth else _column_suffix(found, column)
    return by_column(found, [title + suffix for title in titles], [column])


def _varied(found: Measured) -> str:
    """The simulator's parameter that a trend's grid is of."""
    sims, grid = found.check.sims, found.columns
    texts = {name: [describe(sim.params.get(name)) for sim in sims] for name in sims[0].params}
    exact = (name for name, own in texts.items() if own == list(map(describe, grid)))
    return next(exact, "the trend's parameter")


def _histogram(found: Measured, titles: list[str]) -> Chart:
    samples = [x[found.lead].astype(float) for x in found.rows]
    edges = _edges(np.concatenate(samples), found.tables[0].values[3:])
    claimed = np.full(len(edges) - 1, np.nan)
    if found.law is not None:
        claimed = np.diff(of_component(found.law.cdf, edges, found.shape, found.lead))
    series = []
    for title, x in zip(titles, samples, strict=True):
        share = np.histogram(x, edges)[0] / len(x)
        values = np.array([share, *estimates.wilson(share, len(x)), claimed, claimed])
        series.append(_series(title, values / np.diff(edges)))
    label = titles[0] if len(titles) == 1 else "value"
    middles = ((edges[1:] + edges[:-1]) / 2).tolist()
    height = "probability" if edges[0] % 1 == 0.5 and edges[1] - edges[0] == 1 else "density"
    return _chart("histogram", found.relation, label, height, middles, series)


def _edges(x: np.ndarray, claimed: np.ndarray) -> np.ndarray:
    """They span most of the rows and of the reference. Whole numbers lie in the middles of bins."""
    x = x[np.isfinite(x)] if np.isfinite(x).any() else np.zeros(1)
    low, first, third, high = np.quantile(x, [TAIL, 0.25, 0.75, 1 - TAIL])
    if fence := FARTHEST_FENCE * (third - first):
        low, high = max(low, first - fence), min(high, third + fence)
    ends = [low, high, *claimed[np.isfinite(claimed)]]
    low, high, bins = min(ends), max(ends), min(math.isqrt(len(x)), MOST_BINS)
    if (x == x.round()).all() and max(-low, high) < 2**52:  # larger floats are all whole
        width = max(math.ceil((high - low + 1) / bins), 1)
        return np.arange(math.floor(low) - 0.5, math.ceil(high) + width, width)
    margin = max(abs(low), 1.0) * (high - low < 1e-12 * max(abs(low), 1e-290))
    return np.linspace(low - margin, high + margin, bins + 1)


def _spaced(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, MOST_COLUMNS)).round().astype(int).tolist()


def _series(name: str, values: np.ndarray) -> Series:
    """Numbers keep the digits that a chart can show: four of their range."""
    finite = values[np.isfinite(values)]
    size, extent = (abs(finite).max(), np.ptp(finite)) if finite.size else (0, 0)
    digits = 6 + int(math.log10(size / extent)) if 0 < extent < size else 6
    fields = {
        field: [float(f"{v:.{digits}g}") if math.isfinite(v) else None for v in row]
        for field, row in zip(_FIELDS, values.tolist(), strict=True)
    }
    return {"name": name, **fields}  # type: ignore[typeddict-item]


def _chart(
    kind: str, relation: str, x_label: str, y_label: str, x: Any, series: list[Series]
) -> Chart:
    if not all(isinstance(place, str) or math.isfinite(place) for place in x):
        x = [f"{place:g}" for place in x]  # no axis has room for infinity, and nor has JSON
    labels = {"x_label": x_label, "y_label": y_label}
    return {"kind": kind, "relation": relation, **labels, "x": x, "series": series}  # type: ignore[typeddict-item]


def _teaching(charts: list[Chart]) -> list[Chart]:
    """An `assert_always` that always holds is a flat line, so it is kept only if all are."""

    def flat(chart: Chart) -> bool:
        return chart["kind"] == "always" and all(set(s["y"]) <= {1, None} for s in chart["series"])

    return ([chart for chart in charts if not flat(chart)] or charts[:1])[:MOST_CHARTS]
