"""Adding a run to the history that the run before it carries."""

import copy

from statclaims.errors import UsageError
from statclaims.reports import wording
from statclaims.reports.history_record import ClaimHistory, Failure, History
from statclaims.reports.record import Claim, Results, as_expected, cut_short, failed

RECENT = 60  # nights that are kept one by one; earlier ones live on in the totals
LONGEST_CASE = 200  # characters
LONGEST_REPLAY = 2000  # a longer command is left out, since part of one is no use
# A claim's outcome on a night. Of several runs on one night, the latest in this order counts.
OUTCOMES = ABSENT, UNFINISHED, VERIFIED, FAILED = "-", "u", "v", "f"


def history_after(previous: Results, run: Results) -> History:
    """The history up to `run`. If `previous` is that very run, it counts once."""
    history = previous.get("history") or _with_run(_empty(previous), previous)
    if run["started"] < previous["started"]:
        raise UsageError(
            f"This run started at {run['started']}, before the previous one, at "
            f"{previous['started']}. Give --history the earlier of the two."
        )
    if (run["started"], run["seed"]) != (previous["started"], previous["seed"]):
        history = _with_run(history, run)
    if "history" in run and run["history"]["runs"] > history["runs"]:
        raise UsageError(
            f"These results have a history of {run['history']['runs']} runs, which one of "
            f"{history['runs']} would replace. Give --history the run just before, or leave it out."
        )
    return history


def _date(run: Results) -> str:
    return run["started"].partition("T")[0]


def _empty(run: Results) -> History:
    return {"since": _date(run), "nights": 0, "runs": 0, "cases": 0, "recent": [], "claims": []}


def _with_run(history: History, run: Results) -> History:
    date, recent = _date(run), history["recent"]
    pasts = {past["id"]: copy.deepcopy(past) for past in history["claims"]}
    rerun = bool(recent) and recent[-1]["date"] == date
    if rerun and recent[-1]["profile"] != run["profile"]:
        for past in pasts.values():  # a night's costs are all of one profile
            past["seconds"][-1:] = [None]
    for past in () if rerun else pasts.values():
        past["outcomes"] = (past["outcomes"] + ABSENT)[-RECENT:]
        past["seconds"] = [*past["seconds"], None][-RECENT:]
    for claim in run["claims"]:
        twin = claim["twin_of"] is not None
        # Nights on which it held say nothing for a statement that is now called false.
        if claim["id"] not in pasts or pasts[claim["id"]]["twin"] != twin:
            pasts[claim["id"]] = _new(claim["id"], twin, date)
        _add(pasts[claim["id"]], claim, run)
    tonight = [past["outcomes"][-1:] for past in pasts.values()]
    return {
        "since": history["since"],
        "nights": history["nights"] + (not rerun),
        "runs": history["runs"] + 1,
        "cases": history["cases"] + sum(map(_cases_tried, run["claims"])),
        "recent": [
            *(recent[:-1] if rerun else recent[1 - RECENT :]),
            {
                "date": date,
                "profile": run["profile"],
                "seconds": run["seconds"],
                "verified": tonight.count(VERIFIED),
                "failed": tonight.count(FAILED),
                "unfinished": tonight.count(UNFINISHED),
            },
        ],
        "claims": [past for past in pasts.values() if past["outcomes"].strip(ABSENT)],
    }


def _new(id: str, twin: bool, date: str) -> ClaimHistory:
    return {
        "id": id,
        "twin": twin,
        "since": date,
        "verified": 0,
        "failed": 0,
        "cases": 0,
        "last_failure": None,
        "outcomes": ABSENT,
        "seconds": [None],
    }


def _add(past: ClaimHistory, claim: Claim, run: Results) -> None:
    before = past["outcomes"][-1:]
    outcome = VERIFIED if as_expected(claim) else FAILED if failed(claim) else UNFINISHED
    outcome = max(before, outcome, key="".join(OUTCOMES).find)
    past["outcomes"] = past["outcomes"][:-1] + outcome
    past["verified"] += (outcome == VERIFIED) - (before == VERIFIED)
    past["failed"] += (outcome == FAILED) - (before == FAILED)
    past["cases"] += _cases_tried(claim)
    if not cut_short(claim):
        past["seconds"][-1:] = [float(f"{claim['seconds']:.3g}")]
    if failed(claim):
        past["last_failure"] = _failure(claim, run)


def _cases_tried(claim: Claim) -> int:
    return sum(case["verdict"] not in ("skipped", "interrupted") for case in claim["cases"])


def _failure(claim: Claim, run: Results) -> Failure:
    case = wording.setting(claim["counterexample"]) if claim["counterexample"] else ""
    return {
        "date": _date(run),
        "verdict": wording.verdict(claim),
        "case": case if len(case) <= LONGEST_CASE else f"{case[:LONGEST_CASE]} ...",
        "replay": claim["replay"] if len(claim["replay"]) <= LONGEST_REPLAY else "",
        "commit": run["environment"]["commit"],
    }
