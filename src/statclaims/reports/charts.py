"""A chart of the results record, laid out: its scales, ticks, legend and paths.

Templates turn that into HTML and SVG: Matplotlib would need minutes for a course's worth.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from statclaims.reports.record import Chart, Series

SIDE = 500  # of the frame, in the units of the paths; it is stretched to fit the page
LOG_RATIO = 40  # the least that a logarithmic axis spans
BARS_IN_FRAME = 7  # the frame is at least this many intervals high, so that noise looks like noise
MOST_TICKS = 6
TICK_LETTERS = 36  # that fit under a chart on a phone
CHANCES = ("probability", "always", "frequencies", "independence", "coverage")
_LARGEST = 1e300  # beyond it, differences overflow


def spans_ratios(values: Sequence[float]) -> bool:
    """Whether a logarithmic axis suits them: they range widely, and lie more evenly on one."""

    def widest_gap(ordered: list[float]) -> float:
        return max(b - a for a, b in pairwise(ordered)) / (ordered[-1] - ordered[0])

    if not 0 < LOG_RATIO * min(values, default=0) <= max(values, default=0):
        return False
    return widest_gap(sorted(map(math.log, values))) <= widest_gap(sorted(values))


class Axis(NamedTuple):
    low: float
    high: float
    log: bool = False

    def __call__(self, value: float) -> int:
        """The position from the low end. Values outside, even infinite ones, land on the frame."""
        scale = math.log if self.log else float
        value, low = scale(min(max(value, self.low), self.high)), scale(self.low)
        return round(SIDE * ((value - low) / (scale(self.high) - low)))

    def ticks(self, *, whole: bool = False) -> list[float]:
        if self.log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            steps = (1, 2, 5) if self.high < 40 * self.low else (1,)
            every = [k * 10.0**p for p in powers for k in steps]
            inside = [value for value in every if self.low <= value <= self.high]
            if len(inside) > 1:
                return inside[:: math.ceil(len(inside) / MOST_TICKS)]
        least = max((self.high - self.low) / MOST_TICKS, whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(k * power for k in (1, 2, 5, 10, 20) if k * power >= least)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [k * step for k in multiples]


class Paths(NamedTuple):
    """One series, as SVG's `d`."""

    allowed: str
    claimed: str
    bins: str
    bars: str
    dots: str


class Layout(NamedTuple):
    x_ticks: list[tuple[float, str]]  # each with its percentage of the way along
    y_ticks: list[tuple[float, str]]
    key: list[tuple[str, str]]  # what the letters stand for, where choices are too long for ticks
    series: list[Paths]
    y_margin: int  # in characters


def known(*lists: Sequence[float | None]) -> list[float]:
    return [v for values in lists for v in values if v is not None and abs(v) < _LARGEST]


def positions(chart: Chart) -> list[float]:
    """Choices stand at 0, 1, 2, ..."""
    return [x if isinstance(x, float | int) else i for i, x in enumerate(chart["x"])]


def are_choices(chart: Chart) -> bool:
    return any(isinstance(x, str) for x in chart["x"]) or len(chart["x"]) == 1


def x_axis(chart: Chart) -> Axis:
    x = known(positions(chart)) or [0.0]
    if are_choices(chart) or chart["kind"] == "histogram":
        half = (x[1] - x[0]) / 2 if len(x) > 1 else 0.5
        return _padded([x[0] - half, x[-1] + half], False, 0)
    return _padded(x, spans_ratios(x) or (chart["kind"] == "rate" and min(x) > 0), 0.04)


def y_axis(chart: Chart) -> Axis:
    series = chart["series"]
    values = known(*(own for s in series for own in (s["y"], s["least"], s["most"]))) or [0.0]
    if chart["kind"] == "histogram":
        return _padded([0.0, 1.08 * max(values)], False, 0)
    values += [0.0] * (chart["kind"] == "always" and min(values) == 1)
    ends = known(*(own for s in series for own in (s["low"], s["high"])))
    if min(values + ends) > 0 and (chart["kind"] == "rate" or spans_ratios(values)):
        return _padded(values + ends, True, 0.07)
    pairs = (pair for s in series for pair in map(known, zip(s["low"], s["high"], strict=True)))
    height = BARS_IN_FRAME * statistics.median([p[1] - p[0] for p in pairs if len(p) == 2] or [0])
    low, high = min(values + ends), max(values + ends)
    extra = max(height - (high - low), 0) / 2
    if chart["kind"] in CHANCES:
        return _padded([max(low - extra, 0), min(high + extra, 1)], False, 0.05)
    floor = 0 if low >= 0 and any(values) else -math.inf
    return _padded([max(low - extra, floor), high + extra], False, 0.07)


def _padded(values: list[float], log: bool, share: float) -> Axis:
    low, high = min(values), max(values)
    if high - low <= 1e-12 * abs(high) + 1 / _LARGEST:
        reach = abs(high) / 2 if abs(high) > 1e-200 else 1.0
        return Axis(low - reach, high + reach)
    if log:
        factor = math.exp(share * (math.log(high) - math.log(low)))
        return Axis(max(low / factor, low / 1e3, 5e-324), min(high * factor, 2 * _LARGEST), True)
    return Axis(low - share * (high - low), high + share * (high - low))


