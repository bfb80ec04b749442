"""What the results record holds of earlier nights. A night is a day in UTC with a run in it."""

from typing import TypedDict


class Night(TypedDict):
    """The counts are of claims; the rest is of its last run."""

    date: str
    profile: str
    seconds: float
    verified: int
    failed: int
    unfinished: int


class Failure(TypedDict):
    date: str
    verdict: str
    case: str
    replay: str
    commit: str | None


class ClaimHistory(TypedDict):
    id: str
    twin: bool
    since: str
    verified: int  # nights
    failed: int
    cases: int
    last_failure: Failure | None
    # One entry for each of the latest nights, so they line up with `History.recent` at the end.
    outcomes: str
    seconds: list[float | None]


class History(TypedDict):
    since: str
    nights: int
    runs: int
    cases: int
    recent: list[Night]
    claims: list[ClaimHistory]
