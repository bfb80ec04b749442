"""The history as the page and the summary show it."""

import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from statclaims.reports.history_record import ClaimHistory, History, Night
from statclaims.reports.nights import FAILED, UNFINISHED, VERIFIED
from statclaims.reports.record import Claim, Results

# A strip has a column for each night, with a bar as high as its cost, on a baseline at y = 0.
COLUMN = 5
HEIGHT = 30
LEAST_COLUMNS = 20  # so that a young history has bars, and not slabs
STUB = 2  # the height of a bar whose cost is unknown or tiny


class Strip(NamedTuple):
    width: int
    paths: dict[str, str]  # by class
    first: str  # date
    last: str
    costs: list[float]  # in seconds, of the nights in the latest night's profile

    @property
    def median(self) -> float:
        return statistics.median_low(self.costs)


def of(claim: Claim, run: Results) -> ClaimHistory | None:
    pasts = run["history"]["claims"] if "history" in run else []
    return next((past for past in pasts if past["id"] == claim["id"]), None)


def last_failures(run: Results) -> list[tuple[Claim, ClaimHistory]]:
    """This run's claims that have ever failed, the latest first."""
    claims = {claim["id"]: claim for claim in run["claims"]}
    dated = [
        (failure["date"], claims[past["id"]], past)
        for past in run["history"]["claims"]
        if (failure := past["last_failure"]) and past["id"] in claims
    ]
    return [entry[1:] for entry in sorted(dated, key=lambda entry: entry[0], reverse=True)]


def outcome(night: Night) -> str:
    if night["failed"]:
        return FAILED
    return VERIFIED if night["verified"] and not night["unfinished"] else UNFINISHED


def streak(history: History) -> int:
    """How many of the latest nights were verified in full."""
    outcomes = "".join(map(outcome, history["recent"]))
    return len(outcomes) - len(outcomes.rstrip(VERIFIED))


def claim_strip(past: ClaimHistory, history: History) -> Strip | None:
    backwards = zip(
        history["recent"][::-1], past["outcomes"][::-1], past["seconds"][::-1], strict=False
    )
    return _strip(list(backwards)[::-1])


def run_strip(history: History) -> Strip | None:
    return _strip([(night, outcome(night), night["seconds"]) for night in history["recent"]])


def _strip(nights: Sequence[tuple[Night, str, float | None]]) -> Strip | None:
    """None until there are two nights to compare."""
    if len(nights) < 2:
        return None
    first, last = nights[0][0], nights[-1][0]
    costs = [cost if night["profile"] == last["profile"] else None for night, _, cost in nights]
    known = [cost for cost in costs if cost is not None]
    top = max(known, default=0)
    heights = [
        max(round(HEIGHT * (cost / top)), STUB) if cost and cost > 0 else STUB for cost in costs
    ]
    columns = {
        name: [column for column, night in enumerate(nights) if night[1] == letter]
        for name, letter in [("verified", VERIFIED), ("failed", FAILED), ("unfinished", UNFINISHED)]
    }
    paths = {name: _bars(found, heights) for name, found in columns.items() if found}
    if crossed := columns["failed"]:
        paths["crosses"] = "".join(f"M{COLUMN * column} 2l4 4m0-4-4 4" for column in crossed)
    width = COLUMN * max(len(nights), LEAST_COLUMNS)
    return Strip(width, paths, first["date"], last["date"], known)


def _bars(columns: list[int], heights: list[int]) -> str:
    """Each is drawn from its top down, and reached by a relative move, which is short to write."""
    moves = (COLUMN * (b - a) for a, b in itertools.pairwise([0, *columns]))
    bars = (f"m{move}-{heights[column]}V0" for move, column in zip(moves, columns, strict=True))
    return "M2 0" + "".join(bars)
