import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from semgraft.parsers.neural.scorers import ByParts, distance_bucket
from semgraft.parsers.realtext.characters import units
from semgraft.parsers.realtext.edges import best_edges, components
from semgraft.parsers.realtext.graph_examples import learn_graphs
from semgraft.parsers.realtext.logistic import fit_logistic, sigmoid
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
    loose = {*map(tuple, best_edges(scores, replace(TABLES, connected=False))[0].tolist())}
    edges, chances = best_edges(scores, TABLES)
    assert len(set(components(size, edges.tolist()))) == 1 and (chances < 0).all()
    assert len({(role, source) for role, source, _ in edges}) == len(edges)
    assert loose <= {*map(tuple, edges.tolist())}
    assert len(edges) - len(loose) == len(set(components(size, loose))) - 1


def test_logistic_regression_recovers_the_weights_that_drew_the_data():
    rng, weights = np.random.default_rng(0), np.array([2.0, -1.0, 0.5])
    features = rng.normal(size=(20_000, 3))
    outcomes = (rng.random(20_000) < sigmoid(features @ weights)).astype(float)
    assert fit_logistic(features, outcomes, 0.1) == pytest.approx(weights, abs=0.08)
