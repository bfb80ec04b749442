import functools
import json
import random
from datetime import date, timedelta
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statclaims import UsageError
from statclaims.cli.main import main
from statclaims.reports import pages
from statclaims.reports.badge import render_badge
from statclaims.reports.files import write_report
from statclaims.reports.nights import RECENT, history_after
from statclaims.reports.reading import first_fault, read_results
from statclaims.reports.record import Results
from tests.reports.records import AWKWARD, STORED, case, claim, run_of, verdicts
from tests.reports.test_files import contents, places

BLANK = run_of()


def night(day, *claims, hour=3, **fields):
    started = f"{date(2030, 1, 1) + timedelta(day)}T{hour:02}:00:00+00:00"
    return BLANK | {"claims": list(claims), "started": started} | fields


def added_up(*runs):
    def add(previous, run):
        return run | {"history": history_after(previous, run)}

    return functools.reduce(add, runs, runs[0])


def past_of(run, id="a"):
    return next((past for past in run["history"]["claims"] if past["id"] == id), None)


def good(id="a", **fields):
    return claim(id, **{"cases": [case(n="1"), case(n="2")], "seconds": 2.0} | fields)


def bad(id="a", n="7"):
    found = case(verdict="refuted", n=n)
    return claim(id, "refuted", cases=[found], counterexample=found, replay=f"pytest {n}")


def card(run):
    return str(pages._templates().get_template("history.html").module.of_claim(good(), run))


def section(run):
    return str(pages._templates().get_template("history.html").module.of_run(run))


def test_a_claim_keeps_its_nights_cases_last_failure_and_costs():
    run = added_up(night(0, good()), night(1, bad()), night(2, good(seconds=6.0)))
    past = past_of(run)
    assert (past["verified"], past["failed"], past["cases"]) == (2, 1, 5)
    assert past["seconds"] == [2, 0, 6]
    for words in ["on 2 nights", "5 cases", "2030-01-02", "n=7", "pytest 7", "longest 6.0"]:
        assert words in card(run)
    assert "3 nights since" in section(run)
    assert "on the last night" in section(run)
    page = pages.render_page(run).decode()
    assert card(run).strip() in page
    assert section(run).strip() in page
    assert b"\n\n## Nights\n" in pages.render_summary(run)


@given(st.lists(st.lists(st.none() | verdicts, min_size=1, max_size=3), min_size=1, max_size=5))
def test_a_night_is_verified_if_a_run_held_and_none_failed(days):
    runs = [
        night(day, *([claim("a", verdict, cases=[case()])] if verdict else []), hour=hour)
        for day, outcomes in enumerate(days)
        for hour, verdict in enumerate(outcomes)
    ]
    run = added_up(*(each for each in runs for _ in range(2)))  # each is added twice
    failed = [bool({"refuted", "undecided", "error"} & set(day)) for day in days]
    verified = ["holds" in day and not failure for day, failure in zip(days, failed, strict=True)]
    past = past_of(run) or {"verified": 0, "failed": 0, "cases": 0}
    assert (past["verified"], past["failed"]) == (sum(verified), sum(failed))
    assert past["cases"] == run["history"]["cases"] == sum(len(each["claims"]) for each in runs)
    assert (run["history"]["nights"], run["history"]["runs"]) == (len(days), len(runs))
    assert [each["failed"] for each in run["history"]["recent"]] == failed
    assert first_fault(run, Results) is None


def test_an_interrupted_or_partial_night_loses_nothing():
    cut = claim("a", "interrupted", cases=[case(), case(verdict="interrupted")], seconds=0.5)
    past = past_of(added_up(night(0, good()), night(1, cut), night(2), night(3, good())))
    assert (past["outcomes"], past["seconds"]) == ("vu-v", [2, None, None, 2])
    assert (past["verified"], past["cases"], past["last_failure"]) == (2, 5, None)


def test_a_claim_that_becomes_a_twin_starts_afresh():
    twin = claim("a", "refuted", twin_of="b")
    run = added_up(night(0, good()), night(1, bad()), night(2, twin))
    assert (past_of(run)["verified"], past_of(run)["last_failure"]) == (1, None)
    assert "Refuted, as it should be, on 1 night" in card(run)


