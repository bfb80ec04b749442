import re
import shutil
from html import unescape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from statclaims.reports.outline import Outline
from statclaims.reports.pages import render_page, render_summary
from statclaims.reports.reading import read_results
from statclaims.reports.terminal import closing_lines
from tests.reports.records import (
    AWKWARD,
    case,
    check,
    claim,
    course,
    run_of,
    runs,
    stored,
    written_in,
)

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def page(results):
    return render_page(results).decode()


def summary(results):
    return render_summary(results).decode()


def tags(html):
    return re.findall(r"</?(\w+)", html)


def without_boxes(html):
    return re.sub(r'(?s)<span class="f">(.*?)</span>', r"\1", html)


def card_of(id, results):
    after = page(results).split(f'id="claim-{id}"')[1]
    return unescape(without_boxes(re.split('id="claim-|</section>', after)[0]))


def badges(html):
    pattern = r'id="claim-([^"]+)".*?class="badge \w+">([^<]+)'
    return dict(re.findall(pattern, html, flags=re.DOTALL))


def test_a_real_run_shows_every_outcome_as_it_was(pytester):
    shutil.copy(Path(__file__).with_name("every_outcome.py"), pytester.path / "test_coins.py")
    options = ["--claims-report=out", "--claims-profile=quick", "--claims-seed=1"]
    pytester.runpytest_subprocess(*options, "--claims-jobs=1")
    html = (pytester.path / "out/index.html").read_text(encoding="utf-8")
    assert badges(html) == {
        "coin": "holds",
        "all-fair": "refuted",
        "known-sigma": "holds",
        "weak-twin": "not refuted",
        "estimated-sigma": "refuted",
        "tie": "undecided",
        "arithmetic[1]": "holds",
        "arithmetic[2]": "refuted",
        "faulty": "error",
        "skipped": "skipped",
        "cut-off": "interrupted",
        "never-started": "interrupted",
    }
    results = read_results(pytester.path / "out")
    assert html == page(results)
    assert "Checked for p from 0.1 to 0.9." in html
    tracebacks = {c["id"]: c["traceback"] for c in results["claims"] if c["traceback"]}
    assert list(tracebacks) == ["faulty"]
    frames = re.findall(r'File "(.*)", line \d+, in (.*)', tracebacks["faulty"])
    assert sorted(frames) == [("test_coins.py", f) for f in ("column", "survey", "test_faulty")]
    assert "KeyError: 'no such column'" in tracebacks["faulty"]


def test_a_claim_shows_its_evidence_its_twin_and_its_code():
    card = card_of("coin", stored())
    for expected in [
        "Stats 1: Coins",
        "Each flip is one uniform draw.",
        "<td>equals 0.1<td>0.102<td>[0.084, 0.121]<td>0.015<td>16,384<td>exact",
        "Only p = ½ is.",
        "def test_coin(p):",
        ">heads</a>",
        "pytest test_coins.py::test_coin --claims-seed=1",
        "The share of heads settles.",
        "ValueError: no ink",
    ]:
        assert expected in card


def in_order(text, *parts):
    return re.search("(?s)" + ".*".join(map(re.escape, parts)), text) is not None


def test_a_card_reads_in_the_order_of_revision():
    assert in_order(
        card_of("a0", course()),
        "Statement a0.",
        "Checked for the domain of a0.",
        "The picture of a0.",
        "The reason for a0.",
        "The tempting wrong version",
        "Statement a0-twin.",
        "The reason for a0-twin.",
        *(f"<details><summary>{fold}<" for fold in ("Evidence", "Cases", "Code")),
    )
    assert "Checked for" not in page(run_of(claim("a")))


def test_pictures_and_shared_code_are_stored_once():
    html = page(course())
    assert html.count("def fit()") == 1
    assert html.count("data:image/svg") == len(course()["claims"])


def test_a_claim_that_failed_is_not_offered_as_the_truth():
    twin = claim("b", "refuted", twin_of="a", tags=["erratum"])
    assert "The true version" in card_of("b", run_of(claim("a"), twin))
    html = page(run_of(claim("a", "refuted"), twin))
    assert "The true version" not in html
    assert "Correction" not in html


def test_a_failure_has_its_id_parameters_parent_numbers_and_traceback():
    bad = case(check(verdict="refuted", estimate=0.42), verdict="refuted", n="7")
    wrong = claim("b[2]", "refuted", part_of="a", cases=[bad], counterexample=bad)
    run = run_of(claim("a"), wrong, claim("c", "error", traceback='File "x.py", line 3'))
    failures = unescape(page(run).split('id="failures"')[1].split("</section>")[0])
    assert in_order(failures, "<code>b[2]", 'part of <a href="#claim-a"', "n=7", "0.42", "line 3")
    assert in_order(summary(run), "b\\[2\\]", "Part of:** a", "n=7", "0.42", "line 3", "## Topics")


