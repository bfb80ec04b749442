// The toolbar: the search, the filter and "Open all".
const [list, search, filter, expand] = ["list", "search", "filter", "expand"].map(byId);
const SAID_OF_KIND = { failed: "failed failure", erratum: "errata" };
const entries = new Map();
const kindsOf = (card) => card.dataset.kinds.split(" ");
const shownCards = () => cards.filter((card) => !card.hidden);

function entryOf(card) {
  if (!entries.has(card)) {
    const parts = all(".find, .trouble :is(pre, .note), :scope > .body > .pictures .own figcaption", card);
    const texts = kindsOf(card).map((kind) => SAID_OF_KIND[kind] ?? "");
    for (const part of [...parts, card.parentNode.querySelector(".name")]) {
      const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) texts.push(walker.currentNode.data);
    }
    entries.set(card, searchable(texts.join(" ")));
  }
  return entries.get(card);
}

function having(terms, among) {
  const finders = terms.map(finderOf);
  return among.filter((card) => finders.every((finds) => finds(entryOf(card))));
}

// A button that sets the controls, as the reader would.
function offer(label, words, kind) {
  const onclick = () => {
    [search.value, filter.value] = [words, kind];
    search.focus({ preventScroll: true });
    search.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return make("button", { onclick }, label);
}

// The cards to show, and, unless those are just what was asked for, a sentence and ways on.
function results() {
  const terms = search.value.split(/\s+/).filter(Boolean);
  const allowed = cards.filter((card) => !filter.value || kindsOf(card).includes(filter.value));
  const found = having(terms, allowed);
  if (found.length) return { found };

  const elsewhere = having(terms, cards).length;
  if (elsewhere) {
    const said = `Nothing under “${filter.selectedOptions[0].text}”${terms.length ? " matches" : ""}.`;
    return { found, said, offers: [offer(`Show the ${elsewhere} of other kinds`, search.value, "")] };
  }
  const clear = offer("Clear the search", "", filter.value);
  const [nearest, ...others] = (terms.length > 1 ? terms : [])
    .map((left, index) => ({ left, rest: terms.filter((_, other) => other !== index) }))
    .map((option) => ({ ...option, found: having(option.rest, allowed) }))
    .filter((option) => option.found.length)
    .sort((a, b) => b.found.length - a.found.length);
  if (nearest) {
    const said = `No claim has every word. These match without “${nearest.left}”.`;
    const offers = others.map(({ left, rest }) =>
      offer(`Leave out “${left}” instead`, rest.join(" "), filter.value));
    return { found: nearest.found, said, offers: [...offers, clear] };
  }
  const said = `No claim has “${terms.join(" ")}”. The search reads statements, reasons, topics, ` +
    "slides, ids, verdicts and error messages. Try fewer words, or the start of one.";
  return { found, said, offers: [clear] };
}

function narrow() {
  const { found, said, offers } = results();
  const kept = new Set(found);
  for (const card of cards) card.hidden = !kept.has(card);
  for (const topic of all(".topic")) topic.hidden = !topic.querySelector(".claim:not([hidden])");
  list.classList.toggle("narrowed", found.length < cards.length);
  byId("shown").value = `${found.length} of ${cards.length} shown`;
  byId("advice").replaceChildren(
    ...(said ? [make("p", {}, said), make("p", { className: "actions" }, ...offers)] : []));
  labelExpand();
}

const anyClosed = () => shownCards().some((card) => !card.open);

function labelExpand() {
  expand.disabled = !shownCards().length;
  expand.textContent = anyClosed() || expand.disabled ? "Open all" : "Close all";
}

if (list) {
  search.oninput = filter.oninput = () => {
    narrow();
    list.scrollIntoView();
  };
  expand.onclick = () => {
    const open = anyClosed();
    for (const card of shownCards()) setOpen(card, open);
    labelExpand();
    list.scrollIntoView();
  };
  list.addEventListener("toggle", labelExpand, true);
  // Whatever is scrolled to must clear the toolbar, whose height depends on how it wraps.
  const measure = () => list.style.setProperty("--toolbar", `${search.parentNode.offsetHeight}px`);
  new ResizeObserver(measure).observe(search.parentNode);
  measure();
}
