"""`assert_frequencies`: how often each label comes up."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set, Sized
from itertools import islice
from typing import Any

import numpy as np

from statclaims.assertions.engine.checking import Check, decide
from statclaims.assertions.labelling import NEARLY, Labelling, departure, plain
from statclaims.assertions.statistic import COARSEST_SHARE, Estimate, Rows, State, Statistic
from statclaims.assertions.targets import Targets, checked_resolution, finite_numbers
from statclaims.config import Profile
from statclaims.errors import UsageError
from statclaims.evidence import Evidence, Verdict
from statclaims.rules.decision import Constraints, reconcile
from statclaims.rules.evalues import hoeffding_radius
from statclaims.rules.multinomial import Distance, against_chances
from statclaims.rules.summaries import TINY, Counts
from statclaims.simulation.describing import describe
from statclaims.simulation.labels import is_labelled
from statclaims.simulation.views import Simulation

__tracebackhide__ = True

MOST_LABELS = 500_000  # the orders of 9 items; they take two million rows
# With more labels than a die has, the default resolution widens as their fourth root. A refutation
# at the resolution then takes about the same rows for any number of them.
FEW_LABELS = 6
SUM_TOLERANCE = 1e-6  # for probabilities in float32
HOLD_MARGIN = 2.7  # over √n: Hoeffding's radius at the default `false_pass_rate`, to plan by
SHOWN_LABELS = 8
_FORMS = 'a mapping such as {"a": 0.6, "b": 0.4}, a Series, or a list of equally likely labels'


def assert_frequencies(
    sim: Simulation,
    reference: Mapping[Any, float] | Iterable[Any],
    *,
    resolution: float | None = None,
) -> Evidence:
    """Assert that each label comes up with its probability. Exact; see `assert_mean`.

    Parameters
    ----------
    sim : Simulation
        Each row is one label: a string, a number, a tuple, a category or a whole vector.
    reference : mapping, Series or iterable
        Each label's probability, or equally likely labels, where repeats add up. A vector's label
        is a tuple. One row that is not among them refutes the claim.
    resolution : float, optional
        The total variation distance that may go unnoticed: the largest error in the probability of
        any set of labels. By default half the profile's share, and more beyond 6 labels.

    Examples
    --------
    >>> import statclaims as sc
    >>> from itertools import permutations
    >>> shuffle = sc.simulator(lambda rng, reps: rng.random((reps, 3)).argsort(axis=1))
    >>> sc.assert_frequencies(shuffle(), permutations(range(3))).verdict
    'holds'
    """
    given = checked_resolution(resolution, below=1)
    if given is not None and given.size > 1:
        raise UsageError(f"resolution={resolution!r} must be one number for frequencies.")
    law = _chances(reference)
    labels, chances = list(law), np.fromiter(law.values(), float)
    name = f"the probabilities of {len(law):,} labels"
    if len(law) <= SHOWN_LABELS:
        name = describe({label: float(f"{chance:.6g}") for label, chance in law.items()})
    elif chances.min() == chances.max():
        name = f"{len(law):,} equally likely labels"

    def build(shape: tuple[int, ...], rows: Rows, profile: Profile) -> Statistic:
        targets = Targets("equals", np.zeros(1), np.zeros(1), given)
        return Frequencies(targets, profile, labels, chances)

    fields = {"subjects": (str(sim), name)}
    return decide(Check("frequencies", law, [sim], Labelling(labels), build, fields=fields))


def _chances(reference: Any) -> dict[Any, float]:
    """Of the labels that can occur."""
    is_series = is_labelled(reference) and reference.ndim == 1
    weighted = is_series or isinstance(reference, Mapping)
    is_table = is_labelled(reference) and not is_series
    if isinstance(reference, str | bytes) or is_table or not isinstance(reference, Iterable):
        raise UsageError(
            f"The reference {describe(reference)} must be {_FORMS}. For a SciPy distribution or "
            "another simulation, use assert_distribution."
        )
    items = _limited(reference.items() if weighted else reference)  # type: ignore[attr-defined]
    try:
        if weighted:
            return _from_probabilities(items)
        return _from_list(sorted(items, key=repr) if isinstance(reference, Set) else items)
    except TypeError as error:
        raise UsageError(f"A label must be hashable, as a string or tuple is ({error}).") from None


def _limited(items: Iterable[Any]) -> list[Any]:
    known = isinstance(items, Sized) and not isinstance(items, range) and len(items) > MOST_LABELS
    if known or len(listed := list(islice(items, MOST_LABELS + 1))) > MOST_LABELS:
        raise UsageError(
            f"The reference has more than {MOST_LABELS:,} labels, too many to fill with rows. Test "
            "a smaller case, such as a shuffle of 8 items, or a part of each label."
        )
    if not listed:
        raise UsageError(f"The reference has no labels, or is a spent iterator. Give {_FORMS}.")
    return listed


def _from_list(items: list[Any]) -> dict[Any, float]:
    counts = Counter(map(plain, items))
    if all(type(label) is float and 0 <= label < 1 for label in counts) and _is_one(sum(items)):
        raise UsageError(
            f"The reference {describe(items)} could be probabilities or labels. Give a mapping, "
            "such as dict(enumerate(probabilities))."
        )
    return {label: count / len(items) for label, count in counts.items()}


def _parse_probability(value: Any) -> float:
    """Return NaN for anything but one finite number."""
    if isinstance(value, float):
        return float(value)
    try:
        return finite_numbers("probability", value).item()
    except UsageError, ValueError:
        return math.nan


def _from_probabilities(items: list[tuple[Any, Any]]) -> dict[Any, float]:
    law: dict[Any, float] = defaultdict(float)
    for label, value in items:
        chance = _parse_probability(value)
        if not 0 <= chance < math.inf:
            raise UsageError(
                f"The reference gives {describe(label)} the probability {describe(value)}, which "
                "must be a number from 0 to 1. For equally likely labels, give a list."
            )
        if chance:
            law[plain(label)] += chance
    if not _is_one(total := math.fsum(law.values())):
        raise UsageError(
            f"The reference's probabilities sum to {total:.7g}, not 1. List every label, and "
            "divide weights or counts by their sum."
        )
    return {label: chance / total for label, chance in law.items()}


def _is_one(total: float) -> bool:
    return abs(total - 1) <= SUM_TOLERANCE


class Frequencies(Statistic):
    """One constraint, on the total variation distance. Its rows are the labels' numbers."""

    poolable = False

    def __init__(
        self, targets: Targets, profile: Profile, labels: list[Any], chances: np.ndarray
    ) -> None:
        super().__init__(targets, profile)
        self.side, self.target, self.component_of = -np.ones(1), np.zeros(1), np.zeros(1, int)
        self.comparisons = 3  # the refutation, and each end of the interval
        self.labels, self.chances = labels, np.maximum(chances, 1e-250)
        self.variances = chances * (1 - chances)
        widening = max(np.sqrt(chances).sum() ** 2 / FEW_LABELS, 1) ** 0.25
        self.resolution = min(float(f"{profile.share / 2 * widening:.2g}"), COARSEST_SHARE / 2)
        if targets.resolution is not None:
            self.resolution = targets.resolution.item()
        # Over √n, the distance that chance alone gives. The bets are on what it leaves at the end.
        self.noise = float(np.sqrt(self.variances / (2 * math.pi)).sum())
        self.gap = self.resolution * HOLD_MARGIN / (HOLD_MARGIN + self.noise)

    def summarise(self, rows: Rows) -> Counts:
        numbers = rows[0][0]
        known = numbers if numbers.min() >= 0 else numbers[numbers >= 0]
        return Counts(len(numbers), np.bincount(known, minlength=len(self.chances)))

    def counterexamples(self, rows: Rows) -> np.ndarray:
        return rows[0] < 0

    def _observed(self, summary: Counts) -> float:
        return float(np.maximum(self.chances - summary.hits / summary.count, 0).sum())

    def _by_chance(self, count: int) -> float:
        """About the mean of the observed distance, if the claim is true."""
        v = self.variances
        return float(np.minimum(v, np.sqrt(v / (2 * math.pi * count))).sum())

    def constraints(self, summary: Counts) -> Constraints:
        count, observed = summary.count, np.array([self._observed(summary)])
        # For forecasts, what chance adds to the distance counts as spread rather than as a miss.
        sd = 0.5 * (1 + self.noise / HOLD_MARGIN)
        return Constraints(
            Distance(count, observed - self._by_chance(count), self.gap, sd),
            self.side,
            self.target,
            np.array([self.resolution]),
            may_refute=False,
            holding=Distance(count, observed, self.gap),
            further=against_chances(summary.hits[None], self.chances[None]),
        )

    def coarsest(self, state: State) -> np.ndarray:
        return np.array([COARSEST_SHARE / 2])

    def reached(self, state: State, planned: float) -> np.ndarray:
        level = state.test.hold_level
        radius = hoeffding_radius(state.summary.count, math.sqrt(level / 2 / planned), level)
        return np.array([self._observed(state.summary) + radius])

    def resolution_in_sd(self, state: State, estimate: Estimate) -> float:
        return float(estimate.resolution[0] / 0.5)

    def rounding_doubt(self, state: State, counterexample: tuple[int, Any] | None) -> str | None:
        if not counterexample or counterexample[1] != NEARLY or self.targets.resolution is not None:
            return None
        return (
            "A row misses a label by so little that it may be mere rounding. Round the rows to "
            "their exact values, or give resolution= to have them judged as they are."
        )

    def estimate(self, state: State, verdict: Verdict) -> Estimate:
        summary, test, level = state.summary, state.test, state.test.refute_level
        value, count = self._observed(summary), summary.count
        high = min(value + hoeffding_radius(count, self.gap, level), 1)
        # The set of labels that shows the largest gap is any one of 2^K.
        low = value - hoeffding_radius(count, self.gap, level + len(self.labels) * math.log(2))
        lower = reconcile(np.array([max(low, 0)]), self.target, -1, test.broken)
        note = f"By chance alone, the estimate would be about {self._by_chance(count):.2g}."
        if test.broken.any():
            note = f"{departure(summary.hits, self.chances, self._event)} {note}"
        elif unseen := np.count_nonzero(summary.hits == 0):
            note += f" {unseen:,} of the labels never came up in so few rows."
        resolution = np.maximum(test.met_at, self.resolution)
        return Estimate(np.array([value]), lower, np.array([high]), resolution, 0, note)

    def _event(self, label: int) -> str:
        return f"P(X = {describe(self.labels[label])})"

    def with_counterexample(self, found: Estimate, component: int, value: Any) -> Estimate:
        note = "gave a label to which the reference gives no chance: "
        return found._replace(low=np.maximum(found.low, TINY), note=note)
