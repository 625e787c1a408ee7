import gzip
import json
from datetime import datetime

import numpy as np
import pytest

from semgraft import Graph, InputError, datasets, formats
from semgraft.formats import mrp
from semgraft.io.text import from_bytes

# PTG's traits: a generated node, edge attributes, a cycle, and a node with two anchors.
PTG = {
    "id": "p1",
    "flavor": 1,
    "framework": "ptg",
    "version": 1.1,
    "time": "2020-06-01",
    "input": "Ann gave it up",
    "tops": [0],
    "nodes": [
        {"id": 0},
        {"id": 2, "label": "give_up", "anchors": [{"from": 4, "to": 8}, {"from": 12, "to": 14}]},
        {"id": 5, "label": "Ann", "properties": ["sempos"], "values": ["n"]},
        {"id": 7, "label": "#Gen"},
    ],
    "edges": [
        {"source": 0, "target": 2, "label": "PRED"},
        {"source": 2, "target": 5, "label": "ACT", "attributes": ["member"], "values": [True]},
        {"source": 2, "target": 7, "label": "ADDR"},
        {"source": 7, "target": 2, "label": "coref.gram"},
    ],
}


def read(text):
    return list(formats.read(from_bytes(text.encode(), "f.mrp"), "mrp"))


def test_ptg_traits_are_read_and_written_back():
    [graph] = read(json.dumps(PTG))
    assert graph.nodes[1].anchors == ((4, 8), (12, 14))
    assert graph.edges[1].get("member") is True
    assert json.loads(graph.to("mrp")) == PTG


def test_the_sample_of_five_frameworks_keeps_every_node_and_edge(real_data):
    path = real_data / "mrp/lpps.mrp.gz"
    records = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    graphs = datasets.load(path, "mrp")
    assert len(graphs) == 500
    for record, graph in zip(records, graphs, strict=True):
        written = json.loads(graph.to("mrp"))
        for edge in record["edges"]:
            if "properties" in edge:
                edge["attributes"] = edge.pop("properties")
        assert written == record
        assert datasets.loads(graph.to("mrp")) == [graph]


@pytest.mark.parametrize("indent", [2, "\t"])
def test_indented_graphs_are_read_in_a_row_or_in_an_array(indent):
    records = [PTG, PTG | {"input": 'a "}" and \\ {{ in it'}]
    plain = read("\n".join(map(json.dumps, records)))
    assert read("\n".join(json.dumps(record, indent=indent) for record in records)) == plain
    assert read(json.dumps(records, indent=indent)) == plain


def test_an_unclosed_indented_graph_spoils_no_other():
    text = json.dumps(PTG, indent=2)
    broken, whole = mrp.scan(from_bytes(f"\n{text[:-1]}{text}".encode(), "f.mrp"))
    assert "f.mrp:2: not valid JSON" in str(broken)
    assert json.loads(whole.to("mrp")) == PTG


def test_a_text_with_line_separators_stays_on_one_line():
    [graph] = read(json.dumps({"input": "a\nb\u2028c\x85", "nodes": None}))
    assert len(graph.to("mrp").splitlines()) == 1
    assert datasets.loads(graph.to("mrp"))[0].text == graph.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"input": "Ann"}, "lies outside the text"),
        ({"tops": [9]}, "a top names node 9"),
        ({"edges": [{"source": 0, "target": 1}]}, "an edge names node 1"),
        ({"nodes": [{"id": 0}, {"id": 0}]}, "2 nodes have the id 0"),
        ({"nodes": [{"label": "x"}]}, "missing required field `id`"),
        ({"nodes": [{"id": 0, "properties": ["a"]}]}, "1 names for 0 values"),
        ({"input": "Ann gave it \ud800p"}, "half a character"),
    ],
)
def test_a_broken_graph_is_placed_and_explained(change, cause):
    with pytest.raises(InputError, match=f"f.mrp:2: .*{cause}"):
        read(f"{json.dumps(PTG)}\n{json.dumps(PTG | change)}")


@pytest.mark.parametrize("line", ['{"nodes": [', "[1]", "{}", "[" * 100_000])
def test_a_line_that_is_no_graph_is_refused(line):
    with pytest.raises(InputError, match=r"f\.mrp:1: not "):
        read(line)


def test_graphs_may_share_a_line():
    assert read(json.dumps([PTG, PTG])) == read(json.dumps(PTG)) * 2


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("Zed ran .\trun.agent(x_1,Zed)\teasy", ("eds", 1)),
        ("1\tRun\t_\t_\t_\t_\t0\troot\t_\t_", ("ud", 0)),
        ("# ::time noon\n(r / run-01)", ("amr", 2)),
        ("# ::snt Run\n(r / run-01~e.0)", ("amr", 2)),
        ("1\tRun\trun\tVB\t+\t-\t_", ("dm", 0)),
        ("{e2: e2:_run_v_1<0:3>[]}", ("eds", 1)),
        ("all cities\tanswer(city(all))", ("amr", 2)),
        ("IN: run twice OUT: RUN RUN", ("amr", 2)),
    ],
)
def test_every_kind_has_the_heading_that_mtool_demands_and_comes_back(text, heading):
    [graph] = formats.read(from_bytes(text.encode(), "f"))
    written = json.loads(graph.to("mrp"))
    assert (written["framework"], written["flavor"]) == heading and written["id"]
    assert datetime.strptime(written["time"], "%Y-%m-%d").year >= 2025
    for notation in ("mrp", "penman"):
        record = formats.notation(notation).write_record(graph)
        [back] = formats.read(from_bytes(record.encode(), "f"))
        assert (back.kind, back.category, back.nodes) == (graph.kind, graph.category, graph.nodes)


def test_a_logical_form_as_the_first_release_wrote_it_keeps_its_category():
    [graph] = formats.read(from_bytes(b"Zed ran .\trun.agent(x_1,Zed)\teasy", "f"))
    old = json.loads(graph.to("mrp")) | {"framework": "cogs"}
    del old["semgraft"], old["time"]
    [back] = read(json.dumps(old))
    assert (back.category, back.to("cogs")) == ("easy", graph.to("cogs"))


def test_anchors_need_no_input():
    [graph] = read(json.dumps({key: PTG[key] for key in PTG.keys() - {"input"}}))
    assert (graph.text, graph.nodes[1].anchors) == ("", ((4, 8), (12, 14)))


@pytest.mark.parametrize("number", [np.float32(0.5), np.float64(0.5)])
def test_numpy_numbers_are_written_as_numbers(number):
    graph = Graph("a", metadata=(("mine", number),)).with_remarks(confidence=number)
    assert '"confidence": 0.5, "mine": 0.5' in graph.to("mrp")
