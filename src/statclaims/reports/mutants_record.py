"""What the results record holds of a mutation run."""

from typing import Literal, TypedDict, get_args

Outcome = Literal["refuted", "twin held", "undecided", "error", "time-out", "survived", "unreached"]
CATCHES: tuple[Outcome, ...] = get_args(Outcome)[:-2]


class Mutant(TypedDict):
    path: str
    function: str
    original: str  # the line, before and after
    mutated: str
    occurrence: int
    line: int
    outcome: Outcome
    claim: str  # the one that caught it; empty if none did
    reason: str  # why it is equivalent; empty if it is not listed


class Mutants(TypedDict):
    seed: int
    carried: int  # how many outcomes come from earlier runs
    mutants: list[Mutant]
