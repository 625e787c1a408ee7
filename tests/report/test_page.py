"""The report's tables and charts, and the kinds of run that it takes in."""

import base64
import re
import shutil
import statistics
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import semgraft
from semgraft import datasets
from semgraft.report import write_report
from semgraft.report.browser import words
from tests.helpers import write_rows
from tests.lm.support import corpus, save_tiny_model, write_corpus
from tests.report.support import choose, sentences

NEURAL = Path(__file__).parent.parent / "parsers/neural/stored/v1"


def test_scores_are_shown_and_depths_are_counted_within_a_category(open_page, report):
    page = open_page(report)
    scores = semgraft.evaluate(report.parent / "dear", report.parent / "gold.tsv")
    expect(page.locator("#runs tr").nth(1)).to_contain_text(f"{scores.accuracy:.2f}")
    expect(page.locator(".categories tr")).to_have_count(len(scores.categories) + 2)
    figures = page.locator(".depths").all()
    assert len(figures) > 1
    for figure in figures:
        depths = scores.categories[figure.locator("figcaption").inner_text()].depths
        rows = [row.locator("> *").all_text_contents()[:3] for row in figure.locator("tr").all()]
        assert rows[1:] == [[str(d), str(s.total), f"{s.accuracy:.1f}"] for d, s in depths.items()]


def test_a_run_has_one_colour_in_every_chart(open_page, report):
    page, colours = open_page(report), {}
    for figure in page.locator("figure").all():
        svg = base64.b64decode(figure.locator("img").get_attribute("src").partition(",")[2])
        drawn = dict.fromkeys(re.findall(r"stroke: (#\w+); stroke-width: 1.5", svg.decode()))
        for key, colour in zip(figure.locator(".key li").all(), drawn, strict=True):
            assert colour in key.locator(".glyph").get_attribute("style")
            colours.setdefault(key.inner_text(), set()).add(colour)
    assert [len(own) for own in colours.values()] == [1, 1, 1]


def test_the_page_fits_a_phone(open_page, report):
    page = open_page(report, width=375)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    scales = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
    assert scales and min(scales) > 0.9


def test_seeds_outside_systems_and_runs_with_no_score(open_page, report, tmp_path, cli):
    (tmp_path / "grid.toml").write_text(
        "kind = 'grammar'\nname = '<b>mine</b>'\ntrain = 'demo:dev'\nlimit = 20\nseed = [0, 1]\n"
        "evaluate = 'demo:dev'"
    )
    (row,) = semgraft.experiments.sweep.sweep(tmp_path / "grid.toml", tmp_path / "out").rows
    gold = datasets.load("demo:dev")
    forms = [graph.to("cogs") if at % 4 else "" for at, graph in enumerate(gold)]
    (tmp_path / "theirs.txt").write_text("\n".join(forms))
    semgraft.train("grammar", gold[:20], out=tmp_path / "bare")
    shutil.copytree(tmp_path / "bare", tmp_path / "cut")
    (tmp_path / "cut/model.json").unlink()
    folders = [tmp_path / name for name in ("out", "bare", "cut")]
    outside = "--predictions", f"Theirs={tmp_path / 'theirs.txt'}"
    status, _, err = cli("report", *folders, *outside, "--out", tmp_path / "r.html")
    assert status == 0 and err.count("is not evaluated") == 2
    page = open_page(tmp_path / "r.html")
    spread = f"{statistics.mean(row.values):.2f} ± {statistics.stdev(row.values):.2f}"
    shown = [f"<b>mine</b>.*{spread}", "bare.*not eval", "cut.*not eval", "Theirs.*75.00.* for 75,"]
    expect(page.locator("#runs tr:has(td)")).to_contain_text([re.compile(s, re.S) for s in shown])
    choose(page, run="Theirs on demo:dev", error="missing")
    assert sentences(page) == [graph.text for graph in gold[:40:4]]
    assert page.locator("#run option").count() == 3 and not page.locator("b").count()


def test_a_refusal_gives_its_reason(open_page, report, tmp_path):
    first, second, *_ = datasets.load("demo:dev")
    write_rows(tmp_path / "gold.tsv", [replace(first, text=first.text + " and" * 700), second])
    write_report(report.parent / "grammar", tmp_path / "r.html", tmp_path / "gold.tsv")
    page = open_page(tmp_path / "r.html")
    expect(page.locator("article").first).to_contain_text(re.compile("refused: .* past the limit"))


@pytest.mark.parametrize(
    ("data", "shown"), [("trees.conllu", "✗ dep"), ("graphs.mrp", "✗ dep 0.25")]
)
def test_trees_and_graphs_are_drawn_with_their_confidence(open_page, tmp_path, data, shown):
    first, *others = datasets.load(NEURAL / data)
    unsure = replace(first.edges[0], label="dep", attributes=(("confidence", 0.25),))
    first, theirs = replace(first, edges=(unsure, *first.edges[1:])), tmp_path / data
    theirs.write_text("".join(semgraft.convert([first, *others], theirs.suffix[1:])), "utf-8")
    write_report([], tmp_path / "r.html", NEURAL / data, predictions={"theirs": theirs})
    page, scores = open_page(tmp_path / "r.html"), semgraft.score(NEURAL / data, theirs)
    expect(page.locator("#runs")).to_contain_text(f"{scores.f1:.2f}")
    expect(page.locator("svg[aria-label^=predicted] .arc.wrong text")).to_contain_text([shown])


