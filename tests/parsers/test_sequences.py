"""The two parsers that write their forms as text."""

import json
from pathlib import Path

import pytest
import torch

import semgraft
from semgraft import datasets
from semgraft.parsers.llm.parser import LlmParser
from semgraft.parsers.logical.seq2seq import parse_by_writing
from semgraft.parsers.training import parser_settings
from tests.helpers import read_rows

SENTENCES = ["A cat slept.", "Emma gave the cake on the table to Liam.", "Who ran?"]
STORED = Path(__file__).parent / "stored/v1"


def test_malformed_output_is_no_parse_and_keeps_what_was_written():
    forms = dict(zip(SENTENCES, ["sleep(agent=cat)", "give ( (", ""], strict=True))
    graphs = parse_by_writing(SENTENCES, lambda batch: [forms[s] for s in batch], "varfree", 2, 50)
    assert graphs[0].to("cogs") == "cat ( x _ 1 ) AND sleep . agent ( x _ 2 , x _ 1 )"
    assert [(g.nodes, g.remarks.written) for g in graphs[1:]] == [((), "give ( ("), ((), "")]


def test_the_transformer_decodes_alike_with_and_without_its_cache():
    parser = semgraft.load(STORED / "transformer")
    assert parser.write(SENTENCES) == [parser.write([s], use_cache=False)[0] for s in SENTENCES]


@pytest.mark.parametrize("notation", ["cogs", "recogs"])
def test_the_transformer_learns_the_notation_that_is_chosen(tmp_path, notation):
    rows = datasets.load("demo:dev")[:6]
    settings = {"size": 32, "notation": notation, "epochs": 150, "rate": 5e-3}
    parser = semgraft.train("transformer", rows, out=tmp_path, **settings)
    assert parser.write([rows[0].text]) == [rows[0].to(notation)]
    assert semgraft.evaluate(parser, rows).accuracy == 100


def test_lora_teaches_a_real_model_and_stores_only_its_adapters(tmp_path):
    rows = read_rows("Zed ran | run.agent(x_1,Zed)\nBo hid | hide.theme(x_1,Bo)")
    parser = semgraft.train("llm", rows, out=tmp_path, epochs=20, rank=4, rate=3e-3, dropout=0)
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
