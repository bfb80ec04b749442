"""Exact error probabilities for 0/1 rows, by recursion over the real schedule of looks."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from statclaims.assertions.engine.deciding import is_look
from statclaims.assertions.engine.stopping import CLEARED_MISS, SUSPICIOUS_MISS
from statclaims.assertions.probabilities import Probability
from statclaims.assertions.targets import Targets
from statclaims.config import PROFILES, Settings
from statclaims.rules.decision import SequentialTest
from statclaims.rules.summaries import Counts
from statclaims.simulation.blocks import schedule

NEGLIGIBLE = 1e-24


class Chances(NamedTuple):
    holds: float
    refuted: float
    unaccounted: float  # still open at the end, or trimmed as negligible
    mean_reps: float


def chances(truth, target, resolution, *, cap, settings=Settings()):  # noqa: B008
    """How `assert_probability(equals=target)` ends, in blocks of at most `cap` rows.

    A hold that is withheld as suspicious counts as one at once. For a true claim it is also
    followed until it clears, with no limit. So both error rates and the mean are upper bounds.
    """
    test = SequentialTest(
        false_fail_rate=settings.false_fail_rate,
        false_pass_rate=settings.false_pass_rate,
        comparisons=2,
        strict=False,
    )
    # mass[s, h]: the chance of being open with `fewest + h` hits; s says which sides are met.
    mass, fewest, last_look = np.array([[1.0], [0], [0], [0]]), 0, 0
    holds = refuted = lost = mean_reps = 0.0
    for block in schedule(cap, batched=True):
        drawn = min(block.start + block.size, settings.max_reps)
        if not is_look(drawn, last_look) and drawn < settings.max_reps:
            continue
        added, last_look, before = drawn - last_look, drawn, mass.sum()
        mean_reps += added * before
        step = stats.binom.pmf(np.arange(added + 1), added, truth)
        (step,), skipped, trimmed = _trim(step[None])
        mass, dropped, trimmed_too = _trim(np.array([np.convolve(row, step) for row in mass]))
        fewest, lost = fewest + skipped + dropped, lost + before * trimmed + trimmed_too

        hits = fewest + np.arange(mass.shape[1])
        targets = Targets.parse(np.array(resolution), target).fitted(hits.shape)
        look = Probability(targets, PROFILES["default"]).constraints(
            Counts(drawn, np.tile(hits, 2))
        )
        broken = test.breaks(look).reshape(2, -1).any(axis=0)
        low, high = test.meets(look, True).reshape(2, -1)
        refuted += mass[:, broken].sum()
        neither, low_met, high_met, withheld = mass * ~broken
        both_met = neither * (low & high) + low_met * high + high_met * low
        holds += both_met.sum()
        expected = np.array([[target], [1 - target]]) * drawn
        miss = np.sqrt(2 * abs(special.rel_entr([hits, drawn - hits], expected).sum(axis=0)))
        withheld = both_met * (miss > SUSPICIOUS_MISS) + withheld * (miss > CLEARED_MISS)
        mass = np.array(
            [
                neither * ~(low | high),
                (low_met + neither * low) * ~high,
                (high_met + neither * high) * ~low,
                withheld * (truth == target),
            ]
        )
        if mass.sum() < 1e-17 or drawn == settings.max_reps:
            return Chances(holds, refuted, lost + mass[:3].sum(), mean_reps)


def _trim(mass):
    """Without its negligible ends; how many columns went from the left; the mass that went."""
    first, *_, last = np.flatnonzero(mass.sum(axis=0) > NEGLIGIBLE)[[0, -1]]
    return mass[:, first : last + 1], first, mass[:, :first].sum() + mass[:, last + 1 :].sum()


def error_rates(p, resolution, *, cap):
    """Upper bounds on a true claim's failure, a false pass and a true claim's mean replications.

    A true claim fails if it is refuted or undecided.
    """
    true = chances(p, p, resolution, cap=cap)
    wrong = [q for q in (p - resolution, p + resolution) if 0 <= q <= 1]
    false_pass = max(
        c.holds + c.unaccounted for c in (chances(q, p, resolution, cap=cap) for q in wrong)
    )
    return true.refuted + true.unaccounted, false_pass, true.mean_reps
