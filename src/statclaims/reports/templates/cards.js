// Cards: copying in what the page stores only once, and the Copy buttons.
// The scripts share one scope. Without them, the page still shows every claim.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const cards = all(".claim");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Copies of those parts of a card's body that match, which leaves out those of its twins.
const copiesFrom = (card, selector) =>
  all(`:scope > .body > :is(${selector})`, card).map((part) => part.cloneNode(true));

function setOpen(details, open) {
  details.open = open;
  if (open) fill(details); // now, since the toggle event would come after any scrolling
}

function fill(details) {
  for (const slot of all(":scope > .body [data-picture-of]:empty", details)) {
    slot.append(...copiesFrom(byId(slot.dataset.pictureOf), ".pictures"));
  }
  for (const calls of all(":scope > .calls", details)) {
    const listings = all("a", calls).map((link) => byId(link.hash.slice(1)).firstChild);
    calls.replaceWith(...listings.map((listing) => listing.cloneNode(true)));
  }
}

addEventListener("toggle", ({ target }) => target.open && fill(target), true);

addEventListener("click", async ({ target }) => {
  if (!target.matches(".replay button")) return;
  const command = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    target.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that is served over plain HTTP.
    getSelection().selectAllChildren(command);
    target.textContent = "Selected: now copy it";
  }
  target.onblur = () => (target.textContent = "Copy");
});
