"""Coverage in three senses: of intervals, of a syllabus and of code."""

from collections import defaultdict
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from statclaims.reports.charts import has_curve
from statclaims.reports.outline import Outline, Tally, own_sources
from statclaims.reports.record import (
    Chart,
    Claim,
    MeasuredFile,
    Picture,
    Slide,
    as_expected,
    failed,
)
from statclaims.reports.tried import tried_picture

_ENDS = ("y", "low", "high", "least", "most")
_PAIRS = {"y": "y", "low": "high", "least": "most", "at least": "at most", "above": "below"}
_OPPOSITE = _PAIRS | {second: first for first, second in _PAIRS.items()}


def interval_coverage(claims: list[Claim]) -> list[tuple[Claim, Picture | None]]:
    """For each claim that is tagged so, its leading picture with the chances alone."""
    found = []
    for claim in claims:
        misses = "miscoverage" in claim["tags"]
        if misses or "coverage" in claim["tags"]:
            pictures = claim["pictures"] or filter(None, [tried_picture(claim)])
            panels = (_coverage(picture, misses) for picture in pictures)
            found.append((claim, next(filter(None, panels), None)))
    return found


def chances_in(picture: Picture) -> Chart | None:
    """Its first chart of a probability against a number."""
    return next((c for c in picture["charts"] if c["kind"] == "probability" and has_curve(c)), None)


def _coverage(picture: Picture, misses: bool) -> Picture | None:
    if (chart := chances_in(picture)) is None:
        return None
    chart = chart | {"kind": "coverage", "y_label": "coverage"}
    if misses:
        chart["relation"] = _OPPOSITE.get(chart["relation"], chart["relation"])
        chart["series"] = list(map(_complement, chart["series"]))
    if len(chart["series"]) == 1:
        chart["series"] = [chart["series"][0] | {"name": ""}]
    return picture | {"charts": [chart]}


def _complement(series: Any) -> Any:
    return series | {e: [None if v is None else 1 - v for v in series[_OPPOSITE[e]]] for e in _ENDS}


class SlideCoverage(NamedTuple):
    slide: Slide
    state: str
    claims: list[Claim]


class CourseCoverage(NamedTuple):
    name: str
    slides: list[SlideCoverage]
    tally: Tally  # of the slides with something to check
    strays: list[str]  # sources that name the course, but none of its slides


def syllabus_coverage(syllabus: list[Slide], outline: Outline) -> list[CourseCoverage]:
    citing = defaultdict(list)
    for claim in outline.claims:
        for source in dict.fromkeys(outline.sources(claim)):
            citing[source].append(claim)
    courses = defaultdict(list)
    for slide in syllabus:
        claims = citing.pop(f"{slide['course']}: {slide['title']}", [])
        courses[slide["course"]].append(SlideCoverage(slide, _state(slide, claims), claims))
    found = []
    for name, slides in courses.items():
        states = [slide.state for slide in slides if slide.state != "nothing to check"]
        tally = Tally(states.count("covered") + states.count("illustrated"), len(states))
        strays = [source for source in citing if source.startswith(f"{name}: ")]
        found.append(CourseCoverage(name, slides, tally, strays))
    return found


def describe_unknown_sources(syllabus: list[Slide], claims: list[Claim]) -> list[str]:
    """Return a warning for each source that names a course of `syllabus` but none of its slides.

    A source that nearly matches a slide is included, since its course may be what is misspelt.
    """
    slides = [f"{slide['course']}: {slide['title']}" for slide in syllabus]
    courses = tuple(f"{slide['course']}:" for slide in syllabus)
    citing_ids = {source: claim["id"] for claim in claims[::-1] for source in own_sources(claim)}
    warnings = []
    for source, claim_id in citing_ids.items():
        cutoff = 0 if source.startswith(courses) else 0.9
        if source not in slides and (nearest := get_close_matches(source, slides, 1, cutoff)):
            warnings.append(
                f"{claim_id} has source={source!r}, which is not a slide of the syllabus. "
                f"The nearest is {nearest[0]!r}."
            )
    return warnings


def _state(slide: Slide, claims: list[Claim]) -> str:
    if any(map(failed, claims)):
        return "failing"
    # A twin that only inherits the slide says nothing about it while its parent has not run.
    support = [c for c in claims if as_expected(c) and (c["twin_of"] is None or own_sources(c))]
    if support:
        return "illustrated" if all("illustration" in c["tags"] for c in support) else "covered"
    if claims:
        return "not run"
    return "nothing to check" if slide["reason"] else "no claim"


def code_coverage(files: list[MeasuredFile]) -> list[tuple[str, Tally, list[MeasuredFile]]]:
    """The files that have statements, by top-level package."""
    packages = defaultdict(list)
    for file in files:
        if file["statements"] > 0:
            folders = PurePosixPath(file["path"]).parent.parts
            packages["/".join(folders[: 2 if folders[:1] == ("src",) else 1]) or "."].append(file)
    return [
        (name, Tally(sum(f["covered"] for f in own), sum(f["statements"] for f in own)), own)
        for name, own in packages.items()
    ]
