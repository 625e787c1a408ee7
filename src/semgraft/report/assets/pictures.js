// Graphs as arcs over their words, and terms and strings written out. See pictures.py.

const LETTER = 8, GAP = 24, LEVEL = 26, TALLEST = 210, LABEL_REACH = 60;

// Each side has a title, a picture, its marks and the word for a marked part. All scroll together.
function addPictures(parent, sides) {
  const frame = add(parent, "div", "pictures");
  const widths = sharedWidths(sides.map(({ picture }) => picture).filter((picture) => picture?.columns));
  const inside = widths.size ? add(frame, "div") : frame;
  const drawings = sides.map((side) => {
    add(inside, "div", "side", side.title);
    if (!side.picture) return null;
    if (side.picture.symbols) return addSymbols(inside, side);
    return drawGraph(inside, side, widths.get(side.picture.columns.length));
  });
  const fault = frame.querySelector(".arc.wrong .tip") ?? frame.querySelector(".label.wrong");
  if (fault) bringIntoView(frame, fault, fault);
  return { frame, drawings };
}

// Pictures with equally many columns share their widths, so that a word stands under itself.
function sharedWidths(pictures) {
  const byCount = new Map();
  for (const { columns, arcs } of pictures) {
    if (!byCount.has(columns.length)) byCount.set(columns.length, columns.map(() => 0));
    const widths = byCount.get(columns.length);
    const widen = (at, width) => (widths[at] = Math.max(widths[at], width + GAP));
    columns.forEach(([word, label], at) => widen(at, LETTER * Math.max(word.length, label.length)));
    for (const arc of arcs.filter(([source, target]) => Math.abs(source - target) === 1)) {
      for (const end of arc.slice(0, 2)) widen(end, 7 * arcLabel(arc).length);
    }
  }
  return byCount;
}

function arcLabel([, , role, , , confidence]) {
  return confidence == null ? role : `${role} ${confidence.toFixed(2)}`;
}

function drawGraph(parent, { title, picture: { columns, arcs }, marks, fault }, widths) {
  let width = 0;
  const centres = widths.map((own) => (width += own) - own / 2);
  // Deep graphs are flattened, so that their words stay in view with their arcs.
  const levels = Math.max(1, ...arcs.map((arc) => arc[3])), step = Math.min(LEVEL, TALLEST / levels);
  const base = step * (levels - 1) + LEVEL + 16;
  const svg = addShape(parent, "svg", { width, height: base + 44, role: "group", "aria-label": title });
  const name = (at) => columns[at][0] || columns[at][1];
  arcs.forEach((arc, number) => {
    const [source, target, role, level, crossing] = arc, wrong = marks?.arcs.includes(number);
    const inset = (target > source ? 1 : -1) * Math.max(2, 14 - 3 * level);
    const from = centres[source] + inset, to = centres[target] - inset;
    const top = base - LEVEL - step * (level - 1), bend = to > from ? 8 : -8;
    const group = addShape(svg, "g", {
      class: `arc${crossing ? " crossing" : ""}${wrong ? " wrong" : ""}`,
      role: "img",
      "aria-label": `${wrong ? fault + " arc: " : ""}${role} from ${name(source)} to ${name(target)}`,
    });
    const line = `M${from} ${base}V${top + 8}q0 -8 ${bend} -8H${to - bend}q${bend} 0 ${bend} 8V${base}`;
    addShape(group, "path", { class: "line", d: line });
    addShape(group, "path", { class: "tip", d: `M${to} ${base}l-4 -8h8z` });
    const x = to + Math.max(-LABEL_REACH, Math.min(LABEL_REACH, (from - to) / 2));
    addShape(group, "text", { x, y: top - 4 }, (wrong ? "✗ " : "") + arcLabel(arc));
  });
  columns.forEach(([word, label], at) => {
    const wrong = marks?.columns.includes(at), x = centres[at];
    addShape(svg, "text", { class: "word", x, y: base + 18 }, word);
    addShape(svg, "text", { class: wrong ? "label wrong" : "label", x, y: base + 36 }, (wrong ? "✗ " : "") + label);
  });
  return svg;
}

function addSymbols(parent, { picture, marks, fault }) {
  const line = add(parent, "code", "symbols");
  picture.symbols.forEach((symbol, at) => {
    if (!marks?.symbols.includes(at)) return line.append(symbol);
    add(line, fault === "missed" ? "ins" : "del", "wrong", symbol).title = fault;
  });
}

// Centre the stretch between two shapes or, if it is wider than the frame, its second end.
function bringIntoView(frame, first, second) {
  const [a, b] = [first, second].map((shape) => shape.getBoundingClientRect());
  const left = Math.min(a.left, b.left), right = Math.max(a.right, b.right);
  const middle = right - left < frame.clientWidth ? (left + right) / 2 : (b.left + b.right) / 2;
  frame.scrollLeft += middle - frame.getBoundingClientRect().left - frame.clientWidth / 2;
}

function addSteps(parent, frame, svg, { steps, madeAt, columns }) {
  const row = add(parent, "div", "steps about"), label = add(row, "label", "", "Derivation ");
  const slider = Object.assign(add(label, "input"), { type: "range", min: 0, max: steps.length, value: steps.length });
  const caption = add(row, "span", "caption", `${steps.length} steps`);
  const words = columns.map(([word]) => word), shapes = svg.querySelectorAll(".word");
  slider.oninput = () => {
    const step = Number(slider.value), [a, b, how] = steps[step - 1] ?? [];
    const active = (at) => (how === "span" ? a <= at && at <= b : how === "arc" && (at === a || at === b));
    svg.querySelectorAll(".arc").forEach((arc, at) => arc.classList.toggle("later", madeAt[at] > step));
    shapes.forEach((shape, at) => shape.classList.toggle("active", active(at)));
    const said = {
      arc: `${words[a]} takes ${words[b]}`,
      span: `merge: ${words.slice(a, b + 1).join(" ")}`,
      shared: "gaps and shared arguments are filled",
    };
    caption.textContent = step ? `${step}. ${said[how]}` : "before the first step";
    slider.setAttribute("aria-valuetext", caption.textContent);
    if (how === "arc" || how === "span") bringIntoView(frame, shapes[a], shapes[b]);
  };
}
