// The buttons under a claim's pictures. One listener serves them all, and copies made later too.
document.documentElement.classList.add("scripted");
document.addEventListener("click", ({ target }) => {
  const chosen = target.closest(".picker button");
  if (!chosen) return;
  const figures = chosen.closest(".pictures").querySelectorAll(":scope > figure");
  chosen.parentElement.querySelectorAll("button").forEach((button, place) => {
    button.setAttribute("aria-pressed", button === chosen);
    figures[place].hidden = button !== chosen;
  });
});
