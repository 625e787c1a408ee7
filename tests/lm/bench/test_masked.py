"""Masked models, by pseudo-log-likelihood."""

import math

import pytest
import torch
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from semgraft import InputError, lm
from semgraft.lm.models import masked

PIECES = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "the",
    "a",
    "cat",
    "hedge",
    "##hog",
    "##s",
    "saw",
    ".",
]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    BertTokenizer({piece: at for at, piece in enumerate(PIECES)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "max_position_embeddings": 16, "initializer_range": 0.5}
    BertForMaskedLM(BertConfig(vocab_size=len(PIECES), **sizes)).save_pretrained(folder)
    return folder


def plain_bits(folder, pieces):
    """A piece is masked together with the later pieces of its word."""
    network, ids = BertForMaskedLM.from_pretrained(folder), [2, *map(PIECES.index, pieces), 3]
    for at in range(1, len(ids) - 1):
        hidden, end = list(ids), at + 1
        while PIECES[ids[end]].startswith("##"):
            end += 1
        hidden[at:end] = [4] * (end - at)
        logits = network(torch.tensor([hidden])).logits[0, at]
        yield -logits.log_softmax(-1)[ids[at]].item() / math.log(2)


@pytest.mark.parametrize("known", [("bert",), ()])
def test_tokens_rows_and_pairs_equal_a_plain_computation(bert, monkeypatch, known):
    monkeypatch.setattr(masked, "_NORM_AFTER_ATTENTION", known)
    good, bad = "The hedgehogs saw a cat.", "The hedgehogs saw a saw."
    pieces = ["the", "hedge", "##hog", "##s", "saw", "a", "cat", "."]
    bits, other = [*plain_bits(bert, pieces)], [*plain_bits(bert, [*pieces[:6], "saw", "."])]
    _, record, empty = lm.surprisal(bert, ["a cat", good, ""])
    assert [token["surprisal"] for token in record["tokens"]] == pytest.approx(bits, abs=1e-3)
    assert (record["method"], empty["words"]) == ("pseudo-log-likelihood", [])
    rows = lm.surprisal(bert, [{"item": 1, "word": word} for word in good.split()], group="item")
    assert [*rows][1]["surprisal"] == pytest.approx(sum(bits[1:4]), abs=1e-3)
    [item] = lm.judge(bert, [{"good": good, "bad": bad}]).items
    assert item["margin"] == pytest.approx(sum(other) - sum(bits), abs=1e-3)


def test_the_commands_name_the_method_and_a_long_line_costs_only_itself(cli, bert, tmp_path):
    (tmp_path / "p.csv").write_text("good,bad\na cat,a saw\n")
    assert "pseudo-log-likelihood" in cli("lm", "judge", tmp_path / "p.csv", "--model", bert).out
    (tmp_path / "a.txt").write_text(f"cat\n{'a ' * 20}\nthe\0\nsaw\n")
    _, out, err = cli("lm", "surprisal", "--file", tmp_path / "a.txt", "--model", bert)
    assert [row.split("\t")[::5] for row in out.splitlines()[1:]] == [
        [number, "pseudo-log-likelihood"] for number in "14"
    ]
    assert "a.txt:2: left out" in err and "a.txt:3: left out" in err


@pytest.mark.parametrize(
    "call",
    [
        lambda model: lm.evaluate(model, ["a cat"]),
        lambda model: lm.compare(model, model, ["a cat"]),
        lambda model: lm.generate(model, "a"),
        lambda model: lm.surprisal(model, ["a cat"], top=3),
        lambda model: lm.judge(model, "syntaxgym:cleft"),
        lambda model: lm.reading(model, [{"word": "cat.", "rt": 200 + n} for n in range(40)]),
        lambda model: lm.contrast(model, [{"x": "a cat", "y": "a saw"}], between=["x", "y"]),
        lambda model: lm.train(lm=model, train=["a"], dev=["a"], out=model / "run"),
    ],
    ids=range(8),
)
def test_what_needs_a_causal_model_says_so(bert, real_data, call):
    with pytest.raises(InputError, match="masked language model sees later words"):
        call(bert)
