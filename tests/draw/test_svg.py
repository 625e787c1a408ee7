import itertools
from xml.etree import ElementTree

import pytest
from delphin.codecs import simpledmrs
from hypothesis import given
from hypothesis import strategies as st

import semgraft
from semgraft import Edge, Graph, Node, datasets
from semgraft.draw.figure import PAGE_WIDTH, Arrow, Caption, figure
from semgraft.draw.layout import lay_out, on_question_word
from semgraft.formats import mrs, profiles
from semgraft.formats.logical import cogs
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_notebook_shows_words_labels_and_roles():
    shown = texts(semgraft.parse("The cat slept.", "slog")._repr_svg_())
    assert {"The", "cat", "* cat", "slept", "sleep", "agent"} <= set(shown)


def test_a_long_question_has_crossing_arcs_and_a_plain_sentence_has_none():
    arcs = lay_out(semgraft.parse("What did Emma say that the cat found?", "slog")).arcs
    assert not any(
        arc.crossing for arc in lay_out(semgraft.parse("A cat ate the cake.", "slog")).arcs
    )
    graph = Graph(
        "a b c d",
        tuple(Node(n, "", ((2 * n, 2 * n + 1),)) for n in range(4)),
        (Edge(0, 2), Edge(3, 1), Edge(0, 3)),
        kind="tree",
    )
    assert [arc.crossing for arc in lay_out(graph).arcs] == [True, True, False]
    assert [arc.label for arc in arcs if arc.crossing] == ["theme"]


@given(st.integers(0, 10**6))
def test_arcs_on_one_level_never_overlap(seed):
    for a, b in itertools.combinations(lay_out(free_graph(seed)).arcs, 2):
        assert a.level != b.level or max(a[:2]) <= min(b[:2]) or max(b[:2]) <= min(a[:2])


def test_markup_stays_text():
    graph = Graph("<b>&", (Node(0, "<script>", ((0, 4),)),), (Edge(0, 0, '"</text>'),), (0,))
    assert {"<b>&", "<script>", '"</text>'} <= set(texts(graph.svg()))


def test_graphs_of_every_framework_draw_whole(real_data):
    for graph in datasets.load(real_data / "mrp/lpps.mrp.gz")[::7]:
        assert {n.label for n in graph.nodes if n.label} <= set(texts(graph.svg()))


def test_the_command_draws_a_sentence_or_a_row(cli):
    assert "sleep" in texts(cli("draw", "A cat slept.", "--model", "slog").out)
    assert (
        cli("draw", "--data", "demo:dev", "--row", 2).out.strip()
        == datasets.load("demo:dev")[1].svg()
    )
    assert cli("draw", "--data", "demo:dev", "--row", 301).status == 2
    assert cli("draw", "--data", "demo:dev", "--row", 10**20).status == 2


@pytest.mark.parametrize(
    ("sentence", "form", "column"),
    [
        ("Who saw the imp who ran ?", "see.agent(x_1,?) AND see.theme(x_1,x_3) AND imp(x_3)", 0),
        ("The imp who ran ate what ?", "imp(x_1) AND eat.agent(x_4,x_1) AND eat.theme(x_4,?)", 5),
        ("Wer schlief ?", "schlafen.agent(x_1,?)", 0),
    ],
)
def test_gold_is_drawn_with_its_question_mark_on_the_word_that_asks(sentence, form, column):
    gold = cogs.read_form(form, sentence)
    columns = lay_out(gold).columns
    assert [each.label for each in columns].index("?") == column and columns[-1][:2] == ("?", "")
    assert same_form(gold, on_question_word(gold))


def test_a_right_parse_of_a_question_looks_like_gold_and_crosses_like_it():
    parse = semgraft.parse("What did Emma say that the cat found?", "slog")
    gold = cogs.read_form(parse.to("cogs"), parse.text)
    assert lay_out(gold).columns == lay_out(parse).columns
    assert sorted(lay_out(gold).arcs) == sorted(lay_out(parse).arcs)
    assert semgraft.check([gold]).crossing == 1


@pytest.fixture(scope="module")
def english(real_data):
    story = profiles.read(real_data / "eds/profiles/sh-spec", "dmrs")
    return [*itertools.islice(story, 30), *itertools.islice(datasets.stream("ewt:dev"), 30)]


def test_real_sentences_fit_the_page_with_each_word_once(english):
    for graph in english:
        drawn = figure(graph)
        words = [s.text for s in drawn.shapes if isinstance(s, Caption) and s.size == 14]
        assert drawn.width <= PAGE_WIDTH and "".join(words) == "".join(graph.text.split())


def test_no_caption_covers_another(english):
    for graph in english:
        captions = [shape for shape in figure(graph).shapes if isinstance(shape, Caption)]
        boxes = [(c.x - c.width / 2 * c.centred, c.width, c.y) for c in captions]
        for (x, width, y), (x2, width2, y2) in itertools.combinations(boxes, 2):
            assert abs(y - y2) >= 11 or x + width <= x2 + 1 or x2 + width2 <= x + 1


def test_a_dmrs_shows_its_properties_and_scope():
    written = (
        'dmrs { [<0:11> "he was dozy" top=2] 3 [pronoun_q<0:2>]; 1 [pron<0:2> x PERS=3 NUM=sg]; '
        "2 [_dozy_a_1<7:11> e TENSE=past PROG=- PERF=+]; 3:RSTR/H -> 1; 2:ARG1/NEQ -> 1; }"
    )
    columns, arcs, _ = lay_out(mrs.from_delphin(simpledmrs.decode(written)))
    assert columns == [
        ("he", "pron", "3 sg", 2),
        ("", "pronoun_q", "", 0),
        ("was", "", "", 1),
        ("dozy", "_dozy_a_1", "past perf", 1),
    ]
    assert [(arc.label, arc.scope) for arc in arcs] == [("RSTR/H", True), ("ARG1/NEQ", False)]


def test_deep_centre_embedding_is_drawn_in_unbroken_arcs_that_never_cross():
    nodes = tuple(Node(n, "word") for n in range(60))
    edges = [Edge(59 - n, n, "nsubj") for n in range(30)] + [Edge(n, 58 - n) for n in range(29)]
    drawn = figure(Graph("", nodes, tuple(edges), (59,), kind="tree"))
    arrows = [shape.points[1:3] for shape in drawn.shapes if isinstance(shape, Arrow)]
    tracks = sorted((x, *sorted((start, end))) for (x, start), (_, end) in arrows)
    assert drawn.width <= PAGE_WIDTH and len(tracks) == 59
    for (x, top, bottom), (inner, start, end) in itertools.pairwise(tracks):
        assert inner - x > 6 and top < start < end < bottom


AWKWARD = Graph(
    'a"\\ $_%#}',
    (Node(0, 'a"\\', ((0, 3),)), Node(1, "$_%#}&lt;", ((4, 9),))),
    (Edge(0, 1, "\\input{x}"),),
    (0,),
    id='my "id"',
)


def test_dot_keeps_text_as_text():
    assert AWKWARD.to("dot").splitlines()[4:] == [
        r'  0 [label="a\"\\", penwidth=2.5];',
        '  1 [label="$_%#}&amp;lt;"];',
        r'  0 -> 1 [label="\\input{x}"];',
        "}",
    ]


def test_tikz_is_the_svgs_picture_with_text_as_text():
    written = AWKWARD.to("tikz")
    assert written.count(r"\node") == len(texts(AWKWARD.svg())) and written.count(r"\draw") == 1
    assert r"{\textbackslash{}input\{x\}};" in written and r"{\$\_\%\#\}};" in written
