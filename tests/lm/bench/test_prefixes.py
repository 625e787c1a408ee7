"""The trie and the quick products give what transformers alone gives."""

import math
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from semgraft import lm
from semgraft.lm.backbones import prefixes, products
from semgraft.lm.backbones.prefixes import PrefixScorer, pack
from semgraft.lm.scoring import Scorer, Summariser
from semgraft.nn.devices import computes_in_bfloat16
from tests.lm.support import corpus, direct_bits, save_tiny_model

TEXTS = [graph.text for graph in corpus(60, 3)]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8)), st.integers(1, 20))
def test_a_node_sees_its_own_prefix_and_nothing_else(sequences, limit):
    tries = list(pack(sequences, limit))
    assert sorted(number for trie in tries for number in trie.paths) == [*range(len(sequences))]
    for trie in tries:
        assert len(trie.tokens) <= limit or not trie.branches
        own = [sequences[number] for number in trie.paths]
        assert len(trie.tokens) == len({tuple(s[: n + 1]) for s in own for n in range(len(s))})
        for number, path in trie.paths.items():
            for depth, node in enumerate(path):
                seen = [trie.tokens[at] for at in trie.ancestry()[node].nonzero()[0]]
                assert seen == sequences[number][: depth + 1] and trie.depths[node] == depth


@pytest.mark.parametrize(
    "kind, config, shares",
    [
        ("gpt2", {}, True),
        ("llama", {"intermediate_size": 16}, True),
        ("phi", {"intermediate_size": 16}, True),
        ("granite", {"intermediate_size": 16, "logits_scaling": 4.0}, True),
        ("mistral", {"intermediate_size": 16, "num_key_value_heads": 1, "sliding_window": 9}, True),
        ("bloom", {}, False),
        ("mamba", {"state_size": 4}, False),
    ],
)
def test_every_architecture_equals_transformers(tmp_path, kind, config, shares):
    folder = save_tiny_model(tmp_path, kind, **config)
    network, scorer = AutoModelForCausalLM.from_pretrained(folder), Scorer(folder)
    assert (PrefixScorer.open(scorer.model.backbone, torch.float32) is not None) == shares
    scored = list(scorer.score([text[:n] for text in TEXTS for n in (9, 30)]))
    assert sum(len(each.log_probs) for each in scored) > 500
    for _, cut, scores in scored[::7]:
        expected = direct_bits(network, cut.ids, 0)
        assert -scores.log_probs / math.log(2) == pytest.approx(expected, abs=1e-3)
    *_, (_, cut, scores) = Scorer(folder, start=False).score([text[:30] for text in TEXTS])
    expected = direct_bits(network, cut.ids[1:], cut.ids[0])
    assert -scores.log_probs[1:] / math.log(2) == pytest.approx(expected, abs=1e-3)


def test_texts_past_the_window_slide_as_they_do_one_by_one(tiny):
    model, rng = lm.load(tiny), random.Random(0)
    story = [rng.randrange(1, 290) for _ in range(100)]
    sentences = [story, story[:32], story[:33], [], [*story[:70], 5, 6], story[:1], story]
    summariser, scorer = Summariser(model.tokenizer), PrefixScorer.open(model.backbone, torch.float)
    for summarise in (None, summariser):
        found = scorer.score(sentences, summarise, lambda share: None)
        for ids, plain, own in zip(sentences, model.score_tokens(sentences), found, strict=True):
            assert own[0].log_probs == pytest.approx(plain.log_probs, abs=1e-4)
            if summarise:
                expected = summariser(torch.cat([*model.distributions(ids)])).numpy()
                assert own[1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("blocked", [False, True])
def test_each_kind_of_product_is_close_and_leaves_the_model_as_it_was(model, monkeypatch, blocked):
    if blocked and not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        pytest.skip("needs oneDNN")
    monkeypatch.setattr(products, "_gains_by_blocks", lambda network, dtype: blocked)
    monkeypatch.setattr(products, "BLOCK", 100)
    monkeypatch.setattr(prefixes, "_NODES_AT_ONCE", 5)
    sentences = [model.tokenizer(text).ids for text in TEXTS]

    def totals(dtype):
        found = PrefixScorer.open(model.backbone, dtype).score(sentences, None, lambda share: None)
        return [scores.log_probs.sum() for scores, _ in found]

    exact = totals(torch.float32)
    if not blocked or computes_in_bfloat16(torch.device("cpu")):
        quick = totals(torch.bfloat16)
        assert quick != pytest.approx(exact, abs=1e-3) and quick == pytest.approx(exact, abs=0.3)
    plain = [scores.log_probs.sum() for scores in model.score_tokens(sentences)]
    assert exact == pytest.approx(plain, abs=1e-3)


def test_a_model_with_a_head_says_that_it_stays_in_float32(trained, caplog):
    assert Scorer(trained("marginal"), precision="bfloat16").model.precision == "float32"
    assert "float32" in caplog.text
