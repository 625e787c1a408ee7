import pytest
from msgspec.structs import replace

from semgraft.algebra import (
    Constant,
    IllTyped,
    NoTree,
    Operation,
    Step,
    Type,
    decompose,
    evaluate,
    is_well_typed,
)
from semgraft.algebra.trees import ROOT
from semgraft.formats.logical import positions
from semgraft.graph import Edge, Graph, Node
from tests.helpers import read_rows

EMPTY, S = Type(), Type.of({"s": []})
CONTROL = Type.of({"o": ["s"]})


def test_a_source_is_filled_only_as_an_origin_and_by_what_it_requests():
    assert CONTROL.apply("o", S) == S and S.apply("s", EMPTY) == EMPTY
    assert CONTROL.apply("s", EMPTY) is CONTROL.apply("o", EMPTY) is S.apply("o", EMPTY) is None
    assert CONTROL.without({"s", "o"}) == EMPTY and CONTROL.without({"s"}) is None


def test_a_modifier_shares_only_what_its_head_has():
    sharing = Type.of({"m": [], "s": []})
    assert S.modify("m", sharing) == S and CONTROL.modify("m", sharing) == CONTROL
    assert EMPTY.modify("m", sharing) is None
    assert S.modify("m", Type.of({"m": ["s"]})) is None
    assert Type.of({"s": ["x"]}).modify("m", sharing) is None


def test_requests_are_closed_and_have_no_cycle():
    assert Type.of({"a": ["b"], "b": ["c"]}).request("a") == Type.of({"b": ["c"]})
    with pytest.raises(ValueError, match="cycle"):
        Type.of({"a": ["b"], "b": ["a"]})


NOUN = Constant(EMPTY, (Node(0, "owl"),))
VERB = Constant(S, (Node(0, "hoot"), Node(1)), (Edge(0, 1, "agent"),), (("s", 1),))
APP = Operation("APP", "s")


@pytest.mark.parametrize(
    "tree",
    [
        (Step(NOUN, ROOT), Step(NOUN, ROOT)),
        (Step(NOUN, APP, 1), Step(VERB, ROOT), Step(NOUN, APP, 1)),
        (Step(VERB, APP, 1), Step(VERB, ROOT)),
        (Step(NOUN, ROOT), Step(NOUN, APP, 2), Step(VERB, Operation("MOD", "s"), 1)),
        (Step(NOUN, ROOT), Step(NOUN)),
        (Step(None, APP, 1), Step(VERB, ROOT)),
    ],
    ids=["two roots", "filled twice", "wrong request", "cycle", "loose", "no constant"],
)
def test_what_is_not_defined_is_refused(tree):
    assert not is_well_typed(tree)
    with pytest.raises(IllTyped):
        evaluate(tree)


def test_an_open_source_evaluates_but_is_not_well_typed():
    tree = (Step(VERB, ROOT),)
    assert not is_well_typed(tree) and [n.label for n in evaluate(tree).nodes] == ["hoot", None]


def triples(graph):
    labels = {node.id: node.label for node in graph.nodes}
    return sorted((labels[e.source], e.label, labels[e.target]) for e in graph.edges)


def tree_of(graph):
    places = positions(graph)
    return decompose(graph, places, len(graph.text.split()), lambda e: e.label.startswith("nmod"))


@pytest.mark.parametrize(
    ("row", "steps"),
    [
        (
            "Ida told Bo to fix it . | tell.agent(x_1,Ida) AND tell.theme(x_1,Bo) AND "
            "tell.xcomp(x_1,x_4) AND fix.agent(x_4,Bo) AND fix.theme(x_4,x_5) AND it(x_5)",
            {1: "ROOT [agent, theme, xcomp[theme]]", 4: "APP_xcomp [theme, theme2]"},
        ),
        (
            "pie Ida said Bo ate . | pie(x_0) AND pie.nmod(x_0,x_2) AND say.agent(x_2,Ida) AND "
            "say.ccomp(x_2,x_4) AND eat.agent(x_4,Bo) AND eat.theme(x_4,x_0)",
            {2: "MOD_host [agent, ccomp[host], host]", 4: "APP_ccomp [agent, host]"},
        ),
        (
            "Ida sang and ran . | and.op(x_2,x_1) AND and.op(x_2,x_3) AND sing.agent(x_1,Ida) AND "
            "run.agent(x_3,Ida)",
            {0: "APP_agent []", 2: "ROOT [agent, op[agent], op2[agent]]"},
        ),
        (
            "pie in tin on mat . | pie(x_0) AND tin(x_2) AND mat(x_4) AND pie.nmod.in(x_0,x_2) AND "
            "tin.nmod.on(x_2,x_4)",
            {2: "MOD_host [host]", 4: "MOD_host [host]"},
        ),
        (
            "Ida left smiling . | leave.agent(x_1,Ida) AND leave.nmod(x_1,x_2) AND "
            "smile.agent(x_2,Ida)",
            {2: "MOD_host [agent, host]"},
        ),
    ],
    ids=["object control", "long gap", "shared subject", "chain", "modifier that shares"],
)
def test_shared_nodes_become_requests_and_merge_again(row, steps):
    (graph,) = read_rows(row)
    tree = tree_of(graph)
    assert {at: f"{tree[at].operation} {tree[at].constant.type}" for at in steps} == steps
    assert is_well_typed(tree) and triples(evaluate(tree)) == triples(graph)
    assert len(evaluate(tree).nodes) == len(graph.nodes)


def test_a_node_with_no_word_joins_its_neighbour_and_may_be_the_root():
    nodes = Node(0, "past"), Node(1, "hoot"), Node(2, "owl")
    graph = Graph("owls hooted", nodes, (Edge(0, 1, "arg"), Edge(1, 2, "agent")), (0,))
    back = evaluate(decompose(graph, {2: 0, 1: 1}, 2))
    assert triples(back) == triples(graph)
    assert [node.label for node in back.nodes if node.id in back.tops] == ["past"]


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ("a(x_0) AND b(x_1)", "not connected"),
        ("a.r(x_0,x_1) AND b.r(x_1,x_2) AND c.r(x_2,x_1)", "circle"),
        (
            "a.r(x_0,x_1) AND a.s(x_0,x_2) AND b(x_1) AND c(x_2) AND d.r(x_3,x_1) AND d.s(x_3,x_2)",
            "two heads",
        ),
    ],
)
def test_a_graph_with_no_tree_says_why(form, reason):
    (graph,) = read_rows(f"a b c d . | {form}")
    with pytest.raises(NoTree, match=reason):
        tree_of(replace(graph, tops=graph.tops[:1]))
