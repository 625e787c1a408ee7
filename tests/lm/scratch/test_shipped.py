"""`en-stack`, by its name."""

import shutil
from pathlib import Path

import pytest

import semgraft
from benchmarks import stack_corpus
from semgraft import InputError, lm
from semgraft.parsers.loading import model_folder

PAIRS = [
    ("The boys near the door are tired.", "The boys near the door is tired."),
    ("The lady who saw the men was here.", "The lady who saw the men were here."),
    ("My brothers hurt themselves.", "My brothers hurt himself."),
    ("If the rain stops, we shall go.", "If the rain stops, shall go we."),
]


def test_it_is_small():
    assert sum(path.stat().st_size for path in model_folder("en-stack").iterdir()) < 20e6


def test_its_recipe_parses_text_into_trees_and_keeps_what_is_there(tmp_path):
    texts = ["It rained.", "The old dog slept."]
    path = stack_corpus.parsed(tmp_path / "part.conllu", texts)
    trees = semgraft.datasets.load(stack_corpus.parsed(path, ["Other text."]))
    assert [(tree.text, tree.kind) for tree in trees] == [(text, "tree") for text in texts]


def test_it_mostly_prefers_the_grammatical_sentence():
    assert lm.judge("en-stack", [{"good": good, "bad": bad} for good, bad in PAIRS]).accuracy >= 75


def test_a_garden_path_changes_the_tree_that_it_believes_in():
    [record] = lm.surprisal("en-stack", ["While Mary was reading the book fell on the floor."])
    *_, book, fell, _, _, _ = record["words"]
    assert book["tree"] == "[[While < [Mary < [was < reading]]] > [the < book]]"
    assert fell["tree"] == "[[While < [Mary < [was < reading]]] < [[the < book] < fell]]"
    assert fell["overturned"] == max(word["overturned"] for word in record["words"])


@pytest.mark.parametrize(
    "command",
    [
        "lm evaluate rain.txt --model en-stack --beam 3",
        "lm compare rain.txt --model en-stack --baseline en-stack",
        "lm generate The --model en-stack",
        "lm surprisal Rain --model en-stack --top 2 --entropy",
        "report en-stack --data rain.txt --out page.html",
    ],
)
def test_commands_take_it_and_leave_its_folder_alone(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("rain.txt").write_text("It rained.\nThe rain stopped.\n")
    before = sorted(model_folder("en-stack").rglob("*"))
    status, out, err = cli(*command.split())
    assert status == 0 and (out or Path("page.html").exists()), err
    assert sorted(model_folder("en-stack").rglob("*")) == before


def test_a_folder_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert semgraft.load("en-stack").settings.vocabulary == 8000
    shutil.copytree(Path(__file__).parent / "stored" / "lstm", "en-stack")
    assert not lm.load("en-stack").network.joins


def test_it_is_no_parser_and_no_backbone_and_a_parser_is_no_language_model(tmp_path):
    with pytest.raises(InputError, match="not a parser"):
        semgraft.parse("It rained.", model="en-stack")
    with pytest.raises(InputError, match="not a language model"):
        lm.load("en-ud")
    with pytest.raises(InputError, match="a model that semgraft trained"):
        lm.train(lm="en-stack", train=["Rain."], dev=["Rain."], out=tmp_path)
