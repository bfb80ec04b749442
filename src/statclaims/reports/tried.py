"""The picture of a claim that has none of its own: the cases that were tried, in real units."""

import math
from collections import defaultdict

from statclaims.reports import wording
from statclaims.reports.record import Chart, Check, Claim, Picture, Series

MOST_CHARTS, MOST_POINTS = 2, 30


def tried_picture(claim: Claim) -> Picture | None:
    """Against the number that varies most often. Its `reps` is 0, for its rows are not fresh."""
    cases = claim["cases"][:MOST_POINTS]
    cases += [c for c in [claim["counterexample"]] if c and c not in cases]
    columns = {
        name: [_number(case["params"].get(name, "")) for case in cases]
        for name in (cases[0]["params"] if cases else [])
    }
    numeric = {name: own for name, own in columns.items() if all(map(math.isfinite, own))}
    name = max(numeric, key=lambda name: len(set(numeric[name])), default="case")
    alike = defaultdict(list)
    for x, case in zip(numeric.get(name, range(1, len(cases) + 1)), cases, strict=True):
        for place, check in enumerate(case["checks"]):
            alike[place, check["kind"]].append((x, check))
    charts = [_chart(name, points) for points in list(alike.values())[:MOST_CHARTS]]
    return {"parameter": name, "held": {}, "reps": 0, "charts": charts} if charts else None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _chart(name: str, points: list[tuple[float, Check]]) -> Chart:
    x, checks = zip(*sorted(points, key=lambda point: point[0]), strict=True)
    series: Series = {
        "name": wording.short_quantity(checks[0]),
        "y": [check["estimate"] for check in checks],
        "low": [check["interval"][0] for check in checks],
        "high": [check["interval"][1] for check in checks],
        "least": [check["target"][0] for check in checks],
        "most": [check["target"][1] for check in checks],
    }
    first = checks[0]
    is_chance = first["kind"] in ("probability", "always") and len(first["subjects"]) == 1
    return {
        "kind": first["kind"] if is_chance else "tried",
        "relation": wording.relation_in_words(first["relation"], *first["target"]),
        "x_label": name,
        "y_label": "",
        "x": list(map(float, x)),
        "series": [series],
    }
