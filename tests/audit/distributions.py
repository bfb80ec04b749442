"""The columns for distributions and frequencies; see `measured`."""

import functools

import numpy as np

import statclaims as sc
from tests.audit.laws import LAWS, SHARE, draws, moved, truth
from tests.harness.support import evidence_of

WITHIN = 0.05
JOINT_SHARE = 2 * SHARE  # it has nine directions to compare


def _raised(law, mass):
    """The law with so much of its mass moved from its median or below to just above it."""
    cut, below, to = _middle(law)
    return moved(law=law, cut=cut, chance=mass / below, to=to)


@functools.cache
def _middle(law):
    """A gap between two CDFs is hardest to see there."""
    d = truth(law).law
    cut = float(d.median())
    return cut, float(d.cdf(cut)), float(d.ppf(d.cdf(cut) + 1e-9))


class _Remembered:
    """A SciPy law that works out its quantiles and their probabilities only once."""

    def __init__(self, law):
        self._law, self._answers = law, {}

    def __getattr__(self, name):
        method = getattr(self._law, name)

        def answer(*arrays):
            key = name, *(x.tobytes() for x in arrays)
            if key not in self._answers:
                self._answers[key] = method(*arrays)
            return self._answers[key]

        return answer


_reference = functools.cache(lambda law: _Remembered(truth(law).law))


def distribution(law, error):
    sim = _raised(law, abs(error) * SHARE)
    return evidence_of(sc.assert_distribution, sim, _reference(law), resolution=SHARE), 0


def two_samples(law, error):
    sims = [_raised(law, abs(error) * SHARE), draws(law=law)][:: error or 1]
    return evidence_of(sc.assert_distribution, *sims, resolution=SHARE), 0


def within(law, error):
    """The true claim is true only just."""
    sim, claim = _raised(law, WITHIN + abs(error) * SHARE), {"within": WITHIN}
    found = evidence_of(sc.assert_distribution, sim, _reference(law), **claim, resolution=SHARE)
    return found, WITHIN


def stochastic_order(law, error):
    larger = _raised(law, abs(error) * SHARE)
    sim, claim = (larger, {"at_most": _reference(law)})
    if error <= 0:
        sim, claim = draws(law=law), {"at_least": larger}
    return evidence_of(sc.assert_distribution, sim, **claim, resolution=SHARE), 0


@sc.simulator
def sometimes_equal(rng, reps, *, law, chance):
    x = LAWS[law][1](rng, 2 * reps).reshape(reps, 2)
    return np.where(rng.random((reps, 1)) < chance, x[:, :1], x)


@functools.cache
def _chance_of_a_tie(law):
    d = truth(law).law
    return float((d.pmf(np.arange(100)) ** 2).sum()) if hasattr(d.dist, "pmf") else 0


def joint_law(law, error):
    """The margins agree. Only the CDF of the pair's difference is off, at 0."""
    chance = abs(error) * JOINT_SHARE / ((1 - _chance_of_a_tie(law)) / 2)
    sims = [sometimes_equal(law=law, chance=c) for c in (chance, 0)][:: error or 1]
    return evidence_of(sc.assert_distribution, *sims, resolution=JOINT_SHARE), 0


@functools.cache
def _bins(law):
    """Edges half a standard deviation apart, so that long tails give rare labels."""
    edges = _middle(law)[0] + truth(law).sd * np.arange(-6, 7) / 2
    return edges, np.diff(truth(law).law.cdf(edges), prepend=0, append=1)


def frequencies(law, error):
    """Either the rows have the mass moved, or the reference has."""
    (edges, chances), (cut, below, to) = _bins(law), _middle(law)
    if error < 0:
        chances = chances * (1 - SHARE / below * (np.append(edges, np.inf) <= cut))
        chances[edges.searchsorted(to)] += SHARE
    sim = _raised(law, max(error, 0) * SHARE).map(edges.searchsorted)
    return evidence_of(sc.assert_frequencies, sim, dict(enumerate(chances)), resolution=SHARE), 0


COLUMNS = [distribution, two_samples, within, stochastic_order, joint_law, frequencies]
