"""Verdicts and numbers as readers see them."""

import math
import re
import textwrap
from itertools import accumulate
from typing import NamedTuple

from statclaims.evidence import format_target, one_in
from statclaims.reports import digits
from statclaims.reports.outline import Tally, tallies
from statclaims.reports.record import (
    Case,
    Chart,
    Check,
    Claim,
    as_expected,
    cut_short,
    failed,
    is_aside,
)

MOST_ROWS = 30  # in one claim's table, so that a page stays small in any profile
LONGEST_NOTES = 200  # characters in a table's cell, for the same reason
_PARAMETERS_START = re.compile(r"(?<=[\w>])\((?=\w+=|\))")
_QUOTED_OR_NUMBER = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?P<number>(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"""
)


class Numbers(NamedTuple):
    claimed: str
    estimate: str
    interval: str
    resolution: str


class Row(NamedTuple):
    number: int  # of the case, from 1
    case: Case
    check: Check | None

    @property
    def verdict(self) -> str:
        aside = is_aside(self.case, self.check)
        return "set aside" if aside else (self.check or self.case)["verdict"]


def ends(pair: list[float | None]) -> tuple[float, float]:
    low, high = pair
    return -math.inf if low is None else low, math.inf if high is None else high


def numbers(check: Check) -> Numbers:
    value = math.nan if check["estimate"] is None else check["estimate"]
    targets = [end for end in check["target"] if end is not None]
    estimate, low, high = digits.estimate(value, *ends(check["interval"]), apart_from=targets)
    step = check["resolution"] or math.inf
    return Numbers(
        rounded(format_target(check["relation"], *ends(check["target"]), step=step), None),
        estimate,
        f"[{low}, {high}]",
        "none" if check["resolution"] is None else rounded(f"{check['resolution']:.2g}"),
    )


def relation_in_words(relation: str, low: object, high: object) -> str:
    """An open end of the claimed range is None."""
    if relation != "within" or (low is not None and high is not None):
        return relation
    return "at most" if low is None else "at least"


def fresh_evidence(claim: Claim) -> str:
    """What speaks against an erratum: fresh rows, or else the interval that refuted it."""
    case = claim["counterexample"]
    if claim["verdict"] != "refuted" or case is None:
        return "This run did not confirm the erratum."
    where = f"At {setting(case)}, " if setting(case) else ""
    if (check := deciding_check(case)) is None:
        return f"{where}{'a' if where else 'A'} direct calculation contradicts it."
    if (fresh := claim["fresh"]) is None:
        found = numbers(check)
        text = f"the {located_quantity(check)} lies in {found.interval}. Claimed: {found.claimed}."
    else:
        [chart] = fresh["charts"]
        measured = []
        for series in chart["series"]:
            [value], [low], [high] = series["y"], series["low"], series["high"]
            shown = digits.estimate(math.nan if value is None else value, *ends([low, high]))
            name = f"{chart['y_label']} of “{series['name']}”"
            measured.append(f"the {name} is {shown[0]} (95% interval {shown[1]} to {shown[2]})")
        claimed = f" Claimed: {_claimed(chart, check)}." if len(measured) == 1 else ""
        text = f"{' and '.join(measured)}, from {fresh['reps']:,} fresh replications.{claimed}"
    return where + text if where else text[0].upper() + text[1:]


def _claimed(chart: Chart, check: Check) -> str:
    """A law, a rate or independence is shown by a number other than the one that was judged."""
    if chart["kind"] not in ("distribution", "dominance", "frequencies", "independence", "rate"):
        return numbers(check).claimed
    [series] = chart["series"]
    low, high = ends(series["low"] + series["high"])
    least, most = ends(series["least"] + series["most"])
    relation = "equals" if least == most else "within"
    return rounded(format_target(relation, least, most, step=high - low), None)


def deciding_check(case: Case) -> Check | None:
    """The check that ended a case. None if a plain `assert` or an exception did."""
    if case["set_aside"]:
        return next((check for check in case["checks"] if is_aside(case, check)), None)
    last = case["checks"][-1] if case["checks"] else None
    return last if last and last["verdict"] == case["verdict"] else None


def handled(claim: Claim) -> bool:
    """Whether a case holds despite a check that did not, as the probes of a search may."""
    passed = (case for case in claim["cases"] if case["verdict"] == "holds")
    return any(check["verdict"] != "holds" for case in passed for check in case["checks"])


def rows(claim: Claim) -> list[Row]:
    """A row for each check. Past `MOST_ROWS`: failures, then every case's first, second, ..."""
    ranked = [
        (not _failing(case, check), index, Row(number, case, check))
        for number, case in enumerate(claim["cases"], 1)
        for index, check in enumerate(_steps(case))
    ]
    kept = sorted(ranked, key=lambda entry: entry[:2])[:MOST_ROWS]
    return [row for *_, row in sorted(kept, key=lambda entry: (entry[2].number, entry[1]))]


def _failing(case: Case, check: Check | None) -> bool:
    return not case["set_aside"] and "holds" not in (case["verdict"], (check or case)["verdict"])


def _steps(case: Case) -> list[Check | None]:
    """Its checks, and then None if something else gave the case its verdict."""
    return [*case["checks"]] if deciding_check(case) else [*case["checks"], None]


def row_count(claim: Claim) -> int:
    return sum(len(_steps(case)) for case in claim["cases"])


def table(claim: Claim, shown: list[Row]) -> tuple[list[str], list[str]]:
    """The heading and lines of a claim's cases. Cells are joined by tabs, to be escaped at once."""
    names = list(claim["cases"][0]["params"])
    noted = any(case["notes"] for case in claim["cases"])
    several = any(len(case["checks"]) > 1 for case in claim["cases"])
    evidence = ["Claimed", "Estimate", "Interval", "Resolution", "Replications", "Rates"]
    heading = ["Case", "Verdict", *names, *["Notes"] * noted, *["Check"] * several, *evidence]
    lines, previous = [], 0
    for row in shown:
        number, case, check = row
        values = [case["params"].get(name, "") for name in names]
        values += [textwrap.shorten("; ".join(case["notes"]), LONGEST_NOTES)] * noted
        cells = [str(number), row.verdict, *(rounded(v) * (number > previous) for v in values)]
        if check:
            claimed, estimate, interval, resolution = numbers(check)
            estimate += f" at {check['component']}" if check["component"] else ""
            cells += [short_quantity(check)] if several else []
            cells += [claimed, estimate, interval, resolution, f"{check['reps']:,}"]
            cells.append("exact" if check["exact"] else "nominal")
        else:
            cells.append("by the test's own code")
        lines.append("\t".join(cells))
        previous = number
    return heading, lines


def status(claim: Claim) -> str:
    if as_expected(claim):
        return "holds" if claim["twin_of"] is None else "caught"
    return "unrun" if cut_short(claim) else "failed"


def verdict(claim: Claim) -> str:
    if claim["twin_of"] is not None and claim["verdict"] in ("holds", "refuted"):
        return "refuted, as it should be" if as_expected(claim) else "not refuted"
    return claim["verdict"]


def headline(claims: list[Claim]) -> str:
    if not claims:
        return "No claims were run"
    wrong, unrun = sum(map(failed, claims)), sum(map(cut_short, claims))
    if wrong:
        return f"{wrong:,} of {len(claims):,} did not come out as expected"
    if unrun:
        return f"Incomplete: {unrun:,} of {len(claims):,} did not finish"
    if all(claim["twin_of"] is None for claim in claims):
        return "Every claim holds on the cases tried"
    if all(claim["twin_of"] is not None for claim in claims):
        return "Every false twin is refuted"
    return "Every claim holds on the cases tried, and every false twin is refuted"


def scores(claims: list[Claim]) -> list[tuple[Tally, str]]:
    """The tally of claims, of parts and of twins, each with what it counts, if there are any."""
    phrases = ["claims hold", "parts hold", "false twins refuted"]
    return [pair for pair in zip(tallies(claims), phrases, strict=True) if pair[0].total]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rounded(text: str, most: int | None = 4) -> str:
    """With long decimals cut to so many digits, and edge cases as ≈0. The record has them whole."""

    def shorten(found: re.Match[str]) -> str:
        if (number := found["number"]) is None:
            return found[0]
        if 0 < abs(float(number)) < digits.NEGLIGIBLE:
            return "≈0"
        short = f"{float(number):.{most}g}" if most and re.search(r"\.\d{5}", number) else number
        return number if short == "1" else short  # a probability near 1 is not a certainty

    return _QUOTED_OR_NUMBER.sub(shorten, text)


def short_quantity(check: Check) -> str:
    """As in "mean of fit['slope']", for a row that already shows the case."""
    quantity = check["quantity"]
    for subject in sorted(check["subjects"], key=len, reverse=True):
        quantity = quantity.replace(subject, _without_parameters(subject))
    return rounded(quantity)


def located_quantity(check: Check) -> str:
    """With the component, if the rows are vectors."""
    return short_quantity(check) + (f" at {check['component']}" if check["component"] else "")


def _without_parameters(subject: str) -> str:
    """Brackets that belong to a formula, as in abs(f(n=2) - 1), stay."""
    while found := _PARAMETERS_START.search(subject):
        rest = subject[found.start() :]
        depths = accumulate((letter == "(") - (letter == ")") for letter in rest)
        end = next((i for i, depth in enumerate(depths) if not depth), len(rest))
        subject = subject[: found.start()] + rest[end + 1 :]
    return subject


def setting(case: Case) -> str:
    """A case's parameters and notes. It is empty for a claim without a domain."""
    return "; ".join(filter(None, [parameters(case["params"]), *case["notes"]]))


def parameters(values: dict[str, str]) -> str:
    return ", ".join(f"{name}={rounded(value)}" for name, value in values.items())


def case_count(claim: Claim) -> str:
    aside = sum(case["set_aside"] for case in claim["cases"])
    return count(len(claim["cases"]), "case") + (f" ({aside:,} set aside)" if aside else "")


def describe_set_aside(claims: list[Claim]) -> str:
    """Return a sentence that counts the cases set aside, or "" if there are none."""
    counts = [sum(case["set_aside"] for case in claim["cases"]) for claim in claims]
    if not any(counts):
        return ""
    case_total = sum(len(claim["cases"]) for claim in claims)
    return (
        f"Set aside, and not counted as holding: {sum(counts):,} of {count(case_total, 'case')}, "
        f"in {count(sum(map(bool, counts)), 'test')}."
    )


def list_suspicious_notes(claim: Claim) -> list[str]:
    """Return the note of each check that holds although its rows look wrong, with its case."""
    return [
        f"{f'At {setting(case)}, ' * bool(setting(case))}{located_quantity(check)}: {check['note']}"
        for case in claim["cases"]
        for check in case["checks"]
        if check.get("suspicious")
    ]


def teeth(claims: list[Claim]) -> tuple[str, str]:
    """The coarsest resolution at which these claims' checks held, and their least allowance for
    rare events. Both are empty if none held.
    """
    cases = (case for claim in claims if claim["twin_of"] is None for case in claim["cases"])
    held = [check for case in cases for check in case["checks"] if check["verdict"] == "holds"]
    if not held:
        return "", ""
    in_sd = max(check["resolution_in_sd"] or 0 for check in held)
    plain = max(check["resolution"] or 0 for check in held)
    rarest = max(check["rarest"] or 0 for check in held)
    allowance = "exact" if all(check["exact"] for check in held) else "nominal"
    return (
        f"{float(f'{in_sd:.2g}'):g} sd" if in_sd else f"{plain:.2g}",
        f"1 in {one_in(rarest)}" if rarest else allowance,
    )


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.{int(seconds < 10)}f} s"


def magnitude(number: int) -> str:
    for size, word in [(10**9, "billion"), (10**6, "million")]:
        if number >= size:
            return f"{number / size:,.{int(number < 100 * size)}f} {word}"
    return f"{number:,}"
