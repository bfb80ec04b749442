"""Where to look closer, when every case held but they all lean one way.

Most faults push every case in the same direction. Pooling their misses only chooses a case and a
resolution: that case is then decided on fresh rows like any other, so the error rates stand.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from statclaims.claiming.cases import Case
from statclaims.errors import UsageError

POOLED_Z = 3.0  # a true claim gets there once in 370 runs, and then costs about five times as much
LARGEST_Z = 6.0  # of one case, so that rows with next to no spread cannot outvote the rest


class Closer(NamedTuple):
    assertion: int  # its place among the case's assertions, from 1
    resolution: float  # in standard deviations

    def __str__(self) -> str:
        return f"{self.assertion}:{self.resolution:g}"

    @classmethod
    def parse(cls, text: str) -> Closer:
        place, _, resolution = text.partition(":")
        try:
            if int(place) >= 1 and 0 < float(resolution) < 1:
                return cls(int(place), float(resolution))
        except ValueError:
            pass
        raise UsageError(f"Cannot read {text!r} as a closer look. Copy it from a replay command.")

    def resolutions(self) -> list[float | None]:
        return [*[None] * (self.assertion - 1), self.resolution]


def closer_look(cases: list[Case]) -> tuple[Case, Closer] | None:
    """The case that leans most, in the assertion whose cases lean most, if that is far enough."""
    alike = defaultdict(list)
    for case in cases:
        for place, entry in enumerate(case.entries, 1):
            if entry.lean and entry.evidence.verdict == "holds":
                alike[place, entry.evidence.kind, len(entry.lean.z_scores)].append(
                    (case, entry.lean)
                )
    groups = [(place, members) for (place, *_), members in alike.items() if len(members) > 1]
    sides = sum(len(members[0][1].z_scores) for _, members in groups)
    found, farthest = None, math.sqrt(POOLED_Z**2 + 2 * math.log(max(sides / 2, 1)))
    for place, members in groups:
        z = np.clip(np.nan_to_num([lean.z_scores for _, lean in members]), -LARGEST_Z, LARGEST_Z)
        rows = np.array([lean.rows for _, lean in members])
        pooled = np.sqrt(rows / rows.sum()) @ z
        if pooled.max() > farthest:
            farthest = pooled.max()
            miss = float(f"{farthest / math.sqrt(rows.sum()):.2g}")
            found = members[z[:, pooled.argmax()].argmax()][0], Closer(place, min(miss, 0.5))
    return found
