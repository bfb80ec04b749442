"""What an assertion returns, and how it reads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from html import escape
from typing import Any, Literal

import numpy as np

Verdict = Literal["holds", "refuted", "undecided"]
Kind = Literal[
    "mean",
    "probability",
    "variance",
    "covariance",
    "quantile",
    "distribution",
    "always",
    "dominance",
    "frequencies",
    "ratio",
    "correlation",
    "independence",
    "trend",
    "rate",
]
_WORDINGS = {
    "distribution": "largest gap between the CDFs of {} and {}",
    "dominance": "largest excess of the CDF of {} over that of {}",
    "frequencies": "total variation distance between {} and {}",
    "covariance": "covariance of {} and {}",
    "correlation": "correlation of {} and {}",
    "independence": "largest correlation between events about {} and about {}",
    "ratio": "ratio of the means of {} and {}",
    "trend": "change in the mean from {} to {}",
    "rate": "log-log slope of the mean from {} to {}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """The outcome of one assertion.

    Numbers are floats, or read-only arrays in the shape of a row when rows are vectors.

    Attributes
    ----------
    verdict : {"holds", "refuted", "undecided"}
    estimate : float or array
        Of the quantity: a difference when the target is a simulation, and the largest gap
        between two CDFs for a distribution.
    interval : (low, high)
        At level 1 − `false_fail_rate`, and valid although the run stopped on the data. It lies
        wholly on the wrong side of the target exactly when the claim is refuted.
    resolution : float or array
        A claim wrong by this much holds with probability at most `false_pass_rate`.
    reps : int
        Replications run, with those that a `where` left out.
    exact : bool
        Whether both error rates are exact, rather than nominal.
    seed : int
        `sc.settings(seed=...)` with this value gives the same evidence again.
    params : mapping
        The simulator's parameters.
    kind : str
        The quantity: "mean", "probability", "variance", "covariance", "quantile",
        "distribution", "dominance" (stochastic order), "frequencies", "always", "ratio",
        "correlation", "independence", "trend" (a mean that decreases or increases) or "rate".
    subjects : tuple of str
        What it is of: the simulations, and a reference if there is one.
    quantity : str
        The same in words.
    relation : {"equals", "within", "above", "below"}
    target : (low, high)
        The range that was claimed; an open end is infinite.
    component : tuple of int
        For vector rows, the component that failed or came closest to failing. For a trend or a
        rate, its first index numbers the pair of neighbours.
    rarest : float or None
        Nominal rates assume that no event rarer than this dominates the quantity. None if exact.
    q : float, array or None
        A quantile's level.
    resolution_in_sd : float or None
        The coarsest component's resolution, in standard deviations. None if nothing varies.
    grid : tuple
        For a trend or a rate, the parameter's values in rising order, one for each subject.
    budget : int or None
        Under a budget, the replications that were this assertion's share. With it and `seed` in
        `sc.settings`, any machine gives the same evidence again.
    replayable : bool
        False if a simulator has `seeded=False`, so that no seed gives this evidence again.
    suspicious : bool
        True if it holds although its estimate stayed over 3.5 standard errors on the wrong side
        of the target: too few to refute it. The `note` gives the figure.
    note : str
        Anything else that the reader should know, such as what would decide an open claim.
    """

    verdict: Verdict
    estimate: Any
    interval: tuple[Any, Any]
    resolution: Any
    reps: int
    exact: bool
    seed: int
    params: Mapping[str, Any]
    kind: Kind
    subjects: tuple[str, ...]
    relation: str
    target: tuple[Any, Any]
    component: tuple[int, ...] = ()
    rarest: float | None = None
    q: Any = None
    resolution_in_sd: float | None = None
    budget: int | None = None
    replayable: bool = True
    note: str = ""
    grid: tuple[Any, ...] = ()
    suspicious: bool = False

    @property
    def quantity(self) -> str:
        if self.grid:
            first = next(iter(self.component), 0)
            pair = slice(first, first + 2)
            ends = map(
                "{} at {}".format, self.subjects[pair], map(_rounded, self.grid[pair]), strict=False
            )
            return _WORDINGS[self.kind].format(*ends)
        if self.kind == "covariance" and len(self.subjects) == 1:
            return f"covariance matrix of {self.subjects[0]}"
        if self.kind in _WORDINGS:
            return _WORDINGS[self.kind].format(*self.subjects)
        nouns = {"always": "probability", "quantile": f"{self.q}-quantile"}
        return " minus ".join(f"{nouns.get(self.kind, self.kind)} of {s}" for s in self.subjects)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Evidence):
            return NotImplemented
        # `subjects` spells out the parameters, which may be arrays or opaque objects.
        return all(
            np.array_equal(getattr(self, field.name), getattr(other, field.name))
            for field in fields(self)
            if field.name != "params"
        )

    def __hash__(self) -> int:
        return hash((self.quantity, self.seed, self.reps))

    def __repr__(self) -> str:
        lines = [f"  {label:<11}{text}" for label, text in _details(self)]
        return "\n".join([_headline(self), *lines])

    def _repr_html_(self) -> str:
        cell = '<{0} style="text-align:left">{1}</{0}>'.format
        rows = (cell("th", label) + cell("td", escape(text)) for label, text in _details(self))
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<div class="tex2jax_ignore"><b>{escape(_headline(self))}</b><table>{table}</table></div>'  # noqa: E501


def at_component(evidence: Evidence) -> Evidence:
    """The same evidence with scalars for numbers: those of its `component`."""

    def pick(values: Any) -> float:
        return float(np.asarray(values)[evidence.component])

    return replace(
        evidence,
        estimate=pick(evidence.estimate),
        interval=(pick(evidence.interval[0]), pick(evidence.interval[1])),
        resolution=pick(evidence.resolution),
        target=(pick(evidence.target[0]), pick(evidence.target[1])),
    )


def row_component(evidence: Evidence) -> list[int]:
    """Its `component` without the pair of neighbours, which the quantity names."""
    return list(evidence.component[bool(evidence.grid) :])


def round_up(value: float) -> float:
    """To two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / step) * step:.2g}")


