"""What a request matches."""

import random
from collections import Counter
from itertools import islice

import pytest

import semgraft
from semgraft import Edge, Graph, InputError, Node, datasets
from semgraft.corpus import database, query
from tests.corpus.plain import RandomRequest, Sentence, random_graph

FEATURES = {
    "form": ["a", "b", "c'", 'd"'],
    "label": ["p", "q", "a"],
    "lemma": ["x", "y", "z"],
    "upos": ["VERB", "NOUN"],
    "Tense": ["Past", "Pres"],
}


def agree(rng, graphs, data, count, *vocabulary):
    sentences, answered = [*map(Sentence, graphs)], 0
    for _ in range(count):
        request = RandomRequest(rng, *vocabulary)
        keys = [f"{name}.__id__" for name in request.names]
        rows = semgraft.search(request.text, data, show=keys)
        found = Counter((row["id"], *(row[key] for key in keys)) for row in rows)
        assert found == request.matches(sentences), request.text
        answered += bool(rows)
    assert answered > count / 3


def test_random_patterns_match_as_a_plain_matcher_says(tmp_path):
    rng = random.Random(0)
    graphs = [random_graph(rng, number) for number in range(30)]
    index = semgraft.index(graphs, out=tmp_path / "index")
    agree(rng, graphs, index, 40, FEATURES, ["nsubj", "nsubj:pass", "obj"])


def test_random_patterns_match_ewt_as_a_plain_matcher_says(real_data):
    trees = [*islice((tree for tree in datasets.stream("ewt:dev") if len(tree.nodes) < 12), 30)]
    features = {"upos": ["VERB", "NOUN", "DET"], "Number": ["Sing", "Plur"], "lemma": ["be", "the"]}
    agree(random.Random(1), trees, trees, 12, features, ["nsubj", "det", "obj", "nmod:poss"])


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("pattern { V -[nsubj]-> S }", ["hunt Owls"]),
        ("pattern { V -[1=nsubj]-> S }", ["hunt Owls", "eaten Mice"]),
        ("pattern { e: V -[2=pass]-> S; e.length > 1 }", ["eaten Mice nsubj:pass"]),
        ("pattern { V -> S; delta(V, S) = -1; S [upos <> AUX] }", ["hunt Owls"]),
        ("pattern { R -[root]-> V }", ["__0__ hunt", "__0__ eaten"]),
        ("pattern { V [upos=VERB] } without { * -> V }", ["hunt", "eaten"]),
        ("pattern { V [deprel=root, head=0, Number__psor=Sing] }", ["eaten"]),
        ("pattern { N [SpaceAfter=No, Number] } % a remark", ["mice"]),
        ("pattern { N [form=/MICE/i] } global { genre = fable }", ["Mice"]),
        (r'pattern { N [form=re"\(O\|M\).*"] }', ["Owls", "Mice"]),
        ('pattern { N [form=re"(O|M).*"]; } pattern { V > N }', ["Owls hunt", "Mice were"]),
        ('pattern { N [form=re"ice"] }', []),
        ('global { text = re".*hunt.*"; sent_id <> b }', [""]),
        ("""pattern { N [form="'); DROP TABLE nodes; --"|"$first"|"%"] }""", []),
    ],
)
def test_the_details_of_grew(trees, pattern, found):
    assert [" ".join([*row.values()][2:]) for row in semgraft.search(pattern, trees)] == found


