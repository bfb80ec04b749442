"""Error rates under a budget, at the resolution that each verdict reports.

A wrong claim is off by about the resolution that a true one reaches. It passes falsely if it holds
and reports a resolution no coarser than its error.
"""

from typing import NamedTuple

import numpy as np

import statclaims as sc
from tests.audit import measured
from tests.audit.bare import bare
from tests.audit.laws import draws, truth
from tests.harness.support import evidence_of

BUDGET = 2000
# These have events too rare for so few rows to show, as the evidence's `rarest` admits. Their false
# passes are promised only in true standard deviations, which needs no more than a finite variance.
BEYOND_THE_ALLOWANCE = {"lognormal(2)", "Pareto(2.1)", "spike of 0.1%"}


def mean(law, error):
    t = truth(law)
    return evidence_of(sc.assert_mean, draws(law=law), equals=t.mean + error), t.sd


def bounded_mean(law, error):
    t = truth(law)
    clipped = draws(law=law).map(lambda x: np.clip(x, *t.bounds))
    claim = {"equals": t.clipped_mean + error, "bounds": t.bounds}
    return evidence_of(sc.assert_mean, clipped, **claim), t.clipped_sd


def probability(law, error):
    d = truth(law).law
    cut = float(d.ppf(0.9 if law != "fair coin" else 0.3))
    p = float(d.cdf(cut))
    below = draws(law=law).map(lambda x: x <= cut)
    return evidence_of(sc.assert_probability, below, equals=p + error), (p * (1 - p)) ** 0.5


ASSERTIONS = [mean, bounded_mean, probability]


class Rates(NamedTuple):
    runs: int
    false_fails: int
    undecided: int  # among true claims
    false_passes: int  # on the worse side, of half the runs
    in_true_sd: int  # the same, with the resolution read in true standard deviations
    resolution: float  # a true claim's median, in true standard deviations
    reps: float

    def promised(self, assertion, law):
        """The errors that the promise covers."""
        if assertion is mean and law in BEYOND_THE_ALLOWANCE:
            return measured.Rates(
                self.runs, self.false_fails, 0, self.undecided, (self.in_true_sd, 0)
            )
        passes = self.false_passes, self.in_true_sd * (assertion is mean)
        return measured.Rates(self.runs, self.false_fails, 0, self.undecided, passes)


def measure(assertion, law, *, runs, seed, stop_early=False):
    def run(number, error):
        with sc.settings(seed=(seed << 32) + number):
            return assertion(law, error)

    def passes(is_false):
        return max(sum(e.verdict == "holds" and is_false(e) for e in wrong[s::2]) for s in (0, 1))

    true, wrong = [], []
    loose = {"false_fail_rate": measured.RATE, "false_pass_rate": measured.RATE}
    with sc.settings(**loose, budget=BUDGET, n_jobs=1), bare():
        for start in range(0, runs, measured.BATCH):
            numbers = range(start, min(start + measured.BATCH, runs))
            batch, (sd, *_) = zip(*(run(number, 0) for number in numbers), strict=True)
            if not true:
                error = _usual_resolution(batch, sd if assertion is mean else 0)
            true += batch
            wrong += [run(runs + number, (-1) ** number * error)[0] for number in numbers]
            rates = Rates(
                len(true),
                sum(e.verdict == "refuted" for e in true),
                sum(e.verdict == "undecided" for e in true),
                passes(lambda e, error=error: e.resolution <= error),
                passes(lambda e, most=error / sd: (e.resolution_in_sd or 0) <= most),
                error / sd,
                float(np.mean([e.reps for e in true])),
            )
            if stop_early and rates.promised(assertion, law).foregone(runs):
                break
    return rates


def _usual_resolution(true, sd):
    """The coarser of its readings: in the rows' units, and in true standard deviations `sd`."""
    held = [e for e in true if e.verdict == "holds"] or true
    in_sd = np.median([e.resolution_in_sd or 0 for e in held])
    return float(max(np.median([e.resolution for e in held]), in_sd * sd))
