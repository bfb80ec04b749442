"""What is said beside a picture."""

import math

from statclaims.reports import charts, wording
from statclaims.reports.record import Figure, Picture
from statclaims.reports.tried import tried_picture

__all__ = ["caption", "names", "nominal", "observed", "tried_picture"]


def caption(picture: Picture) -> str:
    if not picture["reps"]:
        return (
            "The cases that were tried, between which other parameters may differ too. Each "
            "stopped at its verdict, so its interval is wide and its estimate rough."
        )
    held = wording.parameters(picture["held"])
    where = f"{'With' if picture['parameter'] else 'At'} {held}. " if held else ""
    rows = f"{picture['reps']:,} fresh replications"
    if all(chart["kind"] == "histogram" for chart in picture["charts"]):
        return f"{where}From {rows}."
    each = "Each point has at least" if picture["parameter"] else "From"
    return f"{where}{each} {rows}; bars are 95% intervals."


def names(figures: list[Figure], pictures: list[Picture]) -> list[str]:
    """Of the buttons that choose among them."""
    own = [f"figure {n}" for n in range(1, len(figures) + 1)] if len(figures) > 1 else ["figure"]
    along = (
        f"against {p['parameter'].replace('_', ' ')}" if p["parameter"] else "one case"
        for p in pictures
    )
    return [*own[: len(figures)], *along]


def nominal(picture: Picture) -> str:
    """What a coverage picture claims, as in "at least 90% to 99%"."""
    [chart] = picture["charts"]
    levels = charts.known(*(ends for s in chart["series"] for ends in (s["least"], s["most"])))
    ends = (f"{100 * level:.6g}%" for level in (min(levels), max(levels)))
    relation = "" if chart["relation"] in ("equals", "within") else f"{chart['relation']} "
    return relation + " to ".join(dict.fromkeys(ends))


def observed(picture: Picture) -> str:
    """The range of a coverage picture, as in "94.8% to 95.3%, each ±0.5 points"."""
    series = picture["charts"][0]["series"]
    triples = (t for s in series for t in zip(s["y"], s["low"], s["high"], strict=True))
    points = [[100 * v for v in point] for point in map(charts.known, triples) if len(point) == 3]
    if not points:
        return "not measured"
    if not picture["reps"]:  # an estimate at which a verdict stopped is biased
        low, high = min(point[1] for point in points), max(point[2] for point in points)
        return f"somewhere from {math.floor(low)}% to {math.ceil(high)}%"
    reach = max((high - low) / 2 for _, low, high in points)
    ends = (f"{y:.{int(reach < 1)}f}%" for y, _, _ in (min(points), max(points)))
    return f"{' to '.join(dict.fromkeys(ends))} (within ±{math.ceil(10 * reach) / 10:g} points)"
