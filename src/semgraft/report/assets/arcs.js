// One graph as arcs between its columns: across the page, or down it with a column to a row.
// Positions are `along` the sentence and `away` from it, so both directions share their geometry.

const LEVEL = 22, TRACK = 10, ROW = 20, GAP = 18, BEND = 5, LABEL_REACH = 50;
const SIZES = { word: 15, label: 12, detail: 11, role: 11 };
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, part) {
  ruler.font = `${text.startsWith("✗") ? "bold " : ""}${SIZES[part]}px system-ui, sans-serif`;
  return text ? ruler.measureText(text).width : 0;
}

// A picture of pictures.py with its marks, as the text to be drawn.
function spelled({ picture: { columns, arcs, tops = [] }, marks = {} }) {
  const marked = (part, at, text) => (marks[part]?.includes(at) ? `✗ ${text}` : text);
  return {
    columns: columns.map(([word, label, detail, span], at) => ({
      word, span, top: tops.includes(at), label: marked("columns", at, label),
      detail: marks.columns?.includes(at) ? detail : marked("details", at, detail),
    })),
    arcs: arcs.map(([source, target, role, level, crossing, scope, confidence], number) => ({
      number, source, target, role, level,
      text: marked("arcs", number, confidence == null ? role : `${role} ${confidence.toFixed(2)}`),
      traits: { crossing, scope, weighed: confidence != null, wrong: marks.arcs?.includes(number) },
    })),
  };
}

