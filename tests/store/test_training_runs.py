"""What a run's folder promises, whatever happens to the run."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import semgraft
from semgraft.store import migrations
from semgraft.store.folder import Recipe, StoredModel, open_run, read_manifest

SMALL = ["--train", "demo:dev", "--dev", "demo:gen", "--epochs", "4", "--threads", "1"]
SMALL += ["--set", "size=16", "--set", "dropout=0.1", "--set", "samples=4"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    from semgraft.cli import run

    out = tmp_path_factory.mktemp("runs") / "dear"
    assert run(["train", "dear", *SMALL, "--out", str(out)]) == 0
    return out


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_that_is_killed_twice_resumes_to_the_same_model(finished, tmp_path, cli):
    out = tmp_path / "run"
    command = [sys.executable, "-m", "semgraft", "train", "dear", *SMALL, "--out", str(out)]
    checkpoint = out / "checkpoint.safetensors"
    for saves in (3, 12):
        with subprocess.Popen(
            command, env=os.environ | {"SEMGRAFT_CHECKPOINT_SECONDS": "0"}
        ) as job:
            seen = set()
            while len(seen) < saves and job.poll() is None:
                seen |= {checkpoint.stat().st_mtime_ns} if checkpoint.exists() else set()
                time.sleep(0.002)
            job.kill()
        assert "has not finished" in cli("parse", "A cat ran.", "--model", out).err
    status, _, err = cli("train", "dear", *SMALL, "--out", out)
    assert status == 0 and "resuming" in err
    assert StoredModel(out).manifest.files == StoredModel(finished).manifest.files
    assert contents(out).keys() == contents(finished).keys()


@pytest.mark.parametrize("kind", ["dear", "lear", "transformer"])
def test_an_unfinished_run_of_release_1_ends_as_it_did_there(kind, tmp_path, caplog):
    stored = Path(__file__).parent / "stored/v1" / kind
    out = shutil.copytree(stored, tmp_path / "run")
    settings = read_manifest(out / "run.json").recipe.settings
    with caplog.at_level("INFO"):
        semgraft.train(kind, "demo:dev", out=out, limit=24, settings=settings)
    assert "after 3 steps" in caplog.text
    ours, theirs = load_file(out / "weights.safetensors"), load_file(f"{stored}.safetensors")
    # Adam blows up rounding errors in a key's bias, whose true gradient is zero.
    for name in (name for name in theirs if "k_proj.bias" not in name):
        torch.testing.assert_close(ours[name], theirs[name], atol=1e-4, rtol=0)


@pytest.mark.parametrize("overrides", [[], ["--set", "samples=10"]])
def test_a_run_keeps_a_preset_that_has_since_changed(overrides, tmp_path, cli):
    stored = Path(__file__).parent / "stored/v2/dear-authors"
    out = shutil.copytree(stored, tmp_path / "run")
    small = "--train", "demo:dev", "--limit", 24, "--epochs", 2, "--set", "size=2", "--out", out
    status, _, err = cli("train", "dear", "--preset", "authors", *small, *overrides)
    assert status == 0 and "authors-v1" in err and "after 3 steps" in err
    ours, theirs = load_file(out / "weights.safetensors"), load_file(f"{stored}.safetensors")
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)
    assert "already holds" in cli("train", "dear", "--preset", "authors", *small, *overrides).err


def test_another_seed_gives_another_model(finished, tmp_path, cli):
    cli("train", "dear", *SMALL, "--seed", 1, "--out", tmp_path)
    assert contents(tmp_path)["weights.safetensors"] != contents(finished)["weights.safetensors"]


def test_the_curves_are_logged(finished):
    curve = [point for point in StoredModel(finished).metrics() if "diversity" in point]
    assert curve[-1]["composer_reward"] > curve[0]["composer_reward"]
    assert curve[-1]["diversity"] < curve[0]["diversity"]


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ([], 0, "already holds"),
        (["--seed", "5"], 2, "seed is 0, not 5"),
        (["--set", "samples=5"], 2, "samples is 4, not 5"),
        (["--limit", "50"], 2, "other train data"),
        (["--set", "sampels=5"], 2, "Did you mean 'samples'"),
        (["--set", "samples=0"], 2, "no value for the setting 'samples'"),
        (["--set", "optimiser=sgd"], 2, "adadelta"),
        (["--preset", "papr"], 2, "Did you mean 'paper'"),
    ],
)
def test_a_finished_model_is_never_overwritten(finished, cli, change, status, message):
    before = contents(finished)
    result = cli("train", "dear", *SMALL, *change, "--out", finished)
    assert result.status == status and message in result.err
    assert contents(finished) == before


def test_a_folder_with_other_files_is_left_alone(tmp_path, cli):
    (tmp_path / "thesis.tex").write_text("mine")
    assert cli("train", "dear", *SMALL, "--out", tmp_path).status == 2
    assert contents(tmp_path) == {"thesis.tex": b"mine"}


def test_a_run_that_failed_before_it_began_does_not_block_its_folder(tmp_path, cli):
    status, _, err = cli("train", "dear", *SMALL, "--device", "abacus", "--out", tmp_path)
    assert status == 2 and "abacus" in err
    assert cli("train", "grammar", "--train", "demo:dev", "--out", tmp_path).status == 0


def test_two_runs_cannot_share_a_folder(tmp_path):
    recipe = Recipe("dear", {}, 0, {})
    refused = pytest.raises(semgraft.InputError, match="another run")
    with open_run(tmp_path, recipe), refused, open_run(tmp_path, recipe):
        pass


@pytest.mark.parametrize("name", ["model.json", "tables.json", "weights.safetensors"])
@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_a_damaged_model_names_its_file(finished, tmp_path, cli, name, damage):
    copy = shutil.copytree(finished, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    if damage == "deleted":
        (copy / name).unlink()
    status, out, err = cli("parse", "A cat ran.", "--model", copy)
    assert (status, out) == (2, "") and name in err


def test_a_newer_format_is_refused_by_name(tmp_path, cli):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    assert "format version 99" in cli("evaluate", "demo:dev", "--model", tmp_path).err


def test_a_run_keeps_named_data_that_has_since_changed(tmp_path, cli, monkeypatch):
    cli("train", "grammar", "--train", "demo:gen", "--out", tmp_path)
    again = "train", "grammar", "--train", "demo:dev", "--out", tmp_path
    assert "other train data" in cli(*again).err
    monkeypatch.setitem(migrations.FORMER_DATA, "demo:dev", "demo:gen")
    status, _, err = cli(*again)
    assert status == 0 and "now the data demo:gen" in err


def test_a_users_hidden_file_survives_a_run(tmp_path, cli):
    (tmp_path / ".notes.tmp").write_text("mine")
    assert cli("train", "grammar", "--train", "demo:dev", "--out", tmp_path).status == 0
    assert (tmp_path / ".notes.tmp").read_text() == "mine"
