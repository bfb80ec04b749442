def visible(page):
    """The ids of the claims that the list shows."""
    ids = page.locator(".claim:visible").evaluate_all("cards => cards.map(card => card.id)")
    return [name.removeprefix("claim-") for name in ids]


def top_of(locator):
    return locator.evaluate("element => Math.round(element.getBoundingClientRect().top)")


def open_everything(page):
    """Twice, since opening a card copies more into it."""
    for _ in range(2):
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        page.evaluate("new Promise(requestAnimationFrame)")
