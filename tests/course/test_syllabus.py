"""The course is complete: its claims, their twins and the syllabus agree."""

from collections import Counter
from pathlib import Path

import pytest

import claims
from statclaims.plugin.syllabus import read_syllabus

SLIDES = read_syllabus(Path(claims.__file__).with_name("syllabus.toml"))
REASONS = {f"{slide['course']}: {slide['title']}": slide["reason"] for slide in SLIDES}


@pytest.fixture
def course(claim_tests):
    return [test.statclaim for test in claim_tests]


def sources(claim):
    return [claim.source] if isinstance(claim.source, str) else claim.source or []


def row_of(claim):
    return row_of(claim.part_of) if claim.part_of else claim


def test_slides_and_ids_are_unique(course):
    assert len(REASONS) == len(SLIDES)
    assert [name for name, count in Counter(c.id for c in course).items() if count > 1] == []


def test_claims_cite_only_known_slides(course):
    assert {source for claim in course for source in sources(claim)} - set(REASONS) == set()


def test_every_checkable_slide_has_a_claim(course):
    cited = {source for claim in course if not claim.twin_of for source in sources(claim)}
    assert {slide for slide, reason in REASONS.items() if not reason} - cited == set()


def test_every_claim_has_a_twin(course):
    rows = {claim.id for claim in course if not claim.twin_of and not claim.part_of}
    assert rows - {row_of(claim.twin_of).id for claim in course if claim.twin_of} == set()


def test_all_give_their_domain_and_reason_and_errata_their_correction(course):
    assert [claim.id for claim in course if not (claim.domain and claim.test.__doc__)] == []
    assert [c.id for c in course if ("erratum" in c.tags) != bool(c.correction)] == []


def test_claims_and_errata_have_a_source(course):
    cited = [claim for claim in course if not claim.twin_of or "erratum" in claim.tags]
    assert [claim.id for claim in cited if not sources(claim)] == []
