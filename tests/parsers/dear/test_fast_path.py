"""The batched DEAR against the literal one, and against enumeration."""

import itertools
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
import torch

from semgraft import datasets
from semgraft.decoding.forest import Forest
from semgraft.parsers.reinforce.dear.derive import derive, log_probabilities
from semgraft.parsers.reinforce.dear.learner import DearLearner, diversity
from semgraft.parsers.reinforce.dear.network import Composer
from semgraft.parsers.reinforce.dear.tables import NO_ROLE
from semgraft.parsers.training import parser_settings
from tests.oracles import dear as literal

VARIANTS = [
    ("paper", {}),
    ("authors", {}),
    ("tuned", {}),
    ("tuned", {"solver_reads": "encoder", "distance_between": "words", "dropout": 0.3}),
    ("tuned", {"solver_reads": "attached", "attached_heads": False, "baseline": "batch"}),
]


@pytest.fixture(scope="module")
def corpus():
    return datasets.load("demo:dev")


def make_learner(corpus, preset, **overrides):
    settings = parser_settings("dear", preset, {"size": 8, "samples": 4, **overrides})
    torch.manual_seed(0)
    learner = DearLearner(corpus, settings, torch.device("cpu"))
    with torch.no_grad():
        learner.module.query.normal_()
        learner.module.by_distance.normal_(std=0.02)
    learner.module.double()
    return learner


def choices_of(found, rollout):
    slots = np.flatnonzero(found.rollout == rollout)
    attached = sorted(
        (s for s in slots if found.head_offset[s]), key=lambda s: found.attached_at[s]
    )
    arcs = [(int(found.place[s] + found.head_offset[s]), int(found.place[s])) for s in attached]
    roles = {arc: found.role[s] for arc, s in zip(arcs, attached, strict=True)}
    for arc, slot in zip(arcs, attached, strict=True):
        if found.gap_role[slot] != NO_ROLE:
            roles[arc[::-1]] = found.gap_role[slot]
    return literal.Choices(arcs, roles)


@pytest.mark.parametrize(("preset", "overrides"), VARIANTS)
def test_log_probabilities_rewards_and_gradients_equal_the_literal_ones(corpus, preset, overrides):
    learner, rng = make_learner(corpus, preset, **overrides), np.random.default_rng(0)
    network, examples = learner.module, learner.examples[:24]
    _, sentences, keep = shown = learner.add_noise(examples, rng)
    found, rewards, _ = learner.learn_by_replay(shown, deepcopy(rng))
    by_replay = take_gradients(network)

    plain = []
    for at, sentence in enumerate(sentences):
        mask = 1.0 if keep is None else torch.from_numpy(keep[at])
        leaves = literal.encode(network, sentence)
        given = [choices_of(found, 4 * at + sample) for sample in range(4)]
        plain.append([literal.derive(network, sentence, leaves, mask, each) for each in given])
    fast = torch.stack(log_probabilities(Composer(network, sentences, keep), found), 1)
    expected = [[term.item() for term in each[1:]] for samples in plain for each in samples]
    np.testing.assert_allclose(fast.detach(), expected, atol=1e-6)

    earned = [
        literal.rewards(network, e, d.choices)
        for e, ds in zip(examples, plain, strict=True)
        for d in ds
    ]
    np.testing.assert_allclose(np.stack(rewards, 1), earned)

    literal.loss(network, examples, plain).backward()
    wanted = take_gradients(network)
    assert wanted["encoder.from_hidden"].abs().max() > 1e-4
    torch.testing.assert_close(by_replay, wanted, atol=1e-7, rtol=1e-5)
    np.testing.assert_array_equal(learner.learn_in_one_pass(shown, rng)[0][1:], found[1:])
    torch.testing.assert_close(take_gradients(network), wanted, atol=1e-7, rtol=1e-5)


def take_gradients(network):
    gradients = {name: p.grad for name, p in network.named_parameters() if p.grad is not None}
    network.zero_grad()
    return gradients


def is_tree(heads):
    """`heads[word]` is -1 at the root."""

    def reaches_root(word):
        for _ in heads:
            word = heads[word] if word >= 0 else word
        return word < 0

    return heads.count(-1) == 1 and all(map(reaches_root, range(len(heads))))


@pytest.mark.parametrize("attached_heads", [False, True])
@pytest.mark.parametrize("size", [2, 3, 4])
def test_all_sequences_of_choices_reach_all_trees_and_nothing_else(size, attached_heads):
    def follow(picks):
        forest = Forest(np.array([size]), np.array([0]), attached_heads)
        for pick in picks:
            forest.attach(np.array([pick]))
        return forest

    sequences = [()]
    for _ in range(size - 1):
        sequences = [(*s, pick) for s in sequences for pick in range(len(follow(s).head))]
    assert all(follow(sequence).finished for sequence in sequences)
    reached = {tuple(follow(sequence).parent.tolist()) for sequence in sequences}
    trees = set(filter(is_tree, itertools.product(range(-1, size), repeat=size)))
    assert reached == trees
    assert len(trees) == size ** (size - 1)
    assert size < 4 or (2, 3, -1, 2) in reached  # arcs 2-0 and 3-1 cross


@pytest.mark.parametrize("preset", ["paper", "tuned"])
def test_every_sampled_derivation_is_a_tree(corpus, preset):
    learner = make_learner(corpus, preset)
    sentences = [example.sentence for example in learner.examples[:100]]
    found = derive(Composer(learner.module, sentences), 5, np.random.default_rng(1))
    heads = np.where(found.head_offset == 0, -1, found.place + found.head_offset)
    assert all(is_tree(heads[found.rollout == r].tolist()) for r in range(len(found.sentences)))


def test_derivations_are_drawn_as_often_as_their_probability_says(corpus):
    learner, samples = make_learner(corpus, "tuned"), 20_000
    sentence = [next(e.sentence for e in learner.examples if len(e.sentence.content) == 3)]
    found = derive(Composer(learner.module, sentence), samples, np.random.default_rng(2))
    terms = log_probabilities(Composer(learner.module, sentence), found)
    keys = [row.tobytes() for row in np.stack(found[3:], 1).reshape(samples, -1)]
    chances = dict(zip(keys, (terms.composer + terms.solver).exp().tolist(), strict=True))
    assert sum(chances.values()) == pytest.approx(1, abs=0.01)
    assert max(abs(n / samples - chances[key]) for key, n in Counter(keys).items()) < 0.01
    assert 0 < diversity(found, samples) <= 9 / samples


def test_the_solver_reaches_the_encoder_only_where_the_preset_says(corpus):
    for preset, reaches in [("paper", False), ("authors", True)]:
        learner = make_learner(corpus, preset)
        sentences = [example.sentence for example in learner.examples[:8]]
        found = derive(Composer(learner.module, sentences), 4, np.random.default_rng(0))
        log_probabilities(Composer(learner.module, sentences), found).solver.sum().backward()
        assert (learner.module.encoder.embedding.grad is not None) == reaches
