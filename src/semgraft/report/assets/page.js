"use strict";
// Users' text only ever enters the page through textContent.

const PAGE_SIZE = 10, LETTER = 8, GAP = 30, LEVEL = 26;
const SVG = "http://www.w3.org/2000/svg";
const byId = (id) => document.getElementById(id);
const unpacked = new Map();
let run = { items: [] }, matches = [], first = 0;

function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS(SVG, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

async function unpack(number) {
  const letters = atob(document.querySelectorAll(".payload")[number].textContent);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const found = await new Response(stream).json();
  for (const item of found.items) item.folded = item.text.toLowerCase();
  return found;
}

function drawGraph(parent, title, { columns, arcs }) {
  add(parent, "div", "side", title);
  const widths = columns.map(([word, label]) => LETTER * Math.max(word.length, label.length) + GAP);
  for (const [source, target, label] of arcs) {
    if (Math.abs(source - target) !== 1) continue;
    for (const end of [source, target]) widths[end] = Math.max(widths[end], 7 * label.length + GAP);
  }
  let width = 0;
  const centres = widths.map((own) => (width += own) - own / 2);
  const base = LEVEL * Math.max(0, ...arcs.map((arc) => arc[3])) + 16;
  const svg = addShape(add(parent, "div", "picture"), "svg", { width, height: base + 44 });
  for (const [source, target, label, level, crossing, wrong] of arcs) {
    const side = target > source ? 1 : -1, inset = side * Math.max(2, 14 - 3 * level);
    const from = centres[source] + inset, to = centres[target] - inset, top = base - LEVEL * level;
    const bend = to > from ? 8 : -8;
    const arc = addShape(svg, "g", { class: `arc${crossing ? " crossing" : ""}${wrong ? " wrong" : ""}` });
    const line = `M${from} ${base}V${top + 8}q0 -8 ${bend} -8H${to - bend}q${bend} 0 ${bend} 8V${base}`;
    addShape(arc, "path", { class: "line", d: line });
    addShape(arc, "path", { class: "tip", d: `M${to} ${base}l-4 -8h8z` });
    addShape(arc, "text", { x: (from + to) / 2, y: top - 4 }, label);
  }
  columns.forEach(([word, label], at) => {
    addShape(svg, "text", { class: "word", x: centres[at], y: base + 18 }, word);
    addShape(svg, "text", { class: "label", x: centres[at], y: base + 36 }, label);
  });
  return svg;
}

function addSteps(parent, svg, { steps, madeAt, predicted }) {
  const row = add(parent, "label", "steps about", "Derivation");
  const slider = Object.assign(add(row, "input"), { type: "range", min: 0, max: steps.length, value: steps.length });
  const caption = add(row, "span", "caption", `${steps.length} steps`);
  const words = predicted.columns.map(([word]) => word);
  slider.oninput = () => {
    const step = Number(slider.value), [a, b, how] = steps[step - 1] ?? [];
    const active = (at) => (how === "span" ? a <= at && at <= b : how === "arc" && (at === a || at === b));
    svg.querySelectorAll(".arc").forEach((arc, at) => arc.classList.toggle("later", madeAt[at] > step));
    svg.querySelectorAll(".word").forEach((word, at) => word.classList.toggle("active", active(at)));
    const said = { arc: `${words[a]} takes ${words[b]}`, shared: "gaps and shared arguments are filled" };
    said.span = `merge: ${words.slice(a, b + 1).join(" ")}`;
    caption.textContent = step ? `${step}. ${said[how]}` : "before the first step";
  };
}

function addTokens(parent, tokens) {
  add(parent, "div", "side", `Tokens, shaded by ${run.surprisal}. Choose one to see its gold slice.`);
  const row = add(parent, "div"), details = add(parent, "div", "slice");
  const buttons = tokens.map(({ token, surprisal, slice }, number) => {
    const button = add(row, "button", "token", token);
    button.style.setProperty("--heat", Math.min(1, surprisal / 20));
    button.onclick = () => {
      const related = new Set(slice.flatMap((relative) => relative.tokens));
      buttons.forEach((other, at) => {
        other.classList.toggle("chosen", at === number);
        other.classList.toggle("relative", related.has(at));
      });
      details.replaceChildren();
      add(details, "p", "", `${run.surprisal}: ${surprisal.toFixed(2)} bits${slice.length ? "" : "; the slice is empty"}`);
      const table = add(details, "table");
      for (const { slot, label, tokens: own } of slice) {
        const line = add(table, "tr");
        for (const cell of [slot, label ?? "", own.map((at) => tokens[at].token).join("")]) add(line, "td", "", cell);
      }
    };
    return button;
  });
}

function showExample(item) {
  const article = add(byId("examples"), "article");
  add(article, "h3", "", item.text);
  const facts = [item.category, item.depth != null && `depth ${item.depth}`, item.error, item.note];
  add(article, "div", "about", facts.filter(Boolean).join(" · "));
  drawGraph(article, "gold", item.gold);
  if (item.tokens) addTokens(article, item.tokens);
  if (!item.predicted) return;
  const svg = drawGraph(article, "predicted", item.predicted);
  if (item.steps.length) addSteps(article, svg, item);
}

function showPage(start) {
  first = start;
  const shown = matches.slice(first, first + PAGE_SIZE), total = matches.length.toLocaleString("en");
  byId("examples").replaceChildren();
  shown.forEach(showExample);
  byId("count").textContent = shown.length ? `${first + 1}–${first + shown.length} of ${total}` : "no match";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= matches.length;
}

function filter() {
  const category = byId("category").value, error = byId("error").value;
  const words = byId("search").value.trim().toLowerCase();
  matches = run.items.filter((item) =>
    (!category || item.category === category) && (!error || item.error === error) && item.folded.includes(words));
  showPage(0);
}

function offer(key) {
  const select = byId(key), before = select.value;
  const values = [...new Set(run.items.map((item) => item[key]))].filter(Boolean).sort();
  select.replaceChildren(new Option("all", ""), ...values.map((value) => new Option(value, value)));
  select.value = values.includes(before) ? before : "";
}

async function chooseRun() {
  const number = byId("run").selectedIndex;
  byId("count").textContent = "loading";
  if (!unpacked.has(number)) unpacked.set(number, unpack(number));
  const found = await unpacked.get(number);
  if (number !== byId("run").selectedIndex) return;
  run = found;
  offer("category");
  offer("error");
  filter();
}

byId("filters").onsubmit = (event) => event.preventDefault();
byId("run").onchange = chooseRun;
byId("category").onchange = byId("error").onchange = byId("search").oninput = filter;
byId("previous").onclick = () => showPage(first - PAGE_SIZE);
byId("next").onclick = () => showPage(first + PAGE_SIZE);
chooseRun();
