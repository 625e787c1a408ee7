// A sentence as a language model read it. See words.py.

const DARKEST_BITS = 20;

function addWords(parent, title, words, oracle) {
  const measure = oracle ? "surprisal (oracle)" : "surprisal";
  add(parent, "div", "side", `${title}: ${measure}`);
  const row = add(parent, "div", "tokens"), details = add(parent, "div", "slice");
  row.setAttribute("role", "toolbar");
  row.setAttribute("aria-label", `Words, with their ${measure}`);
  const bits = words.map(({ tokens }) => tokens.reduce((sum, [, own]) => sum + own, 0));

  function choose(number) {
    const { text, tokens } = words[number];
    const related = new Set(tokens.flatMap(([, , slice]) => slice.flatMap(([, , own]) => own)));
    buttons.forEach((button, at) => {
      button.tabIndex = at === number ? 0 : -1;
      button.classList.toggle("chosen", at === number);
      button.classList.toggle("relative", at !== number && related.has(at));
    });
    buttons[number].focus();
    details.replaceChildren();
    add(details, "p", "", `“${text.trim()}”, ${measure}: ${bits[number].toFixed(2)} bits`);
    for (const [piece, own, slice] of tokens) {
      const name = piece ? `token “${piece}”` : "a space, or part of a character";
      if (tokens.length > 1) add(details, "p", "about", `${name}: ${own.toFixed(2)} bits`);
      addSlice(details, slice, words);
    }
  }

  // The whole row is one tab stop.
  const buttons = words.map(({ text }, number) => {
    const button = add(row, "button", "token", text.trim());
    button.tabIndex = number ? -1 : 0;
    button.style.setProperty("--heat", Math.min(1, bits[number] / DARKEST_BITS));
    button.setAttribute("aria-label", `${text.trim()}, ${bits[number].toFixed(1)} bits`);
    button.onclick = () => choose(number);
    button.onkeydown = (event) => {
      const next = { ArrowLeft: number - 1, ArrowRight: number + 1, Home: 0, End: words.length - 1 }[event.key];
      if (!(next in words) || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose(next);
    };
    return button;
  });
}

function addSlice(parent, slice, words) {
  if (!slice.length) return add(parent, "p", "about", "The slice is empty.");
  const table = add(parent, "table"), header = add(table, "tr");
  for (const heading of ["relative", "role", "words so far"]) add(header, "th", "", heading);
  for (const [relation, role, own] of slice) {
    const said = own.map((at) => words[at].text.trim()).join(" "), line = add(table, "tr");
    for (const cell of [relation, role || "none", said || "not yet read"]) add(line, "td", "", cell);
  }
}
