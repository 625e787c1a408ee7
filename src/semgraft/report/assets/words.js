// A sentence as language models read it: a row of words for each. See browser.py.

const DARKEST_BITS = 20;

const bitsOf = ({ tokens }) => sum(tokens.map(([, bits]) => bits));

// A word is chosen in every model's row at once, and their slices stand side by side.
function addWords(parent, models, chosen, onChoose) {
  const rows = models.map(({ name, words }) => {
    add(parent, "div", "side", `${name}: surprisal`);
    return addRow(parent, name, words, (number) => { choose(number); onChoose(number); });
  });
  const details = add(parent, "div", "slices");

  function choose(number) {
    details.replaceChildren();
    models.forEach((model, side) => {
      const word = model.words[number];
      if (!word) return;
      const related = new Set(word.tokens.flatMap(([, , slice]) => slice.flatMap(([, , own]) => own)));
      rows[side].forEach((button, at) => {
        button.tabIndex = at === number ? 0 : -1;
        button.classList.toggle("chosen", at === number);
        button.classList.toggle("relative", at !== number && related.has(at));
      });
      addDetails(add(details, "div", "slice"), model, word, models.length > 1);
    });
  }

  if (chosen !== undefined) choose(chosen);
}

// The whole row is one tab stop.
function addRow(parent, name, words, choose) {
  const row = add(parent, "div", "tokens");
  row.setAttribute("role", "toolbar");
  row.setAttribute("aria-label", `Words, with their surprisal under ${name}`);
  const pick = (number) => { choose(number); buttons[number].focus(); };
  const buttons = words.map((word, number) => {
    const button = add(row, "button", "token", word.text.trim());
    button.tabIndex = number ? -1 : 0;
    button.style.setProperty("--heat", Math.min(1, bitsOf(word) / DARKEST_BITS));
    button.setAttribute("aria-label", `${word.text.trim()}, ${bitsOf(word).toFixed(1)} bits`);
    button.onclick = () => pick(number);
    button.onkeydown = (event) => {
      const next = { ArrowLeft: number - 1, ArrowRight: number + 1, Home: 0, End: words.length - 1 }[event.key];
      if (!(next in words) || event.altKey || event.metaKey) return;
      event.preventDefault();
      pick(next);
    };
    return button;
  });
  return buttons;
}

function addDetails(parent, { name, oracle }, word, named) {
  if (named) add(parent, "div", "side", name);
  add(parent, "p", "", `“${word.text.trim()}”, surprisal${oracle ? " (oracle)" : ""}: ${bitsOf(word).toFixed(2)} bits`);
  for (const [piece, bits, slice] of word.tokens) {
    const token = piece ? `token “${piece}”` : "a space, or part of a character";
    if (word.tokens.length > 1) add(parent, "p", "about", `${token}: ${bits.toFixed(2)} bits`);
    addSlice(parent, slice);
  }
}

function addSlice(parent, slice) {
  if (!slice.length) return add(parent, "p", "about", "The slice is empty.");
  const table = add(parent, "table"), header = add(table, "tr"), headings = ["relative", "role", "words so far"];
  for (const heading of headings) add(header, "th", "", heading);
  for (const [relation, role, , said] of slice) {
    const line = add(table, "tr"), cells = [relation, role || "none", said || "not yet read"];
    cells.forEach((cell, at) => (add(line, "td", "", cell).dataset.heading = headings[at]));
  }
}
