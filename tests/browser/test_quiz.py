import re

import pytest
from playwright.sync_api import expect

from tests.reports.records import claim, course, run_of

SEEDED = "() => { let x = 1; Math.random = () => (x = (x * 48271) % 2147483647) / 2147483647; }"
# Plays whole rounds, and gives each question's statement with the rest of the quiz's HTML.
PLAY = """rounds => Array.from({ length: rounds }, () => {
    const part = (name) => document.getElementById(`quiz-${name}`), seen = [];
    part("start").click();
    while (!part("question").hidden) {
        const statement = part("statement").textContent;
        seen.push([statement, part("question").outerHTML.replace(statement, "") + location.hash]);
        part("choices").firstElementChild.click();
        part("next").click();
    }
    part("new").click();
    return seen;
})"""


@pytest.fixture
def quiz(show):
    def start(results, **options):
        page = show(results, **options)
        page.evaluate(SEEDED)
        page.get_by_role("link", name="Test yourself").click()
        return page

    return start


def press(page, name):
    page.get_by_role("button", name=name).click()


def asked(page):
    return page.locator("#quiz-statement").inner_text().removeprefix("Statement ").rstrip(".")


def test_nothing_gives_the_verdict_away(quiz):
    page = quiz(course())
    rounds = page.evaluate(PLAY, 100)
    for place in zip(*rounds, strict=True):
        assert len({html for _, html in place}) == 1
        assert 30 <= sum("twin" in statement for statement, _ in place) <= 70  # 4 sd
    for questions in rounds:
        assert len({statement.replace("-twin", "") for statement, _ in questions}) == 10
    assert len({statement for questions in rounds for statement, _ in questions}) == 96
    press(page, "Start")
    assert re.fullmatch(
        r"Test yourself Back to the report 1 of 10 Statement \S+ True False End this round",
        " ".join(page.locator("body").inner_text().split()),
    )


def test_it_deals_from_the_chosen_topics_and_only_what_came_out_as_expected(quiz):
    results = course()
    for entry in results["claims"]:
        entry["verdict"] = {"b1": "refuted", "b2-twin": "holds"}.get(entry["id"], entry["verdict"])
    page = quiz(results)
    press(page, "None")
    expect(page.get_by_role("button", name="Start")).to_be_disabled()
    page.get_by_label("Topic B").check()
    dealt = {statement for questions in page.evaluate(PLAY, 30) for statement, _ in questions}
    chosen = (c for c in results["claims"] if c["topic"] == "Topic B")
    assert dealt == {c["statement"] for c in chosen if c["id"] not in ("b1", "b2-twin")}


def test_an_answer_shows_the_picture_and_the_reason_and_misses_come_again(quiz):
    page = quiz(course(), width=375)
    press(page, "Start")
    missed = []
    for number in range(10):
        id, wrong = asked(page), number % 4 == 0
        truth = "twin" not in id
        missed += [id] * wrong
        press(page, str(truth != wrong))
        verdict = f"{'Not so' if wrong else 'Right'}: it is {str(truth).lower()}."
        expect(page.locator("#quiz-verdict")).to_have_text(verdict)
        expect(page.locator("#quiz figure")).to_have_text([f"The picture of {id}."])
        expect(page.locator("#quiz").get_by_text(f"The reason for {id}.")).to_be_visible()
        press(page, "Next")
    expect(page.locator("#quiz-score h2")).to_contain_text("7 of 10 right")

    press(page, "Try the misses again")
    again = []
    for _ in missed:
        again.append(asked(page))
        press(page, str("twin" not in again[-1]))
        press(page, "Next")
    assert sorted(again) == sorted(missed)
    expect(page.locator("#quiz-score h2")).to_have_text("3 of 3 right")
    expect(page.locator("#quiz-retry")).to_be_hidden()


def test_it_is_played_by_keyboard_and_survives_a_visit_to_a_card(quiz):
    page = quiz(course())
    page.get_by_role("button", name="Start").press("Enter")
    id = asked(page)
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    page.get_by_role("link", name="Open its card").click()
    expect(page.locator(f"#claim-{id} .domain")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#quiz-verdict")).to_be_visible()
    assert asked(page) == id
    page.go_back()
    expect(page.locator("header")).to_be_in_viewport()


def test_a_double_click_answers_once(quiz):
    page = quiz(run_of(claim("a"), claim("b", "refuted", twin_of="a")), width=375)
    press(page, "Start")
    page.get_by_role("button", name="False").dblclick()
    expect(page.locator("#quiz-verdict")).to_be_visible()
