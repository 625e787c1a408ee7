import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from semgraft import lm
from semgraft.lm.sentences import Sentence
from semgraft.lm.settings import Settings
from semgraft.lm.studies.conditions import Conditions
from semgraft.slices.bits import pack
from tests.lm.support import SMALL

SET = [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]


@pytest.fixture
def learn(cli, tiny, data, tmp_path):
    def call(command, *more):
        files = ["--train", data["train"], "--dev", data["dev"], "--out", tmp_path / "out"]
        return cli("lm", command, "--lm", tiny, *files, *SET, *more)

    return call


@pytest.fixture
def slice_file(cli, tiny, data, tmp_path):
    def write(**changes):
        lines = "".join(cli("slices", p, "--tokenizer", tiny, "--json").out for p in data.values())
        path = tmp_path / "slices.jsonl"
        path.write_text("\n".join(json.dumps(json.loads(s) | changes) for s in lines.splitlines()))
        return path

    return write


def test_help_starts_without_torch():
    code = (
        "import sys; from semgraft.cli import run\n"
        "for words in ('lm', 'lm train', 'slices', 'reproduce slices'):\n"
        "    assert run([*words.split(), '--help']) == 0\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_slices_prints_bits_relatives_and_density(cli, tiny, data):
    lines = cli("slices", data["dev"], "--tokenizer", tiny, "--full").out.splitlines()
    first = json.loads(lines[0])
    assert (len(lines), first["id"]) == (30, "1-0")
    assert len(first["tokens"]) == len(first["bits"]) == len(first["relatives"])
    assert first["bits"][0] == [0] * 17
    table = cli("slices", data["dev"], "--tokenizer", tiny).out.splitlines()
    assert table[0].split() == ["graphs", "tokens", "A", "P", "P+", "O", "S", "T", "C", "R"]
    assert int(table[1].split()[1]) == sum(len(json.loads(line)["tokens"]) for line in lines)


def test_slices_goes_on_past_a_broken_record(cli, tiny, data, tmp_path):
    (path := tmp_path / "bad.mrp").write_bytes(b'{"id": \0\n' + Path(data["dev"]).read_bytes())
    lines, table = (cli("slices", path, "--tokenizer", tiny, *more) for more in (["--json"], []))
    assert lines.status == 2 and len(lines.out.splitlines()) == 30 and "bad.mrp:1" in lines.err
    assert table.out == cli("slices", data["dev"], "--tokenizer", tiny).out
    assert "bad.mrp:1" in table.err


def test_an_oracle_is_named_wherever_it_shows(cli, learn, data, tmp_path):
    assert "oracle perplexity" in learn("train", "--slices", "binary").err
    model = ["--model", tmp_path / "out"]
    assert cli("lm", "evaluate", data["dev"], *model).out.startswith("oracle perplexity")
    assert json.loads(cli("lm", "evaluate", data["dev"], *model, "--json").out)["oracle"] is True
    assert cli("lm", "surprisal", "--file", data["dev"], *model).out.endswith("\tTRUE\n")


@pytest.mark.parametrize("by", ["word", "token"])
def test_the_surprisal_table_holds_what_the_json_does(cli, trained, tmp_path, by):
    (tmp_path / "text").write_bytes(b'\xef\xbb\xbf(1) the "cat\r\n\r\n# a dog')
    call = ["lm", "surprisal", "--file", tmp_path / "text", "--model", trained("marginal")]
    records = [json.loads(line) for line in cli(*call, "--json").out.splitlines()]
    assert [record["text"] for record in records] == ['(1) the "cat', "# a dog"]
    rows = list(csv.DictReader(io.StringIO(cli(*call, "--by", by).out), delimiter="\t"))
    entries = [entry for record in records for entry in record[f"{by}s"]]
    for row, entry in zip(rows, entries, strict=True):
        assert (row[by], row["slice_after"]) == (entry[by], entry["slice_after"])
        assert float(row["surprisal"]) == pytest.approx(entry["surprisal"], abs=1e-4)


def test_generate_shows_its_structure(cli, trained):
    result = cli("lm", "generate", "the", "--model", trained("marginal"), "--slice", "parent")
    assert result.out.startswith("the")
    assert "parent (fixed)" in result.out


@pytest.mark.parametrize("oracle", [True, False])
def test_a_tagger_s_file_is_an_oracle_unless_it_says_otherwise(
    cli, learn, slice_file, trained, data, tmp_path, oracle
):
    tagged = ["--tagged", slice_file(oracle=oracle)]
    assert learn("train", "--slices", "predicted", *tagged).status == 0
    call = ["lm", "evaluate", data["dev"], "--model", tmp_path / "out", "--json"]
    assert "--tagged" in cli(*call).err
    found = json.loads(cli(*call, *tagged).out)
    assert found["oracle"] is oracle
    assert found["perplexity"] == pytest.approx(
        lm.evaluate(trained("binary"), data["dev"]).perplexity
    )


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"bits": [[1, 0]]}, "jsonl:1: not a slice line"),
        ({"bits": [], "tokens": []}, "no line has"),
    ],
)
def test_a_tagger_s_file_that_does_not_fit_is_refused(learn, slice_file, changes, error):
    result = learn("train", "--slices", "predicted", "--tagged", slice_file(**changes))
    assert result.status == 2 and error in result.err