def layout(chart: Chart, *, joined: bool = True) -> Layout:
    """The claimed values are `joined` by a curve if nothing but x differs between them."""
    x, y, places = x_axis(chart), y_axis(chart), positions(chart)
    key: list[tuple[str, str]] = []
    if are_choices(chart):
        names = [name if isinstance(name, str) else f"{name:g}" for name in chart["x"]]
        if len(names) * max(map(len, names), default=0) > TICK_LETTERS:
            key = [(_letter(i), name) for i, name in enumerate(names)]
            names = [letter for letter, _ in key]
        x_ticks = list(zip(places, names, strict=True)) if chart["x_label"] else []
    else:
        x_ticks = _labelled(x.ticks(whole=all(float(p).is_integer() for p in places)))
        letters = sum(len(label) + 1 for _, label in x_ticks)
        x_ticks = x_ticks[:: math.ceil(letters / TICK_LETTERS) or 1]
    y_ticks = _labelled(y.ticks(), percent=chart["kind"] == "coverage")
    joined = joined and not are_choices(chart)
    return Layout(
        [(100 * x(value) / SIDE, label) for value, label in x_ticks],
        [(100 * y(value) / SIDE, label) for value, label in y_ticks],
        key,
        [_paths(chart, series, x, y, joined) for series in chart["series"]],
        max((len(label) for _, label in y_ticks), default=1),
    )


def _letter(number: int) -> str:
    return chr(ord("A") + number) if number < 26 else str(number + 1)


def _labelled(ticks: list[float], *, percent: bool = False) -> list[tuple[float, str]]:
    """With the fewest digits that give each tick's value."""

    def label(value: float) -> str:
        shown = float(f"{value * (100 if percent else 1):.13g}")
        plain = shown == 0 or 1e-4 <= abs(shown) < 1e6
        text = f"{shown:.13g}" if plain else f"{shown:.12e}"
        digits, _, power = text.partition("e")
        text = f"{float(digits):.13g}e{int(power)}" if power else text
        return text.replace("-", "−") + "%" * percent

    return [(value, label(value)) for value in ticks]


def _paths(chart: Chart, series: Series, x_of: Axis, y_of: Axis, joined: bool) -> Paths:
    def y(value: float | None, default: float = 0.0) -> int:
        return SIDE - y_of(default if value is None else value)

    across = [x_of(x) for x in positions(chart)]
    reach = SIDE // max(3 * len(across), 12) if are_choices(chart) else 9
    allowed: list[str] = []
    claimed: list[str] = []
    for run in _runs(across, series, joined, reach):
        lower = [(x, y(least, -math.inf)) for x, least, _ in run]
        upper = [(x, y(most, math.inf)) for x, _, most in run]
        if lower != upper and len(chart["series"]) == 1:
            allowed.append(_line(lower + upper[::-1]) + "z")
        drawn = [line for line, end in [(lower, run[0][1]), (upper, run[0][2])] if end is not None]
        claimed += dict.fromkeys(map(_line, drawn))
    points = zip(across, series["y"], series["low"], series["high"], strict=True)
    seen = [
        (x, y(v), y(low, -math.inf), y(high, math.inf))
        for x, v, low, high in points
        if v is not None
    ]
    if chart["kind"] == "histogram":
        edge = SIDE / len(across)
        steps = "".join(f"V{top}H{round(x + edge / 2)}" for x, top, _, _ in seen)
        return Paths("", "".join(claimed), f"M0 {SIDE}{steps}V{SIDE}", "", "")
    bars = "".join(f"M{x} {low}V{high}" for x, _, low, high in seen if low - high > 12)
    dots = "".join(f"M{x} {top}h.01" for x, top, _, _ in seen)
    return Paths("".join(allowed), "".join(claimed), "", bars, dots)


def _runs(
    across: list[int], series: Series, joined: bool, reach: int
) -> Iterator[list[tuple[int, float | None, float | None]]]:
    """Stretches of the claim that have the same ends. A lone point becomes a short dash."""
    points = zip(across, series["least"], series["most"], strict=True)
    for ends, members in groupby(points, lambda p: (p[1] is not None, p[2] is not None)):
        run = list(members)
        if any(ends) and joined and len(run) > 1:
            yield run
        elif any(ends):
            yield from ([(x - reach, *own), (x + reach, *own)] for x, *own in run)  # type: ignore[misc]


def _line(points: list[tuple[int, int]]) -> str:
    return "M" + " ".join(f"{x} {y}" for x, y in points)


def claim_in_words(chart: Chart) -> str:
    """What the legend says of the claim."""
    series, relation = chart["series"], chart["relation"]
    if any(known(s["least"], s["most"]) for s in series):
        return {"equals": "", "within": "this range"}.get(relation, f"{relation} this")
    if chart["kind"] == "trend" or len(series) < 2:
        return f"it {relation}" if chart["kind"] == "trend" else ""
    first, second = series[0]["name"], series[1]["name"]
    verb = "equals" if relation == "equals" else f"is {relation}"
    if chart["kind"] in ("histogram", "distribution", "dominance"):
        return f"in distribution, {first} {verb} {second}"
    return f"the {chart['y_label']} for “{first}” {verb} that for “{second}”"


def has_curve(chart: Chart) -> bool:
    return any(known(s["least"], s["most"]) for s in chart["series"])


def y_title(chart: Chart) -> str:
    """With one series, it names that too."""
    if len(chart["series"]) != 1 or chart["kind"] == "histogram":
        return chart["y_label"]
    joint = ": " if chart["kind"] in (*CHANCES, "ratio") else " of "
    return joint.join(filter(None, [chart["y_label"], chart["series"][0]["name"]]))
