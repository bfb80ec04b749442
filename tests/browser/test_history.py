"""The address, Back and Forward."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.support import top_of, visible
from tests.reports.records import course, stored


def test_back_returns_from_a_claim_to_its_failure(show):
    page = show(stored())
    link = page.locator("#failures").get_by_role("link", name="This one raises.")
    link.scroll_into_view_if_needed()
    before = top_of(link)
    link.click()
    expect(page.locator("#claim-faulty .finding")).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_focused()
    assert top_of(link) == before
    page.go_forward()
    expect(page.locator("#claim-faulty .finding")).to_be_in_viewport()


def test_back_from_a_twin_keeps_the_search_and_the_place(show):
    page = show(course())
    page.get_by_label("Search").fill("holds")
    found = visible(page)
    page.locator("#claim-b4 > summary").click()
    link = page.locator("#claim-b4").get_by_role("link", name="Statement b4-twin.")
    link.scroll_into_view_if_needed()
    before = top_of(link)
    link.click()
    expect(page.locator("#claim-b4-twin .domain")).to_be_in_viewport()
    expect(page.get_by_label("Search")).to_have_value("")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("holds")
    assert (visible(page), top_of(link)) == (found, before)


def test_opening_a_claim_changes_the_address_and_adds_no_step(show):
    page = show(stored())
    plain, steps = page.url, page.evaluate("history.length")
    summary = page.locator('[id="claim-arithmetic[2]"] > summary')
    summary.press("Enter")
    expect(page).to_have_url(re.compile("#claim-arithmetic%5B2%5D$"))
    shared = show(stored(), fragment=page.url.removeprefix(plain))
    expect(shared.locator('[id="claim-arithmetic[2]"] .finding')).to_be_in_viewport()
    summary.click()
    expect(page).to_have_url(plain)
    assert page.evaluate("history.length") == steps


@pytest.mark.parametrize("way", ["another page", "reload"])
def test_the_controls_and_the_list_agree_after_leaving_and_returning(show, way):
    page = show(course())
    page.get_by_label("Search").fill("b")
    page.get_by_label("Show").select_option("False twins")
    page.get_by_role("button", name="Open all").click()
    card = page.locator("#claim-b5-twin")
    card.scroll_into_view_if_needed()
    before = visible(page), top_of(card)
    if way == "reload":
        page.reload()
    else:
        page.goto("about:blank")
        page.go_back()
    expect(page.get_by_label("Search")).to_have_value("b")
    expect(page.get_by_label("Show")).to_have_value("twin")
    expect(page.locator("#expand")).to_have_text("Close all")
    assert (visible(page), top_of(card)) == before
    assert len(before[0]) == 8


def test_a_link_opens_its_claim_even_when_the_search_hides_it(show):
    page = show(stored())
    page.get_by_label("Search").fill("coin heads")
    page.locator("#failures").get_by_role("link", name="平均").click()
    expect(page.locator('[id="claim-arithmetic[2]"] .finding')).to_be_in_viewport()


def test_an_address_that_is_typed_over_opens_its_claim(show):
    page = show(course(), fragment="#claim-a1")
    page.goto(page.url.replace("a1", "c7"))
    expect(page.locator("#claim-c7 .domain")).to_be_in_viewport()


def test_a_mangled_address_still_shows_the_page(show):
    assert len(visible(show(stored(), fragment="#100%"))) == 12
