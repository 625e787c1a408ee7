// The example browser. The address holds the whole view, so reloading, Back and links all work.

const PAGE_SIZE = 10, ANY_ERROR = "any error";
const CONTROLS = { run: "run", beside: "beside", category: "category", outcome: "error", words: "search" };
const titles = [...byId("run").options].map((option) => option.value);
const payloads = document.querySelectorAll(".payload"), corpora = document.querySelectorAll(".corpus");

// The view is the values of CONTROLS, and `from`: the number of the page's first example.
let view = {}, run, matches = [], first = 0, latest = 0;

function address(values) {
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}

function viewInAddress() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!titles.includes(asked.run)) return { run: titles[0] };
  const values = Object.fromEntries(Object.keys(CONTROLS).map((key) => [key, asked[key]]));
  return { ...values, from: Math.trunc(asked.from) || 0 };
}

const corpusOf = (title) => payloads[titles.indexOf(title)].dataset.corpus;

async function openRun(title) {
  const scripts = [payloads[titles.indexOf(title)], corpora[corpusOf(title)]];
  const [{ oracle, answers }, sentences] = await Promise.all(scripts.map(unpack));
  return { title, oracle, answers, sentences };
}

function hasOutcome({ outcome }, wanted) {
  return !wanted || outcome === wanted || (wanted === ANY_ERROR && OUTCOMES.has(outcome));
}

// Show a view, less whatever in it makes no sense. Returns false if a later call overtook this one.
async function show(asked) {
  const turn = ++latest;
  const peers = titles.filter((title) => title !== asked.run && corpusOf(title) === corpusOf(asked.run));
  if (asked.run !== run?.title) byId("count").textContent = "loading";
  const [opened, beside] = await Promise.all([openRun(asked.run), peers.includes(asked.beside) && openRun(asked.beside)]);
  if (turn !== latest) return false;
  run = opened;
  const { sentences, answers } = run, parses = "outcome" in answers[0];
  const categories = [...new Set(sentences.map(({ category }) => category))].filter(Boolean).sort();
  view = { ...asked, beside: beside.title };
  if (!categories.includes(view.category)) view.category = "";
  if (!parses || !["correct", ANY_ERROR, ...OUTCOMES.keys()].includes(view.outcome)) view.outcome = "";

  const words = searchWords(view.words ?? "");
  const found = [...sentences.keys()].filter((at) =>
    (!view.category || sentences[at].category === view.category) && hasWords(sentences[at], words));
  matches = found.filter((at) => hasOutcome(answers[at], view.outcome));
  first = Math.max(0, matches.findIndex((at) => at + 1 >= view.from));

  offer("beside", "no other run", peers.map((title) => [title, title]));
  offer("category", "all", categories.map((name) => [name, name]));
  offer("error", "all", parses ? outcomeChoices(found.map((at) => answers[at])) : []);
  for (const [key, id] of Object.entries(CONTROLS)) {
    if (byId(id).value !== (view[key] ?? "")) byId(id).value = view[key] ?? "";
  }
  byId("parse-key").hidden = !parses;
  byId("word-key").hidden = parses;
  showPage([run, beside].filter(Boolean), words);
  return true;
}

function offer(id, nothing, choices) {
  byId(id).replaceChildren(...[["", nothing], ...choices].map(([value, text]) => new Option(text, value)));
  byId(id).disabled = !choices.length;
}

function outcomeChoices(answers) {
  return ["correct", ANY_ERROR, ...OUTCOMES.keys()].flatMap((outcome) => {
    const count = answers.filter((answer) => hasOutcome(answer, outcome)).length;
    const meaning = OUTCOMES.has(outcome) ? `: ${OUTCOMES.get(outcome)}` : "";
    return count || outcome === view.outcome ? [[outcome, `${outcome} (${count.toLocaleString("en")})${meaning}`]] : [];
  });
}

