"""What Python programs pass as data, and strings as graphs."""

import io

import pytest

from semgraft import InputError, convert
from semgraft.datasets import load, loads
from semgraft.scoring.equality import same_form
from tests.parsers.neural.support import corpus, eds, tree

TREES = corpus(tree, 3, 0)
TEXT = "".join(graph.to("conllu") for graph in TREES)


class Frame(list):
    columns = ("sentence", "form")


@pytest.mark.parametrize(
    "data",
    [Frame(), {"a": 1}, b"a.tsv", 7, None, ["A cat slept."], [TREES[0], object()], TEXT * 9],
    ids=range(8),
)
def test_what_holds_no_graphs_is_refused(data):
    with pytest.raises(InputError, match=r"datasets\.loads"):
        load(data)


def test_an_open_file_is_read():
    assert load(io.StringIO(TEXT)) == load(io.BytesIO(TEXT.encode("utf-16"))) == loads(TEXT)


@pytest.mark.parametrize("joint", ["", "\n"])
@pytest.mark.parametrize("name", ["conllu", "sdp", "mrp", "penman"])
def test_joined_graphs_read_back_as_many(name, joint):
    written = [graph.to(name) for graph in TREES]
    assert [graph.to(name) for graph in loads(joint.join(written))] == written


@pytest.mark.parametrize("name", ["cogs", "varfree", "recogs"])
def test_a_form_is_read_back_without_its_sentence(name):
    for gold in load("demo:dev")[:60]:
        [graph] = loads(gold.to(name))
        assert graph.text == "" and graph.to("varfree") == gold.to("varfree")
        assert name == "recogs" or graph.to(name) == gold.to(name)
        assert name != "cogs" or same_form(gold, graph)


@pytest.mark.parametrize(
    ("form", "name"), [("answer(town(new wales, _))", "term"), ("A , A", "string")]
)
def test_terms_and_strings_are_read_back(form, name):
    assert [graph.to(name) for graph in loads(form, name)] == [form]


def test_a_graph_that_is_no_tree_comes_back_from_conllu():
    [gold] = loads("A cat slept .\tcat ( x _ 1 ) AND sleep . agent ( x _ 2 , x _ 1 )")
    assert [edge.label for edge in loads(gold.to("conllu"))[0].edges] == ["agent"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) WHERE { ?x0 a ns:film.actor . ?x0 ns:film M1 }",
        "SELECT DISTINCT ?x0 WHERE { ?x0 ns:sibling M0 . FILTER ( ?x0 != M0 ) }",
        "SELECT name FROM town WHERE size IN (SELECT max(size) FROM town)",
        "SELECT count(*)",
        "count(x) FROM town",
    ],
)
def test_a_query_is_a_string(query):
    [graph] = loads(f"Is there one ?\t{query}")
    assert (graph.kind, graph.to("string")) == ("string", query)


@pytest.mark.parametrize("through", ["eds", "mrp", "penman"])
def test_links_to_tokens_and_charts_survive(through):
    text = "{e2:\n e2:_bark_v_1<2>[ARG1 x4]\n x4:_dog_n_1<0 1>[]\n x5:a<0#1>[]\n x6:b<@7>[]\n}"
    written = loads(loads(text)[0].to(through))[0].to("eds")
    assert all(link in written for link in ("_1<2>", "<0 1>", "<0#1>", "<@7>"))


@pytest.mark.parametrize(
    ("text", "to", "said"),
    [
        ('# ::snt a b c\n(x / y :lnk "<0:1>" :lnk "<4:5>")', "eds", "gaps between"),
        ('# ::snt a.\n(x / y :lnk "<0:1>")', "sdp", "own spacing"),
        ('# ::snt a b\n(x / y~e.0 :op1 "b"~e.1)', "mrp", "roles and constants"),
        ('{"nodes": [{"id": 0, "anchorings": []}]}', "penman", "edges and properties"),
    ],
)
def test_a_conversion_says_what_it_drops_of_anchors(caplog, text, to, said):
    list(convert([*loads("# ::snt a\n(x / y~e.0)"), *corpus(eds, 1, 0)], "mrp"))
    assert not caplog.text
    list(convert(io.StringIO(f"{text}\n\n{text}"), to))
    assert caplog.text.count(said) == 1
