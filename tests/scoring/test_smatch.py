import itertools
import random
import re
from collections import Counter

import pytest
from msgspec.structs import replace

import semgraft
from benchmarks.smatch_speed import damaged, package_scores, real_amrs
from semgraft import Edge, Graph, Node
from semgraft.graph import Origin
from semgraft.scoring import smatch


def random_graph(rng, size, arcs):
    nodes = tuple(Node(at, rng.choice("ab")) for at in range(size))
    edges = (Edge(rng.randrange(size), rng.randrange(size), rng.choice("rs")) for _ in range(arcs))
    return Graph("", nodes, tuple(edges), (0,))


def triples(graph, name):
    found = [(name[node.id], node.label) for node in graph.nodes] + [("top", name[0])]
    return Counter(found + [(name[e.source], e.label, name[e.target]) for e in graph.edges])


def test_smatch_equals_trying_every_pairing():
    rng = random.Random(0)
    for _ in range(40):
        gold, found = random_graph(rng, 5, 7), random_graph(rng, rng.randint(3, 5), 6)
        wanted = triples(gold, range(5))
        best = max((wanted & triples(found, p)).total() for p in itertools.permutations(range(5)))
        scores = semgraft.score([gold], [found])
        assert scores.recall == pytest.approx(100 * best / wanted.total())
        assert (scores.unsolved, scores.f1_bound) == (0, scores.f1)


def agrees_with_the_package(gold, found):
    texts = [[g if isinstance(g, str) else g.to("penman") for g in side] for side in (gold, found)]
    ours = semgraft.score(gold, found)
    assert [ours.precision, ours.recall, ours.f1] == pytest.approx(package_scores(*texts, 40))
    return ours.f1


@pytest.mark.parametrize(
    ("gold", "found", "f1"),
    [
        (":mod (b / big)", ":domain-of (b / big)", 100),
        (":mod (b / big)", ":domain (b / big)", 75),
        (":consist-of (b / fur)", ":consist-of (b / fur)", 100),
        (":ARG0 (b / fur :consist-of c)", ":ARG0 (b / fur) :consist b", 80),
        (":ARG0 (b / x :prep-out-of c)", ":ARG0 (b / x) :prep-out b", 80),
        (":ARG0 (b / x :prep-on-behalf-of c)", ":ARG0 (b / x :prep-on-behalf-of-of c)", 80),
        (':wiki "Tom_" :polarity -', ':WIKI tom :polarity "-"', 100),
        (":mod 1 :quant 2", ":quant 2", 100),
        (":quant 1", ":quant 1.0", 200 / 3),
        (":ARG0 c", ":ARG0-of c", 100),
    ],
)
def test_amrs_conventions_are_the_packages(gold, found, f1):
    assert agrees_with_the_package([f"(c / cat {gold})"], [f"(c / cat {found})"]) == pytest.approx(
        f1
    )


def random_amr(rng, size):
    """Each two nodes have one arc at most, as the package counts a repeated triple too often."""
    roles = ["ARG0", "ARG0-of", "mod", "domain", "domain-of", "consist-of", "consist-of-of"]
    text = "(v0 / a <0>)"
    for node in range(1, size):
        above, *others = rng.sample(range(node), min(node, rng.randint(1, 2)))
        said = [f":{rng.choice(roles)} v{other}" for other in others]
        said += rng.sample([":polarity -", ':op1 "A"', ":mod 2"], rng.randrange(2))
        child = f"(v{node} / {rng.choice('abB')} {' '.join(said)} <{node}>)"
        text = text.replace(f"<{above}>", f":{rng.choice(roles)} {child} <{above}>")
    return re.sub(r"\s*<\d>", "", text)


def test_smatch_equals_the_package_on_random_amrs():
    rng = random.Random(0)
    for _ in range(60):
        agrees_with_the_package(*([random_amr(rng, rng.randint(1, 5))] for _ in range(2)))


def test_smatch_equals_the_package_on_real_amrs(real_data):
    gold, rng = real_amrs(real_data)[:30], random.Random(0)
    found = [damaged(graph, rng) for graph in gold]
    assert 50 < agrees_with_the_package(gold, found) < 90


def test_a_limit_gives_bounds_and_says_so(monkeypatch, cli, tmp_path):
    rng = random.Random(1)
    files = tmp_path / "gold", tmp_path / "found"
    for path in files:
        path.write_text(random_graph(rng, 9, 14).to("penman"))
    exact = semgraft.score(*files).f1
    monkeypatch.setattr(smatch, "TIME_LIMIT", 0)
    scores = semgraft.score(*files)
    assert scores.unsolved == 1 and scores.f1 <= exact <= scores.f1_bound > scores.f1
    assert f"at most {scores.f1_bound:.2f}" in cli("score", *files).out


def test_variables_case_inversion_and_alignments_do_not_count():
    gold = '# ::tok Owls hunt\n(h / hunt-01~e.1 :ARG0 (o / owl~e.0 :name "Bo"))'
    found = "(x / owl :name bo :ARG0-of (y / Hunt-01))"
    scores = semgraft.score([gold], [found])
    assert scores.metric == "Smatch F1" and scores.f1 == pytest.approx(80)
    assert scores.breakdown["tops"].f1 == 0


def test_bare_graphs_come_in_order_and_a_broken_one_shifts_nothing(tmp_path, cli):
    (tmp_path / "gold").write_text("# ::snt Owls\n(a / owl)\n\n# ::snt Mice\n(a / mouse)\n")
    (tmp_path / "found").write_text("(a / owl :mod (b / big)\n\n(z / mouse)\n")
    _, out, err = cli("score", tmp_path / "gold", tmp_path / "found")
    assert "Smatch F1 66.67; 1 of 2" in out and "by their order" in err
    (tmp_path / "found").write_text("\n(z / mouse)\n")
    assert "Smatch F1 66.67; 1 of 2" in cli("score", tmp_path / "gold", tmp_path / "found").out


def test_each_framework_of_a_file_gets_its_own_measure():
    nodes = Node(0, "owl", ((0, 4),)), Node(1, "hunt", ((5, 9),))
    eds = Graph("Owls hunt", nodes, (Edge(1, 0, "ARG1"),), (1,), origin=Origin("mrp", "eds"))
    gold = [eds, replace(eds, origin=Origin("mrp", "amr"))]
    bare = [replace(graph, nodes=(Node(0, "owl"), Node(1, "hunt"))) for graph in gold]
    scores = semgraft.score(gold, bare)
    assert {name: own.f1 for name, own in scores.categories.items()} == {"amr": 100, "eds": 0}