function showPage(runs, words) {
  const shown = matches.slice(first, first + PAGE_SIZE);
  byId("examples").replaceChildren();
  for (const at of shown) showExample(at, runs, words);
  const [start, end, total] = [first + 1, first + shown.length, matches.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = shown.length ? `${start}–${end} of ${total}` : "no match";
  // A button that is really disabled would drop the keyboard's focus.
  for (const button of document.querySelectorAll(".pager button")) {
    const atEnd = button.className === "next" ? first + PAGE_SIZE >= matches.length : first === 0;
    button.setAttribute("aria-disabled", atEnd);
  }
}

function showExample(at, runs, words) {
  const { text, category, depth, gold } = run.sentences[at], own = run.answers[at];
  const article = add(byId("examples"), "article"), heading = add(article, "h3");
  article.dataset.at = at;
  heading.tabIndex = -1;
  addHighlighted(heading, text, words);
  const about = add(article, "div", "about");
  add(about, "a", "", `Example ${at + 1}`).href = address({ ...view, from: at + 1 });
  about.append(["", ...[category, depth != null && `depth ${depth}`, own.outcome].filter(Boolean)].join(" · "));

  const parsers = runs.filter(({ answers }) => answers[at].outcome);
  const predictions = parsers.map(({ title, answers }) => {
    const { picture, extra, outcome, notes } = answers[at];
    const name = runs.length > 1 ? `${title}: ${outcome}` : "predicted";
    const said = picture || notes.length ? notes : ["no answer"];
    return { title: [name, ...said].join(" · "), picture, marks: extra, fault: "wrong" };
  });
  for (const { title, answers, oracle } of runs.filter((each) => !parsers.includes(each))) {
    addWords(article, title, answers[at].words, oracle);
  }
  const goldSide = { title: "gold", picture: gold, marks: own.missed, fault: "missed" };
  const { frame, drawings } = addPictures(article, [goldSide, ...predictions]);
  if (own.picture?.steps?.length) addSteps(article, frame, drawings[1], own.picture);
}

async function go(changes, { replace = false } = {}) {
  view = { ...view, ...changes };
  if (!(await show(view))) return;
  if (location.hash !== address(view)) history[replace ? "replaceState" : "pushState"](null, "", address(view));
}

// Where the filters stick to the window, scroll back to the first example under them.
function backToTop() {
  if (byId("examples").getBoundingClientRect().top < byId("filters").getBoundingClientRect().bottom) {
    byId("examples").scrollIntoView();
  }
}

async function turnPage(button) {
  if (button.getAttribute("aria-disabled") === "true") return;
  const start = Math.max(0, first + (button.className === "next" ? PAGE_SIZE : -PAGE_SIZE));
  await go({ from: matches[start] + 1 });
  if (!byId("bottom").contains(button)) return backToTop();
  byId("examples").querySelector("h3").focus({ preventScroll: true });
  byId("examples").scrollIntoView();
}

// Keep the sentence that is being read, and each filter that it still passes.
async function changeRun(changes) {
  const bar = Math.max(0, byId("filters").getBoundingClientRect().bottom), articles = [...byId("examples").children];
  const read = articles.find((article) => article.getBoundingClientRect().bottom > bar + 40) ?? articles.at(-1);
  const before = run, was = Number(read?.dataset.at), turn = ++latest;
  view = { ...view, ...changes };
  byId("count").textContent = "loading";
  const { sentences, answers } = await openRun(view.run);
  if (turn !== latest) return;
  const sameText = ({ text }) => text === before?.sentences[was]?.text;
  const at = sentences === before?.sentences ? was : sentences.findIndex(sameText);
  const outcome = at >= 0 && !hasOutcome(answers[at], view.outcome) ? "" : view.outcome;
  await go({ outcome, from: at + 1 });
  backToTop();
}

async function showAddress() {
  if ((await show(viewInAddress())) && location.hash) byId("browser").scrollIntoView();
}

byId("filters").onsubmit = (event) => event.preventDefault();
byId("run").onchange = ({ target: { value } }) =>
  changeRun({ run: value, beside: value === view.beside ? view.run : view.beside });
byId("beside").onchange = ({ target }) => changeRun({ beside: target.value });
byId("category").onchange = ({ target }) => go({ category: target.value, from: 0 }).then(backToTop);
byId("error").onchange = ({ target }) => go({ outcome: target.value, from: 0 }).then(backToTop);
byId("search").oninput = ({ target }) => go({ words: target.value, from: 0 }, { replace: true }).then(backToTop);
for (const button of document.querySelectorAll(".pager button")) button.onclick = () => turnPage(button);

// Whatever is scrolled into view must clear the filters, while they stick to the window's top.
new ResizeObserver(([{ target }]) => {
  const height = getComputedStyle(target).position === "sticky" ? target.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}).observe(byId("filters"));

if (location.hash) history.scrollRestoration = "manual";
addEventListener("hashchange", showAddress);
view = viewInAddress();
showAddress();
