"""The closing lines of a run: a table of its claims, or all the evidence of a single case."""

from collections import defaultdict
from collections.abc import Sequence

from statclaims.reports.outline import natural_order, tallies
from statclaims.reports.record import Check, Claim, Results, as_expected, cut_short, failed
from statclaims.reports.wording import (
    deciding_check,
    describe_set_aside,
    list_suspicious_notes,
    numbers,
    scores,
    teeth,
)

LONGEST_TABLE = 30  # claims; a longer run is tallied by topic
_TEETH = "resolution", "rarest event"


def closing_lines(
    results: Results, *, verbose: bool, test_notes: Sequence[tuple[str, str]] = ()
) -> list[tuple[str, bool]]:
    """Each line, and whether it tells of something unexpected.

    `test_notes` has the node id and note of each suspicious check in a test that is not a claim.
    """
    claims = results["claims"]
    listed = [c for c in claims if verbose or len(claims) <= LONGEST_TABLE or failed(c)]
    lines = _by_topic(claims) if len(listed) < len(claims) else []
    if listed:
        lines += _by_claim(listed)
    notes = [(claim["id"], note) for claim in claims for note in list_suspicious_notes(claim)]
    if notes := [*notes, *test_notes]:
        lines += [*((f"Suspicious: {name}: {note}", True) for name, note in notes), ("", False)]
    if set_aside := describe_set_aside(claims):
        lines.append((set_aside, False))
    alarm = results["false_alarm"]
    summary = [
        f"Seed {results['seed']}, profile {results['profile']}.",
        f"The chance of any false alarm is at most {alarm['bound']:.2g}, over "
        f"{alarm['assertions']:,} assertion{'s' * (alarm['assertions'] != 1)} "
        f"({alarm['nominal']:,} with nominal rates).",
    ]
    if claims:
        tally = f"{sum(map(as_expected, claims))} of {len(claims)} as expected"
        if unfinished := sum(map(cut_short, claims)):
            tally += f", {unfinished} skipped or interrupted"
        summary[0] = f"{tally}. {summary[0]}"
        summary.insert(0, ", ".join(f"{score} {phrase}" for score, phrase in scores(claims)) + ".")
    return [*lines, *((line, False) for line in summary)]


def case_lines(results: Results) -> list[tuple[str, bool]]:
    """As `closing_lines`, for a run of one case of one claim."""
    (claim,) = results["claims"]
    verdict, twin = claim["verdict"], claim["twin_of"] is not None
    case = claim["cases"][0] if claim["cases"] else None
    lines = []
    if case:
        shown = ", ".join(f"{name}={value}" for name, value in case["params"].items())
        lines += [f"Case: {shown}", *case["notes"]]
    if claim["message"] and verdict != "holds" and not (case and deciding_check(case)):
        lines.append(claim["message"])
    if case:
        lines += meaning_of_one_case(verdict, twin=twin, domain=claim["domain"])
        lines += [line for check in case["checks"] for line in _evidence(check)]
    lines += ["", f"Seed {results['seed']}, profile {results['profile']}."]
    headline = f"{verdict}: {'(false twin) ' * twin}{claim['statement']}"
    return [(headline, failed(claim)), *((line, False) for line in lines)]


def meaning_of_one_case(verdict: str, *, twin: bool, domain: str) -> list[str]:
    """What to make of a surprise at a case that was chosen by hand."""
    if twin and verdict == "holds":
        meaning = (
            "A false statement can be true at some cases, or wrong there by less than the "
            "resolution. One counterexample refutes it: run it without a case to see one."
        )
    elif verdict == "error" or (verdict == "refuted" and not twin):
        meaning = "A chosen case is run even outside the claim's domain, where nothing is claimed."
    else:
        return []
    return [meaning, *[f"Its domain: {domain}"] * bool(domain)]


def _evidence(check: Check) -> list[str]:
    shown = numbers(check)
    where = f", component {check['component']}" if check["component"] else ""
    rows = {
        "claimed": shown.claimed,
        "estimate": f"{shown.estimate}, interval {shown.interval}",
        "resolution": shown.resolution,
        "run": f"{check['reps']:,} replications, {'exact' if check['exact'] else 'nominal'} rates",
        "note": check["note"],
    }
    details = (f"  {label:<11}{text}" for label, text in rows.items() if text)
    return ["", f"{check['verdict']}: {check['quantity']}{where}", *details]


def _by_claim(claims: list[Claim]) -> list[tuple[str, bool]]:
    width = max(len("claim"), *(len(claim["id"]) for claim in claims))
    columns = f"{{:<{width}}}  {{:<16}}{{:>6}}{{:>14}}{{:>12}}{{:>14}}".format
    lines = [(columns("claim", "verdict", "cases", "replications", *_TEETH), False)]
    for claim in claims:
        verdict = claim["verdict"] + (" (twin)" if claim["twin_of"] else "")
        line = columns(
            claim["id"], verdict, len(claim["cases"]), f"{claim['reps']:,}", *teeth([claim])
        ).rstrip()
        if aside := sum(case["set_aside"] for case in claim["cases"]):
            line += f"  ({aside:,} set aside)"
        lines.append((line, not as_expected(claim)))
    return [*lines, ("", False)]


def _by_topic(claims: list[Claim]) -> list[tuple[str, bool]]:
    topics = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: natural_order(claim["topic"])):
        topics[claim["topic"]].append(claim)
    width = max(map(len, topics))
    columns = f"{{:<{width}}}{{:>14}}{{:>14}}{{:>15}}{{:>12}}{{:>14}}".format
    lines = [(columns("topic", "claims hold", "parts hold", "twins refuted", *_TEETH), False)]
    for topic, members in topics.items():
        line = columns(topic, *map(str, tallies(members)), *teeth(members))
        if aside := sum(case["set_aside"] for claim in members for case in claim["cases"]):
            line += f"  ({aside:,} set aside)"
        lines.append((line, not all(map(as_expected, members))))
    return [*lines, ("", False)]
