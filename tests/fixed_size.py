"""The smallest fixed-size tests with an assertion's guarantees, as yardsticks."""

import bisect
import math

from scipy import special, stats

FALSE_FAIL, FALSE_PASS = 1e-12, 1e-6


def for_mean(resolution_in_sd, components=1):
    """A two-sided z-test that is told the variance."""
    z = stats.norm.isf(FALSE_FAIL / 2 / components) + stats.norm.isf(FALSE_PASS)
    return math.ceil((z / resolution_in_sd) ** 2)


def for_probability(p, resolution):
    """An exact binomial test, which may split its false-fail rate between the tails at will."""

    def suffices(n):
        low = stats.binom.isf(FALSE_PASS, n, p - resolution)
        high = stats.binom.ppf(FALSE_PASS, n, p + resolution) - 1
        return stats.binom.cdf(low, n, p) + stats.binom.sf(high, n, p) <= FALSE_FAIL

    return bisect.bisect_left(range(10**9), True, lo=10, key=suffices)


def for_frequencies(labels, resolution):
    """A chi-squared test. Its noncentrality is 4nδ² or more at a total variation distance δ."""
    critical = stats.chi2.isf(FALSE_FAIL, labels - 1)
    return math.ceil(special.chndtrinc(critical, labels - 1, FALSE_PASS) / 4 / resolution**2)


def for_distribution(resolution, sides=2):
    """Kolmogorov–Smirnov tests on so many sides in all, sized by the DKW inequality."""
    roots = math.log(sides / FALSE_FAIL) ** 0.5 + math.log(1 / FALSE_PASS) ** 0.5
    return math.ceil((roots / resolution) ** 2 / 2)


def walds_bound(p, resolution):
    """The fewest replications, on average, in which any sequential test lets a true p hold."""
    wrong = (p - resolution, p + resolution)
    divergence = min(special.rel_entr([p, 1 - p], [q, 1 - q]).sum() for q in wrong)
    return -math.log(FALSE_PASS) / divergence
