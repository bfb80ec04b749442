import json

import pytest

from statclaims import UsageError
from statclaims.cli.code_coverage import read_code_coverage
from statclaims.reports import coverage
from statclaims.reports.outline import Outline
from tests.reports.records import case, check, claim

CITE = {"source": "ML: Bias"}


def course(*claims, reason=None):
    slides = [{"course": "ML", "title": "Bias", "reason": reason}]
    return coverage.syllabus_coverage(slides, Outline(list(claims)))[0]


@pytest.mark.parametrize(
    ("claims", "state"),
    [
        ([], "no claim"),
        ([claim("a", **CITE)], "covered"),
        ([claim("a[1]", source=["A book", "ML: Bias"])], "covered"),
        ([claim("a", tags=["illustration"], **CITE)], "illustrated"),
        ([claim("a", "refuted", twin_of="absent", **CITE)], "covered"),
        ([claim("a", "skipped", **CITE)], "not run"),
        ([claim("a", "interrupted", **CITE), claim("b", "refuted", twin_of="a")], "not run"),
        ([claim("a", **CITE), claim("b", "undecided", **CITE)], "failing"),
        ([claim("a", **CITE), claim("b", "error", part_of="a")], "failing"),
        ([claim("a", **CITE), claim("b", "holds", twin_of="a")], "failing"),
    ],
)
def test_a_slide_is_covered_only_by_this_runs_verdicts(claims, state):
    found = course(*claims)
    assert found.slides[0].state == state
    assert found.tally == (state in ("covered", "illustrated"), 1)


def test_a_slide_with_nothing_to_check_is_not_counted():
    assert course(reason="The title.").tally == (0, 0)


def test_a_mistyped_slide_is_pointed_out():
    assert course(claim("a", source=["ML: Bais", "A book"])).strays == ["ML: Bais"]


def levels(tag, *checks):
    found = coverage.interval_coverage([claim("a", tags=[tag], cases=[case(*checks)])])
    series = (s for _, picture in found if picture for s in picture["charts"][0]["series"])
    return [tuple(s[name][0] for name in ("least", "y", "low", "high")) for s in series]


def test_interval_coverage_takes_the_probability_checks_of_tagged_claims():
    assert levels("coverage", check(kind="mean"), check()) == [(0.9, 0.91, 0.88, 0.93)]
    assert levels("coverage", check(subjects=["a", "b"]), check(kind="always")) == []
    assert levels("other", check()) == []


def test_a_miss_rate_is_turned_into_coverage():
    misses = check(target=[None, 0.25], estimate=0.125, interval=[0, 0.5])
    assert levels("miscoverage", misses) == [(0.75, 0.875, 0.5, 1.0)]


def measured(tmp_path, *names):
    counts = {"summary": {"num_statements": 4, "covered_lines": 3}}
    path = tmp_path / "coverage.json"
    path.write_text(json.dumps({"files": dict.fromkeys(names, counts)}))
    return read_code_coverage(path)


def test_code_is_tallied_by_package(tmp_path):
    files = measured(tmp_path, "src/lib/a.py", "src\\lib\\deep\\b.py", "sims/c.py", "d.py")
    tallies = {name: tally for name, tally, _ in coverage.code_coverage(files)}
    assert tallies == {"src/lib": (6, 8), "sims": (3, 4), ".": (3, 4)}


def test_absolute_paths_lose_their_place_on_this_machine(tmp_path):
    files = measured(tmp_path, "/home/someone/lib/a.py", "/home/someone/lib/deep/b.py", "c.py")
    assert {file["path"] for file in files} == {"lib/a.py", "lib/deep/b.py", "c.py"}


@pytest.mark.parametrize("text", ["SQLite format 3", "[]", '{"files": {}}', '{"files": {"a": 1}}'])
def test_another_file_is_not_taken_for_code_coverage(tmp_path, text):
    (tmp_path / "other").write_text(text)
    with pytest.raises(UsageError, match="coverage json"):
        read_code_coverage(tmp_path / "other")
