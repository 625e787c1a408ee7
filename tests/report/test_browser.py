"""Finding, reading and linking to examples."""

import re

import pytest
from playwright.sync_api import expect

import semgraft
from semgraft import datasets
from tests.report.support import DEAR, GRAMMAR, HOSTILE, LEAR, choose, in_view, sentences

ORACLE, PLAIN = (f"lm slices={kind} on text.mrp" for kind in ("binary", "none"))


def test_outcomes_are_explained_and_counted_as_in_the_scores(open_page, report):
    page = open_page(report)
    scores = semgraft.evaluate(report.parent / "dear", report.parent / "gold.tsv")
    choose(page, category="long_question")
    part = scores.categories["long_question"]
    counts = {"correct": part.correct, "any error": part.total - part.correct, **part.errors}
    offered = page.locator("#error option").all_text_contents()[1:]
    found = [re.fullmatch(r"(.+) \((\d+)\)(: .+)?", option).groups() for option in offered]
    assert {name: int(count) for name, count, _ in found} == {k: n for k, n in counts.items() if n}
    assert all(meaning for name, _, meaning in found if name in part.errors)
    choose(page, error="structure")
    expect(page.locator("#count")).to_have_text(f"1–10 of {counts['structure']}")
    for article in page.locator("article").all():
        arc = article.locator(".arc.wrong").first
        assert "✗" in arc.text_content() and "missed arc: " in arc.get_attribute("aria-label")


def test_a_correct_question_looks_like_its_gold(open_page, report):
    page = open_page(report)
    choose(page, run=GRAMMAR, category="long_question", error="correct")
    assert len(sentences(page)) == 10 and not page.locator("article .wrong").count()
    names = "arcs => arcs.map(arc => arc.ariaLabel + arc.classList).sort()"
    for article in page.locator("article").all():
        gold, parse = (s.locator(".arc").evaluate_all(names) for s in article.locator("svg").all())
        assert gold == parse and any(re.search("to Wh.*crossing", name) for name in gold)


def test_the_address_holds_the_view(open_page, report):
    page = open_page(report)
    choose(page, run=LEAR, error="any error", search="the")
    page.click("#next")
    page.click("#next")
    expect(page.locator("#count")).to_contain_text("21–30")
    shown, view = sentences(page), page.url[page.url.index("#") :]
    page.reload()
    expect(page.locator("article h3")).to_have_text(shown)
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("article h3")).to_have_text(shown)
    expect(page.locator("#run")).to_have_value(LEAR)
    page.go_back()
    expect(page.locator("#count")).to_contain_text("11–20")
    page = open_page(report, view)
    assert sentences(page) == shown and page.input_value("#search") == "the"
    page = open_page(report, page.locator("article a").nth(6).get_attribute("href"))
    assert sentences(page)[0] == shown[6] and in_view(page.locator("article h3").first)


@pytest.mark.parametrize(
    "view",
    ["#run=gone&from=30", "#%E0%A4%A=&&", f"#run={DEAR}&from=1e99&outcome=x&category=x&beside=x"],
)
def test_a_damaged_link_opens_the_default_view(open_page, report, view):
    page = open_page(report, view)
    total = len(datasets.load(report.parent / "gold.tsv"))
    assert (page.input_value("#run"), page.inner_text("#count")) == (DEAR, f"1–10 of {total}")
    missing = re.findall("=(gone|x)", view)
    assert re.findall("“(.*?)”", page.inner_text("#notice")) == missing


def test_another_run_shows_the_same_sentence(open_page, report):
    page = open_page(report, f"#run={DEAR}&category=long_question&from=30")
    read = page.locator("article").nth(2)
    read.evaluate("article => article.scrollIntoView()")
    sentence = read.locator("h3").text_content()
    for control in ({"run": GRAMMAR}, {"beside": DEAR}):
        choose(page, **control)
        assert sentences(page)[0] == sentence and in_view(page.locator("article h3").first)
    assert page.input_value("#category") == "long_question"


def test_another_run_keeps_the_outcome_and_starts_from_its_first(open_page, report):
    page = open_page(report, f"#run={GRAMMAR}&outcome=correct&from=90")
    for run in (DEAR, GRAMMAR):
        choose(page, run=run)
        expect(page.locator("#count")).to_have_text(re.compile("^1–|no match"))
        assert page.input_value("#error") == "correct"


def test_runs_side_by_side_have_their_own_gold_outcome_and_derivation(open_page, report):
    page = open_page(report, f"#run={GRAMMAR}&beside={DEAR}&category=long_question&outcome=correct")
    article = page.locator("article", has=page.locator(".wrong")).first
    right, wrong = article.locator(".parse").all()
    assert right.locator("h4").inner_text() == f"{GRAMMAR}: correct"
    assert re.fullmatch(f"{DEAR}: (structure|label|lexicon)", wrong.locator("h4").inner_text())
    assert not right.locator(".wrong").count() and wrong.locator("[aria-label=gold] .wrong").count()
    wrong.get_by_label(f"Derivation by {DEAR}").fill("0")
    assert wrong.locator(".later").count() and not right.locator(".later").count()


@pytest.mark.parametrize(
    ("query", "words"),
    [("he", set()), ("said EMMA", {"emma", "said"}), ("“Emma, said?”", {"emma", "said", "?"})],
)
def test_a_search_finds_whole_words_in_any_order(open_page, report, query, words):
    page = open_page(report)
    choose(page, search=query)
    texts = [graph.text for graph in datasets.load(report.parent / "gold.tsv")]
    wanted = [text for text in texts if words and words <= set(text.lower().split())]
    assert sentences(page) == wanted[:10] and bool(wanted) == bool(words)
    assert {mark.lower() for mark in page.locator("mark").all_text_contents()} == words


