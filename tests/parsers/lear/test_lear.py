import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from semgraft import datasets
from semgraft.parsers.logical import place_all
from semgraft.parsers.reinforce.lear.algebra import edges_of, gold_frames, learn_tables, similarity
from semgraft.parsers.reinforce.lear.model import LearLearner, States, derive, log_probabilities
from semgraft.parsers.training import parser_settings
from tests.oracles import lear as literal


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_the_batch_equals_one_sample_at_a_time(preset):
    settings = parser_settings("lear", preset, {"size": 8})
    learner = LearLearner(datasets.load("demo:dev"), settings, torch.device("cpu"))
    network, sentences = learner.module.double(), [e.sentence for e in learner.examples[:12]]
    states = States(network, sentences)
    rollouts = derive(states, sentences, 3, random.Random(0))
    fast = torch.stack(log_probabilities(states, rollouts), 1)
    plain = []
    for at, rollout in enumerate(rollouts):
        sentence = sentences[at // 3]
        meaning, *terms = literal.derive(
            network, sentence, network.leaves([sentence]), rollout.taken
        )
        assert meaning == rollout.meaning
        plain.append(torch.stack(terms))
    torch.testing.assert_close(fast, torch.stack(plain))
    weights, parameters = torch.randn_like(fast), list(network.parameters())
    gradients = [
        torch.autograd.grad((t * weights).sum(), parameters) for t in (fast, torch.stack(plain))
    ]
    torch.testing.assert_close(*gradients)


@given(*[st.lists(st.integers(0, 3), min_size=1, max_size=9)] * 2)
def test_the_reward_uses_the_longest_common_run(first, second):
    def runs(items):
        return {tuple(items[a:b]) for a in range(len(items)) for b in range(a, len(items) + 1)}

    longest = max(map(len, runs(first) & runs(second)))
    assert similarity(first, second) == longest / (len(first) + len(second) - longest)


def test_frames_hold_every_form_but_those_with_a_relative_clause():
    golds, stand_ins = place_all(datasets.load("demo:train")[:500])
    algebra = learn_tables(golds, stand_ins).algebra
    assert set(algebra.lone_roles) == {"freeze", "roll", "grow", "burn"}
    for gold in golds:
        frames, whole = gold_frames(gold, algebra)
        assert whole == all(role != "nmod" for _, _, role in gold.edges)
        assert not whole or set(edges_of(frames)) == set(gold.edges)


def test_the_tables_learned_from_cogs_are_those_of_the_paper(real_data):
    algebra = learn_tables(*place_all(datasets.load("cogs:train"))).algebra
    assert algebra.role_pairs == [
        ("recipient", "agent"),
        ("recipient", "theme"),
        ("theme", "agent"),
        ("theme", "recipient"),
    ]
    assert len(algebra.lone_roles) == 21 and algebra.control == [("xcomp", "agent", "agent")]
