"""UAS, LAS and EDM against the field's own scorers, on real graphs with seeded damage."""

import io
import random

import pytest
from delphin import edm
from delphin.eds import EDS
from delphin.eds import Node as EdsNode
from delphin.lnk import Lnk
from msgspec.structs import replace
from udtools import udeval

import semgraft
from semgraft import Edge, Graph, InputError, Node, datasets
from semgraft.scoring.attachment import heads_of, is_well_formed
from tests.parsers.neural.support import corpus, saved, tree


def damaged_tree(gold, rng):
    """Some heads and relations change, and multiword tokens are forgotten or left unsplit."""
    rows = []
    for node in gold.nodes:
        (span,) = node.anchors
        if rows and (rows[-1] == span or (rows[-1][1] == span[0] and rng.random() < 0.2)):
            rows[-1] = (rows[-1][0], span[1])
        else:
            rows.append(span)
    nodes = tuple(Node(at + 1, gold.text[a:b], ((a, b),)) for at, (a, b) in enumerate(rows))
    edges = [Edge(at, at + 1, "dep") for at in range(1, len(nodes))]
    found = Graph(gold.text, nodes, tuple(edges), (1,), meta=(("notation", "conllu"),))
    if len(nodes) == len(gold.nodes):
        found = replace(found, edges=gold.edges, tops=gold.tops)
    for at in range(len(found.edges)):
        edges = list(found.edges)
        changes = [{}, {}, {"label": "nmod:x"}, {"source": rng.choice(nodes).id}]
        edges[at] = replace(edges[at], **rng.choice(changes))
        if is_well_formed(changed := replace(found, edges=tuple(edges))):
            found = changed
    return found


@pytest.mark.parametrize("name", ["ewt:dev", "circse:dev"])
def test_attachment_scores_equal_the_shared_tasks(real_data, name, tmp_path):
    gold, rng = datasets.load(name)[:600], random.Random(0)
    predicted = [damaged_tree(each, rng) for each in gold]
    files = saved(tmp_path / "gold.conllu", gold), saved(tmp_path / "found.conllu", predicted)
    loaded = [udeval.load_conllu(io.StringIO(file.read_text()), "", {}) for file in files]
    official, ours = udeval.evaluate(*loaded), semgraft.score(*files)
    assert 30 < ours.las < ours.uas < ours.breakdown["words"].f1 < 100
    for key, value in {
        "UAS": ours.uas,
        "LAS": ours.las,
        "Words": ours.breakdown["words"].f1,
    }.items():
        assert value == pytest.approx(100 * official[key].f1)


def as_eds(graph):
    nodes = [
        EdsNode(
            f"n{node.id}",
            node.label,
            edges={e.label: f"n{e.target}" for e in graph.edges if e.source == node.id},
            carg=node.get("carg"),
            lnk=Lnk.charspan(*node.anchors[0]) if node.anchors else None,
        )
        for node in graph.nodes
    ]
    return EDS(f"n{graph.tops[0]}", nodes) if nodes else None


def damaged_graph(gold, rng):
    changes = [{}, {}, {}, {"label": "x"}, {"anchors": ((0, 1),)}, {"properties": (("carg", "x"),)}]
    nodes = tuple(replace(node, **rng.choice(changes)) for node in gold.nodes)
    edges = tuple(
        replace(edge, target=rng.choice([edge.target] * 5 + [nodes[0].id]))
        for edge in gold.edges
        if rng.random() < 0.9
    )
    tops = rng.choice([gold.tops, (nodes[0].id,)])
    return Graph(gold.text, nodes, edges, tops) if rng.random() < 0.95 else Graph(gold.text)


def test_edm_equals_pydelphins(real_data):
    gold, rng = datasets.load("wescience:dev"), random.Random(0)
    predicted = [damaged_graph(each, rng) for each in gold]
    official = edm.compute(map(as_eds, gold), map(as_eds, predicted))
    ours = semgraft.score(gold, predicted)
    assert 30 < ours.f1 < 80
    assert [ours.precision, ours.recall, ours.f1] == pytest.approx([100 * v for v in official])


def test_the_breakdown_counts_every_word_once():
    gold = corpus(tree, 50, 0)
    parts = semgraft.score(gold, gold).breakdown
    words = sum(len(each.nodes) for each in gold)
    # `alone` reaches over the root, and crosses the arc to the full stop too.
    assert parts["crossing arcs"].gold == 3 * sum("alone" in each.text for each in gold)
    assert parts["crossing arcs"].gold + parts["non-crossing arcs"].gold == words
    assert sum(part.gold for name, part in parts.items() if "arcs of" in name) == words - len(gold)
    near = sum(abs(head - at) == 1 for each in gold for at, head in enumerate(heads_of(each)))
    assert (
        parts["arcs of length 1"].gold == near and parts["sentences of length 1-10"].gold == words
    )


def test_missing_and_broken_predictions_count_as_wrong(tmp_path):
    gold = list({each.text: each for each in corpus(tree, 20, 0)}.values())
    found = saved(tmp_path / "found.conllu", gold[1:])
    found.write_text(found.read_text().replace("\t0\troot", "\t99\troot", 1))
    scores = semgraft.score(gold, found)
    lost, words = (sum(len(each.nodes) for each in part) for part in (gold[:2], gold))
    assert (scores.total, scores.correct) == (len(gold), len(gold) - 2)
    assert scores.recall == pytest.approx(100 - 100 * lost / words) and scores.precision == 100


def test_graphs_without_anchors_are_refused():
    amr = [Graph("A cat.", (Node(0, "cat"),))]
    with pytest.raises(InputError, match="no anchors"):
        semgraft.score(amr, amr)
