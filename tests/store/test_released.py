"""Runs, language models and studies that format version 2 stored open whole, and resume.

The other `stored` folders have the parsers, the older samples, the sweeps and the evaluations.
"""

import json
import shutil
from pathlib import Path

import pytest

from semgraft import lm
from semgraft.store.folder import FORMAT_VERSION, StoredModel

TESTS = Path(__file__).parent.parent
STORED = TESTS / "store/stored/v2"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The samples with all that they were trained from, as if that had been on this machine."""
    for name in ("base", "writer"):
        shutil.copytree(TESTS / "lm/stored/base", tmp_path / name)
    for data in ("lm/stored/rules1/units.mrp", "parsers/neural/stored/v2/trees.conllu"):
        shutil.copy(TESTS / data, tmp_path)
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*finished/*/*.json"):
        path.write_text(path.read_text().replace('"/models/', f'"{tmp_path.as_posix()}/'))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", EXPECTED["unfinished"])
def test_an_unfinished_run_ends_as_it_would_have(name, folder, cli):
    run, out = EXPECTED["unfinished"][name], folder / "unfinished" / name
    status, _, err = cli(*run["command"].split(), "--out", out)
    assert status == 0 and "after 3 steps" in err, err
    model = StoredModel(out)
    assert model.metrics()[-1] == pytest.approx(run["last"], rel=0.01, abs=1e-3)
    assert model.manifest.format_version == FORMAT_VERSION
    assert "with other settings" not in cli(*run["command"].split(), "--out", out).err


@pytest.mark.parametrize(("name", "perplexity"), EXPECTED["finished"].items())
def test_a_language_model_scores_as_it_did(name, perplexity, folder):
    result = lm.evaluate(folder / "finished" / name, "units.mrp")
    assert result.perplexity == pytest.approx(perplexity, rel=1e-4)


@pytest.mark.parametrize(("study", "own"), [("probe", {"layers": 1}), ("noise", {"p_gold": 0.5})])
def test_a_finished_study_is_read_and_not_run_again(study, own, folder):
    out, data = (
        folder / "finished" / study,
        {"lm": "base", "train": "units.mrp", "dev": "units.mrp"},
    )
    before = {path: path.read_bytes() for path in out.iterdir()}
    result = getattr(lm, study)(**data, **own, out=out, settings=EXPECTED["settings"])
    table = (out / {"probe": "layers.tsv", "noise": "conditions.tsv"}[study]).read_text()
    assert len(result.rows()) == len(table.splitlines()) - 1 > 0
    assert {path: path.read_bytes() for path in out.iterdir()} == before
