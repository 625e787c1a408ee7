import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import semgraft
from semgraft import Edge, Graph, Node, datasets
from semgraft.formats.logical import cogs, recogs
from semgraft.graph.isomorphism import isomorphic
from semgraft.scoring.accuracy import judge, recursion_depth
from semgraft.scoring.equality import same_form
from semgraft.scoring.significance import wilson_interval
from tests.helpers import free_graph, write_rows

SENTENCE = "The imp hid a gem in a log ."
FORM = (
    "*imp(x_1); hide.agent(x_2,x_1) AND hide.theme(x_2,x_4) AND gem(x_4) "
    "AND gem.nmod.in(x_4,x_7) AND log(x_7)"
)


@pytest.mark.parametrize(
    ("old", "new", "error", "composer", "solver"),
    [
        ("gem(x_4) AND", "gem(x_4) AND", None, 1, 1),
        ("*imp(x_1);", "imp(x_1) AND", "lexicon", 1, 1),
        ("log", "fog", "lexicon", 1, 1),
        ("nmod.in", "nmod.on", "label", 1, 2 / 3),
        ("hide.theme", "find.theme", "label", 1, 2 / 3),
        ("gem.nmod.in(x_4", "imp.nmod.in(x_1", "structure", 2 / 3, 1),
        (" AND gem.nmod.in(x_4,x_7) AND log(x_7)", "", "structure", 0.8, 1),
        ("x_7", "x_6", "structure", 2 / 3, 1),
    ],
)
def test_errors_are_sorted_and_rewarded(old, new, error, composer, solver):
    verdict = judge(
        cogs.read_form(FORM, SENTENCE), cogs.read_form(FORM.replace(old, new), SENTENCE)
    )
    assert verdict == (error, pytest.approx(composer), pytest.approx(solver))


@given(st.integers(0, 10**6))
def test_order_never_matters_and_every_conjunct_does(seed):
    gold = free_graph(seed)
    parts = cogs.conjuncts(gold)
    random.Random(seed).shuffle(parts)
    assert same_form(gold, cogs.read_form(" AND ".join(parts), gold.text))
    assert not same_form(gold, cogs.read_form(" AND ".join(parts + parts[:1]), gold.text))
    if parts[1:]:
        assert not same_form(gold, cogs.read_form(" AND ".join(parts[1:]), gold.text))


def test_recogs_variables_may_be_renamed_but_not_swapped():
    def read(a, b, agent, theme):
        form = f"*imp({a}); imp({b}); see(5) AND agent(5,{agent}) AND theme(5,{theme})"
        return recogs.read_form(form, "The imp saw an imp .")

    assert same_form(read(1, 2, 1, 2), read(40, 7, 40, 7))
    assert not same_form(read(1, 2, 1, 2), read(1, 2, 2, 1))


def test_isomorphism_equals_trying_every_renaming():
    rng, nodes, answers = random.Random(0), tuple(map(Node, range(6))), []
    for _ in range(150):
        # Unions of cycles look alike from every node, so colouring alone cannot tell them apart.
        a, b = (set(enumerate(rng.sample(range(6), 6))) for _ in range(2))
        wanted = any({(p[s], p[t]) for s, t in a} == b for p in itertools.permutations(range(6)))
        graphs = (Graph("", nodes, tuple(Edge(*arc) for arc in arcs)) for arcs in (a, b))
        assert isomorphic(*graphs, lambda node: node.label) == wanted
        answers.append(wanted)
    assert any(answers) and not all(answers)


def test_like_parts_around_one_hub_are_compared_without_a_search():
    def wheel(*sizes):
        edges, start = [], 1
        for size in sizes:
            edges += [Edge(start + at, start + (at + 1) % size, "on") for at in range(size)]
            start += size
        edges += [Edge(0, node, "has") for node in range(1, start)]
        return Graph("", tuple(map(Node, range(start))), tuple(edges))

    assert isomorphic(wheel(*[3] * 20, 6), wheel(6, *[3] * 20), lambda node: node.label)
    assert not isomorphic(wheel(*[3] * 22), wheel(*[3] * 20, 6), lambda node: node.label)


@pytest.mark.parametrize(("correct", "total"), [(0, 9), (3, 10), (531, 1000), (7, 7)])
def test_intervals_equal_scipys(correct, total):
    low, high = binomtest(correct, total).proportion_ci(method="wilson")
    assert wilson_interval(correct, total) == pytest.approx((100 * low, 100 * high), abs=1e-4)


def test_depth_agrees_with_slogs_category_names(real_data):
    depths = {}
    for graph in datasets.stream("slog:gen"):
        depths.setdefault(graph.get("category"), set()).add(recursion_depth(graph))
    for family in ("PP", "CP", "center_embed"):
        assert depths[f"{family}_3"] == {3}
        assert depths[f"{family}_5-12"] == set(range(5, 13))


@pytest.fixture
def gold(tmp_path):
    graphs = datasets.load("demo:gen")[::30]
    return graphs, write_rows(tmp_path / "gold.tsv", graphs)


@pytest.mark.parametrize("notation", ["cogs", "varfree", "recogs"])
def test_missing_and_broken_lines_are_wrong_and_shift_nothing(gold, tmp_path, cli, notation):
    graphs, path = gold
    forms = [graph.to(notation) for graph in graphs[:-1]]
    forms[0], forms[3] = "", "oops ( ("
    (tmp_path / "out").write_text("\n".join(forms))
    status, out, err = cli("score", path, tmp_path / "out", "--json")
    scores = json.loads(out)
    assert (status, scores["total"], scores["correct"], scores["accuracy"]) == (0, 10, 7, 70)
    assert scores["errors"]["missing"] == 3 and "unreadable" in err
    assert sum(part["total"] for part in scores["categories"].values()) == 10


def test_rows_are_matched_by_their_sentence(gold, tmp_path):
    graphs, path = gold
    scores = semgraft.score(path, write_rows(tmp_path / "out", graphs[:1:-1], "varfree"))
    assert (scores.total, scores.correct) == (10, 8)


def test_a_file_of_empty_lines_scores_zero(gold, tmp_path):
    (tmp_path / "out").write_text("\n" * 10)
    assert semgraft.score(gold[1], tmp_path / "out").errors["missing"] == 10


def test_too_many_lines_and_a_broken_gold_row_are_errors(gold, tmp_path, cli):
    graphs, path = gold
    (tmp_path / "out").write_text("\n".join(graph.to("cogs") for graph in graphs * 2))
    assert "20 forms for 10 gold rows" in cli("score", path, tmp_path / "out").err
    path.write_text(path.read_text() + "An imp ran .\timp ( x _ 9 )\n")
    status, _, err = cli("score", path, path)
    assert status == 2 and "gold.tsv:11: x_9 points past the end" in err and "^" in err
