"""The recipe of the shipped models, on a toy language."""

import pytest
import torch
from msgspec.structs import replace

import semgraft
from semgraft.experiments import english
from semgraft.parsers.neural.settings import Settings
from semgraft.store.folder import StoredModel
from tests.parsers.neural.support import TINY, corpus, eds, save_encoder, tree


def corpora(size, seed):
    graphs = [replace(graph, category="wikipedia") for graph in corpus(eds, size, seed)]
    return {"trees": corpus(tree, size, seed), "graphs": graphs}


def test_a_student_is_smaller_than_its_teacher_and_exports_both_tasks(tmp_path):
    encoder = save_encoder(tmp_path / "encoder", layers=2)
    teacher = Settings(**TINY, encoder=encoder, morphology=True, by_units=True)
    plan = english.Plan(teacher, replace(teacher, layers=1, epochs=4), neurons=16)
    arguments = tmp_path / "out", corpora(300, 0), corpora(40, 1), plan, torch.device("cpu")
    models, unseen = english.build(*arguments), corpora(40, 2)
    assert semgraft.evaluate(models / "en-ud", unseen["trees"], raw=True).las > 95
    assert semgraft.evaluate(models / "en-eds", unseen["graphs"]).f1 > 95
    assert [path.parent.name for path in models.glob("*/encode.onnx")] == ["en-encoder"]

    student = StoredModel(tmp_path / "out/student")
    shape = student.json("encoder.json", dict)
    assert (shape["num_hidden_layers"], shape["intermediate_size"]) == (1, 16)
    first, *_, last = (record for record in student.metrics() if "arcs_loss" in record)
    assert {"states_loss", "silver_loss"} <= first.keys() - last.keys()

    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}
    english.build(*arguments)
    assert written == {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*")}
    with pytest.raises(semgraft.InputError, match="other settings"):
        english.build(*arguments[:3], plan._replace(neurons=8), arguments[4])
