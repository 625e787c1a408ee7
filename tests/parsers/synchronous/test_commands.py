import json
from pathlib import Path

import pytest

import semgraft
from tests.toy_tasks import drum_calls, kin_questions, write_pairs

STORED = Path(__file__).parent.parent / "stored" / "v2"


def test_train_parse_and_rules(cli, tmp_path):
    data, model = write_pairs(tmp_path / "drums.tsv", drum_calls(80)), tmp_path / "model"
    trained = cli("train", "synchronous", "--train", data, "--out", model, "--set", "types=2")
    assert trained.status == 0
    assert "'types' is not used, as rules is exact" in trained.err
    parsed = cli("parse", "tom loudly following kick", "ride doubled", "--model", model)
    assert parsed.out == "K f T\nR R\n"
    assert "[1] doubled → [1] [1]" in cli("rules", "--model", model).out
    assert "  ride → R" in cli("parse", "ride doubled", "--model", model, "--explain").out


def test_irregular_data_gets_anchored_rules_and_the_same_bytes_twice(tmp_path):
    for name in "ab":
        semgraft.train("synchronous", kin_questions(30), kin_questions(20, 1), out=tmp_path / name)
    first, second = (json.loads((tmp_path / name / "model.json").read_text()) for name in "ab")
    assert first["summary"]["rules"] == "anchored"
    assert first["files"] == second["files"]


def test_logical_forms_are_refused(cli, tmp_path):
    result = cli("train", "synchronous", "--train", "demo:dev", "--out", tmp_path / "model")
    assert result.status == 2
    assert "learns from terms or strings" in result.err


@pytest.mark.parametrize("rules", ["auto", "anchored"])
def test_one_row_is_enough(tmp_path, rules):
    rows = kin_questions(1)
    parser = semgraft.train("synchronous", rows, out=tmp_path, settings={"rules": rules})
    assert semgraft.evaluate(parser, rows).accuracy == 100


@pytest.mark.parametrize(
    ("folder", "sentence", "target", "probability"),
    [
        ("synchronous-exact", "ride softly doubled following tom", "T p R p R", 1.0000),
        (
            "synchronous-anchored",
            "who is the boss of the mum of bo",
            "ask(employer(mother(person(bo))))",
            0.9856,
        ),
    ],
)
def test_stored_models_parse_as_they_did(folder, sentence, target, probability):
    graph = semgraft.parse(sentence, STORED / folder)
    assert graph.to(graph.kind) == target
    assert graph.remarks.probability == pytest.approx(probability, abs=1e-4)