def test_probe_scores_every_layer(learn, tmp_path):
    found = json.loads(learn("probe", "--json").out)
    assert [row["layer"] for row in found["layers"]] == [0, 1, 2]
    scores = [row["f1"] for row in found["layers"]]
    assert scores[found["best_layer"]] == max(scores) > 55
    assert len(set(scores)) == 3
    assert (tmp_path / "out/layers.png").read_bytes().startswith(b"\x89PNG")


def test_noise_tells_good_slices_from_useless_ones(learn, trained, data, tmp_path):
    found = json.loads(learn("noise", "--p-gold", 0.9, 0.5, 0, "--json").out)
    rows = {(row["kind"], row["p_gold"]): row for row in found["conditions"]}
    assert [key for key, row in rows.items() if not row["oracle"]] == [("predicted", None)]
    assert rows["gold", None]["verdict"] == rows["bits", 0]["verdict"] == "sufficient"
    assert rows["bits", 0.5]["verdict"] != "sufficient"
    assert rows["anchors", 0.9]["f1"] > rows["anchors", 0.5]["f1"] > rows["anchors", 0]["f1"]
    assert rows["predicted", None]["f1"] > 55
    assert rows["gold", None]["ratio"] < rows["bits", 0.9]["ratio"] < rows["bits", 0.5]["ratio"]
    assert (rows["gold", None]["f1"], rows["bits", 0]["micro_accuracy"]) == (100, 0)
    baseline = lm.evaluate(trained("none"), data["dev"]).perplexity
    assert found["baseline_perplexity"] == pytest.approx(baseline, rel=0.1)
    assert "bits 0.5 (oracle)" in learn("noise", "--p-gold", 0.9, 0.5, 0).out
    assert {"words.tsv", "surprisal.png"} < {path.name for path in (tmp_path / "out").iterdir()}
    stored = json.loads((tmp_path / "out/noise.json").read_text())
    detail = stored["details"][0]
    assert detail["helped"] and all(word["change"] < 0 for word in detail["helped"])
    bins = zip(stored["bins"].values(), detail["change"], strict=True)
    change = sum(size * box["mean"] for size, box in bins if box) / stored["tokens"]
    assert 2**change == pytest.approx(rows["bits", 0.9]["ratio"])


def test_compare_prints_each_model_s_own_perplexity(cli, trained, data):
    models = [trained("binary"), trained("none")]
    call = ["lm", "compare", data["dev"], "--model", models[0], "--baseline", models[1], "--json"]
    found = json.loads(cli(*call).out)
    ours, theirs = (lm.evaluate(model, data["dev"]).perplexity for model in models)
    shown = [found["perplexity"], found["baseline_perplexity"], found["ratio"]["ratio"]]
    assert shown == pytest.approx([ours, theirs, ours / theirs], rel=1e-3)


def test_conditions_that_share_a_pass_score_and_learn_as_they_would_alone(tiny):
    model = lm.load(tiny)
    output, network = model.backbone.output, Conditions(32, 2, Settings()).eval()
    for parameter in network.parameters():
        parameter.data.normal_(std=0.1)
    bits = torch.randint(2, (3, 2, 17))
    batch = model.feed().batch([Sentence([5, 6, 7], pack(bits))])
    added = [0, *(encoder(bits[:, n].float()) for n, encoder in enumerate(network.encoders))]
    alone = [output.log_probs(network.adapter(batch.states) + own, batch.ids) for own in added]
    together = network(batch, output)
    torch.testing.assert_close(together, torch.stack(alone, dim=1))
    weight = network.adapter.correction[0].weight
    torch.testing.assert_close(
        *(torch.autograd.grad(x.sum(), weight) for x in (together, alone[0]))
    )


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--slices", "binary", "--control", "shuffled"], "--slices marginal"),
        (["--set", "rat=1"], "Did you mean 'rate'"),
        (["--slices", "predicted", "--set", "layer=9"], "has no layer 9"),
        (["--seed", "-1"], "out of range"),
    ],
)
def test_bad_options_are_refused_before_a_folder_is_claimed(learn, tmp_path, arguments, error):
    result = learn("train", *arguments)
    assert result.status == 2 and error in result.err
    assert not (tmp_path / "out").exists()


def test_bad_data_and_models_are_explained(cli, tiny, tmp_path):
    amr = tmp_path / "amr.txt"
    amr.write_text("# ::snt A cat.\n(c / cat)")
    (bare := tmp_path / "bare.amr").write_text("(h / hunt-01 :ARG0 (o / owl))")
    for arguments, error in [
        (["slices", bare, "--tokenizer", tiny], "bare.amr: the graph has no anchors"),
        (["slices", bare, "--tokenizer", tiny, "--json"], "has no anchors"),
        (["lm", "evaluate", bare, "--model", tiny], "has no sentence to score"),
        (["slices", amr, "--tokenizer", tiny], "amr.txt: the graph has no anchors"),
        (["lm", "surprisal", "a", "--model", tmp_path], "the model cannot be read"),
        (["lm", "surprisal", "a", "--model", "no/such/model"], "the model cannot be fetched"),
        (["lm", "surprisal", "--model", tiny], "either sentences or --file"),
        (["lm", "generate", "--model", tiny, "--slice", "parent"], "no slices of its own"),
    ]:
        result = cli(*arguments)
        assert (result.status, result.out) == (2, "") and error in result.err
