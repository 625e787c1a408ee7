"""The two parsers that write their forms as text."""

import io
import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

import semgraft
from semgraft import datasets
from semgraft.nn import hub
from semgraft.parsers.seq2seq import WritingParser
from semgraft.parsers.seq2seq.llm.model import LlmParser
from semgraft.parsers.training import parser_settings
from tests.helpers import read_rows
from tests.lm.support import save_tiny_model

SENTENCES = ["A cat slept.", "Emma gave the cake on the table to Liam.", "Who ran?"]
STORED = Path(__file__).parent / "stored/v1"


def test_malformed_output_is_no_parse_and_keeps_what_was_written():
    forms = dict(zip(SENTENCES, ["sleep(agent=cat)", "give ( (", ""], strict=True))

    class Reciting(WritingParser):
        def write(self, sentences):
            return [forms[sentence] for sentence in sentences]

    graphs = Reciting("varfree", batch_size=2).parse(SENTENCES)
    assert graphs[0].to("cogs") == "cat ( x _ 1 ) AND sleep . agent ( x _ 2 , x _ 1 )"
    assert [(g.nodes, g.remarks.written) for g in graphs[1:]] == [((), "give ( ("), ((), "")]


def test_the_transformer_decodes_alike_with_and_without_its_cache():
    parser = semgraft.load(STORED / "transformer")
    assert parser.write(SENTENCES) == [parser.write([s], use_cache=False)[0] for s in SENTENCES]


@pytest.mark.parametrize("notation", ["cogs", "recogs"])
def test_the_transformer_learns_the_notation_that_is_chosen(tmp_path, notation):
    rows = datasets.load("demo:dev")[:6]
    settings = {"size": 32, "notation": notation, "epochs": 150, "learning_rate": 5e-3}
    parser = semgraft.train("transformer", rows, out=tmp_path, **settings)
    assert parser.write([rows[0].text]) == [rows[0].to(notation)]
    assert semgraft.evaluate(parser, rows).accuracy == 100


def test_lora_teaches_a_real_model_and_stores_only_its_adapters(tmp_path):
    rows = read_rows("Zed ran | run.agent(x_1,Zed)\nBo hid | hide.theme(x_1,Bo)")
    parser = semgraft.train(
        "llm", rows, out=tmp_path, epochs=20, rank=4, learning_rate=3e-3, dropout=0
    )
    assert semgraft.evaluate(parser, rows).accuracy == 100
    assert (tmp_path / "weights.safetensors").stat().st_size < 6e6
    assert json.loads((tmp_path / "model.json").read_text())["recipe"]["settings"]["rank"] == 4
    both = ["Zed ran", "Zed ran and Bo hid"]
    parser.settings = parser_settings("llm", None, {"max_new_tokens": 8})
    assert parser.write(both) == [parser.write([s], use_cache=False)[0] for s in both]


def test_the_papers_preset_trains_on_a_cpu_in_full_precision(tmp_path, cli):
    status, _, err = cli(
        "train", "llm", "--train", "demo:dev", "--limit", 2, "--preset", "paper", "--out", tmp_path
    )
    assert status == 0 and "4-bit weights need CUDA" in err
    assert {weight.dtype for weight in semgraft.load(tmp_path).network.parameters()} == {
        torch.float32
    }


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(semgraft.InputError, match=tmp_path.name):
        LlmParser(parser_settings("llm", None, {"lm": str(tmp_path)}), torch.device("cpu"))


@pytest.fixture
def base(tmp_path):
    folder = save_tiny_model(tmp_path / "work/base", "llama", intermediate_size=32)
    AutoTokenizer.from_pretrained(folder, eos_token="<s>").save_pretrained(folder)
    return folder


@pytest.mark.parametrize("kind", ["transformer", "llm"])
@pytest.mark.parametrize(
    "rows",
    [
        {"hop": "H_P", "hop twice": "H_P H_P", "nod": "N . D"},
        {"big": "a(big(new york, _))", "all": "a(b(all))"},
    ],
    ids=["string", "term"],
)
def test_terms_and_strings_are_learned_and_printed_as_they_are(kind, rows, base, tmp_path, cli):
    data, out = tmp_path / "rows.tsv", tmp_path / "out"
    data.write_text("".join(f"{sentence}\t{form}\n" for sentence, form in rows.items()))
    settings = (
        {"lm": base, "dropout": 0, "epochs": 120}
        if kind == "llm"
        else {"size": 16, "layers": 1, "epochs": 80}
    )
    semgraft.train(kind, data, out=out, learning_rate=0.02, **settings)
    assert cli("parse", *rows, "--model", out).out.splitlines() == [*rows.values()]
    assert semgraft.evaluate(out, data).accuracy == 100


def test_an_adapter_finds_its_base_from_anywhere_and_checks_it(base, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(base.parent)
    rows = read_rows("Zed ran | run.agent(x_1,Zed)")
    semgraft.train(
        "llm", rows, out="out", lm="base", modules="q_proj,banana", alpha=2.5, dev_limit=5
    )
    for said in ("'banana' in the setting 'modules'", "rounded to 2", "dev is absent"):
        assert said in caplog.text
    assert "q_proj" not in caplog.text
    monkeypatch.chdir(tmp_path)
    semgraft.load("work/out")
    moved = base.parent.rename(tmp_path / "moved")
    semgraft.load(moved / "out")
    weights = load_file(moved / "base/model.safetensors")
    save_file(
        {name: 2 * value for name, value in weights.items()}, moved / "base/model.safetensors"
    )
    with pytest.raises(semgraft.InputError, match="other weights"):
        semgraft.load(moved / "out")
    # Release 1 stored the name as typed, and no hash.
    manifest = json.loads((moved / "out/model.json").read_text())
    (moved / "out/model.json").write_text(json.dumps(manifest | {"summary": {}}))
    assert semgraft.load(moved / "out").settings.lm == str(moved / "base")


@pytest.mark.parametrize("load", [hub.config, hub.causal_model, hub.encoder])
def test_code_in_a_models_folder_is_never_run(load, tmp_path, monkeypatch):
    classes = dict.fromkeys(["AutoConfig", "AutoModel", "AutoModelForCausalLM"], "own.Own")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "model.safetensors").touch()  # Without weights, it is refused for that first.
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    with pytest.raises(semgraft.InputError, match="never runs"):
        load(tmp_path)
    assert not (tmp_path / "ran").exists()
