"""The report's tables and charts, and the kinds of run that it takes in."""

import base64
import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

import semgraft
from semgraft import datasets
from semgraft.formats import mrs
from semgraft.report import write_report
from semgraft.report.browser import words
from semgraft.report.pictures import alike
from tests.experiments.test_stored import STORED
from tests.helpers import write_rows
from tests.report.support import choose, clashes, sentences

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
    lines = """cells => cells.flatMap(cell => [...cell.childNodes].filter(node => node.data?.trim())
        .map(node => { const range = new Range(); range.selectNode(node);
                       return new Set([...range.getClientRects()].map(box => box.y)).size; }))"""
    assert set(page.locator("th[scope=row]").evaluate_all(lines)) == {1}


def test_seeds_outside_systems_and_runs_with_no_score(open_page, tmp_path, cli):
    out = shutil.copytree(STORED / "finished", tmp_path / "out")
    (out / "sweep.json").write_text(
        (out / "sweep.json").read_text().replace('"dear"', '"<b>a</b>"')
    )
    # The second seed of DEAR, which gets nothing right, is given the grammar's answers.
    (grammar,), (_, second) = (sorted(out.glob(f"runs/{kind}*")) for kind in ("grammar", "dear"))
    shutil.copytree(grammar / "evaluations", second / "evaluations", dirs_exist_ok=True)
    shutil.rmtree(grammar)
    semgraft.train("grammar", datasets.load("demo:dev")[:20], out=tmp_path / "bare")
    gold = datasets.load("demo:gen")
    forms = [graph.to("cogs") if at % 4 else "" for at, graph in enumerate(gold)]
    (tmp_path / "theirs.txt").write_text("\n".join(forms))
    flags = "--predictions", f"Theirs={tmp_path / 'theirs.txt'}", "--out", tmp_path / "r.html"
    status, _, err = cli("report", out, tmp_path / "bare", *flags)
    assert status == 0 and err.count("is not evaluated") == 2
    page = open_page(tmp_path / "r.html")
    shown = ["grammar.*failed.*logs/", "<b>a</b>.*37.50 ± 53.03", "bare.*not eval", "Theirs.*75.00"]
    expect(page.locator("#runs tr:has(td)")).to_contain_text([re.compile(s, re.S) for s in shown])
    figure = page.locator(".depths", has_text="deep_complements").first
    assert figure.locator("td:last-child").all_text_contents() == ["50.0 ± 70.7"] * 3
    svg = base64.b64decode(figure.locator("img").get_attribute("src").partition(",")[2]).decode()
    bars = re.findall(r'M (\S+) (\S+)\s+L \1 (\S+)\s+"[^>]*stroke-width: 0.8"', svg)
    assert sum(abs(float(top) - float(bottom)) > 100 for _, top, bottom in bars) == 3
    choose(page, run="Theirs on demo:gen", error="missing")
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


def test_trees_are_scored_by_depth(open_page, tmp_path):
    def chain(length, wrong):
        rows = (
            f"{n}\tw{n}\t_\t_\t_\t_\t{n - 1}\t{'dep' if n == wrong else 'obj'}\t_\t_\n"
            for n in range(1, length + 1)
        )
        return "".join(rows) + "\n"

    for name, wrong in (("gold", 0), ("theirs", 4)):
        (tmp_path / name).write_text("".join(chain(length, wrong) for length in (2, 2, 4, 5)))
    write_report([], tmp_path / "r.html", tmp_path / "gold", predictions={"a": tmp_path / "theirs"})
    page = open_page(tmp_path / "r.html")
    shown = {
        figure.locator("figcaption").inner_text(): figure.locator("td").all_text_contents()
        for figure in page.locator(".depths").all()
    }
    assert shown == {
        "LAS": ["2", "100.0", "1", "75.0", "1", "80.0"],
        "sentences wholly right": ["2", "100.0", "1", "0.0", "1", "0.0"],
    }
    assert page.locator("#key > :visible").count() == 3 and not page.locator(".categories").count()
    assert not page.locator("#beside:visible, #category:visible").count()


