import pytest
from playwright.sync_api import expect

from tests.browser.support import visible
from tests.reports.records import claim, course, run_of, stored

# A statement, and searches that must find it and no other.
FOUND_BY = {
    "A credible interval covers.": ["credible intervals", "INTERVALS  Credible", "cred", "covered"],
    "Each prior is different.": ["different priors"],
    "The nearest neighbour votes.": ["neighbor", "neighbors", "neighbou"],
    "Its behavior is modeled.": ["behaviour", "modelled", "modelling"],
    "Regularisation needs centring.": ["regularization", "centering", "centered", "center"],
    "We analyze it in liters.": ["analyse", "litre"],
    "It has spread σ²/n.": ["sigma", "sigmas", "σ", "σ²/n"],
    "Take η and the lambda rule.": ["eta", "λ"],
    "The beta law, θ_j and ε.": ["β", "θ_j", "theta", "ϵ"],
    "One matrix, two hypotheses.": ["matrices", "hypothesis"],
    "A probability has maxima.": ["probabilities", "maximum"],
    "Naïve k-NN has a trade-off.": ["naive", "knn", "k-nn", "tradeoff", "trade-off"],
    "Hoeffding is unbiased in a class.": ["Hoeffding's", "bias", "biases", "classes"],
    "It is 95% sure.": ["95%"],
    "It is 0.95.": ["0.95"],
    "样本平均 costs $5.": ["平均", "$5", "$"],
}


def test_a_word_is_found_in_its_other_forms_and_spellings(show):
    page = show(run_of(*(claim(f"c{n}", statement=text) for n, text in enumerate(FOUND_BY))))
    found = {}
    for words in (words for searches in FOUND_BY.values() for words in searches):
        page.get_by_label("Search").fill(words)
        found[words] = visible(page), page.locator("#advice").inner_text()
    wanted = enumerate(FOUND_BY.values())
    assert found == {words: ([f"c{n}"], "") for n, searches in wanted for words in searches}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("UNIFORM draw", ["coin"]),
        ("bootstrap", ["skipped"]),
        ("never-started", ["never-started"]),
        ("undecided", ["tie"]),
        ("KeyError", ["faulty"]),
        ("errata", ["all-fair"]),
        ("share settles", ["coin"]),
        ("(.*", []),
    ],
)
def test_it_reads_reasons_sources_ids_verdicts_errors_and_captions(show, words, found):
    page = show(stored())
    page.get_by_label("Search").fill(words)
    assert visible(page) == found
    expect(page.locator("#shown")).to_have_text(f"{len(found)} of 12 shown")


def test_the_filter_combines_with_search(show):
    page = show(stored())
    page.get_by_label("Show").select_option("Skipped or interrupted")
    assert visible(page) == ["skipped", "cut-off", "never-started"]
    page.get_by_label("Show").select_option("Failed")
    assert len(visible(page)) == 5
    page.get_by_label("Search").fill("estimated")
    page.get_by_role("button", name="Open all").click()
    assert visible(page) == ["estimated-sigma"]
    expect(page.locator("#claim-estimated-sigma .finding")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 375])
def test_results_come_into_view_from_far_down_the_list(show, width):
    page = show(course(), width=width, fragment="#claim-c6")
    page.get_by_label("Show").select_option("False twins")
    expect(page.locator("#claim-a0-twin")).to_be_in_viewport(ratio=1)
    page.locator("#claim-c7-twin").scroll_into_view_if_needed()
    page.get_by_label("Search").press_sequentially("b3")
    expect(page.locator("#claim-b3-twin")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Search")).to_be_in_viewport(ratio=1)


def test_an_empty_result_says_why_and_offers_a_way_on(show):
    page = show(stored())
    advice = page.locator("#advice")
    page.get_by_label("Search").fill("zebra")
    expect(advice).to_contain_text("No claim has “zebra”")
    expect(advice).to_be_in_viewport()
    advice.get_by_role("button", name="Clear the search").click()
    assert len(visible(page)) == 12

    page.get_by_label("Search").fill("zebra bootstrap")
    expect(advice).to_contain_text("These match without “zebra”")
    assert visible(page) == ["skipped"]

    page.get_by_label("Search").fill("bootstrap")
    page.get_by_label("Show").select_option("Failed")
    expect(advice).to_contain_text("Nothing under “Failed” matches.")
    advice.get_by_role("button").click()
    assert visible(page) == ["skipped"]