def test_costs_of_another_profile_are_not_drawn():
    run = added_up(night(0, good(seconds=50.0), profile="other"), night(1, good()))
    assert "longest 2.0" in card(run)


def test_the_history_stays_small_and_its_totals_go_on():
    days = range(3 * RECENT)
    runs = [night(d, good(seconds=random.Random(d).random()), good(f"renamed-{d}")) for d in days]
    run = added_up(*runs)
    assert past_of(run)["verified"] == run["history"]["nights"] == len(days)
    assert len(run["history"]["recent"]) == RECENT
    assert len(run["history"]["claims"]) == RECENT + 1
    assert len(json.dumps(past_of(run))) < 700
    assert len(card(run).encode()) < 1100


def test_users_text_stays_text():
    run = added_up(night(0, bad(n=AWKWARD), bad(AWKWARD)), night(1, good(), good(AWKWARD)))
    summary = pages._templates().get_template("history.md").render(run=run)
    for text in (card(run), section(run), summary):
        assert "&lt;script&gt;" in text
        assert "<script" not in text


@given(st.randoms(), st.sampled_from([None, -1, 0, 1e-320, 1e308, "", "x", [], [None], {}]))
def test_any_damage_is_either_named_or_harmless(random, value):
    run = added_up(night(0, good()), night(1, bad()), night(2, good()))
    node, key = random.choice(list(places(run["history"])))
    node[key] = value
    if fault := first_fault(run, Results):
        assert fault.startswith(".history")
    else:
        for shown in (run, later := added_up(run, night(2, good(), hour=9), night(3, good()))):
            assert "Nights" in section(shown) + card(shown)
        assert first_fault(later, Results) is None


def test_runs_out_of_order_are_refused():
    with pytest.raises(UsageError, match="the earlier of the two"):
        history_after(night(1, good()), night(0, good()))


def test_the_command_carries_on_from_an_old_format_and_can_be_repeated(tmp_path):
    write_report(night(0, good()), tmp_path)
    for more in (["--history", str(STORED)], ["--history", str(STORED)], ["--history"], []):
        assert main(["report", str(tmp_path), *more]) == 0
        assert read_results(tmp_path)["history"]["nights"] == 2


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "Cannot read"),
        ("{", "is damaged"),
        (json.dumps(night(0) | {"history": {"since": 3}}), "damaged: history"),
        (json.dumps(night(0)), "history of 3 runs"),
    ],
    ids=["missing", "cut", "wrong type", "shorter"],
)
def test_a_bad_history_changes_nothing(tmp_path, capsys, content, complaint):
    latest, previous = tmp_path / "latest", tmp_path / "previous.json"
    write_report(added_up(*(night(day, good()) for day in range(3))), latest)
    if content:
        previous.write_text(content)
    before = contents(latest)
    assert main(["report", str(latest), "--history", str(previous)]) == 2
    assert complaint in capsys.readouterr().err
    assert contents(latest) == before


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ([good(), claim("b", "refuted", twin_of="a")], "2 as expected"),
        ([claim("a", "skipped"), claim("b", twin_of="a")], "1 of 2 failed"),
        ([good(), claim("b", "interrupted")], "1 of 2 unfinished"),
        ([], "none run"),
    ],
)
def test_the_badge_gives_the_date_and_the_outcome(claims, status):
    badge = ElementTree.fromstring(render_badge(night(0, *claims)))
    assert badge.get("aria-label") == f"claims 2030-01-01: {status}"


def test_the_badge_is_well_formed_whatever_the_file_says():
    badge = ElementTree.fromstring(render_badge(run_of(started='<"\0\ud800&')))
    assert badge.get("aria-label").startswith('claims <"')


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (claim("a", "holds", twin_of="b"), "<b>Never refuted, although it should be,</b>"),
        (claim("a", "skipped"), "It was skipped or interrupted every time."),
        (claim("a", "refuted"), "<b>Never verified</b>"),
    ],
)
def test_a_history_without_a_success_does_not_read_as_one(entry, expected):
    html = pages.render_page(added_up(night(0, entry), night(1, entry))).decode()
    assert expected in html
    assert "on 0 nights" not in html
    assert "never failed" not in html
