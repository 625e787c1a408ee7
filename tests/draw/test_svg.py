import itertools
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import semgraft
from semgraft import Edge, Graph, Node, datasets
from semgraft.draw.layout import lay_out
from semgraft.formats.logical import cogs
from semgraft.formats.logical.questions import on_question_word
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_notebook_shows_words_labels_and_roles():
    shown = texts(semgraft.parse("The cat slept.")._repr_svg_())
    assert {"The", "cat", "* cat", "slept", "sleep", "agent"} <= set(shown)


def test_a_long_question_has_crossing_arcs_and_a_plain_sentence_has_none():
    arcs = lay_out(semgraft.parse("What did Emma say that the cat found?")).arcs
    assert not any(arc.crossing for arc in lay_out(semgraft.parse("A cat ate the cake.")).arcs)
    graph = Graph(
        "a b c d",
        tuple(Node(n, "", ((2 * n, 2 * n + 1),)) for n in range(4)),
        (Edge(0, 2), Edge(3, 1), Edge(0, 3)),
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
    assert "sleep" in texts(cli("draw", "A cat slept.").out)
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
    assert [label for _, label in columns].index("?") == column and columns[-1] == ("?", "")
    assert same_form(gold, on_question_word(gold))


def test_a_right_parse_of_a_question_looks_like_gold_and_crosses_like_it():
    parse = semgraft.parse("What did Emma say that the cat found?")
    gold = cogs.read_form(parse.to("cogs"), parse.text)
    assert lay_out(gold).columns == lay_out(parse).columns
    assert sorted(lay_out(gold).arcs) == sorted(lay_out(parse).arcs)
    assert semgraft.check([gold]).crossing == 1


def test_a_long_anchor_shows_its_first_and_last_word():
    text = "The cat that ate the cake sleeps"
    assert "The … sleeps" in texts(Graph(text, (Node(0, "x", ((0, len(text)),)),)).svg())
