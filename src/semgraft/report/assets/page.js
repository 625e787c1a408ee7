// The example browser. The address holds the whole view, so reloading, Back and links all work.

const PAGE_SIZE = 10, MOST_HINTS = 8, TYPING_PAUSE = 1500, ANY_ERROR = "any error";
const CONTROLS = { run: "run", beside: "beside", category: "category", outcome: "error", words: "search" };
const payloads = document.querySelectorAll(".payload"), corpora = document.querySelectorAll(".corpus");
const RUNS = new Map([...byId("run").options].map(({ value: title, textContent: name }, at) => {
  const { corpus, texts, oracle } = payloads[at].dataset;
  return [title, { title, name, texts, oracle: oracle !== undefined, scripts: [payloads[at], corpora[corpus]] }];
}));

// The view is the values of CONTROLS; `from`, the number of the page's first example; and `picks`,
// the chosen words, each as EXAMPLE.WORD.
let view = {}, run, matches = [], first = 0, latest = 0, typedAt = -Infinity, shownWidth;

function address(values) {
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value));
}

function viewInAddress() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!RUNS.has(asked.run)) return { run: asked.run };
  const values = Object.fromEntries([...Object.keys(CONTROLS), "picks"].map((key) => [key, asked[key]]));
  return { ...values, from: Math.trunc(asked.from) || 0 };
}

async function openRun(title) {
  const [answers, sentences] = await Promise.all(RUNS.get(title).scripts.map(unpack));
  return { ...RUNS.get(title), answers, sentences };
}

function hasOutcome({ outcome }, wanted) {
  return !wanted || outcome === wanted || (wanted === ANY_ERROR && OUTCOMES.has(outcome));
}

// Show a view, less whatever in it makes no sense. Returns false if a later call overtook this one.
async function show(asked) {
  const turn = ++latest, { title, texts } = RUNS.get(asked.run) ?? [...RUNS.values()][0];
  const peers = [...RUNS.values()].filter((other) => other.title !== title && other.texts === texts);
  if (title !== run?.title) byId("count").textContent = "loading";
  const isPeer = peers.some((other) => other.title === asked.beside);
  const [opened, beside] = await Promise.all([openRun(title), isPeer && openRun(asked.beside)]);
  if (turn !== latest) return false;
  run = opened;
  const { sentences, answers } = run, parses = "outcome" in answers[0];
  const categories = [...new Set(sentences.map(({ category }) => category))].filter(Boolean).sort();
  view = { ...asked, run: title, beside: beside.title };
  if (!categories.includes(view.category)) view.category = "";
  if (!parses || !["correct", ANY_ERROR, ...OUTCOMES.keys()].includes(view.outcome)) view.outcome = "";

  const words = searchWords(view.words ?? "");
  const inCategory = [...sentences.keys()].filter((at) => !view.category || sentences[at].category === view.category);
  const found = inCategory.filter((at) => hasWords(sentences[at], words));
  matches = found.filter((at) => hasOutcome(answers[at], view.outcome));
  first = Math.max(0, matches.findIndex((at) => at + 1 >= view.from));

  offer("beside", "no other run", peers.map((other) => [other.title, other.name]));
  offer("category", "all", categories.map((name) => [name, name]));
  offer("error", "all", parses ? outcomeChoices(found.map((at) => answers[at])) : [], parses);
  for (const [key, id] of Object.entries(CONTROLS)) {
    if (byId(id).value !== (view[key] ?? "")) byId(id).value = view[key] ?? "";
  }
  explain(asked, found.length ? [] : words, inCategory.map((at) => sentences[at]));
  showPage([run, beside].filter(Boolean), words);
  return true;
}

function offer(id, nothing, choices, shown = choices.length) {
  byId(id).replaceChildren(...[["", nothing], ...choices].map(([value, text]) => new Option(text, value)));
  byId(id).parentElement.hidden = !shown;
}

