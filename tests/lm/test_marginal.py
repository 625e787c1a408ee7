import math
from collections import Counter

import numpy as np
import pytest
import torch

from semgraft import InputError, datasets, lm
from semgraft.lm.backbones import softmax
from semgraft.lm.heads import attachments
from semgraft.lm.heads.marginal import coded_targets
from semgraft.lm.sentences import Reader, Sentence
from semgraft.lm.settings import Settings
from semgraft.slices import Tokenizer

TEXTS = ["the old cat saw a cat and the tiny old cat.", "a dog"]


@pytest.fixture
def model(trained):
    return lm.load(trained("marginal", reach=5))


def loop_over_structures(model, text):
    """log p(word, code) at each token, `[tokens, vocabulary, codes]`, one structure at a time."""
    head, output = model.head, model.backbone.output
    ids = model.backbone.tokenizer(text).ids
    middle, last = model.backbone.states([ids], model.layers)[0]
    features, words = head.features(head.standardise(middle)), head.narrow(output)
    joints, net = [], head.attach
    for t in range(len(ids)):
        links = [torch.zeros(len(words))]
        for earlier in range(max(0, t - model.settings.reach), t):
            read = torch.cat([features[earlier + 1], words[ids[earlier]]])
            for relation in range(3):
                query = net.query(features[t]).view(3, -1)[relation]
                score = query @ net.key(read) / 32**0.5 + net.nearness[t - earlier - 1, relation]
                fit = words @ net.value(read).view(3, -1)[relation]
                fit[ids[earlier]] += net.repeat(read)[relation]
                links.append(score + fit.clamp(-20, 20))
        pairs = zip(head.code_scores(features[t]), head.code_values, strict=True)
        codes = [score + (words @ value).clamp(-20, 20) for score, value in pairs]
        base = output.logits(head.adapter(last[t : t + 1]))[0]
        for terms, exponent in zip((codes, links), head.exponents, strict=True):
            base = base - (1 - exponent) * torch.stack(terms).logsumexp(0)
        terms = torch.stack([torch.stack([base + c + a for a in links]) for c in codes])
        joints.append((terms.logsumexp(1) - terms.logsumexp((0, 1, 2))).T)
    return torch.stack(joints), ids


def test_the_fast_sum_equals_a_loop_over_all_structures(model, monkeypatch):
    # Small enough that the vocabulary and the first sentence are both cut into pieces.
    monkeypatch.setattr(softmax, "BLOCK", 100)
    monkeypatch.setattr(attachments, "_ROWS", 4)
    for text, record in zip(TEXTS, lm.surprisal(model, TEXTS, boundary=False), strict=True):
        joints, ids = loop_over_structures(model, text)
        for joint, word, token in zip(joints, ids, record["tokens"], strict=True):
            prior, posterior = joint.logsumexp(0), joint[word].log_softmax(0)
            lexical = -(posterior.exp() * (joint[word] - prior)).sum()
            found = [token[key] * math.log(2) for key in ("surprisal", "lexical")]
            assert found == pytest.approx(
                [-joint[word].logsumexp(0).item(), lexical.item()], abs=1e-3
            )
            assert token["slice_before"] == model.slice_names[prior.argmax()]
            assert token["slice_after"] == model.slice_names[posterior.argmax()]


@pytest.mark.parametrize("prefix", ["", "the", "the cat saw a dog. " * 20])
def test_the_distribution_sums_to_one(model, prefix):
    log_probs = model.next_log_probs(prefix)
    assert len(log_probs) == model.backbone.vocabulary
    assert log_probs.double().exp().sum() == pytest.approx(1, abs=1e-5)


def test_the_scores_of_every_possible_next_token_sum_to_one(model):
    prefix = model.backbone.tokenizer("the cat saw the").ids
    batch = model.feed().batch([Sentence([*prefix, w]) for w in range(model.backbone.vocabulary)])
    last = model.head.log_probs(batch, model.backbone.output).view(-1, len(prefix) + 1)[:, -1]
    assert last.exp().sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("repeats", [1, 12])
def test_changing_later_text_changes_no_earlier_score(model, repeats):
    start = ("the old cat saw a dog. " * repeats).strip()
    short, *longer = lm.surprisal(model, [start, start + " a cat", start + " the dog saw" * 9])
    for record in longer:
        for token, same in zip(short["tokens"], record["tokens"], strict=False):
            assert same == pytest.approx(token, abs=1e-3)


def test_the_parts_of_a_word_s_surprisal_add_up(model):
    [record] = lm.surprisal(model, ["the tiny hedgehog followed a bird."])
    for number, word in enumerate(record["words"]):
        assert word["structural"] + word["lexical"] == pytest.approx(word["surprisal"])
        assert min(word["structural"], word["lexical"]) > -1e-4
        assert word["attached_to"] is None or word["attached_to"] < number


def test_supervision_teaches_slices_and_attachments(trained, data):
    folder = trained("marginal")
    tagging = lm.evaluate(folder, data["dev"]).tagging
    assert tagging["posterior"].f1 > tagging["prior"].f1 > 50
    [record] = lm.surprisal(folder, ["the cat saw a dog."])
    links = [(word["attached_to"], word["relation"]) for word in record["words"]]
    assert links == [(None, "none"), (0, "parent"), (1, "child"), (None, "none"), (3, "parent")]


def test_controls_have_the_marginal_model_s_size_and_claim_no_slices(trained, data):
    def size(folder):
        return sum(p.numel() for p in lm.load(folder).head.parameters())

    wanted = size(trained("marginal", codes=4))
    for control in ("unsupervised", "shuffled"):
        folder = trained("marginal", codes=4, control=control)
        assert size(folder) == wanted
        assert lm.evaluate(folder, data["dev"]).tagging == {}
    assert wanted <= size(trained("none", codes=4, control="wide")) < wanted * 1.02


def test_shuffling_keeps_the_structures_and_loses_their_places(tiny, data):
    def targets(control):
        gold = Reader(Tokenizer(tiny), gold=True).read(datasets.load(data["train"]), None)
        _, examples = coded_targets(
            [sentence for *_, sentence in gold], Settings(control=control), 0
        )
        assert all((e.attachments[:, 0] <= np.arange(len(e))).all() for e in examples)
        links = [tuple(link) for e in examples for link in e.attachments.tolist()]
        return [code for e in examples for code in e.codes.tolist()], links

    for gold, shuffled in zip(targets("none"), targets("shuffled"), strict=True):
        assert Counter(gold) == Counter(shuffled)
        assert np.mean([a == b for a, b in zip(gold, shuffled, strict=True)]) < 0.8


def test_a_fixed_slice_steers_the_next_token(trained):
    model = lm.load(trained("marginal"))

    def first(name):
        found = lm.generate(model, "the cat saw a", tokens=1, slices=[name], temperature=0)
        assert (found.tokens[0].slice, found.tokens[0].fixed) == (name, True)
        return found.tokens[0].token

    assert first("none") != first("parent+sibling+parent2")


def test_generation_is_seeded_and_needs_no_prompt(model):
    first, again, other = (lm.generate(model, tokens=40, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert all(step.slice for step in first.tokens)


@pytest.mark.parametrize(
    ("name", "error"), [("aunts2", "nearest that it knows"), ("parnet", "Did you mean 'parent'")]
)
def test_an_unknown_slice_is_refused(model, name, error):
    with pytest.raises(InputError, match=error):
        lm.generate(model, slices=[name])
