"""What a picture calls its axes and series."""

import re
from collections import defaultdict

import numpy as np

from statclaims.claiming.pictures.quantities import OWN_CHARTS, Measured, Table
from statclaims.reports.wording import rounded
from statclaims.simulation.describing import describe
from statclaims.simulation.notation import CALL
from statclaims.simulation.views import Simulation

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_OUTPUT = re.compile(rf"{CALL}\['([^']*)'\]")
_QUANTITIES = {
    "always": "share of replications",
    "distribution": "quantiles",
    "dominance": "quantiles",
    "frequencies": "probability",
    "independence": "share above the median",
    "trend": "mean",
    "rate": "mean",
    "ratio": "ratio of means",
}
_JOINTS = {"ratio": " to ", "independence": ", by fifths of "}


def quantity(found: Measured) -> str:
    kind = found.check.kind
    if kind == "quantile" and isinstance(level := found.check.fields["q"], float):
        return f"{level:g}-quantile"
    return _QUANTITIES.get(kind, kind)


def series_names(case: list[Measured]) -> list[list[str]]:
    """For each table of each assertion. Parameters are shown where they tell two apart."""
    used = {id(sim): sim for found in case for t in found.tables for sim in _subjects(found, t)}
    alike = defaultdict(list)
    for sim in used.values():
        alike[_view(sim)].append(sim)
    names = {
        id(sim): view + _distinction(sim, others)
        for view, others in alike.items()
        for sim in others
    }
    return [
        [
            _JOINTS.get(found.check.kind, " and ").join(names[id(s)] for s in _subjects(found, t))
            + _component(found)
            for t in found.tables
        ]
        for found in case
    ]


def _component(found: Measured) -> str:
    """Of a vector, where the chart is of that one alone."""
    if found.check.kind not in OWN_CHARTS or len(found.rows[0]) == 1:
        return ""
    return f" {list(map(int, np.unravel_index(found.lead, found.shape)))}"


def _subjects(found: Measured, table: Table) -> list[Simulation]:
    order = -1 if found.check.kind == "independence" else 1
    return [found.check.sims[i] for i in table.subjects[::order]]


def _view(sim: Simulation) -> str:
    words = sim._text.words
    if conditions := sim._conditions[sim._conditions_named :]:
        words += " given " + " and ".join(condition._text.words for condition in conditions)
    words = _OUTPUT.sub(lambda output: output[1].replace("_", " "), words)
    return rounded(words.replace(CALL, sim._call.name.replace("_", " ").strip("<>")))


def _distinction(sim: Simulation, others: list[Simulation]) -> str:
    rivals = [other.params for other in others if other._call is not sim._call]
    shown = (
        f"{name}={rounded(text)}"
        for name, value in (sim.params if rivals else {}).items()
        if (text := describe(value)) and any(describe(p.get(name)) != text for p in rivals)
    )
    return f" ({found})" if (found := ", ".join(shown)) else ""


def skeleton(name: str) -> str:
    """What stays of a name as the parameters change."""
    return _NUMBER.sub("…", name)


def shared_name(names: list[str]) -> str:
    """One for names with the same skeleton. The numbers in which they differ are left out."""
    columns = zip(*map(_NUMBER.findall, names), strict=True)
    kept = (numbers[0] if len(set(numbers)) == 1 else "…" for numbers in columns)
    return _NUMBER.sub(lambda _: next(kept), names[0])