@pytest.mark.parametrize("render", [page, summary])
def test_errata_are_grouped_by_course_with_their_corrections(render):
    def erratum(id, source, verdict="refuted", **fields):
        return claim(id, verdict, twin_of="a", tags=["erratum"], source=source, **fields)

    run = run_of(
        claim("a"),
        erratum("b", "Stats 2: Means", correction="It is 2^d."),
        erratum("c", "A book"),
        erratum("d", ["Stats 1: Coins", "Stats 2: Dice"], "skipped"),
    )
    errata = re.split('id="errata"|## Errata', render(run))[1]
    assert in_order(errata, "The slide has", "Correction", "Evidence")
    assert in_order(
        errata,
        *("Stats 1", "Coins", "Statement d.", "Statement a.", "did not confirm"),
        *("Stats 2", "Means", "Statement b.", "2<sup>d</sup>", "Dice", "Statement d."),
        *("Other sources", "A book", "Statement c."),
    )


def test_the_quiz_may_deal_only_what_came_out_as_expected():
    order = Outline(
        [
            *(claim(f"a[{n}]") for n in (1, 2)),
            claim("twin", "refuted", twin_of="a"),
            claim("weak", "holds", twin_of="a"),
            claim("b[1]"),
            claim("b[2]", "refuted"),
            claim("c", "skipped", topic="Other"),
        ]
    )
    dealt = {c["id"]: order.quiz_family(c) for c in order.claims if order.quiz_family(c)}
    assert dealt == {"a[1]": "a", "twin": "a"}
    assert order.quiz_topics() == [(2, "Topic")]
    assert 'href="#quiz"' not in page(run_of(claim("a"), claim("b")))


@pytest.mark.parametrize("render", [page, summary])
@pytest.mark.parametrize(
    ("claims", "headline"),
    [
        ([], "No claims were run"),
        ([claim("a")], "Every claim holds"),
        ([claim("a"), claim("b", "skipped")], "Incomplete: 1 of 2"),
        ([claim("a"), claim("b", "interrupted")], "Incomplete: 1 of 2"),
        ([claim("a", "undecided"), claim("b", "skipped")], "1 of 2 did not come out"),
        ([claim("a"), claim("b", "holds", twin_of="a")], "1 of 2 did not come out"),
    ],
)
def test_the_headline_never_flatters(render, claims, headline):
    assert re.search(f"(<h1>|# ){headline}", render(run_of(*claims)))


def test_a_plain_assert_is_not_blamed_on_the_check_before_it():
    bad = case(check(), verdict="refuted", n="3")
    run = run_of(claim("a", "refuted", cases=[bad], counterexample=bad, message="off by one"))
    failure = page(run).split('id="failures"')[1].split("</section>")[0]
    assert "off by one" in failure
    assert "0.91" not in failure


def test_a_refuted_probe_is_not_shown_as_the_evidence_for_a_claim_that_holds():
    html = page(run_of(claim("a", cases=[case(check(verdict="refuted", estimate=0.42), check())])))
    assert "<dt>Estimate</dt><dd>0.910<" in html
    assert "handles them itself" in html
    assert 'id="failures"' not in html


def test_topics_sort_by_number_and_families_stay_together():
    claims = [
        claim("late", topic="10. Late"),
        claim("part-twin", twin_of="part", topic="2. Early"),
        claim("main[1]", topic="2. Early"),
        claim("other", topic="2. Early"),
        claim("part", part_of="main", topic="2. Early"),
        claim("twin", twin_of="main", topic="2. Early"),
        claim("main[2]", topic="2. Early"),
        claim("orphan", twin_of="absent", topic="2. Early"),
    ]
    order = [c["id"] for c in Outline(claims).claims]
    assert order == ["orphan", "main[1]", "main[2]", "twin", "part", "part-twin", "other", "late"]
    assert "absent, which was not in this run" in page(run_of(*claims))


@given(runs)
def test_any_record_renders_with_each_claim_once_and_no_broken_figure(results):
    html = page(results)
    assert sorted(re.findall(r'id="claim-([^"]+)"', html)) == sorted(
        c["id"] for c in results["claims"]
    )
    assert set("".join(re.findall(r' d="([^"]*)"', html))) <= set("MHVLhlmvz0123456789 -.")
    listed = summary(results).partition("## Every claim")[2].replace("\\", "")
    assert all(listed.count(f"\n| {c['id']} |") == 1 for c in results["claims"])


