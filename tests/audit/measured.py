"""Error rates and interval coverage, measured through the public assertions at loose rates.

Each assertion is a function of the law and of `error`: 0 for a true claim, or ±1 for one that is
wrong by exactly its resolution, which is the hardest to catch. It returns the evidence and the
true value of the quantity.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import stats

import statclaims as sc
from tests.audit.bare import bare, verdicts_only
from tests.audit.laws import HEAVY_TAILED, SHARE, draws, truth, with_noise
from tests.harness.support import evidence_of

RATE = 0.01
MAX_REPS = 100_000
# A cell may stop after any batch of runs in which one that ought to fail would seldom do so well.
BATCH, FOREGONE = 100, 0.005


def _off_by(assertion, sims, value, sd, error, **more):
    step = SHARE * sd
    target = (
        max(value + error * step, 0) if assertion is sc.assert_variance else value + error * step
    )
    resolution = abs(target - value) if error else None
    return evidence_of(assertion, *sims, equals=target, resolution=resolution, **more), value


def mean(law, error):
    return _off_by(sc.assert_mean, [draws(law=law)], truth(law).mean, truth(law).sd, error)


def bounded_mean(law, error):
    t = truth(law)
    clipped = draws(law=law).map(lambda x: np.clip(x, *t.bounds))
    return _off_by(sc.assert_mean, [clipped], t.clipped_mean, t.clipped_sd, error, bounds=t.bounds)


def variance(law, error):
    t = truth(law)
    return _off_by(sc.assert_variance, [draws(law=law)], t.variance, t.sd_of_squares, error)


def covariance(law, error):
    t = truth(law)
    sim, sd = with_noise(law=law, sd=t.sd), np.hypot(t.sd_of_squares, t.variance)
    return _off_by(sc.assert_covariance, [sim["x"], sim["y"]], t.variance, sd, error)


@functools.cache
def _around_the_quantile(law):
    d = truth(law).law
    t = float(d.ppf(0.3))
    return t, float(d.cdf(t)), float(d.cdf(t) - (d.pmf(t) if hasattr(d.dist, "pmf") else 0))


def quantile(law, error):
    (t, at_most, below), step = _around_the_quantile(law), SHARE / 2
    q = 0.3 if not error else below - step if error < 0 and below > step else at_most + step
    return evidence_of(sc.assert_quantile, draws(law=law), q, equals=t), t


COLUMNS = [mean, bounded_mean, variance, covariance, quantile]


class Rates(NamedTuple):
    runs: int
    false_fails: int
    misses: int  # intervals that left out the true value
    undecided: int  # among true claims
    false_passes: tuple[int, int]  # too low and too high, each of half the runs

    def keeps_promise(self, law):
        whole, half = _most_errors(self.runs)
        failures = self.false_fails + self.undecided * (law not in HEAVY_TAILED)
        return max(failures, self.misses) <= whole and max(self.false_passes) <= half

    def foregone(self, planned):
        """Whether so few errors all but rule out the rates at which the `planned` runs fail."""
        failing = (_most_errors(planned) + 1) / [planned, planned // 2]
        counts = max(self.false_fails, self.misses), max(self.false_passes)
        return stats.binom.cdf(counts, [self.runs, self.runs // 2], failing).max() <= FOREGONE


def _most_errors(runs):
    """Within sampling error (one in a thousand) of the rate: of all the runs, and of half."""
    return stats.binom.isf(1e-3, [runs, runs // 2], RATE)


def loose_settings():
    rates = {"false_fail_rate": RATE, "false_pass_rate": RATE}
    return sc.settings(**rates, profile="quick", max_reps=MAX_REPS, n_jobs=1)


def measure(assertion, law, *, runs, seed, stop_early=False):
    true, wrong = [], []
    with loose_settings(), bare():
        for number in range(runs):
            with sc.settings(seed=(seed << 32) + number):
                true.append(assertion(law, 0))
                with verdicts_only():
                    wrong.append(assertion(law, (-1) ** number)[0].verdict)
            if stop_early and not len(true) % BATCH and _rates(true, wrong).foregone(runs):
                break
    return _rates(true, wrong)


def _rates(true, wrong):
    verdicts = [evidence.verdict for evidence, _ in true]
    return Rates(
        len(true),
        verdicts.count("refuted"),
        sum(not e.interval[0] <= value <= e.interval[1] for e, value in true),
        verdicts.count("undecided"),
        (wrong[0::2].count("holds"), wrong[1::2].count("holds")),
    )
