"""The parallel network and the beam, on random weights, against a loop over actions."""

import random

import numpy as np
import pytest
import torch

from semgraft.lm.scoring import Summariser
from semgraft.lm.scratch.actions import GENERATE, UNLABELLED, Join, states_of, together
from semgraft.lm.scratch.beam import Beam
from semgraft.lm.scratch.lessons import Lesson, Shelf
from semgraft.lm.scratch.models import build
from semgraft.lm.scratch.pieces import END, Pieces
from semgraft.lm.settings import ScratchSettings
from semgraft.lm.training.scratch import Learner, losses
from semgraft.nn.optimisers import orthogonalised
from tests.oracles import stack as literal_stack

KINDS = {
    "lstm": ([], "stack"),
    "stack": (UNLABELLED, "stack"),
    "both": ([*UNLABELLED, Join("right", "obj")], "both"),
}


@pytest.fixture(scope="module")
def tokenizer():
    return Pieces.learn(["the cat saw the dog"] * 2, 270)


def random_model(tokenizer, kind, beam=4, merge=True):
    torch.manual_seed(0)
    joins, reads = KINDS[kind]
    settings = ScratchSettings(width=6, reads=reads, beam=beam, merge=merge)
    model = build(tokenizer, joins, settings, torch.device("cpu"))
    for weight in model.network.parameters():
        weight.data.normal_()
    return model


def random_sentence(rng, joins):
    ids, actions, depth = rng.choices(range(1, 260), k=rng.randint(1, 9)), [], 0
    for _ in ids:
        actions, depth = [*actions, GENERATE], depth + 1
        while joins and depth > 1 and rng.random() < 0.6:
            actions, depth = [*actions, rng.randint(1, len(joins))], depth - 1
    return ids, actions


@pytest.mark.parametrize("kind", KINDS)
def test_parallel_training_equals_a_loop_over_actions(tokenizer, kind):
    network, rng = random_model(tokenizer, kind).network.double(), random.Random(0)
    sentences = [random_sentence(rng, network.joins) for _ in range(12)]
    fast = sum(map(torch.sum, losses(network, together([states_of(*s) for s in sentences]))))
    plain = -sum(literal_stack.joint_log_prob(network, *sentence) for sentence in sentences)
    torch.testing.assert_close(fast, plain)
    weights = list(network.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in (fast, plain)))


@pytest.mark.parametrize("kind", KINDS)
def test_a_wide_beam_equals_the_sum_over_all_trees(tokenizer, kind):
    model, ids = random_model(tokenizer, kind, 10**6, merge=False), [258, 7, 261, 7, END]
    with torch.no_grad():
        exact = literal_stack.log_prob_of_all_trees(literal_stack.Stack.empty(model.network), ids)
    assert model.score_tokens([ids])[0].log_probs.sum() == pytest.approx(float(exact), abs=1e-3)
    if model.network.joins:
        assert abs(model.with_beam(1).score_tokens([ids])[0].log_probs.sum() - float(exact)) > 0.01


@pytest.mark.parametrize("kind", ["stack", "both"])
def test_a_wide_beam_that_merges_equals_a_table_of_stacks_by_their_heads(tokenizer, kind):
    model, ids = random_model(tokenizer, kind, 10**9), [258, 7, 261, 7, 9, 30, END]
    with torch.no_grad():
        plain = literal_stack.merged_log_probs(model.network, ids)
    np.testing.assert_allclose(model.score_tokens([ids])[0].log_probs, plain, atol=1e-3)


@pytest.mark.parametrize(("kind", "beam"), [("lstm", 1), ("stack", 1), ("stack", 4), ("both", 4)])
def test_scores_come_from_distributions_that_sum_to_one(tokenizer, kind, beam):
    model, ids = random_model(tokenizer, kind, beam), tokenizer("the dog saw a cat").ids
    log_probs = torch.cat([*model.distributions(ids)])
    torch.testing.assert_close(log_probs.exp().sum(1), torch.ones(len(ids) + 1))
    [(scores, summaries)] = model.measure([ids], summariser := Summariser(tokenizer))
    np.testing.assert_allclose(scores.log_probs, log_probs[range(len(ids)), ids], atol=1e-4)
    np.testing.assert_allclose(summaries, summariser(log_probs), atol=1e-4)
    for length in (2, 3, 3, 6, 1, 0):
        torch.testing.assert_close(model.log_probs_after(ids[:length]), log_probs[length])


@pytest.mark.parametrize("kind", KINDS)
def test_later_text_and_other_sentences_change_no_score(tokenizer, kind):
    model, rng = random_model(tokenizer, kind), random.Random(1)
    sentences = [rng.choices([5, 6, 7], k=rng.randrange(12)) for _ in range(25)]
    for ids, scores in zip(sentences, model.score_tokens(sentences), strict=True):
        kept = rng.randint(0, len(ids))
        alone = model.score_tokens([[*ids[:kept], 9, 8]])[0]
        assert len(scores.log_probs) == len(ids)
        np.testing.assert_allclose(scores.log_probs[:kept], alone.log_probs[:kept], atol=1e-4)


@pytest.mark.parametrize("urge_to_join", [-30, 0, 30])
def test_a_long_sentence_keeps_the_beam_full_and_its_memory_small(tokenizer, urge_to_join):
    network, rng = random_model(tokenizer, "stack").network.requires_grad_(False), random.Random(2)
    network.actions.bias[1:] += urge_to_join
    beam, length = Beam(network, 4), 250
    for _ in range(length):
        update = beam.read(np.array([0]), np.array([rng.randrange(260)]), np.array([True]))
        assert np.isfinite(update.log_probs).all() and 1 <= len(beam.stacks.score) <= 4
    assert len(beam._bases.below) <= (20 if urge_to_join > 0 else 2.1 * length)


def test_the_sampled_softmax_is_least_at_the_true_distribution(tokenizer):
    rng, network = np.random.default_rng(0), random_model(tokenizer, "lstm").network
    network.settings = ScratchSettings(negative_samples=10)
    truth = 1 / np.arange(1, len(tokenizer) + 1) ** 1.2
    truth /= truth.sum()
    text = Shelf(Lesson, [(rng.choice(len(truth), 50_000, p=truth).tolist(), None)])
    learner, pull = Learner(network, text, dict), np.zeros(len(truth))
    for _ in range(1500):
        targets = rng.choice(len(truth), 8, p=truth)
        chosen, chances = learner.rivals(targets, rng)
        pull[chosen] += truth[chosen] / chances / (truth[chosen] / chances).sum() / 1500
        assert len(chosen) < 40
    for band in np.split(np.arange(len(truth)), [3, 20]):
        assert pull[band].sum() == pytest.approx(truth[band].sum(), rel=0.07)


@pytest.mark.parametrize("shape", [(24, 6), (6, 12)])
def test_an_orthogonalised_step_keeps_its_directions_and_evens_their_sizes(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = left.T @ orthogonalised(1e-3 * matrix) @ right.T
    torch.testing.assert_close(sizes, torch.eye(6), atol=0.35, rtol=0)
