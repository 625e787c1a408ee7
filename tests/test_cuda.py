"""Every kind of model trains on a GPU, and then answers there as it does on a CPU."""

import pytest
import torch
from transformers import AutoTokenizer

import semgraft
from semgraft import lm
from tests.helpers import read_rows
from tests.lm import support as causal
from tests.parsers.neural import support as encoders
from tests.parsers.test_contract import QUICK

GPU = "cuda"
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def accuracy_on_both(folder, graphs, measure="accuracy"):
    parsers = [semgraft.load(folder, device) for device in (GPU, "cpu")]
    gpu, cpu = (getattr(semgraft.evaluate(parser, graphs), measure) for parser in parsers)
    assert gpu == pytest.approx(cpu, abs=1)
    return gpu


@pytest.mark.parametrize("kind", ["dear", "lear", "transformer"])
def test_parsers_of_logical_forms(kind, tmp_path):
    settings, floor = QUICK[kind]
    semgraft.train(kind, "demo:train", "demo:dev", out=tmp_path, device=GPU, **settings)
    assert accuracy_on_both(tmp_path, "demo:dev") >= floor - 10


def test_lora_learns_its_rows(tmp_path):
    base = causal.save_tiny_model(tmp_path / "base", "llama", intermediate_size=32)
    AutoTokenizer.from_pretrained(base, eos_token="<s>").save_pretrained(base)
    rows = read_rows("Zed ran | run.agent(x_1,Zed)\nBo hid | hide.theme(x_1,Bo)")
    settings = {"lm": str(base), "epochs": 200, "learning_rate": 0.01, "dropout": 0}
    semgraft.train("llm", rows, out=tmp_path / "out", device=GPU, settings=settings)
    assert accuracy_on_both(tmp_path / "out", rows) == 100


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(
    ("make", "decoder", "measure"),
    [(encoders.tree, "composer", "las"), (encoders.eds, "unrestricted", "f1")],
)
def test_parsers_of_real_text(make, decoder, measure, bfloat16, tmp_path):
    encoder, out = encoders.save_encoder(tmp_path / "encoder"), tmp_path / "out"
    settings = encoders.TINY | {"encoder": encoder, "decoder": decoder, "bfloat16": bfloat16}
    semgraft.train("neural", encoders.corpus(make, 400, 0), out=out, device=GPU, settings=settings)
    assert accuracy_on_both(out, encoders.corpus(make, 60, 1), measure) > 90


@pytest.fixture
def lm_arguments(tmp_path):
    return {
        "lm": causal.save_tiny_model(tmp_path / "base"),
        "train": causal.corpus(160, 0),
        "dev": causal.corpus(30, 1),
        "out": tmp_path / "out",
        "settings": causal.SMALL,
        "device": GPU,
    }


@pytest.mark.parametrize("kind", ["lstm", "stack"])
def test_language_models_from_nothing(kind, lm_arguments):
    model = lm.train(**lm_arguments | {"lm": kind, "settings": {"width": 16, "batch_size": 8}})
    on_cpu = lm.evaluate(lm_arguments["out"], lm_arguments["dev"]).perplexity
    assert model.summary["dev"]["perplexity"] == pytest.approx(on_cpu, rel=0.01)
    assert on_cpu < 10
    assert next(lm.surprisal(model, ["the cat saw"], entropy=True))["words"]


@pytest.mark.parametrize("finetune", [False, True])
@pytest.mark.parametrize("slices", ["none", "binary", "full", "predicted", "marginal"])
def test_language_models(slices, finetune, lm_arguments):
    if finetune:
        lm_arguments["settings"] = causal.SMALL | {"rivals": 0, "lm_rate": 0.01}
    lm.train(slices=slices, finetune=finetune, **lm_arguments)
    out, dev = lm_arguments["out"], lm_arguments["dev"]
    gpu, cpu = (lm.evaluate(out, dev, device=device).perplexity for device in (GPU, "cpu"))
    assert gpu == pytest.approx(cpu, rel=0.01)
    assert gpu < lm.evaluate(lm_arguments["lm"], dev, device=GPU).perplexity
    if slices == "marginal":
        assert lm.generate(out, "the", device=GPU).text.startswith("the")
        assert next(lm.surprisal(out, ["the cat saw"], device=GPU))["words"]
        assert lm.load(out, GPU).next_log_probs("the").exp().sum().item() == pytest.approx(1, 1e-4)


def test_probing(lm_arguments):
    assert max(quality.f1 for quality in lm.probe(**lm_arguments).layers.values()) > 50


def test_noise(lm_arguments):
    gold = lm.noise(p_gold=[0.5], **lm_arguments).outcomes[0]
    assert gold.verdict == "sufficient"
