import pytest
from playwright.sync_api import expect

from tests.reports.records import AWKWARD, claim, course, run_of, stored, written_in

FONT_SIZE = "element => parseFloat(getComputedStyle(element).fontSize)"


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 844)])
def test_the_first_screen_has_the_outcome_the_settings_and_a_failure(show, width, height):
    page = show(stored(), width=width, height=height)
    for text in ["5 of 12", "Seed 1", "profile quick", "1.2e-11", "It covers 90% or more."]:
        expect(page.get_by_text(text).first).to_be_in_viewport()


@pytest.mark.parametrize("results", [stored(), written_in("w" * 200)], ids=["stored", "long words"])
def test_nothing_overflows_a_small_phone(show, results):
    page = show(results, width=320)
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_every_link_has_its_target(show):
    script = """links => links.map(a => decodeURIComponent(a.hash.slice(1)))
        .filter(id => !document.getElementById(id))"""
    for results in (stored(), written_in(AWKWARD)):
        assert show(results).locator("a").evaluate_all(script) == []


def test_text_stays_text(show):
    page = show(written_in(AWKWARD))
    assert page.locator(".statement").all_text_contents() == [AWKWARD] * 2
    assert page.locator("script").count() == 1


def test_a_figure_is_drawn_and_its_script_is_not_run(show):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>alert(1)</script></svg>'  # noqa: E501
    results = stored()
    results["claims"].append(claim("a", figures=[{"caption": "", "svg": svg, "error": ""}]))
    images = show(results).locator(".claim img")
    script = "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth > 0)))"
    assert images.evaluate_all(script) == [True, True]


def test_verdicts_differ_without_colour(show):
    page = show(stored())
    page.add_style_tag(content="html { filter: grayscale(1) contrast(99) }")
    assert len({mark.screenshot() for mark in page.locator(".legend i").all()}) == 4


def test_the_page_works_without_script(show):
    page = show(stored(), java_script_enabled=False)
    page.locator("#claim-coin > summary").click()
    expect(page.locator("#claim-coin img")).to_be_visible()
    expect(page.locator(".needs-script:visible")).to_have_count(0)
    page.locator("#claim-coin").get_by_text("Code", exact=True).click()
    page.locator("#claim-coin").get_by_role("link", name="heads", exact=True).click()
    expect(page.get_by_text("def heads(")).to_be_in_viewport()


def test_an_empty_run_says_so(show):
    expect(show(run_of()).locator("h1")).to_have_text("No claims were run")


def test_a_card_is_given_its_twins_picture_and_the_code_that_it_calls(show):
    card = show(course()).locator("#claim-a1")
    for _ in range(3):
        card.locator("> summary").click()
    expect(card.locator(".twin figcaption")).to_have_text(["The picture of a1-twin."])
    card.get_by_text("Code", exact=True).click()
    expect(card.locator(".source:visible")).to_have_text(
        ["def test_a1(): ...", "def covers(): fit()", "def fit(): ..."]
    )


def test_a_formula_stays_on_one_line_unless_it_is_wider_than_the_screen(show):
    short = [f"{'word ' * n}is a + b_i + c^2 = N(0, σ²) here." for n in range(12)]
    claims = [claim(f"c{n}", statement=text) for n, text in enumerate(short)]
    page = show(run_of(*claims, claim("long", statement=" + ".join("x" * 60))), width=375)
    *heights, long = page.locator(".f").evaluate_all("all => all.map(f => f.offsetHeight)")
    assert len(heights) == len(short)
    assert max(heights) < 1.5 * page.locator(".statement").first.evaluate(FONT_SIZE) < long
    assert page.evaluate("document.documentElement.scrollWidth") == 375
