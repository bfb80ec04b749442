"""Cases that were set aside, and checks that hold suspiciously, are shown wherever results are."""

import json

import pytest

from statclaims.reports.pages import render_page, render_summary
from statclaims.reports.reading import read_results
from statclaims.reports.terminal import LONGEST_TABLE, closing_lines
from tests.reports.records import case, check, claim, run_of
from tests.reports.test_pages import card_of

NOTE = "Its rows are still 4 standard errors off."


def render_all(results):
    table = "\n".join(line for line, _ in closing_lines(results, verbose=False))
    return table, render_summary(results).decode(), render_page(results).decode()


@pytest.mark.parametrize("other_count", [0, LONGEST_TABLE])
def test_every_rendering_has_the_count_and_the_note(other_count):
    excluded = case(check(verdict="undecided"), verdict="undecided", set_aside=True, n="9")
    cases = [case(check(suspicious=True, note=NOTE), n="3"), excluded, excluded]
    results = run_of(claim("a", cases=cases), *(claim(f"b{i}") for i in range(other_count)))
    for text in render_all(results):
        assert "not counted as holding: 2 of 3 cases, in 1 test" in text
        assert "(2 set aside)" in text
        assert NOTE in text
    assert f"At n=3, probability of covers: {NOTE}" in card_of("a", results)


def test_an_ordinary_note_is_not_suspicious():
    for text in render_all(run_of(claim("a", cases=[case(check(note=NOTE))]))):
        assert "Suspicious" not in text
        assert "not counted as holding" not in text


@pytest.mark.parametrize("options", [[], ["-n1"]])
def test_a_run_shows_the_notes_of_claims_and_of_plain_tests(pytester, options):
    pytester.makepyfile(
        test_notes=f"""
import dataclasses
import statclaims as sc
from statclaims import ledger

def post_suspicious_evidence():
    coin = sc.simulator(lambda rng, reps: rng.random(reps) < 0.5)
    evidence = sc.assert_probability(coin(), at_most=0.9)
    suspicious = dataclasses.replace(evidence, suspicious=True, note={NOTE!r})
    ledger.post(ledger.Entry(suspicious, 1e-12, 0, ()))

@sc.claim("It holds.")
def test_claim():
    post_suspicious_evidence()

def test_plain():
    post_suspicious_evidence()
"""
    )
    outcome = pytester.runpytest_subprocess("--claims-report=out", *options)
    outcome.assert_outcomes(passed=2)
    outcome.stdout.fnmatch_lines(
        [f"Suspicious: claim: *{NOTE}", f"Suspicious: test_notes.py::test_plain: *{NOTE}"]
    )
    results = read_results(pytester.path / "out")
    checks = results["claims"][0]["cases"][0]["checks"]
    assert [each.get("suspicious") for each in checks] == [None, True]
    assert json.loads((pytester.path / "out/results.json").read_bytes())["format"] == 1
