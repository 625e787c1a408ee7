// The reader's place among the examples, which a change of view, a reload and the keyboard keep.

const barBottom = () => Math.max(0, byId("filters").getBoundingClientRect().bottom);

function exampleBeingRead() {
  const articles = [...byId("examples").children];
  return articles.find((article) => article.getBoundingClientRect().bottom > barBottom() + 40) ?? articles.at(-1);
}

// The next Tab goes on from here.
function focusWhatIsRead() {
  const article = exampleBeingRead();
  if (!article || article.getBoundingClientRect().top > innerHeight) return;
  const stops = [...article.querySelectorAll("h3, a, input, button:not([tabindex='-1'])")];
  const seen = stops.find((stop) => stop.getBoundingClientRect().top >= barBottom());
  (seen ?? article.nextElementSibling?.querySelector("h3") ?? stops.at(-1)).focus({ preventScroll: true });
}

// Where the filters stick to the window, scroll back to the first example under them.
function backToTop() {
  if (byId("notice").getBoundingClientRect().top < byId("filters").getBoundingClientRect().bottom) {
    byId("browser").scrollIntoView();
  }
}

// The examples come late, so the browser cannot restore the place itself.
const keepPlace = () => history.replaceState({ scrollY }, "");

function returnToPlace() {
  if (history.state) scrollTo(0, history.state.scrollY);
  else if (location.hash) (byId("examples").querySelector("article:has(.chosen)") ?? byId("browser")).scrollIntoView();
  if (history.state || location.hash) focusWhatIsRead();
}

history.scrollRestoration = "manual";
addEventListener("beforeunload", keepPlace);

byId("next").addEventListener("keydown", (event) => {
  const above = byId("examples").firstElementChild?.getBoundingClientRect().top < barBottom();
  if (event.key !== "Tab" || event.shiftKey || !above) return;
  event.preventDefault();
  focusWhatIsRead();
});

// Whatever is scrolled into view must clear the filters, while they stick to the window's top.
new ResizeObserver(([{ target }]) => {
  const height = getComputedStyle(target).position === "sticky" ? target.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}).observe(byId("filters"));
