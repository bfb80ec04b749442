"""The keyboard, screen readers, small screens and the dark theme."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from statclaims.reports.nights import history_after
from tests.browser.support import open_everything
from tests.reports.records import course, stored

IS_UNDER_TOOLBAR = """() => {
    const [focus, tools] = [document.activeElement, document.querySelector(".tools")];
    return focus.getBoundingClientRect().top < tools.getBoundingClientRect().bottom;
}"""
PLACE_AT = "(card, top) => scrollBy(0, card.getBoundingClientRect().top - top)"
SMALLEST_LABEL = "all => Math.min(...all.map(one => parseFloat(getComputedStyle(one).fontSize)))"


def faults(page):
    found = Axe().run(page).response["violations"]
    return [(fault["id"], [node["html"] for node in fault["nodes"][:3]]) for fault in found]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_finds_no_fault_in_the_report_or_the_quiz(show, scheme, width):
    results = stored() | {"code_coverage": [{"path": "a/b.py", "statements": 2, "covered": 1}]}
    results["history"] = history_after(results, results)
    page = show(results, width=width, color_scheme=scheme)
    open_everything(page)
    assert faults(page) == []
    page.get_by_role("link", name="Test yourself").click()
    assert faults(page) == []
    for button in ("Start", "True", "Next"):
        page.get_by_role("button", name=button).click()
        assert faults(page) == []


def test_the_theme_follows_the_system(show):
    page = show(stored(), fragment="#claim-coin")
    red = "name => parseInt(getComputedStyle(document.documentElement)[name].slice(4))"
    assert page.evaluate(red, "backgroundColor") > 200 > 50 > page.evaluate(red, "color")
    expect(page.locator("#claim-coin img")).to_have_css("filter", "none")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red, "backgroundColor") < 50 < 200 < page.evaluate(red, "color")
    expect(page.locator("#claim-coin img")).not_to_have_css("filter", "none")


def test_a_replay_command_is_reached_and_copied_by_keyboard(show):
    page = show(course(), fragment="#claim-a1", permissions=["clipboard-read", "clipboard-write"])
    page.locator("#claim-a1").get_by_text("Evidence").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("pytest -k 'a1'")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "pytest -k 'a1'"


def test_without_a_clipboard_the_command_is_selected(show):
    page = show(stored())
    page.evaluate("delete Navigator.prototype.clipboard")
    replay = page.locator(".replay").first
    replay.get_by_role("button").click()
    expect(replay.get_by_role("button")).to_contain_text("Selected")
    assert page.evaluate("getSelection().toString()") == replay.locator("pre").inner_text()


def test_a_slides_claims_are_named_links_that_the_keyboard_reaches(show):
    page = show(course(), fragment="#syllabus")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#syllabus a:focus")).to_have_text("Statement a0.")
    page.keyboard.press("Enter")
    expect(page.locator("#claim-a0 > summary")).to_be_focused()


@pytest.mark.parametrize("width", [1280, 375])
def test_focus_never_hides_under_the_toolbar(show, width):
    page = show(course(), width=width, height=500)
    for top in (-200, 2, 30):  # above the window, and in it but covered
        page.locator("#claim-b2-twin > summary").focus()
        page.locator("#claim-b2").evaluate(PLACE_AT, top)
        for _ in range(4):
            page.keyboard.press("Shift+Tab")
            assert not page.evaluate(IS_UNDER_TOOLBAR)


def test_the_labels_of_pictures_can_be_read_on_a_phone(show):
    page = show(stored(), width=375)
    open_everything(page)
    labels = page.locator(".chart :is(b, u, i, em, span):visible")
    assert labels.count() > 0
    assert labels.evaluate_all(SMALLEST_LABEL) >= 12
