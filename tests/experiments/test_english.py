"""The rebuilding of the English models, on a toy language and a tiny encoder."""

import json

import pytest
import torch
from msgspec.structs import replace

import semgraft
from semgraft.datasets.redwoods import WIKIPEDIA
from semgraft.experiments.english import Plan, build
from semgraft.parsers.neural.settings import Settings
from tests.parsers.neural.support import TINY, corpus, eds, save_encoder, tree


def corpora(size, seed):
    graphs = [replace(graph, category=WIKIPEDIA) for graph in corpus(eds, size, seed)]
    return {"trees": corpus(tree, size, seed), "graphs": graphs}


@pytest.fixture(scope="module")
def rebuild(tmp_path_factory):
    out = tmp_path_factory.mktemp("english")
    shared = TINY | {"encoder": save_encoder(out / "encoder", layers=2), "morphology": True}
    teacher, student = (Settings(**shared, by_units=True, layers=layers) for layers in (2, 1))
    train, dev = corpora(300, 0), corpora(40, 1)
    return lambda: build(out, train, dev, Plan(teacher, student, 24), torch.device("cpu"))


def test_a_smaller_student_is_exported_with_one_encoder_for_both_tasks(rebuild):
    models = rebuild()
    config = json.loads((models.parent / "student" / "encoder.json").read_text())
    assert (config["num_hidden_layers"], config["intermediate_size"]) == (1, 24)
    assert [path.parent.name for path in models.glob("*/encode.onnx")] == ["en-encoder"]
    assert semgraft.evaluate(models / "en-ud", corpus(tree, 40, 2), raw=True).las > 90
    assert semgraft.evaluate(models / "en-eds", corpus(eds, 40, 2)).f1 > 90


def test_a_finished_rebuild_is_not_done_again(rebuild):
    def written():
        return {path: path.stat().st_mtime_ns for path in rebuild().parent.rglob("model.json")}

    first = written()
    assert len(first) == 4 and written() == first