def test_a_dmrs_is_searched_by_predicate_property_and_link(dmrs):
    pattern = 'pattern { V [label=re"_.*_v_.*", TENSE=past]; e: V -[ARG2]-> X; X << V }'
    [row] = semgraft.search(pattern, dmrs, show=["V.lemma", "X.label", "e.post"])
    assert [*row.values()][2:] == ["chased", "dog", "ARG2", "chase", "_dog_n_1", "NEQ"]
    assert semgraft.search("pattern { * -[label=ARG1, post=H]-> V }", dmrs, count=True) == 2


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("pattern { V [upos=VERB ^}", "Expected: ,  ]"),
        ("pattern { V -[nsubj]-> S^", "ends too soon"),
        ("^V [upos=VERB]", "pattern, with, without"),
        ("^", "ends too soon"),
        ("pattern { V [lemma=^'dog'] }", "double quotes"),
        ("pattern { V [lemma=^“dog”] }", "double quotes"),
        ('pattern { V [lemma=^re"(a"] }', "missing \\)"),
        ("pattern { V [];\n  V.lemma = ^W.lemma }", "line 2: no node or edge is called 'W'"),
        ("pattern { V [] } without { X -> V } with { ^X.upos = V.upos }", "called 'X'"),
        ("pattern { V [] } ^commands { del_node V }", "`commands` is not supported"),
        ("global { ^is_tree }", "`is_tree` is not supported"),
        ("pattern { e: A -> B; f: C -> D; e ^>< f }", "position of edges is not supported"),
        ("pattern { ^A -[E:nsubj]-> B }", "enhanced dependencies"),
        ("pattern { e: A -> B; ^e [] }", "names an edge"),
        ("pattern { ^text [] }", "graph's own"),
        ("pattern { ^* -> * }", "needs a node"),
    ],
)
def test_a_bad_pattern_gets_a_caret(trees, pattern, said):
    with pytest.raises(InputError, match=said) as raised:
        semgraft.search(pattern.replace("^", ""), trees)
    assert str(raised.value).splitlines()[2] == " " * (4 + pattern.split("\n")[-1].index("^")) + "^"


def test_a_feature_that_no_node_has_is_named(trees, caplog):
    assert not semgraft.search("pattern { V [tense=Past] }", trees)
    assert "no node has the feature tense; some have" in caplog.text and "Tense" in caplog.text


def star(size):
    edges = tuple(Edge(0, leaf, "leaf") for leaf in range(1, size))
    return Graph("", tuple(Node(n, str(n)) for n in range(size)), edges, id="star")


@pytest.mark.parametrize(
    "pattern",
    [
        "pattern { A []; B []; C []; D []; E []; F [] }",
        "pattern { V -> A; V -> B; V -> C; V -> D; V -> E }",
        "pattern { V [] } without { V ->> A; V ->> B; V ->> C; V ->> D; A.label = D.label }",
    ],
)
def test_a_pattern_that_would_explode_is_refused(pattern):
    with pytest.raises(InputError, match="would explode: graph star"):
        semgraft.search(pattern, star(100), count=True)


def test_many_nodes_that_are_each_pinned_down_do_not_count_as_an_explosion():
    pattern = "; ".join(f"V -> N{n}; N{n} [label={n}]; M{n} [label={n + 50}]" for n in range(1, 6))
    assert semgraft.search(f"pattern {{ {pattern} }}", star(100), count=True) == 1


def test_windows_and_batches_change_no_row(tmp_path, monkeypatch):
    graphs = [random_graph(random.Random(seed), seed) for seed in range(25)]
    whole = semgraft.search("pattern { A ->> B }", graphs)
    for module, name in ((database, "_GRAPHS_AT_ONCE"), (query, "_FIRST_WINDOW")):
        monkeypatch.setattr(module, name, 9)
    monkeypatch.setattr(database, "_ROWS_AT_ONCE", 40)
    for data in (graphs, semgraft.index(graphs, out=tmp_path / "index")):
        assert semgraft.search("pattern { A ->> B }", data) == whole and len(whole) > 100


def test_matches_that_outgrow_the_memory_come_in_smaller_windows(monkeypatch):
    monkeypatch.setitem(database._SETTINGS, "memory_limit", "20MB")
    pattern = "pattern { A []; B []; C [] } without { A -> *; * -> A }"
    assert semgraft.search(pattern, [star(20)] * 100, count=True) == 100 * 20 * 19 * 18
    with pytest.raises(InputError, match="graph star has more matches than fit"):
        semgraft.search(pattern, star(160), count=True)
