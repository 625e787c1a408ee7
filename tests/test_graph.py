import json
import pickle

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semgraft
from semgraft import Edge, Graph, InputError, Node, formats
from semgraft.formats.logical.rows import in_rows
from semgraft.graph import Origin, Remarks
from semgraft.graph.crossing import crossing_pairs, has_crossing
from semgraft.io.text import from_bytes

EDS = {
    "id": "1",
    "framework": "eds",
    "input": "Owls hunt",
    "tops": [1],
    "nodes": [
        {"id": 0, "label": "owl", "anchors": [{"from": 0, "to": 4}]},
        {"id": 1, "label": "hunt", "anchors": [{"from": 5, "to": 9}]},
    ],
    "edges": [{"source": 1, "target": 0, "label": "ARG1"}],
}
SAID = Graph(
    "Hm",
    category="easy",
    metadata=(("source", "mine"),),
    origin=Origin("conllu"),
    remarks=Remarks(refused="why"),
)


def read(text):
    [graph] = formats.read(from_bytes(text.encode(), "f"))
    return graph


def test_meta_shows_all_that_is_said_of_a_graph():
    assert SAID.kind == "tree" and SAID.get("refused") == "why" and SAID.get("no", 1) == 1
    assert dict(SAID.meta) == {
        "notation": "conllu",
        "category": "easy",
        "refused": "why",
        "source": "mine",
    }


def test_a_graph_is_stored_and_restored():
    assert msgspec.json.decode(msgspec.json.encode(SAID), type=Graph) == SAID
    assert pickle.loads(pickle.dumps(SAID)) == SAID


def test_a_graph_answers_for_a_nodes_arcs_and_words():
    graph, (arc,) = read(json.dumps(EDS)), [Edge(1, 0, "ARG1")]
    assert (graph.node(1).label, graph.words(0), graph.words(1)) == ("hunt", "Owls", "hunt")
    assert graph.outgoing(1) == graph.incoming(0) == (arc,)
    assert graph.outgoing(0) == graph.incoming(1) == ()
    assert msgspec.structs.replace(graph, edges=()).outgoing(1) == ()
    assert graph == read(json.dumps(EDS)) and hash(graph) == hash(read(json.dumps(EDS)))
    with pytest.raises(InputError, match="no node 7"):
        graph.outgoing(7)


@given(st.lists(st.tuples(st.integers(-1, 7), st.integers(-1, 7)), max_size=6))
def test_arcs_cross_where_their_ends_interleave(arcs):
    spans = [sorted(arc) for arc in arcs]
    plain = [[a < c < b < d or c < a < d < b for c, d in spans] for a, b in spans]
    assert crossing_pairs(arcs).tolist() == plain
    assert has_crossing(arcs) == any(map(any, plain))


@pytest.mark.parametrize("value", ["ne", ["# a"]])
@pytest.mark.parametrize("key", ["category", "comments", "sort", "layout", "refused", "variables"])
def test_a_users_key_changes_nothing(key, value):
    plain, keyed = read(json.dumps(EDS)), read(json.dumps(EDS | {key: value}))
    assert msgspec.structs.replace(keyed, metadata=()) == plain
    assert json.loads(keyed.to("mrp"))[key] == value
    assert (keyed.to("conllu"), keyed.to("penman")) == (plain.to("conllu"), plain.to("penman"))
    amr = read(f"# ::{key} ne\n(h / hunt-01)")
    assert (amr.metadata, amr.category, amr.remarks) == (((key, "ne"),), "", Remarks())
    assert (amr.origin.layout, amr.origin.variables) == ("", ("h",))


def test_a_users_property_named_sort_makes_no_logical_form():
    nodes = [node | {"properties": ["sort"], "values": ["event"]} for node in EDS["nodes"]]
    for text in (json.dumps(EDS | {"nodes": nodes}), "(h / hunt :sort event)"):
        with pytest.raises(InputError, match="not a logical form"):
            read(text).to("varfree")


def _read_chain(form, sentence):
    nodes = tuple(Node(*pair) for pair in enumerate(form.split(" => ")))
    return Graph(sentence, nodes, tuple(Edge(n.id - 1, n.id) for n in nodes[1:]), (0,))


NOTATION = in_rows(
    "graph", lambda line: "=>" in line, _read_chain, lambda g: " => ".join(n.label for n in g.nodes)
)


def test_a_new_notation_is_one_module_and_one_line(monkeypatch, tmp_path):
    monkeypatch.setitem(formats.FORMATS, "chain", __name__)
    (tmp_path / "rows").write_text(row := "Owls hunt\thunt() => owl\n")
    assert '(n0 / "hunt()"' in next(semgraft.convert(tmp_path / "rows", "penman"))
    assert list(semgraft.convert(tmp_path / "rows", "chain")) == [row]
