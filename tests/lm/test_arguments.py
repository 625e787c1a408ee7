"""What users pass is used, refused or warned about, and a model's folder runs no code."""

import io
import json
import shutil

import numpy as np
import pytest

from semgraft import InputError, SemgraftError, lm
from semgraft.lm.settings import choose_settings
from semgraft.slices import slices
from tests.lm.support import corpus

FEW = {"train": corpus(8, 0), "dev": corpus(3, 1)}


@pytest.mark.parametrize("part", ["config.json", "tokenizer_config.json"])
@pytest.mark.parametrize("known", [True, False])
def test_a_folder_s_code_never_runs(cli, tiny, data, tmp_path, monkeypatch, part, known):
    folder, mark = shutil.copytree(tiny, tmp_path / "lm"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\n")
    classes = {"AutoConfig": "own.A", "AutoModelForCausalLM": "own.B"}
    changes = {"auto_map": classes | {"AutoTokenizer": ["own.C", "own.C"]}}
    changes |= {} if known else {"model_type": "own", "tokenizer_class": "C"}
    (folder / part).write_text(json.dumps(json.loads((folder / part).read_text()) | changes))
    asked = []
    monkeypatch.setattr("builtins.input", lambda *prompt: asked.append(prompt) or "y")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"y\n")))
    result = cli("lm", "surprisal", "--file", "-", "--model", folder)
    cli("slices", data["dev"], "--tokenizer", folder)
    assert not asked and not mark.exists()
    assert "\ty\t" in result.out or (not known and "never runs" in result.err)


@pytest.mark.parametrize(
    ("model", "name", "value", "used"),
    [
        ("none", "codes", 8, False),
        ("marginal", "codes", 8, True),
        ("marginal", "kl_weight", 1, False),
        ("predicted", "kl_weight", 1, True),
        ("binary", "lm_rate", 1, False),
        ("binary", "rank", 4, False),
        ("probe", "negative_samples", 4, False),
        ("probe", "layer", 1, False),
        ("noise", "control", "shuffled", False),
        ("a new head", "slice_width", 4, True),
    ],
)
def test_a_setting_of_another_kind_of_model_is_named(caplog, model, name, value, used):
    choose_settings({name: value}, None, model=model)
    assert (f"'{name}'" in caplog.text) != used


def test_flags_and_settings_that_disagree_are_named(cli, tiny, data, tmp_path):
    files = ["--lm", tiny, "--train", data["dev"], "--dev", data["dev"], "--out", tmp_path]
    more = ["--control", "wide", "--epochs", 1, "--set", "epochs=5", "--set", "codes=4"]
    result = cli("lm", "train", *files, *more, "--set", "kl_weight=1")
    unused = [line for line in result.err.splitlines() if "is not used" in line]
    assert result.status == 0 and len(unused) == 2
    assert "epochs=5" in unused[0] and "'kl_weight'" in unused[1]


@pytest.mark.parametrize("rate", [100, 1e6])
@pytest.mark.parametrize("call", ["train", "noise"])
def test_a_run_that_diverges_stores_nothing(tiny, tmp_path, call, rate):
    more = {"p_gold": 0.5} if call == "noise" else {}
    with pytest.raises(SemgraftError, match="diverged"):
        getattr(lm, call)(lm=tiny, **FEW, out=tmp_path, settings={"rate": rate}, **more)
    assert not (tmp_path / "model.json").exists()


def test_one_value_stands_for_a_list_of_one(trained, tiny, data, tmp_path):
    binary, none, dev = trained("binary"), trained("none"), data["dev"]
    expected = lm.compare([binary], [none], dev)
    assert lm.compare(str(binary), lm.load(none), dev) == expected
    path = tmp_path / "slices.jsonl"
    path.write_text("\n".join(map(json.dumps, slices(dev, tiny))))
    for tagged in (path, str(path), iter([path])):
        found = lm.evaluate(binary, dev, tagged=tagged).perplexity
        assert found == pytest.approx(expected.perplexity, rel=1e-3)
    first, second = lm.generate(trained("marginal"), tokens=2, slices="parent").tokens
    assert (first.slice, first.fixed, second.fixed) == ("parent", True, False)
    assert lm.evaluate(tiny, FEW["dev"][0]).sentences == 1


def test_numpy_values_mean_what_python_s_do(tiny, tmp_path):
    plain = {"seed": 1, "epochs": 1, "limit": 6, "threads": 1}
    numpy = {name: np.int64(value) for name, value in plain.items()}
    # The same folder is refused unless the two calls ask for the same run.
    for call, listed in [(lm.probe, {"layers": [0, 1]}), (lm.noise, {"p_gold": [0.0, 0.5]})]:
        common = {"lm": tiny, **FEW, "out": tmp_path / call.__name__}
        arrays = {name: np.array(values) for name, values in listed.items()}
        assert call(**common, **numpy, **arrays) == call(**common, **plain, **listed)
    model = lm.train(lm=tiny, **FEW, out=tmp_path / "lm", finetune=np.True_, **numpy)
    texts = ["a cat", "the dog"]
    assert lm.evaluate(model, np.array(texts)) == lm.evaluate(model, texts)
    sampled = lm.generate(tiny, tokens=np.int64(3), seed=np.int64(2), temperature=np.float32(1))
    assert sampled == lm.generate(tiny, tokens=3, seed=2)
    with pytest.raises(InputError, match="nan is not valid text"):
        lm.evaluate(tiny, ["a cat", np.nan])
