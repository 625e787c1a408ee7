"""The report, in real Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import semgraft
from semgraft import datasets
from semgraft.cli import run
from semgraft.formats.logical import cogs
from tests.helpers import write_rows
from tests.lm.support import corpus, save_tiny_model, write_corpus

HOSTILE = "=1+1 </script><img/src=x/onerror=window.hacked=1> Emma slept ."


@pytest.fixture(scope="module")
def open_page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        # No name resolves, so the browser itself reaches for no host either.
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        problems = []

        def opened(path):
            page = browser.new_context(offline=True).new_page()
            page.on("pageerror", problems.append)
            page.on(
                "request",
                lambda r: r.url.startswith(("file:", "data:", "blob:")) or problems.append(r.url),
            )
            page.goto(path.as_uri())
            expect(page.locator("#count")).to_contain_text(" of ")
            return page

        yield opened
        assert not problems


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    hostile = cogs.read_form("sleep.agent(x_3,Emma)", HOSTILE).with_meta(category="<i>odd</i>")
    write_rows(folder / "gold.tsv", [*datasets.load("demo:gen"), hostile])
    semgraft.train("grammar", "demo:dev", out=folder / "grammar")
    for kind in ("dear", "lear"):
        semgraft.train(kind, "demo:dev", out=folder / kind, size=16, epochs=2)
    models = [str(folder / kind) for kind in ("dear", "grammar", "lear")]
    assert (
        run(
            ["report", *models, "--data", str(folder / "gold.tsv"), "--out", str(folder / "r.html")]
        )
        == 0
    )
    return folder / "r.html"


def test_scores_and_charts_are_shown(open_page, report):
    page, scores = (
        open_page(report),
        semgraft.evaluate(report.parent / "dear", report.parent / "gold.tsv"),
    )
    expect(page.locator("#runs tr").nth(1)).to_contain_text(f"{scores.accuracy:.2f}")
    expect(page.locator(".categories tr")).to_have_count(len(scores.categories) + 2)
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 2
    )


def test_filters_agree_with_the_scores_and_wrong_arcs_are_marked(open_page, report):
    page, scores = (
        open_page(report),
        semgraft.evaluate(report.parent / "dear", report.parent / "gold.tsv"),
    )
    page.select_option("#category", "long_question")
    page.select_option("#error", "structure")
    wrong = scores.categories["long_question"].errors["structure"]
    expect(page.locator("#count")).to_have_text(f"1–10 of {wrong}")
    assert all(article.locator(".arc.wrong").count() for article in page.locator("article").all())
    page.click("#next")
    expect(page.locator("#count")).to_have_text(f"11–20 of {wrong}")
    page.select_option("#run", index=1)
    expect(page.locator("#count")).not_to_have_text("loading")
    page.select_option("#error", "correct")
    assert page.locator("article").count() == 10 and not page.locator(".arc.wrong").count()
    assert page.locator(".arc.crossing").count() >= 10


@pytest.mark.parametrize(("number", "caption"), [(0, "takes"), (1, "takes"), (2, "merge")])
def test_a_derivation_can_be_stepped_through(open_page, report, number, caption):
    page = open_page(report)
    page.select_option("#run", index=number)
    expect(page.locator("#count")).to_contain_text(" of ")
    article = page.locator("article").first
    arcs, slider = article.locator("svg").last.locator(".arc:not(.later)"), article.locator("input")
    total = arcs.count()
    slider.fill("0")
    assert arcs.count() == 0 < total
    slider.fill("1")
    expect(article.locator(".caption")).to_contain_text(caption)
    slider.fill(slider.get_attribute("max"))
    assert arcs.count() == total


def test_markup_in_a_sentence_stays_text(open_page, report):
    page = open_page(report)
    page.select_option("#category", "<i>odd</i>")
    expect(page.locator("article h3")).to_have_text(HOSTILE)
    assert page.evaluate("window.hacked") is None and not page.locator("article img, td i").count()


def test_a_language_model_sweep_is_marked_oracle_and_shows_a_tokens_slice(open_page, tmp_path, cli):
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
    article = page.locator("article").first
    article.locator(".token").nth(-2).click()
    expect(article.locator(".slice")).to_contain_text("surprisal (oracle)")
    assert article.locator(".slice tr").count()


@pytest.mark.parametrize("name", ["gold.tsv", "dear/model.json", "dear"])
def test_a_report_never_replaces_another_kind_of_file(report, cli, name):
    def contents():
        return {path: path.read_bytes() for path in report.parent.rglob("*") if path.is_file()}

    before = contents()
    status, _, err = cli("report", report.parent / "grammar", "--out", report.parent / name)
    assert status == 2 and name in err and contents() == before
