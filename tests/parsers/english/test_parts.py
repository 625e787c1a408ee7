import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from semgraft.parsers.english.characters import units
from semgraft.parsers.english.confidence import fit_logistic, sigmoid
from semgraft.parsers.english.frames import learn_graphs
from semgraft.parsers.english.graphs import best_edges
from semgraft.parsers.english.stages import components
from semgraft.parsers.neural.scorers import ByParts, distance_bucket
from tests.parsers.neural.support import corpus, eds

TABLES = learn_graphs(corpus(eds, 30, 0))[0]


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_way_to_cut_ascii_equals_the_general_one(text):
    assert units(text).spans == units(f"{text} é").spans[:-1]


def test_distances_are_exact_up_to_eight_and_then_grow_by_the_root_of_two():
    sizes = torch.arange(-300, 301)
    coarse = 8 + (2 * torch.log2(sizes.abs().clamp(min=8) / 8)).ceil().long()
    wanted = sizes.sign() * torch.minimum(sizes.abs(), coarse).clamp(max=15) + 15
    assert torch.equal(distance_bucket(sizes), wanted)


def test_a_class_scores_the_sum_of_its_parts():
    layer, inputs = ByParts(4, 3, [(0,), (0, 2), (1, 1, 2)]), torch.randn(5, 4)
    members = torch.tensor([[1.0, 0, 0], [1, 0, 1], [0, 2, 1]])
    wanted = (inputs @ layer.weight.T + layer.bias) @ members.T
    assert torch.allclose(layer(inputs), wanted, atol=1e-5)
    assert torch.allclose(layer.folded()(inputs), wanted, atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_any_scores_give_a_connected_graph_with_each_role_once(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(3, 12))
    scores = rng.normal(-6, 3, (len(TABLES.roles), size, size))
    sure, needed = np.zeros(size), rng.random(size) < 0.7
    needed[0] = True
    loose = best_edges(scores, sure, needed, replace(TABLES, connected=False)).edges.tolist()
    edges, chances, dropped = best_edges(scores, sure, needed, TABLES)
    assert dropped == {*np.flatnonzero(~needed)} - {node for _, *ends in loose for node in ends}
    assert len(set(components(size, edges.tolist()))) == 1 + len(dropped) and (chances < 0).all()
    assert len({(role, source) for role, source, _ in edges}) == len(edges)
    assert all(edge in edges.tolist() for edge in loose)
    assert len(edges) - len(loose) == len(set(components(size, loose))) - 1 - len(dropped)


def test_a_noun_keeps_the_surer_of_two_quantifiers():
    tables = learn_graphs(corpus(eds, 400, 0))[0]
    bound = [role.label for role in tables.roles].index("BV")
    assert tables.exclusive == [bound]
    scores = np.full((len(tables.roles), 3, 3), -9.0)
    scores[bound, :2, 2] = 5
    choice = best_edges(scores, np.log([0.6, 0.9, 1]), np.array([False, False, True]), tables)
    assert choice.edges.tolist() == [[bound, 1, 2]] and choice.dropped == {0}


def test_logistic_regression_recovers_the_weights_that_drew_the_data():
    rng, weights = np.random.default_rng(0), np.array([2.0, -1.0, 0.5])
    features = rng.normal(size=(20_000, 3))
    outcomes = (rng.random(20_000) < sigmoid(features @ weights)).astype(float)
    assert fit_logistic(features, outcomes, 0.1) == pytest.approx(weights, abs=0.08)
