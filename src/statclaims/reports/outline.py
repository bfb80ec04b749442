"""The order of a report: topics, and in each the claims with their parts and twins."""

import re
from collections import defaultdict
from typing import NamedTuple

from statclaims.reports.record import Claim, as_expected, failed

DEEPEST = 8  # ancestors followed, which also ends a cycle in an edited file
NO_COURSE = "Other sources"


class Tally(NamedTuple):
    good: int
    total: int

    def __str__(self) -> str:
        return f"{self.good:,} of {self.total:,}"


class Tallies(NamedTuple):
    """How many of each are as expected. A part is not counted as a claim too."""

    claims: Tally
    parts: Tally
    twins: Tally


class Erratum(NamedTuple):
    claim: Claim
    slides: list[str]
    correction: str


def tallies(claims: list[Claim]) -> Tallies:
    outcomes: dict[str, list[bool]] = {role: [] for role in Tallies._fields}
    for claim in claims:
        role = "parts" if claim["part_of"] is not None else "claims"
        outcomes["twins" if claim["twin_of"] is not None else role].append(as_expected(claim))
    return Tallies(*(Tally(sum(each), len(each)) for each in outcomes.values()))


def is_erratum(claim: Claim) -> bool:
    return claim["twin_of"] is not None and "erratum" in claim["tags"]


def own_sources(claim: Claim) -> list[str]:
    source = claim["source"] or []
    return [source] if isinstance(source, str) else source


def _name(claim: Claim) -> str:
    """The id without pytest's parameters, which is how parts and twins refer to it."""
    return claim["id"].partition("[")[0]


class Outline:
    def __init__(self, claims: list[Claim]) -> None:
        self._named: dict[str, Claim] = {}
        self._doubtful = {_name(claim) for claim in claims if not as_expected(claim)}
        self._twins: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._named.setdefault(_name(claim), claim)
            if claim["twin_of"] is not None:
                self._twins[claim["twin_of"]].append(claim)
        place = {name: index for index, name in enumerate(self._named)}

        def position(claim: Claim) -> list[tuple[bool, int]]:
            # A claim's twins come straight after it, and then its parts.
            return [(c["twin_of"] is None, place[_name(c)]) for c in self.lineage(claim)[::-1]]

        topics = defaultdict(list)
        for claim in sorted(claims, key=position):
            topics[claim["topic"]].append(claim)
        self.topics = {name: topics[name] for name in sorted(topics, key=natural_order)}
        self.claims = [claim for members in self.topics.values() for claim in members]

    def parent(self, claim: Claim) -> Claim | None:
        """None also if the parent was not in this run."""
        return self._named.get(claim["twin_of"] or claim["part_of"] or "")

    def lineage(self, claim: Claim) -> list[Claim]:
        line = [claim]
        while len(line) <= DEEPEST and (parent := self.parent(line[-1])):
            line.append(parent)
        return line

    def twins(self, claim: Claim) -> list[Claim]:
        return self._twins.get(_name(claim), [])

    def sources(self, claim: Claim) -> list[str]:
        """Its own, or else those of its nearest ancestor that has any."""
        return next(filter(None, map(own_sources, self.lineage(claim))), [])

    def errata(self) -> dict[str, list[Erratum]]:
        """By course, for sources written "Course: Slide". One that cites two is under both."""
        courses = defaultdict(list)
        for claim in filter(is_erratum, self.claims):
            slides = defaultdict(list)
            for source in self.sources(claim):
                course, _, slide = source.partition(": ")
                slides[course if slide else NO_COURSE].append(slide or source)
            parent = self.parent(claim)
            fallback = parent["statement"] if parent and not failed(parent) else ""
            for course, titles in (slides or {NO_COURSE: []}).items():
                courses[course].append(Erratum(claim, titles, claim["correction"] or fallback))
        names = sorted(courses, key=lambda name: (name == NO_COURSE, natural_order(name)))
        return {name: courses[name] for name in names}

    def quiz_family(self, claim: Claim) -> str | None:
        """The name that a claim shares with its twins, or None if the quiz must not deal it.

        A parametrised statement is dealt once, and only if all of its tests came out as expected.
        """
        name = _name(claim)
        if name in self._doubtful or self._named[name] is not claim:
            return None
        return claim["twin_of"] or name

    def quiz_topics(self) -> list[tuple[int, str]]:
        """Each with its number from 1. Empty unless both true and false statements can be dealt."""
        dealt = list(filter(self.quiz_family, self.claims))
        if len({claim["twin_of"] is None for claim in dealt}) < 2:
            return []
        topics = {claim["topic"] for claim in dealt}
        return [(number, topic) for number, topic in enumerate(self.topics, 1) if topic in topics]


def code_numbers(claims: list[Claim]) -> dict[str, int]:
    """A number for each piece of code, however many claims share it."""
    sources = (source for claim in claims for source in claim["simulator_sources"].values())
    return {source: number for number, source in enumerate(dict.fromkeys(filter(None, sources)), 1)}


def natural_order(text: str) -> str:
    """A key that puts "2." before "10."."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