@pytest.mark.parametrize("width", [375, 1280])
def test_next_leads_to_the_next_example(open_page, report, width):
    page = open_page(report, width=width)
    page.click("#bottom .next")
    expect(page.locator("#count")).to_contain_text("11–20")
    heading = page.locator("article h3").first
    assert in_view(heading)
    expect(heading).to_be_focused()


def test_focus_is_never_hidden_or_dropped(open_page, report):
    page = open_page(report)
    page.locator("article a").last.focus()
    for _ in range(8):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("""document.activeElement.getBoundingClientRect().bottom
            > document.getElementById("filters").getBoundingClientRect().bottom""")
    choose(page, category="deep")
    page.press("#next", "Enter")
    expect(page.locator("#next")).to_be_focused()
    expect(page.locator("#next")).to_be_disabled()


@pytest.mark.parametrize(("run", "caption"), [(DEAR, "takes"), (GRAMMAR, "takes"), (LEAR, "merge")])
def test_a_derivation_can_be_stepped_through(open_page, report, run, caption):
    article = open_page(report, f"#run={run}").locator("article").first
    arcs, slider = article.locator("svg").last.locator(".arc:not(.later)"), article.locator("input")
    total = arcs.count()
    slider.fill("0")
    assert arcs.count() == 0 < total
    slider.fill("1")
    expect(article.locator(".caption")).to_contain_text(caption)
    slider.fill(slider.get_attribute("max"))
    assert arcs.count() == total


def test_on_a_phone_each_graph_shows_a_fault_and_buttons_take_each_step(open_page, report):
    page = open_page(report, f"#run={DEAR}&category=deep&outcome=structure", width=390)
    frames = page.locator(".frame:has(.arc.wrong)")
    assert any(frames.evaluate_all("frames => frames.map(frame => frame.scrollLeft)"))
    assert frames.evaluate_all("""frames => frames.every(frame => {
        const {left, right} = frame.getBoundingClientRect();
        const inside = ({x, width}) => left <= x && x + width <= right;
        return [...frame.querySelectorAll(".arc.wrong")].some(arc =>
            [...arc.querySelectorAll("text, .tip")].every(s => inside(s.getBoundingClientRect())));
    })""")
    article = page.locator("article").first
    article.locator("input").fill("0")
    for step in range(1, 4):
        article.locator(".forward").click()
        expect(article.locator(".caption")).to_have_text(re.compile(f"^{step}\\. "))
        assert any(map(in_view, article.locator(".word.active").all()))


def test_a_part_of_a_word_leads_to_the_whole(open_page, report):
    page = open_page(report)
    choose(page, search="mma said")
    expect(page.locator("#notice")).to_contain_text("whole words")
    page.get_by_role("button", name="emma", exact=True).click()
    expect(page.locator("#search")).to_have_value("emma said")
    assert sentences(page) and all("Emma" in text for text in sentences(page))


def test_back_undoes_one_whole_search(open_page, report):
    page = open_page(report, f"#run={DEAR}&from=21")
    for word in ("said", "emma"):
        page.locator("#search").select_text()
        page.locator("#search").press_sequentially(word)
        expect(page).to_have_url(re.compile(f"words={word}"))
    page.go_back()
    expect(page.locator("#search")).to_have_value("said")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("21–30")


def test_the_keyboard_and_a_reload_keep_the_readers_place(open_page, report):
    page = open_page(report, f"#run={DEAR}")
    read = page.locator("article").nth(5)
    read.evaluate("article => article.scrollIntoView()")
    page.locator("#search").evaluate("input => input.focus({preventScroll: true})")
    for key in ["Shift+Tab"] * 2 + ["Tab"] * 6:
        page.keyboard.press(key)
        assert in_view(read.locator("h3"))
    expect(read.locator("a")).to_be_focused()
    page.reload()
    expect(read.locator("h3")).to_be_focused()
    page.keyboard.press("Tab")
    assert in_view(read.locator("h3"))


def test_a_word_is_chosen_in_both_models_and_kept_in_the_link(open_page, language_report):
    page = open_page(language_report)
    assert page.locator("#run option").all_text_contents() == [f"(oracle) {ORACLE}", PLAIN]
    choose(page, beside=PLAIN)
    article = page.locator("article").nth(3)
    tokens = article.locator(".tokens").first.locator(".token")
    assert tokens.all_text_contents() == sentences(page)[3].split()
    assert page.locator(".token[tabindex='0']").count() == 20
    tokens.first.press("ArrowRight")
    expect(tokens.nth(1)).to_be_focused()
    link = article.locator("a").get_attribute("href")
    page.reload()
    for example in (article, page.locator("article").first):
        expect(example.locator(".chosen")).to_have_text(
            [example.locator("h3").inner_text().split()[1]] * 2
        )
        slices = example.locator(".slice")
        expect(slices).to_contain_text(["surprisal (oracle): ", "surprisal: "])
        left, right = (each.bounding_box() for each in slices.all())
        assert left["y"] == right["y"] and left["x"] < right["x"]
        open_page(language_report, link)


def test_words_so_far_stop_before_the_token(open_page, language_report):
    page = open_page(language_report)
    word = page.get_by_role("button", name="child,").first
    word.click()
    read = page.locator(".slice tr:has-text('continues') td:last-child").all_text_contents()
    assert read == ["c", "chi"]


def test_markup_in_a_sentence_stays_text(open_page, report):
    page = open_page(report)
    choose(page, category="<i>odd</i>", search="script")
    expect(page.locator("article h3")).to_have_text(HOSTILE)
    assert page.evaluate("window.hacked") is None and not page.locator("article img, th i").count()
