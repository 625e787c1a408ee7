from collections import Counter

import penman as peer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from semgraft import Edge, Graph, InputError, Node, datasets, formats
from semgraft.formats.penman import writing
from semgraft.io.text import from_bytes

AMR = """\
# ::id a1 ::date today
# ::snt The boy who won knows std::map.
(k / know-01
   :ARG0 (b / boy
            :ARG0-of (w / win-01
                        :polarity -))
   :ARG1 (n / name
            :op1 "std::map (C++)"
            :poss b))
"""
NAMES = st.none() | st.sampled_from(["a-of", "consist", "graph-parts", "n1"])
NAMES |= st.text('ab "():/~#%|=\\é\n', min_size=1, max_size=4)


def read(text):
    return list(formats.read(from_bytes(text.encode(), "f"), "penman"))


def content(graph):
    return graph.text, set(graph.nodes), Counter(graph.edges), graph.tops


@st.composite
def graphs(draw):
    ids = draw(st.lists(st.integers(0, 20), min_size=1, max_size=6, unique=True))
    anchors = st.lists(st.sampled_from([(0, 2), (3, 5)]), max_size=2).map(tuple)
    pairs = st.lists(st.tuples(NAMES.filter(bool), st.booleans() | NAMES.filter(bool)), max_size=1)
    nodes = [Node(i, draw(NAMES), draw(anchors), tuple(draw(pairs))) for i in ids]
    end = st.sampled_from(ids)
    edges = draw(st.lists(st.builds(Edge, end, end, NAMES, pairs.map(tuple)), max_size=8))
    return Graph("ab cd", tuple(nodes), tuple(edges), tuple(draw(st.lists(end, unique=True))))


def test_amr_is_read_with_plain_roles_and_written_back():
    [graph] = read(AMR)
    assert (graph.id, graph.text) == ("a1", "The boy who won knows std::map.")
    assert Edge(2, 1, "ARG0") in graph.edges
    assert graph.nodes[3].get("op1") == "std::map (C++)"
    assert peer.decode(graph.to("penman")) == peer.decode(AMR)


@given(graphs())
def test_any_graph_survives_a_trip(graph):
    [back] = read(writing.write_record(graph))
    assert content(back) == content(graph)


def test_the_mrp_sample_keeps_every_node_and_edge(real_data):
    graphs = datasets.load(real_data / "mrp/lpps.mrp.gz", "mrp")
    backs = read("".join(map(writing.write_record, graphs)))
    for graph, back in zip(graphs, backs, strict=True):
        assert (set(back.nodes), len(back.edges)) == (set(graph.nodes), len(graph.edges))
        if graph.get("framework") != "amr":
            assert content(back) == content(graph)


def test_alignments_become_anchors():
    [graph] = read("# ::tok A cat slept\n(s / sleep-01~e.2 :ARG0~e.0 (c / cat~e.1))")
    assert [node.anchors for node in graph.nodes] == [((6, 11),), ((2, 5),)]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("(a / b\n :c (d / e)", "f:2: not Penman"),
        ("(a / b))", "f:1: not Penman"),
        ("(a / b :c (a / d))", "two nodes have the variable 'a'"),
        ('# ::snt ab\n(a / b :lnk "<0:9>")', "f:2: the anchor 0:9"),
        ("".join(f"(a{n} / b :c " for n in range(5000)) + ")" * 5000, "limit of 200"),
    ],
    ids=range(5),
)
def test_a_broken_graph_is_placed_and_explained(text, error):
    with pytest.raises(InputError, match=error):
        read(text)


@pytest.mark.parametrize(
    "alignments", ["0-1|0.0 1-2|0 3-5|0.1 2-3|0.1.0", "0-1.1 1-1 2-1.2.r 3-1.2 4-1.2 2-1.2.2"]
)
def test_jamr_skips_references_and_isi_counts_them(alignments):
    amr = "(w / want :ARG0 (o / owl) :ARG1 (g / go :ARG0 o :mod (t / to)))"
    [graph] = read(f"# ::snt Owls want to go out\n# ::alignments {alignments} ::date x\n{amr}")
    said = [" ".join(graph.text[a:b] for a, b in node.anchors) for node in graph.nodes]
    assert said == ["want", "Owls", "go out", "to"] and graph.origin.flavor == 2


def test_alignments_that_do_not_fit_are_named_and_left_out(caplog):
    [graph] = read("# ::snt Owls\n# ::alignments 0-1|0.3\n(o / owl)")
    assert not graph.nodes[0].anchors and "f:3: ::alignments" in caplog.text


def test_a_changed_graph_is_written_anew_with_its_metadata():
    comments = "# ::preferred\n# ::snt Don't.\n# ::tok Do n't .\n# ::node a\n# ::node b\n"
    [graph] = read(comments + "(d / do~e.0)")
    changed = replace(graph, nodes=(replace(graph.nodes[0], label="make"),))
    [back] = read(writing.write_record(changed))
    assert (content(back), back.metadata) == (content(changed), graph.metadata)
    assert dict(graph.metadata) == {"preferred": "", "snt": "Don't.", "node": "a\nb"}


@pytest.mark.parametrize("broken", ["(a / b :c (d / e)", "(a / b))", "oops", "(a / b) :c d)"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_broken_graph_is_one_record_and_spoils_no_other(broken, gap):
    text = gap.join([broken, "(f / g :h\n(i / j))"])
    first, second = formats.scan(from_bytes(text.encode(), "f"), "penman")
    assert isinstance(first, InputError) and len(second.nodes) == 2
