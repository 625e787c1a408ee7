import pytest
import torch

from semgraft.lm.backbones import softmax
from semgraft.lm.backbones.softmax import Negatives, Output, draw_negatives
from semgraft.lm.perplexity import paired_ratio


@pytest.fixture
def output():
    torch.manual_seed(0)
    return Output(torch.randn(2 * softmax.BLOCK + 5, 6), torch.randn(2 * softmax.BLOCK + 5))


def test_blocks_give_the_plain_softmax(output):
    vectors, targets = torch.randn(9, 6), torch.randint(len(output.bias), (9,))
    plain = (vectors @ output.embedding.T + output.bias).log_softmax(-1)[range(9), targets]
    with torch.no_grad():
        torch.testing.assert_close(output.log_probs(vectors, targets), plain)


@pytest.mark.parametrize("vectors_each", [1, 3])
def test_the_product_with_chosen_words_has_the_plain_value_and_gradient(output, vectors_each):
    vectors = torch.randn(21, vectors_each, 6, requires_grad=True)
    words, weights = torch.randint(100, (21, 5)), torch.randn(21, vectors_each, 5)
    fast, plain = output.products_of(vectors, words), vectors @ output.embedding[words].mT
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(x, vectors, weights) for x in (fast, plain)))


def test_each_negative_sample_is_drawn_as_often_as_its_chance_says(output):
    small, draws = Output(output.embedding[:40], None), 2000
    states, targets = torch.randn(1, 6).repeat(draws, 1), torch.full((draws,), 7)
    drawn = draw_negatives(small, states, targets, torch.arange(draws) / draws, 8)
    assert (drawn.words[:, 0] == 7).all()
    used = drawn.log_chances[:, 1:].isfinite()
    words, chances = drawn.words[:, 1:][used], drawn.log_chances[:, 1:][used].exp()
    assert 7 not in words
    torch.testing.assert_close(words.bincount()[words] / draws, chances, atol=2e-3, rtol=0)


def test_negative_samples_are_drawn_on_one_thread_and_the_user_s_count_is_kept(output, monkeypatch):
    seen, chances, before = [], softmax._chances, torch.get_num_threads()

    def noted(*arguments):
        seen.append(torch.get_num_threads())
        return chances(*arguments)

    monkeypatch.setattr(softmax, "_chances", noted)
    torch.set_num_threads(2)
    try:
        draw_negatives(output, torch.randn(2, 6), torch.tensor([1, 2]), torch.rand(2), 8)
        assert (seen, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(before)


def test_the_true_model_is_where_the_sampled_loss_is_flat(output):
    """Negatives drawn from one distribution must not bias the learning of another."""
    small, draws = Output(output.embedding[:30], None), 20_000
    truth = torch.randn(30, requires_grad=True)
    targets = torch.multinomial(truth.softmax(0), draws, replacement=True)
    states = torch.randn(1, 6).repeat(draws, 1) / 2
    drawn = draw_negatives(small, states, targets, torch.rand(draws), 8)

    def slope(negatives):
        return torch.autograd.grad(negatives.log_probs(truth[negatives.words]).mean(), truth)[
            0
        ].norm()

    uncorrected = Negatives(drawn.words, drawn.log_chances.clamp(min=0))
    assert slope(drawn) < 0.02 < slope(uncorrected) / 3


@pytest.mark.parametrize(
    ("shift", "verdict"), [(-0.5, "sufficient"), (0, "unclear"), (0.5, "not sufficient")]
)
def test_the_bootstrap_is_paired(shift, verdict):
    # Sentences differ a hundred times as much as the models do.
    baseline = torch.linspace(10, 100, 200).numpy()
    model = baseline + shift + torch.tensor([1.0, -1.0]).repeat(100).numpy()
    found = paired_ratio(model, baseline, [10] * 200)
    assert found.verdict == verdict
    assert found.ratio == pytest.approx(torch.tensor(shift / 10).exp().item())
    assert found.high - found.low == pytest.approx(2 * 1.96 / 200**0.5 / 10, rel=0.15)


def test_seeds_that_disagree_widen_the_interval():
    assert paired_ratio([[9.0] * 50, [9.0] * 50, [11.0] * 50], [10.0] * 50, [5] * 50).high > 1