def test_text_adds_no_markup_to_the_page():
    html = page(written_in(AWKWARD.replace("/", "").replace("[", "")))
    assert tags(without_boxes(html)) == tags(without_boxes(page(written_in("plain"))))


@settings(max_examples=40)
@given(st.just(AWKWARD) | st.text("ab <>|$*[]()&;#\\~!\n-=1.").map("x{}x".format))
def test_text_stays_text_in_the_summary(text):
    run = written_in(text)
    del run["code_coverage"]  # its text is a path
    run["claims"][1]["twin_of"] = run["claims"][0]["id"] = "parent"
    plain = written_in("plain")
    del plain["code_coverage"]
    html = MARKDOWN.render(summary(run))
    assert tags(html) == tags(MARKDOWN.render(summary(plain)))
    assert f"<td>{' '.join(text.split())}</td>" in unescape(html)


def test_dollars_do_not_open_mathematics_in_the_summary():
    assert r"from \$5 to \$6" in summary(run_of(claim("a", statement="from $5 to $6")))


def test_a_lone_surrogate_is_shown_and_does_not_stop_the_report():
    assert r"caf\udce9" in page(run_of(claim("a", statement="caf\udce9")))


def test_claims_parts_and_twins_are_counted_apart():
    parts = [claim("b", part_of="a"), claim("c", "refuted", part_of="a")]
    run = run_of(claim("a"), *parts, *(claim(name, "refuted", twin_of="b") for name in "def"))
    closing = " ".join(line for line, _ in closing_lines(run, verbose=False))
    for text in (page(run).partition("</header>")[0], summary(run), closing):
        text = re.sub(r"</?(b|small)>|\*", "", text)
        for score in ("1 of 1 claims hold", "1 of 2 parts hold", "3 of 3 false twins refuted"):
            assert score in text
    assert "| Topic | 1 of 1 | 1 of 2 | 3 of 3 | 1 | 0 |" in summary(run)


def test_a_case_set_aside_is_shown_neither_as_held_nor_as_failed():
    open_check = check(verdict="undecided", estimate=0.42)
    aside = case(open_check, check(), verdict="undecided", set_aside=True, n="1")
    run = run_of(claim("a", cases=[aside, case(check(), n="2")], tags=["coverage"]))
    html = page(run)
    assert "2 cases (1 set aside)" in html
    assert "<td>1<td>set aside<td>1" in html
    assert "First case:</b> <code>n=2" in html
    assert "| 2 (1 set aside) |" in summary(run)


def test_parameters_are_rounded_but_never_to_one():
    html = page(run_of(claim("a", cases=[case(check(), p="0.99999", q="0.123456")])))
    assert "p=0.99999, q=0.1235" in html


def test_several_checks_are_named_without_their_arguments():
    named = check(quantity="(0.1, 0.9)-quantile of f(w=(1, 2))['a']", subjects=["f(w=(1, 2))['a']"])
    html = unescape(page(run_of(claim("a", cases=[case(named, check())]))))
    assert "<td>(0.1, 0.9)-quantile of f['a']<td>" in html
    formula = "abs(f(w=(1, 2)) - 1) * (f(w=(1, 2)) + 2)"
    view = check(quantity=f"mean of {formula}", subjects=[formula])
    html = unescape(page(run_of(claim("a", cases=[case(view, check())]))))
    assert "<td>mean of abs(f - 1) * (f + 2)<td>" in html


def test_a_huge_summary_is_cut_to_fit_a_job_summary():
    claims = [claim(f"c{i}", statement="é" * 2000) for i in range(400)]
    text = render_summary(run_of(*claims, claim("last", "refuted")))
    assert len(text) < 2**20
    assert "Refuted: last" in text.decode()
    assert "cut short" in text.decode()


def test_many_cases_are_cut_but_never_the_failing_one():
    def html(count):
        cases = [case(check(), check(), n=str(n)) for n in range(count)]
        cases.append(case(check(verdict="refuted", estimate=0.4242), verdict="refuted", n="0"))
        return page(run_of(claim("a", "refuted", cases=cases)))

    assert "<td>0.424<" in html(1000)
    assert "30 of 2,001 checks are shown" in html(1000)
    assert len(html(1000)) < len(html(100)) + 100


def test_a_page_grows_in_proportion_to_its_claims():
    def size(count):
        family = [claim(f"a[{i}]") for i in range(count)]
        family += [claim(f"b[{i}]", "refuted", twin_of="a") for i in range(count)]
        return len(page(run_of(*family)))

    assert size(200) < 10 * size(20)