def one_in(chance: float) -> str:
    return f"{float(f'{1 / chance:.2g}'):,.0f}"


def format_number(value: float, *, step: float) -> str:
    """`value` with enough digits to tell it from a number `step` away."""
    if abs(value) == math.ulp(0):  # an interval's end that leaves out 0, and no more
        return ">0" if value > 0 else "<0"
    if not (math.isfinite(value) and value and 0 < step < math.inf):
        return f"{value:.6g}"
    digits = math.ceil(math.log10(abs(value)) - math.log10(step)) + 2
    return f"{value:.{min(max(digits, 4), 17)}g}"


def format_target(relation: str, low: float, high: float, *, step: float) -> str:
    step = min(step, high - low) if high > low else step  # so that the two ends differ
    lower, upper = (format_number(end, step=step) for end in (low, high))
    if relation != "within":
        return f"{relation} {upper if relation == 'below' else lower}"
    if math.isinf(low) or math.isinf(high):
        return f"at most {upper}" if math.isinf(low) else f"at least {lower}"
    return f"between {lower} and {upper}"


def _rounded(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _headline(evidence: Evidence) -> str:
    component = row_component(evidence)
    where = f", component {component}" if component else ""
    return f"{evidence.verdict}: {evidence.quantity}{where}"


def _details(evidence: Evidence) -> list[tuple[str, str]]:
    e = at_component(evidence)
    step = min(e.resolution, e.interval[1] - e.interval[0])
    estimate, low, high = (format_number(x, step=step) for x in (e.estimate, *e.interval))
    run = [f"{e.reps:,} replications", f"seed {e.seed}" if e.replayable else "cannot be replayed"]
    run += [f"budget {e.budget}"] if e.budget else []
    rates = "exact" if e.exact else "nominal"
    if e.rarest and e.rarest < 0.5:
        rates = f"nominal, allowing for events as rare as 1 in {one_in(e.rarest)}"
    return [
        ("claimed", format_target(e.relation, *e.target, step=step)),
        ("estimate", f"{estimate}, interval [{low}, {high}]"),
        ("resolution", f"{e.resolution:.2g}"),
        ("run", ", ".join(run)),
        ("rates", rates),
        *([("note", e.note)] if e.note else []),
    ]