function outcomeChoices(answers) {
  return ["correct", ANY_ERROR, ...OUTCOMES.keys()].flatMap((outcome) => {
    const count = answers.filter((answer) => hasOutcome(answer, outcome)).length;
    const meaning = OUTCOMES.has(outcome) ? `: ${OUTCOMES.get(outcome)}` : "";
    return count || outcome === view.outcome ? [[outcome, `${outcome} (${count.toLocaleString("en")})${meaning}`]] : [];
  });
}

// Say what of the view could not be had, and offer whole words for a part of one.
function explain(asked, unfoundWords, sentences) {
  const lost = (key) => asked[key] && asked[key] !== view[key], notice = byId("notice");
  notice.textContent = [
    lost("run") && `This report has no run “${asked.run}”, so it shows its first.`,
    lost("beside") && `No run “${asked.beside}” has the same sentences, to stand beside this one.`,
    ...["category", "outcome"].map((key) => lost(key) && `This run has no ${key} “${asked[key]}”.`),
  ].filter(Boolean).join(" ");
  const part = unfoundWords.find((word) => !sentences.some((sentence) => hasWords(sentence, [word])));
  if (!part) return;
  const longer = wordsHolding(part, sentences).slice(0, MOST_HINTS);
  notice.append(` The search is for whole words, and “${part}” is none here.${longer.length ? " Try: " : ""}`);
  for (const word of longer) {
    add(notice, "button", "", word).onclick = async () => {
      await go({ words: unfoundWords.map((own) => (own === part ? word : own)).join(" "), from: 0 });
      byId("search").focus();
    };
  }
}

