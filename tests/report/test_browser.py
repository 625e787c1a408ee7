"""Finding, reading and linking to examples."""

import re

import pytest
from playwright.sync_api import expect

import semgraft
from semgraft import datasets
from tests.report.support import DEAR, GRAMMAR, HOSTILE, LEAR, choose, in_view, sentences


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


def test_another_run_shows_the_same_sentence_alone_or_beside(open_page, report):
    page = open_page(report)
    choose(page, category="long_question", error="any error")
    page.click("#next")
    expect(page.locator("#count")).to_contain_text("11–")
    read = page.locator("article").nth(2)
    read.evaluate("article => article.scrollIntoView()")
    sentence = read.locator("h3").text_content()
    choose(page, run=GRAMMAR)
    assert sentences(page)[0] == sentence and page.input_value("#category") == "long_question"
    choose(page, beside=DEAR)
    sides = page.locator("article").first.locator(".side")
    expect(sides).to_contain_text(["gold", GRAMMAR, DEAR])
    assert sentences(page)[0] == sentence and in_view(page.locator("article h3").first)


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


def test_in_a_narrow_window_the_wrong_arc_and_each_step_are_in_view(open_page, report):
    page = open_page(report, f"#run={DEAR}&category=deep&outcome=structure", width=375)
    frames = page.locator(".pictures")
    assert any(frames.evaluate_all("frames => frames.map(frame => frame.scrollLeft)"))
    for frame in frames.all():
        frame.evaluate("frame => frame.scrollIntoView()")
        assert in_view(frame.locator(".arc.wrong .tip").first) and frame.locator("svg").count() == 2
    article = page.locator("article").first
    article.locator("input").scroll_into_view_if_needed()
    for step in range(1, 6):
        article.locator("input").fill(str(step))
        assert any(map(in_view, article.locator(".word.active").all()))


def test_markup_in_a_sentence_stays_text(open_page, report):
    page = open_page(report)
    choose(page, category="<i>odd</i>", search="script")
    expect(page.locator("article h3")).to_have_text(HOSTILE)
    assert page.evaluate("window.hacked") is None and not page.locator("article img, th i").count()
