// Whether a text has a word, however that is spelt. docs/page.md gives the rules.
const GREEK = ("alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron " +
  "pi rho sigma sigma tau upsilon phi chi psi omega").split(" "); // from α, with both ς and σ
const SHORTEST_STEM = 4; // letters; a shorter one would be found inside unrelated words
const ENDING = new RegExp(`^([a-z]{${SHORTEST_STEM},}?)(?:i[ce]?es|ing|ed|es|is|[ei]x|um|[aey])$`);

// Lower-case words and numbers between single spaces, without accents, and Greek letters by name.
function plainWords(text) {
  const spaced = text
    .replace(/['’]s\b/g, "")
    .replace(/[\p{Lm}\p{No}\p{Ideographic}]/gu, " $& ") // xᵀ, σ², and scripts without spaces
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[α-ω]/g, (letter) => ` ${GREEK[letter.charCodeAt(0) - "α".charCodeAt(0)]} `);
  return spaced.replace(/[^\p{L}\p{N}]+/gu, " ").trim();
}

// One spelling for neighbour, regularise, centre, modelling and their American forms.
const oneSpelling = (words) => words
  .replace(/(?<=[a-z]{3})our/g, "or")
  .replace(/(?<=[a-z]{2}[iy])z/g, "s")
  .replace(/(?<=[a-z]{2}t)er(?=ed\b|ing\b|s?\b)/g, "re")
  .replace(/(?<=[a-z]{2}tr)e(?=ed\b|ing\b)/g, "")
  .replace(/(?<=[a-z]{3}l)l/g, "");

// What a word shares with its plural and its other forms.
function stem(word) {
  const short = word.replace(ENDING, "$1");
  return short === word ? word.replace(/(?<=[a-z]{2}[^su])s$/, "") : short;
}

function searchable(text) {
  const [words, unhyphenated] = [text, text.replaceAll("-", "")].map(plainWords);
  return { text: text.toLowerCase(), words: ` ${words} `, respelt: ` ${oneSpelling(unhyphenated)} ` };
}

// A term with signs in it, such as k-NN or σ²/n, needs its parts in that order.
function pattern(words) {
  const parts = words.split(" ");
  const last = parts.pop();
  const letter = GREEK.find((name) => last === name || last === `${name}s`);
  if (letter) return new RegExp(` ${[...parts, letter].join(" ?")} `);
  const inside = parts.length ? [] : [stem(last), last].filter((f) => f.length >= SHORTEST_STEM);
  return new RegExp([` ${[...parts, stem(last)].join(" ?")}`, ...inside].join("|"));
}

// A test of whether a `searchable` has this term. One without letters, as 95%, is taken as typed.
function finderOf(term) {
  const words = plainWords(term);
  if (!/\p{L}/u.test(words)) return ({ text }) => text.includes(term);
  const [asTyped, respelt] = [words, oneSpelling(words)].map(pattern);
  return (entry) => asTyped.test(entry.words) || respelt.test(entry.respelt);
}