// Each end of an arc has a place of its own in its column, in an order that lets arcs nest.
// Down the page, an arc that arrives needs a line for its label.
function portsOf({ columns, arcs }, down) {
  const ports = columns.map(() => []);
  for (const arc of arcs) {
    for (const [end, far] of [["source", arc.target], ["target", arc.source]]) {
      const order = far > arc[end] ? 1 / arc.level : -1 / arc.level;
      ports[arc[end]].push({ arc, end, order, size: down && end === "target" ? 15 : 7 });
    }
  }
  return ports.map((own) => own.sort((a, b) => a.order - b.order));
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// How much room each column needs along the sentence.
function roomFor(graph, down) {
  const ports = portsOf(graph, down).map((own) => sum(own.map(({ size }) => size)));
  if (down) return ports.map((size) => Math.max(ROW, size + 4));
  const room = graph.columns.map(({ word, label, detail, span }, at) => GAP + Math.max(
    ports[at], widthOf(word, "word") / (span || 1), widthOf(label, "label"), widthOf(detail, "detail")));
  for (const { source, target, text } of graph.arcs.filter((arc) => Math.abs(arc.source - arc.target) <= 1)) {
    for (const at of [source, target]) room[at] = Math.max(room[at], widthOf(text, "role") + ports[at] + 8);
  }
  return room;
}

// For each word, the number of letters up to its end, and of columns.
function wordEnds({ columns }) {
  let letters = 0;
  return new Map(columns.map(({ word }, at) => [(letters += word.length), at + 1]));
}

// Graphs of one sentence draw level wherever both end a word, so that a word stands beside itself.
function sharedRoom(graphs, down) {
  const rooms = graphs.map((graph) => roomFor(graph, down)), ends = graphs.map(wordEnds);
  for (const letters of ends[0].keys()) {
    if (!ends.every((own) => own.has(letters))) continue;
    const totals = rooms.map((room, side) => sum(room.slice(0, ends[side].get(letters))));
    rooms.forEach((room, side) => (room[ends[side].get(letters) - 1] += Math.max(...totals) - totals[side]));
  }
  return rooms;
}

function drawGraph(parent, graph, room, down, { title, fault }) {
  const edges = [0];
  for (const size of room) edges.push(edges.at(-1) + size);
  portsOf(graph, down).forEach((own, at) => {
    let along = (edges[at] + edges[at + 1] - sum(own.map(({ size }) => size))) / 2;
    for (const { arc, end, size } of own) arc[end === "source" ? "from" : "to"] = (along += size) - 3;
  });
  const svg = addShape(parent, "svg", { role: "group", "aria-label": title });
  const geometry = (down ? drawRows : drawColumns)(svg, graph, edges);
  const name = (at) => graph.columns[at].word || graph.columns[at].label;
  // Lower arcs come later, so that no higher arc's leg hides their labels.
  for (const arc of [...graph.arcs].sort((a, b) => b.level - a.level)) {
    const said = `${arc.traits.wrong ? `${fault} arc: ` : ""}${arc.role} from ${name(arc.source)} to ${name(arc.target)}`;
    drawArc(svg, arc, said, geometry);
  }
  return svg;
}

function drawArc(svg, arc, said, { point, away, caption }) {
  const traits = Object.keys(arc.traits).filter((trait) => arc.traits[trait]);
  const group = addShape(svg, "g", { class: ["arc", ...traits].join(" "), role: "img", "aria-label": said });
  const { from, to } = arc, far = away(arc.level), bend = Math.sign(to - from) * Math.min(BEND, Math.abs(to - from) / 2);
  const d = `M${point(from, 0)}L${point(from, far - BEND)}Q${point(from, far)} ${point(from + bend, far)}`
    + `L${point(to - bend, far)}Q${point(to, far)} ${point(to, far - BEND)}L${point(to, 5)}`;
  addShape(group, "title", {}, said);
  for (const part of ["reach", "line"]) addShape(group, "path", { class: part, d });
  addShape(group, "path", { class: "tip", d: `M${point(to, 0)}L${point(to - 3, 7)}L${point(to + 3, 7)}z` });
  addShape(group, "text", caption(arc), arc.text);
  group.dataset.number = arc.number;
  group.onpointerenter = group.onpointerleave = ({ type }) => {
    const ends = svg.querySelectorAll(`[data-column="${arc.source}"], [data-column="${arc.target}"]`);
    for (const text of ends) text.classList.toggle("followed", type === "pointerenter");
  };
}

function addPart(svg, column, at, part, place) {
  if (part === "detail" && !column.detail) return;
  const traits = [part, part !== "word" && column[part].startsWith("✗") && "wrong", part === "label" && column.top && "top"];
  addShape(svg, "text", { class: traits.filter(Boolean).join(" "), "data-column": at, ...place }, column[part]);
}

function drawColumns(svg, { columns, arcs }, edges) {
  const base = LEVEL * Math.max(0, ...arcs.map(({ level }) => level)) + 16;
  const parts = ["word", "label", ...(columns.some(({ detail }) => detail) ? ["detail"] : [])];
  svg.setAttribute("width", edges.at(-1));
  svg.setAttribute("height", base + 17 * parts.length + 8);
  columns.forEach((column, at) => {
    const [left, right] = [edges[at], edges[at + (column.span || 1)]];
    if (column.span > 1) addShape(svg, "rect", { class: "band", x: left + 3, y: base + 2, width: right - left - 6, height: 19 });
    parts.forEach((part, line) => {
      const x = (left + (part === "word" ? right : edges[at + 1])) / 2;
      addPart(svg, column, at, part, { x, y: base + 17 * (line + 1) });
    });
  });
  // A label stands near its arc's tip, at the first place where no higher arc has a leg.
  function caption({ from, to, level, text }) {
    const legs = arcs.filter((other) => other.level > level).flatMap((other) => [other.from, other.to]);
    const half = widthOf(text, "role") / 2 + 2, length = Math.abs(from - to), first = Math.min(LABEL_REACH, length / 2);
    const places = Array.from({ length: 1 + Math.max(0, length - first - half) / 4 }, (_, n) => to + Math.sign(from - to) * (first + 4 * n));
    const x = places.find((place) => legs.every((leg) => Math.abs(leg - place) > half)) ?? places[0];
    return { x, y: base - LEVEL * level - 4 };
  }
  return { point: (along, away) => `${along} ${base - away}`, away: (level) => LEVEL * level, caption };
}

function drawRows(svg, { columns, arcs }, edges) {
  const widest = (items, part, key = part) => Math.max(0, ...items.map((item) => widthOf(item[key], part)));
  const roles = widest(arcs, "role", "text") + 12, tip = roles + TRACK * Math.max(0, ...arcs.map(({ level }) => level)) + 2;
  const labels = tip + 6 + widest(columns, "word") + 10;
  const details = columns.map(({ label }) => labels + widthOf(label, "label") + 8);
  const width = Math.max(...columns.map(({ detail }, at) => details[at] + widthOf(detail, "detail"))) + 4;
  svg.setAttribute("width", width);
  svg.setAttribute("height", edges.at(-1) + 8);
  let words = 0;
  columns.forEach((column, at) => {
    const [top, bottom] = [edges[at] + 4, edges[at + 1] + 4], y = (top + bottom) / 2 + 5;
    if ((words += column.span > 0) % 2) addShape(svg, "rect", { class: "band", x: tip, y: top, width: width - tip, height: bottom - top });
    if (!column.span) addShape(svg, "path", { class: "rule", d: `M${tip} ${top}H${width}` });
    for (const [part, x] of [["word", tip + 6], ["label", labels], ["detail", details[at]]]) addPart(svg, column, at, part, { x, y });
  });
  return {
    point: (along, away) => `${tip - away} ${along + 4}`,
    away: (level) => roles + TRACK * level,
    caption: ({ to }) => ({ x: tip - 9, y: to + 1, "text-anchor": "end" }),
  };
}
