"""The audit's columns for comparisons, strict relations, ratios, trends and dependence.

They follow `measured`. A strict claim is true by two resolutions, and wrong when it is a tie.
"""

import functools

import numpy as np

import statclaims as sc
from statclaims.evidence import at_component
from tests.audit.laws import LAWS, SHARE, draws, moved, truth, with_noise
from tests.harness.support import evidence_of, normal


@sc.simulator
def twice(rng, reps, *, law, chance=0.0):
    """Two draws, of which the second repeats the first with this chance."""
    x, y = LAWS[law][1](rng, reps), LAWS[law][1](rng, reps)
    return {"x": x, "y": np.where(rng.random(reps) < chance, x, y), "u": rng.random(reps)}


def _off_by(assertion, sims, value, step, error, **more):
    claim = {"equals": value + error * step, "resolution": step if error else None}
    return at_component(evidence_of(assertion, *sims, **claim, **more)), value


def strict(law, error):
    t = truth(law)
    claim = {"below" if error < 0 else "above": t.mean - (0 if error else 2 * SHARE * t.sd)}
    return evidence_of(sc.assert_mean, draws(law=law), **claim), t.mean


def two_means(law, error):
    t = truth(law)
    step = SHARE * t.sd * 2**0.5
    rival = normal(mu=t.mean + error * step, sigma=t.sd)
    claim = {"equals": rival, "resolution": step if error else None}
    return evidence_of(sc.assert_mean, draws(law=law), **claim), 0


def two_variances(law, error):
    t = truth(law)
    step = min(SHARE * np.hypot(t.sd_of_squares, 2**0.5 * t.variance), t.variance)
    rival = normal(sigma=(t.variance + error * step) ** 0.5)
    claim = {"equals": rival, "resolution": step if error else None}
    return evidence_of(sc.assert_variance, draws(law=law), **claim), 0


@functools.cache
def _cut(law):
    d = truth(law).law
    return float(cut := d.ppf(0.3)), float(d.cdf(cut)), float(d.ppf(0.999))


def two_quantiles(law, error):
    """At the cut, a wrong claim's two CDFs lie one resolution to either side of q."""
    (cut, below, far), step = _cut(law), SHARE / 2
    raised = moved(law=law, cut=cut, chance=abs(error) * 2 * step / below, to=far)
    x, y = [draws(law=law), raised][:: error or 1]
    return evidence_of(sc.assert_quantile, x, below - step, equals=y), 0


def ratio(law, error):
    """The law is in the denominator, whose mean is only two standard deviations."""
    t, sim = truth(law), twice(law=law)
    a, b = sim["u"] + 0.5, (sim["x"] - t.mean) / t.sd + 2
    return _off_by(sc.assert_ratio, [a, b], 0.5, SHARE * (1 / 12 + 1 / 4) ** 0.5 / 2, error)


def bounded_ratio(law, error):
    t, sim = truth(law), twice(law=law)
    (low, high), width = t.bounds, np.ptp(t.bounds)
    a, value = (np.minimum(np.maximum(sim["x"], low), high) - low) / width, t.clipped_mean - low
    step = 2 * SHARE * np.hypot(t.clipped_sd, value / 3**0.5) / width
    return _off_by(sc.assert_ratio, [a, sim["u"]], 2 * value / width, step, error, bounds=(0, 1))


def correlation(law, error):
    t = truth(law)
    sim, sd = with_noise(law=law, sd=t.sd), (((t.sd_of_squares / t.variance) ** 2 + 6) / 32) ** 0.5
    step = min(SHARE * sd, 0.25)
    return _off_by(sc.assert_correlation, [sim["x"], sim["y"]], 0.5**0.5, step, error)


def covariance_matrix(law, error):
    t = truth(law)
    sim, matrix = with_noise(law=law, sd=t.sd), t.variance * np.array([[1, 1], [1, 2]])
    step = SHARE * np.hypot(t.sd_of_squares, t.variance)
    claim = {"equals": matrix + error * step * (1 - np.eye(2))}
    claim["resolution"] = step * (1 + 3 * np.eye(2)) if error else None
    found = evidence_of(sc.assert_covariance, sim["x"] * [1, 0] + sim["y"] * [0, 1], **claim)
    return at_component(found), matrix[found.component]


def independence(law, error):
    """An event then has that correlation with itself. The two pilots cut about 2% apart."""
    sim = twice(law=law, chance=abs(error) * 2 * SHARE * 1.02)
    return evidence_of(sc.assert_independent, sim["x"], sim["y"], resolution=2 * SHARE), 0


def trend(law, error):
    t = truth(law)
    change = 0 if error else -2 * SHARE * t.sd * 2**0.5
    sims = {1: draws(law=law), 2: normal(mu=t.mean + change, sigma=t.sd)}
    assertion = sc.assert_increasing if error < 0 else sc.assert_decreasing
    return at_component(evidence_of(assertion, sims)), change


def rate(law, error):
    t = truth(law)
    sims = {1: normal(mu=4, sigma=1), 4: (draws(law=law) - t.mean) / t.sd + 2}
    return _off_by(sc.assert_rate, [sims], -0.5, SHARE * np.hypot(1 / 4, 1 / 2) / np.log(4), error)


COMPARISONS = [strict, two_means, two_variances, two_quantiles, trend]
RATIOS = [ratio, bounded_ratio, rate, correlation, covariance_matrix, independence]
