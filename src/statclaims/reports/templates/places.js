// The address, Back and Forward. Each entry of the browser's history holds the whole view: the
// search, the filter, what is open and the scroll position.
const SAVE_DELAY = 200; // ms; browsers limit how often an entry may be rewritten
const folds = new Map(); // by a name that outlasts a reload, and a new run of the same claims
for (const details of all("#report details:not(.pictures *)")) {
  const owner = details.closest("[id]");
  folds.set(`${owner.id} ${all("details:not(.pictures *)", owner).indexOf(details)}`, details);
}
const leftFrom = new Map(); // the link by which each entry was left, to give it the focus again
let saving;

function save(address) {
  clearTimeout(saving);
  const view = {
    key: history.state?.key ?? Math.random(),
    words: search?.value,
    kind: filter?.value,
    open: [...folds.keys()].filter((name) => folds.get(name).open),
    top: scrollY,
  };
  history.replaceState(view, "", address);
}

function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(() => save(), SAVE_DELAY);
}

function restore(view) {
  if (list) {
    [search.value, filter.value] = [view.words ?? "", view.kind ?? ""];
    narrow();
  }
  const open = new Set(view.open);
  for (const [name, details] of folds) setOpen(details, open.has(name));
  leftFrom.get(view.key)?.focus({ preventScroll: true });
  scrollTo(0, view.top);
}

// Goes to what the address names, even if that is folded or the search was hiding it.
function reveal() {
  const id = new URLSearchParams(`id=${location.hash.slice(1)}`).get("id"); // never throws
  const target = byId(id);
  if (target?.matches(".claim[hidden], .topic[hidden]")) search.value = filter.value = "";
  if (list) narrow();
  if (!target) return;
  for (let at = target; at; at = at.parentElement) if (at.matches("details")) setOpen(at, true);
  const focus = target.matches("details") ? target.firstElementChild : target;
  if (focus === target) target.tabIndex = -1;
  focus.focus({ preventScroll: true });
  target.scrollIntoView();
}

function arrive() {
  const quiz = byId("quiz");
  if (quiz) {
    quiz.hidden = location.hash !== "#quiz";
    byId("report").hidden = !quiz.hidden;
  }
  if (history.state) restore(history.state);
  else reveal();
  save();
}

addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  const card = event.target.closest(".claim > summary")?.parentNode;
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    save();
    leftFrom.set(history.state.key, link);
    history.pushState(null, "", link.hash);
    arrive();
  } else if (card) {
    // The click has yet to open or close it.
    const hash = `#${encodeURIComponent(card.id)}`;
    if (!card.open) save(hash);
    else if (location.hash === hash) save(location.href.split("#")[0]);
  }
});

history.scrollRestoration = "manual";
addEventListener("popstate", arrive);
for (const change of ["input", "toggle", "scroll"]) addEventListener(change, saveSoon, true);
addEventListener("beforeunload", () => save());
arrive();
