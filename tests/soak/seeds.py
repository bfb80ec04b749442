"""One simulator's trials over many seeds, as a worker runs them."""

import time
import warnings
from collections import Counter
from functools import cache

from tests.soak import course
from tests.soak.styles import STYLES
from tests.soak.trials import ROWS, trial

# A simulator that takes longer than these for a seed gets shorter assertions, and then also a
# refutation on only one seed in four.
SLOW_SECONDS, SLOWEST_SECONDS = 0.025, 0.1
FEWEST_ROWS = 40


course_simulations = cache(course.simulations)


def soak(name, base, seeds):
    sims = [STYLES[name]] if name in STYLES else course_simulations(base)[name]  # taken in turn
    counts, failures = Counter(), []
    started, slowest = time.process_time(), False
    with warnings.catch_warnings(action="error"):
        for number in range(seeds):
            sim = sims[(number + number // len(ROWS)) % len(sims)]
            spent, rows = time.process_time() - started, ROWS[number % len(ROWS)]
            if number and spent / number > SLOW_SECONDS:
                rows = max(rows // 8, min(ROWS))
            slowest = slowest or (name not in STYLES and spent > (number + 1) * SLOWEST_SECONDS)
            refuting = not slowest or number % 4 == 0
            more, failed = trial(sim, base + number, FEWEST_ROWS if slowest else rows, refuting)
            counts += more
            failures += failed
    counts["seconds"] = time.process_time() - started
    return counts, failures
