"""`statclaims compare`: what changed between two runs."""

import argparse
from pathlib import Path
from typing import Any

from statclaims.reports.reading import read_results
from statclaims.reports.record import Claim, Results, as_expected, cut_short, failed

# A change in cost is large if it is by this factor and by this amount. Fresh seeds give other
# cases, so smaller ones happen every night.
COST_FACTOR = 3
LEAST_SECONDS = 2.0
LEAST_REPS = 1_000_000


def add_parser(commands: Any) -> argparse.ArgumentParser:
    parser = commands.add_parser("compare", help="list what changed; exit 1 on a regression")
    parser.add_argument("old", type=Path, metavar="OLD", help="a results.json, or its folder")
    parser.add_argument("new", type=Path, metavar="NEW", help="the same, of the later run")
    return parser


def run(args: argparse.Namespace) -> int:
    from statclaims.reports.wording import count

    old, new = read_results(args.old), read_results(args.new)
    sections = changes(old, new)
    regressions = len(sections["Regressions"])
    # pytest passes a skipped test, so nothing else would report a failure that is now skipped.
    failed_ids = {claim["id"] for claim in old["claims"] if failed(claim)}
    unchecked = sum(cut_short(claim) and claim["id"] in failed_ids for claim in new["claims"])
    headline = [f"{count(regressions, 'regression')}."] if regressions else []
    if unchecked:
        headline.append(f"Still not as expected: {unchecked:,} failed before, and did not finish.")
    print(" ".join(headline) or "No regressions.")
    print(f"Old: {_describe(old)}\nNew: {_describe(new)}")
    if old["profile"] != new["profile"]:
        print("The profiles differ, so costs are not compared.")
    for title, lines in sections.items():
        if lines:
            print(f"\n{title}", *map(_printable, lines), sep="\n  ")
    return 1 if regressions or unchecked else 0


def changes(old: Results, new: Results) -> dict[str, list[str]]:
    """The lines of each section. A claim is in one section at most."""
    from statclaims.reports.wording import verdict

    titles = "Regressions", "Still not as expected", "Fixed", "Added", "Large changes in cost"
    sections: dict[str, list[str]] = {title: [] for title in titles}
    regressions, unmended, fixed, added, costs = sections.values()
    earlier = {claim["id"]: claim for claim in old["claims"]}
    for claim in new["claims"]:
        name, now, before = claim["id"], verdict(claim), earlier.pop(claim["id"], None)
        if before is None:
            (regressions if failed(claim) else added).append(f"{name}: added, {now}")
            continue
        change = (
            f"{name}: {now}" if verdict(before) == now else f"{name}: {verdict(before)} -> {now}"
        )
        if not as_expected(claim):
            worse = as_expected(before) or (failed(claim) and not failed(before))
            (regressions if worse else unmended).append(change)
        elif not as_expected(before):
            fixed.append(change)
        elif before["verdict"] != claim["verdict"]:
            regressions.append(change)  # a claim became a twin, or the reverse
        elif old["profile"] == new["profile"] and (cost := _cost_change(before, claim)):
            costs.append(f"{name}: {cost}")
    files = {claim["node"].partition("::")[0] for claim in new["claims"]}
    for name, claim in earlier.items():
        if claim["node"] in files:  # it stood for a file that could not be collected
            fixed.append(f"{name}: {verdict(claim)} -> collected")
        else:
            regressions.append(f"{name}: lost (was: {verdict(claim)})")
    return sections


def _cost_change(old: Claim, new: Claim) -> str:
    def large(a: float, b: float, least: float) -> bool:
        return abs(a - b) >= least and max(a, b) >= COST_FACTOR * min(a, b)

    found = []
    if large(old["seconds"], new["seconds"], LEAST_SECONDS):
        found.append(f"{old['seconds']:.1f} s -> {new['seconds']:.1f} s")
    if large(old["reps"], new["reps"], LEAST_REPS):
        found.append(f"{old['reps']:,} -> {new['reps']:,} replications")
    return ", ".join(found)


def _describe(results: Results) -> str:
    claims, commit = results["claims"], results["environment"]["commit"]
    return _printable(
        f"{sum(map(as_expected, claims))} of {len(claims)} as expected in "
        f"{results['seconds']:.0f} s, profile {results['profile']}, seed {results['seed']}, "
        f"{results['started']}" + (f", commit {commit[:10]}" if commit else "")
    )


def _printable(line: str) -> str:
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in line)
