import math

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from semgraft import InputError, lm
from tests.lm.support import direct_bits, save_tiny_model

TEXTS = ["The cat slept.", "A", "Naïve 猫 🙂 owners  pay =SUM(1) in cash, they say.", "No."]


def bits(record):
    return [token["surprisal"] for token in record["tokens"]]


def assert_equals_transformers(name, start=None):
    network = AutoModelForCausalLM.from_pretrained(name, dtype="float32").eval()
    tokenizer, model = AutoTokenizer.from_pretrained(name), lm.load(name)
    texts = [text[:22].strip() for text in TEXTS] if model.backbone.window < 100 else TEXTS
    together = list(lm.surprisal(model, texts, boundary=False))
    for text, record in zip(texts, together, strict=True):
        ids = tokenizer(text, add_special_tokens=False).input_ids
        expected = direct_bits(network, ids, tokenizer.bos_token_id if start is None else start)
        [alone] = lm.surprisal(model, [text], boundary=False)
        assert bits(record) == pytest.approx(expected, abs=0.002)
        assert bits(alone) == pytest.approx(expected, abs=0.002)
        assert sum(w["surprisal"] for w in record["words"]) == pytest.approx(sum(bits(record)))
    assert -model.next_log_probs(tokenizer.decode(ids[:-1]))[ids[-1]] / math.log(
        2
    ) == pytest.approx(expected[-1], abs=0.002)


@pytest.mark.parametrize("name", ["gpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_a_hub_model_equals_transformers_whatever_the_batch(name):
    assert_equals_transformers(name)


def test_a_model_with_an_output_bias_equals_transformers(tmp_path):
    folder = save_tiny_model(tmp_path, "phi", intermediate_size=16)
    network = AutoModelForCausalLM.from_pretrained(folder)
    network.lm_head.bias.data.normal_()
    network.save_pretrained(folder)
    assert_equals_transformers(folder)


def test_a_model_that_rescales_its_logits_scores_but_does_not_train(tmp_path, data):
    folder = save_tiny_model(tmp_path / "lm", "granite", intermediate_size=16, logits_scaling=4.0)
    assert_equals_transformers(folder)
    with pytest.raises(InputError, match="rescales its logits"):
        lm.train(lm=folder, **data, out=tmp_path / "out")


def test_without_a_start_token_a_newline_serves(tmp_path, caplog):
    folder = save_tiny_model(tmp_path, start=False)
    assert_equals_transformers(folder, AutoTokenizer.from_pretrained(folder)("\n").input_ids[0])
    assert "no start token" in caplog.text


def test_a_model_that_sees_both_ways_is_refused(tmp_path):
    with pytest.raises(InputError, match="causal"):
        lm.load(save_tiny_model(tmp_path, "bert", intermediate_size=16))


def test_a_long_text_slides_and_every_token_has_half_a_window_of_context(tiny):
    text = "the old cat saw a red dog. " * 14
    network, ids = (
        AutoModelForCausalLM.from_pretrained(tiny),
        lm.load(tiny).backbone.tokenizer(text).ids,
    )
    [record] = lm.surprisal(tiny, [text], boundary=False)
    assert len(bits(record)) == len(ids) > 96
    inputs = [0, *ids]
    for target, found in enumerate(bits(record)):
        first = max(0, target // 16 * 16 - 16)
        expected = direct_bits(network, inputs[first + 1 : target + 2], inputs[first])[-1]
        assert found == pytest.approx(expected, abs=1e-3)


def test_an_empty_sentence_keeps_its_place(tiny):
    records = list(lm.surprisal(tiny, ["a cat", " ", "a dog"]))
    assert [len(record["words"]) for record in records] == [2, 0, 2]


def test_a_word_that_looks_like_a_formula_stays_text(cli, tiny):
    rows = cli("lm", "surprisal", '=1+1 "a', "--model", tiny).out.splitlines()
    assert [row.split("\t")[2] for row in rows] == ["word", "'=1+1", '"""a"']
