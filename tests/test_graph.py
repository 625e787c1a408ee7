import json
import pickle

import msgspec
import pytest

import semgraft
from semgraft import Edge, Graph, InputError, Node, formats
from semgraft.formats.logical.rows import in_rows
from semgraft.graph import Origin, Remarks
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
PAIRS = (("notation", "conllu"), ("category", "easy"), ("refused", "why"), ("source", "mine"))


def read(text):
    [graph] = formats.read(from_bytes(text.encode(), "f"))
    return graph


def test_pairs_are_sorted_into_their_homes_and_shown_again():
    graph = Graph("Hm", (), (), (), "7", PAIRS)
    assert (graph.kind, graph.origin, graph.category) == ("tree", Origin("conllu"), "easy")
    assert (graph.remarks, graph.metadata) == (Remarks(refused="why"), PAIRS[3:])
    assert graph.meta == PAIRS and graph.get("refused") == "why" and graph.get("no", 1) == 1
    assert graph.with_meta(category="hard").category == "hard"
    assert graph.with_meta(comments="mine").origin == graph.origin


def test_a_graph_is_stored_and_restored_and_so_is_one_of_the_first_release():
    graph = Graph("Hm", meta=PAIRS)
    for stored in (graph, {"text": "Hm", "meta": PAIRS}):
        assert msgspec.json.decode(msgspec.json.encode(stored), type=Graph) == graph
    assert pickle.loads(pickle.dumps(graph)) == graph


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