def test_long_english_shows_properties_and_scope_and_fits_the_page(open_page, real_data, tmp_path):
    profile = real_data / "eds/profiles/ws212"
    long = next(g for g in datasets.stream(profile) if len(g.text.split()) >= 40 and g.nodes)
    scoped = mrs.from_delphin(mrs.to_mrs(long), long.text)
    (tmp_path / "gold").write_text(scoped.to("dmrs"))
    (tmp_path / "theirs").write_text(scoped.to("dmrs").replace("TENSE=pres", "TENSE=fut", 1))
    write_report([], tmp_path / "r.html", tmp_path / "gold", predictions={"a": tmp_path / "theirs"})
    page = open_page(tmp_path / "r.html")
    gold, theirs = page.locator("article svg").all()
    assert "".join(gold.locator(".word").all_text_contents()) == "".join(long.text.split())
    assert gold.locator(".scope").count() == sum(e.get("post")[0] == "H" for e in scoped.edges) > 5
    expect(page.locator("svg .wrong")).to_contain_text(["✗ pres", "✗ fut"])
    assert clashes(gold) == [] and gold.bounding_box()["y"] == theirs.bounding_box()["y"]
    assert not any(
        page.locator(".frame").evaluate_all("all => all.map(f => f.scrollWidth > f.clientWidth)")
    )
    expect(page.locator("#key")).to_contain_text("take scope", use_inner_text=True)
    # A profile's EDS is shown with its scope beside a DMRS, and a DMRS without it beside an EDS.
    assert [graph.edges for graph in alike(long, scoped)] == [scoped.edges] * 2
    assert [graph.edges for graph in alike(scoped, long)] == [long.edges] * 2


def test_a_word_stands_beside_itself_however_the_words_before_are_cut(open_page, tmp_path):
    shared = [("udef_q", (5, 8)), ("compound", (5, 8)), ("_go_v_1", (9, 13))]
    sides = {
        "gold": [("named", (0, 4)), *shared],
        "theirs": [("named", (0, 2)), ("named", (2, 4)), *shared[::-1]],
    }
    for name, parts in sides.items():
        nodes = (semgraft.Node(at, label, (span,)) for at, (label, span) in enumerate(parts))
        (tmp_path / name).write_text(semgraft.Graph("G.M. Box goes", (*nodes,), id="1").to("mrp"))
    write_report([], tmp_path / "r.html", tmp_path / "gold", predictions={"a": tmp_path / "theirs"})
    last = "all => all.slice(-3).map(label => [label.textContent, Math.round(label.getBBox().x)])"
    pictures = open_page(tmp_path / "r.html").locator("article svg").all()
    gold, theirs = (picture.locator(".label").evaluate_all(last) for picture in pictures)
    assert gold == theirs and gold[-1][0] == "_go_v_1"


def test_no_arc_of_a_deep_form_runs_through_a_label(open_page, tmp_path):
    rows = []
    for depth in (2, 12):
        nouns, verbs = (
            [1 + 3 * n for n in range(depth + 1)],
            range(4 * depth + 1, 3 * depth + 1, -1),
        )
        conjuncts = [f"cat ( x _ {noun} )" for noun in nouns]
        for noun, inner, verb in zip(nouns, nouns[1:], verbs, strict=False):
            conjuncts += [f"cat . nmod ( x _ {noun} , x _ {verb} )"]
            conjuncts += [
                f"see . {r} ( x _ {verb} , x _ {n} )"
                for r, n in (("theme", noun), ("agent", inner))
            ]
        rows += [f"a cat {'that a cat ' * depth}{'saw ' * depth}.\t{' AND '.join(conjuncts)}\n"]
    (gold := tmp_path / "gold.tsv").write_text("".join(rows))
    write_report([], tmp_path / "r.html", gold, predictions={"a": gold})
    page = open_page(tmp_path / "r.html")
    shallow, deep = page.locator("svg[aria-label=gold]").all()
    assert clashes(shallow) == clashes(deep) == []
    assert deep.locator(".arc").count() == 36 and deep.bounding_box()["width"] < 600
    deep.locator(".arc text").first.hover()
    assert deep.locator(".word.followed").all_text_contents() == ["cat", "saw"]


def test_the_benchs_results_are_shown_by_part_and_oracles_are_marked(open_page, language_report):
    page = open_page(language_report)
    expect(page.locator("#runs th", has_text="binary")).to_contain_text("(oracle)")
    expect(page.locator("#oracle")).to_contain_text("cannot be compared")
    expect(page.locator("#key > :visible").last).to_contain_text("shaded by its surprisal")
    judged, read = page.locator(".parts").all()
    expect(judged.locator("tr").nth(1)).to_have_text("pairs100.0 [34.2, 100.0]")
    expect(read.locator("tr").nth(1)).to_have_text("surprisal-0.0626 [-0.1665, 0.0414]")
    assert not page.locator("#error:visible, .depths").count()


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
    assert found[2]["tokens"][-1] == ["go", 1.0, [["another parent", "ARG1", [1], "models"]]]


@pytest.mark.parametrize("name", ["gold.tsv", "dear/model.json", "dear"])
def test_a_report_never_replaces_another_kind_of_file(report, cli, name):
    def contents():
        return {path: path.read_bytes() for path in report.parent.rglob("*") if path.is_file()}

    before = contents()
    status, _, err = cli("report", report.parent / "grammar", "--out", report.parent / name)
    assert status == 2 and name in err and contents() == before
