"""One simulation under its guards, before a hold and before a refutation."""

import traceback
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import statclaims as sc
from statclaims.assertions.engine import sharing
from statclaims.guards.guard import Guard
from statclaims.simulation.calls import Call
from statclaims.simulation.source import Source
from tests.harness.support import verdict_of

# About how many rows a verdict takes, by seed in turn. The most reaches calls of the full size.
ROWS = (100, 300, 16_000, 1000, *[100, 300, 100, 100, 1000, 100, 300, 100] * 2)
LARGEST = 1e300


@contextmanager
def counting():
    """Counts simulators' calls and rows, with the guards' as `guard calls` and `guard rows`."""
    counts, within, run = Counter(), [], Call.run

    def counted(call, rng, sizes, *more):
        who = "guard " if within else ""
        counts[who + "calls"] += len(sizes) if call.batched else sum(sizes)
        counts[who + "rows"] += sum(sizes)
        return run(call, rng, sizes, *more)

    def marked(owner, name):
        def method(*args, original=getattr(owner, name), **kwargs):  # noqa: B008
            within.append(name)
            try:
                return original(*args, **kwargs)
            finally:
                within.pop()

        return mock.patch.object(owner, name, method)

    with (
        mock.patch.object(Call, "run", counted),
        marked(Guard, "see"),
        marked(Guard, "check"),
        marked(Source, "__init__"),
    ):
        yield counts


def hold(sim, rows):
    """A claim that is true of any ordered rows, and takes about so many of them to show."""
    return verdict_of(sc.assert_quantile, sim, 10 / rows, at_least=-LARGEST, resolution=4 / rows)


def refute(sim, rows):
    return verdict_of(sc.assert_quantile, sim, 20 / rows, at_most=-LARGEST, resolution=10 / rows)


def trial(sim, seed, rows, refuting=True):
    """Counts of the outcomes, with the costs of the hold, and a report of each failure."""
    counts, failures = Counter(), []
    with sc.settings(seed=seed, n_jobs=1), sharing.sharing_blocks():
        for claim, expected in [(hold, "holds"), (refute, "refuted")][: 1 + refuting]:
            try:
                with counting() as costs:
                    outcome = claim(sim, rows)
            except sc.SimulatorError as error:
                outcome = "accused"
                failures.append(f"{claim.__name__}({sim}, {rows:g}), seed {seed}: {error}")
            except Exception:
                outcome = "crashed"
                failures.append(f"{sim}, seed {seed}: {traceback.format_exc()}")
            else:
                if outcome != expected:
                    failures.append(f"{claim.__name__}({sim}, {rows:g}), seed {seed}: {outcome}")
            counts[outcome] += 1
            if claim is hold and rows > max(ROWS) / 10:
                counts += costs + Counter(costed=1)
    return counts, failures
