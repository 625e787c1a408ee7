import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import semgraft
from semgraft import InputError, datasets, lm
from semgraft.lm.heads.sliced import Tagger
from semgraft.lm.training.learner import StateLearner
from semgraft.slices import full_vectors, slice_graph
from tests.lm.support import SMALL, corpus, save_tiny_model

MODES = ["none", "full", "binary", "predicted", "marginal"]
SAMPLES = Path(__file__).parent / "stored"


def summary(folder):
    return json.loads((folder / "model.json").read_text())["summary"]


@pytest.mark.parametrize("slices", MODES)
def test_a_stored_model_scores_dev_as_training_did_and_says_if_it_is_an_oracle(
    trained, data, tiny, slices
):
    result = lm.evaluate(semgraft.load(trained(slices)), data["dev"])
    oracle = slices in ("full", "binary")
    assert result.oracle == summary(trained(slices))["oracle"] == oracle
    stored = summary(trained(slices))["dev"]["oracle_perplexity" if oracle else "perplexity"]
    assert result.perplexity == pytest.approx(stored, rel=0.01)
    plain = lm.evaluate(tiny, data["dev"])
    assert result.tokens == plain.tokens
    assert result.perplexity < plain.perplexity / 5


@pytest.mark.parametrize("slices", ["full", "binary"])
def test_gold_slices_help_and_cannot_be_done_without(trained, data, slices):
    result = lm.compare([trained(slices)], [trained("none")], data["dev"])
    assert result.oracle and result.ratio.high < 0.9
    with pytest.raises(InputError, match="gold graph"):
        lm.evaluate(trained(slices), ["the cat saw a dog."])
    with pytest.raises(InputError, match="slice of the next token"):
        lm.load(trained(slices)).next_log_probs("the")


@pytest.mark.parametrize("slices", ["none", "predicted", "marginal"])
def test_a_true_model_reads_the_prefix_alone(trained, data, slices):
    model, graphs = lm.load(trained(slices)), datasets.load(data["dev"])
    texts = [graph.text for graph in graphs]
    assert lm.evaluate(model, texts).perplexity == lm.evaluate(model, graphs).perplexity
    ids = model.backbone.tokenizer(texts[0]).ids
    [record] = lm.surprisal(model, texts[:1], boundary=False)
    for at, token in enumerate(record["tokens"]):
        log_probs = model.next_log_probs(model.backbone.tokenizer.decode(ids[:at]))
        assert log_probs.exp().sum() == pytest.approx(1, abs=1e-5)
        assert -log_probs[ids[at]] / np.log(2) == pytest.approx(token["surprisal"], abs=1e-3)


def test_the_encoder_s_slots_are_the_full_vectors_projected(trained, data):
    model, graphs = lm.load(trained("full")), datasets.load(data["dev"])[:4]
    read = list(model.reader().read(graphs, None))
    encoder, output = model.head.encode_slots, model.backbone.output
    slots = encoder.slots(model.feed().batch([example for _, _, example in read]), output)
    table = encoder.project(encoder.standardise(output.embedding)).numpy()
    plain = [
        full_vectors(slice_graph(g, t), model.inventory.labels, table[t.ids]) for g, t, _ in read
    ]
    np.testing.assert_allclose(slots.flatten(1), np.concatenate(plain), atol=1e-5)


def test_the_sampled_softmax_learns_what_the_full_one_does(trained):
    sampled, full = (summary(trained("none", rivals=n))["dev"] for n in (120, 0))
    assert sampled["perplexity"] == pytest.approx(full["perplexity"], rel=0.03)


@pytest.mark.parametrize("slices", MODES)
def test_finetuning_changes_and_stores_the_language_model(tiny, data, tmp_path, slices):
    settings = {key: SMALL[key] for key in ("rank", "tagger_epochs")} | {"lm_rate": 0.01}
    options = {"finetune": True, "epochs": 1, "limit": 24, "settings": settings}
    lm.train(lm=tiny, slices=slices, **data, out=tmp_path, **options)
    model = lm.load(tmp_path)
    assert not torch.equal(model.backbone.embedding, lm.load(tiny).backbone.embedding)
    assert summary(tmp_path)["tokens"] < 24 * model.backbone.window
    [stored] = summary(tmp_path)["dev"].values()
    assert lm.evaluate(model, data["dev"]).perplexity == pytest.approx(stored, rel=1e-4)


@pytest.mark.parametrize("slices", ["predicted", "marginal"])
def test_an_interrupted_run_ends_as_an_unbroken_one(
    trained, tiny, data, tmp_path, monkeypatch, slices
):
    expected, step, steps = trained(slices), StateLearner.step, []

    def interrupted(learner, *arguments):
        if not isinstance(learner.module, Tagger):
            steps.append(1)
            if len(steps) == 27:
                raise KeyboardInterrupt
        return step(learner, *arguments)

    monkeypatch.setenv("SEMGRAFT_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(StateLearner, "step", interrupted)
    options = {"lm": tiny, "slices": slices, **data, "out": tmp_path, "settings": SMALL}
    with pytest.raises(KeyboardInterrupt):
        lm.train(**options)
    with pytest.raises(InputError, match="other settings"):
        lm.train(**options, seed=1)
    lm.train(**options)
    assert len(steps) == 61
    name = "weights.safetensors"
    assert (tmp_path / name).read_bytes() == (expected / name).read_bytes()


def test_training_stops_early_and_keeps_the_best_epoch(tiny, tmp_path):
    settings = SMALL | {"patience": 1, "epochs": 40, "dropout": 0}
    lm.train(lm=tiny, train=corpus(8, 0), dev=["zzz qqq"], out=tmp_path, settings=settings)
    found = summary(tmp_path)
    assert found["epochs"] == found["kept_epoch"] + 1 < 40
    kept = lm.evaluate(tmp_path, ["zzz qqq"]).perplexity
    assert kept == pytest.approx(found["dev"]["perplexity"], rel=0.01)


def test_a_model_is_refused_on_other_pretrained_weights(data, tmp_path):
    base = save_tiny_model(tmp_path / "base")
    lm.train(lm=base, **data, out=tmp_path / "run", limit=8, settings=SMALL)
    save_tiny_model(base, seed=1)
    with pytest.raises(InputError, match="other weights"):
        lm.load(tmp_path / "run")


@pytest.mark.parametrize("name", ["gpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_a_hub_model_trains(name, tmp_path):
    train, dev = corpus(24, 0), corpus(6, 1)
    settings = {"batch_size": 4, "rate": 1e-3}
    model = lm.train(
        lm=name, slices="binary", train=train, dev=dev, out=tmp_path, settings=settings
    )
    assert lm.evaluate(model, dev).perplexity < lm.evaluate(name, dev).perplexity / 2


@pytest.mark.parametrize("slices", [*MODES, "v2-marginal"])
def test_models_stored_by_earlier_releases_still_score_the_same(slices, tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "moved")
    expected = json.loads((folder / "perplexities.json").read_text())[slices]
    result = lm.evaluate(folder / slices, folder / "graphs.mrp")
    assert result.perplexity == pytest.approx(expected, rel=1e-4)
