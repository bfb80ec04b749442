"""One-sided claims on mixtures with a rare, large component, at the default settings.

Each law has a mean of 1,100, of which the rare component carries 1,000. A true claim gives that as
its limit, and a false one is wrong by a factor of ten.
"""

import itertools
from collections import Counter

import statclaims as sc
from tests.audit.bare import bare, verdicts_only
from tests.harness.support import evidence_of

RUNS = 100
MEAN = 1100
BULKS = {
    "exponential": lambda rng, n: rng.exponential(100, n),
    "normal": lambda rng, n: rng.normal(100, 100, n),
}
MIXTURES = list(itertools.product(BULKS, [1e-2, 1e-3, 1e-4]))
# Each claim's arguments, and whether it is true.
CLAIMS = {
    "At most 1,100 (true)": ({"at_most": MEAN}, True),
    "At least 1,100 (true)": ({"at_least": MEAN}, True),
    "At most 110 (false)": ({"at_most": MEAN / 10}, False),
    "At least 11,000 (false)": ({"at_least": MEAN * 10}, False),
}


@sc.simulator
def draw_mixture(rng, reps, *, bulk, chance):
    return BULKS[bulk](rng, reps) + rng.exponential(1000 / chance, reps) * (
        rng.random(reps) < chance
    )


def count_verdicts(mixture, claim, *, budget, runs, seed):
    bulk, chance = mixture
    verdicts = Counter()
    with sc.settings(budget=budget, n_jobs=1), bare(), verdicts_only():
        for number in range(runs):
            with sc.settings(seed=(seed << 32) + number):
                simulation = draw_mixture(bulk=bulk, chance=chance)
                verdicts[evidence_of(sc.assert_mean, simulation, **CLAIMS[claim][0]).verdict] += 1
    return verdicts


def keeps_promise(verdicts, mixture, claim, *, budget):
    """A budget of 2,000 allows for events of 1 in 100, and no run can miss one of those."""
    is_promised = budget is None or mixture[1] >= 1e-2
    return not (is_promised and verdicts["refuted" if CLAIMS[claim][1] else "holds"])
