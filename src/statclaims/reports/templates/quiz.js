// "Test yourself". Until the answer, nothing but the statement is copied from a card.
const ROUND = 10; // statements at most
const quizPart = (name) => byId(`quiz-${name}`);
const topicBoxes = all("input", quizPart("setup"));
const isTrue = (card) => !kindsOf(card).includes("twin");
const statementOf = (card) => card.querySelector(".statement").cloneNode(true).childNodes;
const anyOf = (items) => items[Math.floor(Math.random() * items.length)];
const asked = new Set();
let round;

// The true statements of the chosen topics, and the false ones.
function piles() {
  const chosen = topicBoxes.filter((box) => box.checked);
  const dealable = chosen.flatMap((box) => all("[data-family]", byId(box.value)));
  return [dealable.filter(isTrue), dealable.filter((card) => !isTrue(card))];
}

// Short enough that neither pile can run out, which would give the last answers away.
const roundSize = () =>
  Math.min(ROUND, ...piles().map((pile) => new Set(pile.map((card) => card.dataset.family)).size));

// A fair coin picks each pile. An answer shows a claim with its twins, so one of them is dealt.
function deal() {
  let left = piles();
  return Array.from({ length: roundSize() }, () => {
    const pile = anyOf(left);
    const fresh = pile.filter((card) => !asked.has(card));
    const card = anyOf(fresh.length ? fresh : pile);
    left = left.map((rest) => rest.filter((other) => other.dataset.family !== card.dataset.family));
    return card;
  });
}

function shuffled(items) {
  const keyed = items.map((item) => [Math.random(), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

function showStage(stage, focus) {
  for (const name of ["setup", "question", "score"]) quizPart(name).hidden = name !== stage;
  focus.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function begin(hand) {
  round = { hand, answered: 0, misses: [] };
  ask();
}

function ask() {
  const { hand, answered } = round;
  if (answered === hand.length) return finish();
  quizPart("count").textContent = `${answered + 1} of ${hand.length}`;
  quizPart("statement").replaceChildren(...statementOf(hand[answered]));
  quizPart("reason").replaceChildren();
  quizPart("verdict").replaceChildren();
  quizPart("verdict").className = "";
  quizPart("answer").hidden = true;
  quizPart("choices").hidden = false;
  showStage("question", quizPart("statement"));
}

function answer(guess) {
  const card = round.hand[round.answered++];
  const right = guess === isTrue(card);
  asked.add(card);
  if (!right) round.misses.push(card);
  quizPart("verdict").textContent = `${right ? "Right" : "Not so"}: it is ${isTrue(card)}.`;
  quizPart("verdict").className = right ? "right" : "wrong";
  const reason = copiesFrom(card, ".domain, .pictures, .reason");
  for (const heading of reason.flatMap((part) => all("h4", part))) heading.ariaLevel = 3;
  quizPart("reason").replaceChildren(...reason, make("p", {}, linkTo(card, "Open its card")));
  quizPart("choices").hidden = true;
  quizPart("answer").hidden = false;
  quizPart("verdict").focus();
}

const linkTo = (card, ...label) => make("a", { href: `#${encodeURIComponent(card.id)}` }, ...label);

function finish() {
  const { answered, misses } = round;
  if (!answered) return chooseTopics();
  const [heading, missed] = quizPart("score").children;
  heading.textContent = `${answered - misses.length} of ${answered} right`;
  if (misses.length) heading.append(". You missed:");
  missed.replaceChildren(...misses.map((card) => make("li", {}, linkTo(card, ...statementOf(card)))));
  quizPart("retry").hidden = !misses.length;
  showStage("score", heading);
}

const chooseTopics = () => showStage("setup", quizPart("start"));

function sizeUp() {
  const size = roundSize();
  quizPart("start").disabled = !size;
  quizPart("size").value = size
    ? `A round of ${size}`
    : "Choose topics that have both a claim and a false twin.";
}

function tickAll(checked) {
  for (const box of topicBoxes) box.checked = checked;
  sizeUp();
}

quizPart("setup").oninput = sizeUp;
quizPart("setup").onsubmit = (event) => {
  event.preventDefault();
  begin(deal());
};
quizPart("all").onclick = () => tickAll(true);
quizPart("none").onclick = () => tickAll(false);
// The second click of a double click would land on whatever took the button's place.
const single = (act) => (event) => void (event.detail < 2 && act());
for (const button of all("button", quizPart("choices"))) {
  button.onclick = single(() => answer(button.value === "true"));
}
quizPart("next").onclick = single(ask);
quizPart("stop").onclick = finish;
quizPart("retry").onclick = () => begin(shuffled(round.misses));
quizPart("new").onclick = chooseTopics;
sizeUp();