@pytest.mark.parametrize(
    ("gold", "theirs"),
    [("answer(city(all))", "answer(river(all))"), ("I_WALK city I_JUMP", "I_WALK river I_JUMP")],
)
def test_terms_and_strings_are_written_out_with_what_differs(open_page, tmp_path, gold, theirs):
    for name, form in (("gold.tsv", gold), ("theirs.tsv", theirs)):
        (tmp_path / name).write_text(f"name the cities\t{form}\n")
    predictions = {"theirs": tmp_path / "theirs.tsv"}
    write_report([], tmp_path / "r.html", tmp_path / "gold.tsv", predictions=predictions)
    page = open_page(tmp_path / "r.html")
    expect(page.locator(".symbols")).to_have_text([gold, theirs])
    expect(page.locator(".symbols .wrong")).to_have_text(["city", "river"])


def test_a_language_models_example_is_read_in_words(open_page, tmp_path, cli):
    write_corpus(tmp_path / "graphs.mrp", corpus(40, 0))
    (tmp_path / "grid.toml").write_text(
        f"kind = 'lm'\nlm = '{save_tiny_model(tmp_path / 'tiny')}'\nslices = ['binary', 'none']\n"
        "train = 'graphs.mrp'\ndev = 'graphs.mrp'\nepochs = 1"
    )
    status, out, _ = cli("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert status == 0 and out.count("| oracle perplexity |") == out.count("| perplexity |") == 1
    assert cli("report", tmp_path / "out", "--out", tmp_path / "lm.html").status == 0
    page = open_page(tmp_path / "lm.html")
    expect(page.locator("#runs")).to_contain_text("oracle perplexity")
    expect(page.locator("#oracle")).to_contain_text("cannot be compared")
    expect(page.locator("#word-key")).to_be_visible()
    article = page.locator("article").first
    tokens = article.locator(".token")
    assert tokens.all_text_contents() == sentences(page)[0].split()
    assert page.locator(".token[tabindex='0']").count() == 10
    tokens.first.press("ArrowRight")
    expect(tokens.nth(1)).to_be_focused()
    expect(article.locator(".slice")).to_contain_text("surprisal (oracle)")
    tokens.nth(1).press("End")
    expect(article.locator(".slice th").first).to_have_text("relative")
    assert all(article.locator(".slice td").all_text_contents())


def test_judgements_are_shown_by_phenomenon(open_page, tmp_path):
    write_corpus(tmp_path / "graphs.mrp", corpus(20, 0))
    pairs = ["good,bad", "The cat sleeps.,The cat sleep.", "Dogs bark.,Dogs barks."]
    (tmp_path / "pairs.csv").write_text("\n".join(pairs))
    (tmp_path / "grid.toml").write_text(
        f"kind = 'lm'\nlm = '{save_tiny_model(tmp_path / 'tiny')}'\nepochs = 1\n"
        "train = 'graphs.mrp'\ndev = 'graphs.mrp'\nevaluate = ['graphs.mrp', 'judge:pairs.csv']"
    )
    assert not semgraft.sweep(tmp_path / "grid.toml", tmp_path / "out").failures
    (model,) = (tmp_path / "out/runs").iterdir()
    ((name, part),) = semgraft.lm.judge(model, tmp_path / "pairs.csv").parts.items()
    assert f",{name},{part.accuracy}," in (tmp_path / "out/categories.csv").read_text()
    write_report(tmp_path / "out", tmp_path / "r.html")
    shown = "{:.1f} [{:.1f}, {:.1f}]".format(part.accuracy, *part.interval)
    expect(open_page(tmp_path / "r.html").locator(".parts td")).to_have_text(shown)


@pytest.mark.parametrize(
    "tokens",
    [
        ["Big", "Ġmod", "els", "ĠâĢ", "ľ", "go"],
        ["▁Big", "▁mod", "els", "▁", "<0xE2>", "<0x80>", "<0x9C>", "go"],
    ],
)
def test_tokens_are_shown_as_they_were_written(tokens):
    relative = {"slot": "parent2", "label": "ARG1", "tokens": [1, 2]}
    scored = [{"token": token, "surprisal": 1.0, "slice": [relative]} for token in tokens[3:]]
    start = [{"token": token, "surprisal": 1.0, "slice": []} for token in tokens[:3]]
    found = words("Big models “go", start + scored)
    assert [word["text"].strip() for word in found] == ["Big", "models", "“go"]
    assert found[2]["tokens"][-1] == ["go", 1.0, [["another parent", "ARG1", [1]]]]


@pytest.mark.parametrize("name", ["gold.tsv", "dear/model.json", "dear"])
def test_a_report_never_replaces_another_kind_of_file(report, cli, name):
    def contents():
        return {path: path.read_bytes() for path in report.parent.rglob("*") if path.is_file()}

    before = contents()
    status, _, err = cli("report", report.parent / "grammar", "--out", report.parent / name)
    assert status == 2 and name in err and contents() == before
