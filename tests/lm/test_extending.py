import math

import numpy as np
import pytest
import torch

from semgraft import lm
from semgraft.lm.heads import HEADS
from semgraft.lm.heads.baseline import Head
from semgraft.lm.heads.layers import zero_initialised
from semgraft.slices import Tokenizer
from tests.lm.support import SMALL


class ContinuesHead(Head):
    """Knows only whether a node starts at the token."""

    supervised = oracle = True

    def __init__(self, width, settings, inventory):
        super().__init__(width, settings, inventory)
        self.encode = zero_initialised(1, width)

    def vectors(self, batch, output):
        return super().vectors(batch, output) + self.encode(batch.bits()[:, -1:])


class Uniform(lm.TextModel):
    def __init__(self, tokenizer):
        self.tokenizer, self.size = tokenizer, len(tokenizer.backend)

    def score_tokens(self, sentences):
        return [lm.TokenScores(np.full(len(ids), -math.log(self.size))) for ids in sentences]

    def distributions(self, ids, first=0):
        yield torch.zeros(len(ids) + 1 - first, self.size).log_softmax(-1)


def test_a_new_head_is_a_class_and_a_line(monkeypatch, trained, tiny, data, tmp_path):
    monkeypatch.setitem(HEADS, "continues", f"{__name__}:ContinuesHead")
    lm.train(lm=tiny, slices="continues", **data, out=tmp_path, settings=SMALL)
    result = lm.compare([tmp_path], [trained("none")], data["dev"])
    assert result.oracle and result.ratio.high < 1


def test_a_model_with_no_backbone_needs_two_methods(tiny):
    model, texts = Uniform(Tokenizer(tiny)), ["the cat saw a dog.", "a bird"]
    assert lm.evaluate(model, texts).perplexity == pytest.approx(model.size)
    assert lm.compare([model], [tiny], texts).perplexity == pytest.approx(model.size)
    token = next(lm.surprisal(model, texts, boundary=False))["tokens"][0]
    assert token["surprisal"] == pytest.approx(math.log2(model.size))
    assert len(lm.generate(model, "the", tokens=4).tokens) == 4


@pytest.mark.parametrize("slices", ["none", "predicted", "marginal"])
def test_distributions_hold_the_scores_of_the_tokens(trained, slices):
    model = lm.load(trained(slices))
    ids = model.tokenizer("the old cat saw a dog. " * 40).ids
    whole = torch.cat(list(model.distributions(ids)))
    assert len(whole) == len(ids) + 1 > 257
    [scores] = model.score_tokens([ids])
    np.testing.assert_allclose(whole[range(len(ids)), ids], scores.log_probs, atol=1e-3)
    later = torch.cat(list(model.distributions(ids, 70)))
    torch.testing.assert_close(later, whole[70:], atol=1e-3, rtol=0)