function showPage(runs, words) {
  const shown = matches.slice(first, first + PAGE_SIZE);
  const picks = new Map((view.picks ?? "").split("_").map((pick) => pick.split(".").map(Number)).filter(([n]) => shown.includes(n - 1)));
  view.picks = spelledPicks(picks);
  shownWidth = byId("examples").clientWidth;
  // Each picture measures the page, which must not shrink meanwhile and lose the reader's place.
  byId("examples").style.minHeight = `${byId("examples").offsetHeight}px`;
  byId("examples").replaceChildren();
  for (const at of shown) showExample(at, runs, words, picks);
  byId("examples").style.minHeight = "";
  for (const key of byId("key").children) key.hidden = !byId("examples").querySelector(key.dataset.for);
  const [start, end, total] = [first + 1, first + shown.length, matches.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = shown.length ? `${start}–${end} of ${total}` : "no match";
  // A button that is really disabled would drop the keyboard's focus.
  for (const button of document.querySelectorAll(".pager button")) {
    const atEnd = button.className === "next" ? first + PAGE_SIZE >= matches.length : first === 0;
    button.setAttribute("aria-disabled", atEnd);
  }
}

const spelledPicks = (picks) => [...picks].map((pick) => pick.join(".")).join("_");

function showExample(at, runs, words, picks) {
  const { text, category, depth, gold } = run.sentences[at];
  const article = add(byId("examples"), "article"), heading = add(article, "h3");
  article.dataset.at = at;
  heading.tabIndex = -1;
  addHighlighted(heading, text, words);
  const about = add(article, "div", "about"), link = add(about, "a", "", `Example ${at + 1}`);
  const point = () => (link.href = address({ ...view, from: at + 1, picks: spelledPicks([...picks].filter(([n]) => n === at + 1)) }));
  point();
  const outcome = runs.length === 1 && run.answers[at].outcome;
  about.append(["", ...[category, depth != null && `depth ${depth}`, outcome].filter(Boolean)].join(" · "));

  const models = runs.filter(({ answers }) => answers[at].words).map((each) => ({ ...each, ...each.answers[at] }));
  if (models.length) {
    addWords(article, models, picks.has(at + 1) ? picks.get(at + 1) - 1 : undefined, (number) => {
      view.picks = spelledPicks(picks.set(at + 1, number + 1));
      history.replaceState(null, "", address(view));
      point();
    });
  }
  if (models.length === runs.length) addPictures(article, [{ title: "gold", picture: gold }]);
  for (const each of runs.filter(({ answers }) => answers[at].outcome)) addParse(article, at, each, runs.length > 1);
}

// Each run has gold beside it, marked with what that run missed.
function addParse(parent, at, { name, answers, sentences }, named) {
  const { picture, missed, extra, outcome, notes } = answers[at], panel = add(parent, "section", "parse");
  if (named) add(panel, "h4", "", `${name}: ${outcome}`);
  const uncounted = outcome === "correct" && [missed, extra].some((marks) => Object.values(marks ?? {}).flat().length);
  const said = [...(picture || notes.length ? notes : ["no answer"]), ...(uncounted ? ["the score does not count what is marked"] : [])];
  const drawing = addPictures(panel, [
    { title: "gold", picture: sentences[at].gold, marks: missed, fault: "missed" },
    { title: ["predicted", ...said].join(" · "), picture, marks: extra, fault: "wrong" },
  ]);
  if (picture?.steps?.length) addSteps(panel, name, drawing, picture);
}

async function go(changes, { replace = false } = {}) {
  if (!replace) keepPlace();
  typedAt = -Infinity;
  view = { ...view, ...changes };
  if (!(await show(view))) return;
  if (location.hash !== address(view)) history[replace ? "replaceState" : "pushState"](null, "", address(view));
}

async function turnPage(button) {
  if (button.getAttribute("aria-disabled") === "true") return;
  const start = Math.max(0, first + (button.className === "next" ? PAGE_SIZE : -PAGE_SIZE));
  await go({ from: matches[start] + 1 });
  if (!byId("bottom").contains(button)) return backToTop();
  byId("examples").querySelector("h3").focus({ preventScroll: true });
  byId("examples").scrollIntoView();
}

// Keep the sentence that is being read. Another run has other outcomes, so their list starts anew.
async function changeRun(changes) {
  const before = run, was = Number(exampleBeingRead()?.dataset.at), turn = ++latest;
  view = { ...view, ...changes };
  byId("count").textContent = "loading";
  const { title, texts, sentences } = await openRun(view.run);
  if (turn !== latest) return;
  const at = texts === before?.texts ? was : sentences.findIndex(({ text }) => text === before?.sentences[was]?.text);
  await go({ from: view.outcome && title !== before?.title ? 0 : at + 1, picks: texts === before?.texts ? view.picks : "" });
  backToTop();
}

// The keystrokes of one search are one step for Back.
function search(words) {
  const goesOn = performance.now() - typedAt < TYPING_PAUSE && Math.abs(words.length - (view.words ?? "").length) === 1;
  go({ words, from: 0 }, { replace: goesOn }).then(backToTop);
  typedAt = performance.now();
}

async function showAddress() {
  typedAt = -Infinity;
  if (await show(viewInAddress())) returnToPlace();
}

byId("filters").onsubmit = (event) => event.preventDefault();
byId("run").onchange = ({ target: { value } }) =>
  changeRun({ run: value, beside: value === view.beside ? view.run : view.beside });
byId("beside").onchange = ({ target }) => changeRun({ beside: target.value });
byId("category").onchange = ({ target }) => go({ category: target.value, from: 0 }).then(backToTop);
byId("error").onchange = ({ target }) => go({ outcome: target.value, from: 0 }).then(backToTop);
byId("search").oninput = ({ target }) => search(target.value);
byId("search").onchange = () => (typedAt = -Infinity);
for (const button of document.querySelectorAll(".pager button")) button.onclick = () => turnPage(button);

addEventListener("resize", () => run && Math.abs(byId("examples").clientWidth - shownWidth) > 20 && show(view));
addEventListener("hashchange", showAddress);
view = viewInAddress();
showAddress();
