// Gold beside one run's answer, with the answer's derivation. See pictures.py.

const MOST_LEVELS = 10;

// Each side has a title, a picture, its marks and the word for a marked part.
// What is deep runs down the page, and so do trees and graphs that are wider than it.
// Returns the last side's drawing.
function addPictures(parent, sides) {
  const block = add(parent, "div", "pictures");
  const drawn = sides.filter(({ picture }) => picture?.columns?.length), graphs = drawn.map(spelled);
  let rooms = graphs.length ? sharedRoom(graphs, false) : [];
  const isWide = drawn[0]?.picture.kind !== "logical" && rooms.some((room) => sum(room) > block.clientWidth);
  const down = isWide || graphs.some(({ arcs }) => arcs.some(({ level }) => level > MOST_LEVELS));
  if (down) rooms = sharedRoom(graphs, true);
  block.classList.toggle("down", down);
  const drawings = sides.map((side) => {
    const box = add(block, "div"), at = drawn.indexOf(side);
    add(box, "div", "side", side.title);
    if (at >= 0) return drawGraph(add(box, "div", "frame"), graphs[at], rooms[at], down, side);
    if (side.picture?.symbols) addSymbols(box, side);
  });
  const frames = [...block.querySelectorAll(".frame")];
  showFaults(frames);
  scrollTogether(frames);
  return drawings.at(-1);
}

function addSymbols(parent, { picture, marks, fault }) {
  const line = add(parent, "code", "symbols");
  picture.symbols.forEach((symbol, at) => {
    if (!marks?.symbols.includes(at)) return line.append(symbol);
    add(line, fault === "missed" ? "ins" : "del", "wrong", symbol).title = fault;
  });
}

// The answer shows its first fault. Gold shows the same words, unless its own faults lie elsewhere.
function showFaults(frames) {
  let scrolled = 0;
  for (const frame of [...frames].reverse()) {
    frame.scrollLeft = scrolled;
    const arcs = [...frame.querySelectorAll(".arc.wrong")].map((arc) => [arc.querySelector("text"), arc.querySelector(".tip")]);
    const faults = [...arcs, ...[...frame.querySelectorAll("text.wrong")].map((text) => [text, text])];
    if (faults.length && !faults.some((shapes) => shapes.every((shape) => isInView(frame, shape)))) {
      bringIntoView(frame, ...faults.at(Math.max(0, arcs.length - 1)));
    }
    scrolled = frame.scrollLeft;
  }
  if (frames.length && !frames.at(-1).querySelector(".wrong")) frames.at(-1).scrollLeft = scrolled;
}

function scrollTogether(frames) {
  let held;
  for (const frame of frames) {
    frame.onpointerenter = frame.onfocus = () => (held = frame);
    frame.onscroll = () => frame === held && frames.forEach((other) => other !== frame && (other.scrollLeft = frame.scrollLeft));
  }
}

function isInView(frame, shape) {
  const [outer, inner] = [frame, shape].map((element) => element.getBoundingClientRect());
  return outer.left <= inner.left && inner.right <= outer.right;
}

// Centre the stretch between two shapes or, if it is wider than the frame, its second end.
function bringIntoView(frame, first, second) {
  const [a, b] = [first, second].map((shape) => shape.getBoundingClientRect());
  const left = Math.min(a.left, b.left), right = Math.max(a.right, b.right);
  const middle = right - left < frame.clientWidth ? (left + right) / 2 : (b.left + b.right) / 2;
  frame.scrollLeft += middle - frame.getBoundingClientRect().left - frame.clientWidth / 2;
}

function addSteps(parent, name, svg, { steps, madeAt, columns }) {
  const row = add(parent, "div", "steps about");
  add(row, "span", "", "Derivation");
  const back = add(row, "button", "back", "◀"), slider = add(row, "input"), forward = add(row, "button", "forward", "▶");
  const caption = add(row, "span", "caption", `${steps.length} steps`);
  Object.assign(slider, { type: "range", min: 0, max: steps.length, value: steps.length, ariaLabel: `Derivation by ${name}` });
  for (const [button, by, label] of [[back, -1, "Previous step"], [forward, 1, "Next step"]]) {
    button.ariaLabel = `${label} of ${name}`;
    button.onclick = () => {
      slider.valueAsNumber = (slider.valueAsNumber + by + steps.length + 1) % (steps.length + 1);
      slider.oninput();
    };
  }
  const words = columns.map(([word, label]) => word || label), shapes = svg.querySelectorAll(".word");
  slider.oninput = () => {
    const step = slider.valueAsNumber, [a, b, how] = steps[step - 1] ?? [];
    const active = (at) => (how === "span" ? a <= at && at <= b : how === "arc" && (at === a || at === b));
    for (const arc of svg.querySelectorAll(".arc")) arc.classList.toggle("later", madeAt[arc.dataset.number] > step);
    shapes.forEach((shape, at) => shape.classList.toggle("active", active(at)));
    const said = {
      arc: `${words[a]} takes ${words[b]}`,
      span: `merge: ${words.slice(a, b + 1).join(" ")}`,
      shared: "gaps and shared arguments are filled",
    };
    caption.textContent = step ? `${step}. ${said[how]}` : "before the first step";
    slider.setAttribute("aria-valuetext", caption.textContent);
    if (how !== "arc" && how !== "span") return;
    if (svg.closest(".down")) shapes[b].scrollIntoView({ block: "nearest" });
    bringIntoView(svg.parentElement, shapes[a], shapes[b]);
  };
}
