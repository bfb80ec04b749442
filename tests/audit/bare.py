"""Assertions without the work that cannot change a verdict on the audit's own simulators.

Their rows, looks, rules and evidence stay as they are, which `test_quick` checks. The guards have
the soak.
"""

import functools
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

from statclaims import terminal
from statclaims.assertions.engine import checking
from statclaims.assertions.engine.sampling import Sampler
from statclaims.evidence import Evidence
from statclaims.simulation import global_generators
from statclaims.simulation.calls import one_thread
from statclaims.simulation.source import Source
from statclaims.simulation.views import RowwiseCheck

KEPT_BLOCKS = 256  # more than one run draws


def _nothing(*args, **kwargs):
    pass


def _remembering(draw):
    """A true claim and a wrong one on the same simulation and seed can share their rows."""
    kept = {}

    @functools.wraps(draw)
    def remembered(source, block):
        call = source.call
        if not all(isinstance(value, str | int | float) for value in call.params.values()):
            return draw(source, block)  # its stream's key may not tell it from another
        key = call.function, call.stream_key, source.seed, block
        if key not in kept:
            kept[key] = draw(source, block)
            if len(kept) > KEPT_BLOCKS:
                del kept[next(iter(kept))]
        return kept[key]

    return remembered


@contextmanager
def bare():
    def unguarded(sampler, wanted, pilot=Sampler.pilot):
        sampler.unguard()
        return pilot(sampler, wanted)

    replacements = [
        (Sampler, "pilot", unguarded),
        (Sampler, "check", _nothing),
        (terminal, "say", _nothing),
        (RowwiseCheck, "see", _nothing),
        (Source, "draw", _remembering(Source.draw)),
        (checking, "one_thread", nullcontext),
        (global_generators, "seed", _nothing),
        (global_generators, "seeds_for", _nothing),
        (global_generators, "positions", list),
        (global_generators, "preserving", nullcontext),
    ]
    with one_thread(), ExitStack() as stack:
        for replacement in replacements:
            stack.enter_context(patch.object(*replacement))
        yield


@contextmanager
def verdicts_only():
    """For claims whose intervals are not used."""

    def verdict(run, outcome, **about):
        blank = {"estimate": 0, "interval": (0, 0), "resolution": 0, "target": (0, 0)}
        return Evidence(outcome.verdict, reps=0, exact=True, relation="equals", **blank, **about)

    with patch.object(checking, "evidence_of", verdict):
        yield
