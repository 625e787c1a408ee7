"""Each thing that the authors' program does and the paper does not say."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from semgraft import datasets
from semgraft.parsers.reinforce.base import Adadelta
from semgraft.parsers.reinforce.dear.derive import Derivations, all_edges, derive
from semgraft.parsers.reinforce.dear.network import Composer
from semgraft.parsers.reinforce.dear.tables import ARGUMENT, NO_ROLE
from tests.parsers.dear.test_fast_path import make_learner


@pytest.fixture(scope="module")
def corpus():
    return datasets.load("demo:dev")


@pytest.mark.parametrize(("preset", "read"), [("authors", ["?"]), ("authors-v1", [])])
def test_the_encoder_reads_a_question_mark_and_no_full_stop(corpus, preset, read):
    tables = make_learner(corpus, preset).module.tables
    asked, said = (tables.encode(tables.tagger.tag(f"Who ran{mark}")).tokens for mark in "?.")
    assert len(said) == 2 and [tables.vocabulary[token] for token in asked[2:]] == read


@pytest.mark.parametrize("order", ["attachment", "position"])
def test_the_first_in_turn_gets_the_role_that_all_want(corpus, order):
    network = make_learner(corpus, "authors", role_order=order).module
    tables = network.tables
    network.solver[ARGUMENT][-1].bias.data[0] = 100
    sentence = tables.encode(tables.tagger.tag("Emma saw Liam ."))
    found = derive(Composer(network, [sentence]), 200, np.random.default_rng(0))
    offsets, times, roles = (
        column.reshape(-1, 3) for column in (found.head_offset, found.attached_at, found.role)
    )
    under_the_verb = (offsets == [1, 0, -1]).all(1)
    left_first = (times[:, 0] < times[:, 2])[under_the_verb]
    left_won = roles[under_the_verb, 0] == tables.choices[ARGUMENT][0]
    assert left_first.any() and not left_first.all()
    assert (left_won == (left_first | (order == "position"))).all()


def test_a_control_verb_with_no_agent_makes_its_noun_one(corpus):
    tables = make_learner(corpus, "authors").module.tables
    roles = np.array([tables.roles.index("theme"), NO_ROLE, tables.roles.index("xcomp")])
    columns = [0], [0, 0, 0], [0, 1, 2], [1, 0, -1], [0, -1, 1], roles, [NO_ROLE] * 3
    found = Derivations(*map(np.array, columns))

    def edges(forced):
        every = zip(*all_edges(found, tables, forced), strict=True)
        return {(source, target, tables.roles[role]) for source, target, role in every}

    assert edges(forced=False) == {(1, 0, "theme"), (1, 2, "xcomp")}
    assert edges(forced=True) == {(1, 0, "agent"), (1, 2, "xcomp"), (2, 0, "agent")}


@pytest.mark.parametrize(("preset", "plain"), [("authors", True), ("authors-v1", False)])
def test_the_encoder_starts_with_no_bias_and_the_solver_with_torchs(corpus, preset, plain):
    network = make_learner(corpus, preset).module
    assert network.encoder.from_input.bias.any() != plain
    assert network.solver[ARGUMENT][0].bias.any() == plain


def test_gates_drawn_together_are_one_orthogonal_matrix(corpus):
    network = make_learner(corpus, "authors", gates_drawn="together").module
    whole = torch.cat([network.cell.first.weight, network.cell.second.weight], 1)
    for matrix in (whole, network.encoder.from_hidden[0].T):
        assert (matrix.T @ matrix - torch.eye(matrix.shape[1])).abs().max() < 1e-5


@pytest.mark.parametrize("always", [True, False])
def test_weights_decay_on_a_batch_with_nothing_to_learn(corpus, always):
    learner = make_learner(corpus, "authors", samples=1, always_step=always)
    before = learner.module.query.detach().clone()
    learner.step([0], np.random.default_rng(0), 0)
    lost = 1 - learner.module.query.detach() / before
    np.testing.assert_allclose(lost, 0.5 * 1e-4 * always, rtol=0.01)


def test_adadelta_takes_torchs_steps():
    torch.manual_seed(0)
    ours = torch.nn.Linear(7, 5).double()
    theirs, inputs = deepcopy(ours), torch.randn(3, 7).double()
    for layer, kind in ((ours, Adadelta), (theirs, torch.optim.Adadelta)):
        optimiser = kind(layer.parameters(), lr=0.5, weight_decay=0.1)
        for _ in range(5):
            optimiser.zero_grad()
            layer(inputs).square().sum().backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-12, rtol=0)
