import json
import shutil
from pathlib import Path

import pytest

import semgraft
from semgraft import datasets
from semgraft.algebra import is_well_typed
from semgraft.store.folder import sha256
from tests.helpers import mirrored, read_rows, respelled

STORED = Path(__file__).parent.parent / "stored/v2/am"
SMALL = {"size": 32, "epochs": 1, "least_steps": 250, "rate": 2e-2}
TINY = {"size": 8, "epochs": 1, "least_steps": 30, "rate": 5e-2}


def test_one_model_has_both_decoders_and_only_one_moves_a_question_far(cli):
    accuracies = {
        decoder: json.loads(
            cli("evaluate", "demo:gen", "--model", STORED, "--decoder", decoder, "--json").out
        )["categories"]["long_question"]["accuracy"]
        for decoder in ("projective", "crossing")
    }
    assert accuracies["projective"] == 0 and accuracies["crossing"] >= 90
    assert "Choose from: crossing" in cli("parse", "Hm", "--model", STORED, "--decoder", "x").err


@pytest.mark.parametrize("decoder", ["projective", "crossing"])
def test_every_tree_is_well_typed_even_for_shuffled_words(decoder):
    parser = semgraft.load(STORED, decoder=decoder)
    texts = [" ".join(sorted(graph.text.split()[:-1])) for graph in datasets.load("demo:dev")[:40]]
    trees = [tree for text in texts if (tree := parser.tree(text))]
    assert len(trees) > 20 and all(map(is_well_typed, trees))


def test_the_derivation_shows_operations_types_and_constants(cli):
    out = cli("parse", "The cat wanted to sleep.", "--explain", "--model", STORED).out
    assert [" ".join(line.split()) for line in out.splitlines()[1:-1]] == [
        "ROOT wanted [agent, xcomp[agent]] want -agent-> <agent>, want -xcomp-> <xcomp>",
        "APP_agent cat [] cat",
        "MOD_host The [host] <host> is definite",
        "APP_xcomp sleep [agent] sleep -agent-> <agent>",
    ]
    graph = semgraft.parse("The cat wanted to sleep.", STORED)
    assert graph.remarks.derivation == ((2, 4), (2, 1))


def test_a_stranded_marker_gives_its_role_to_the_phrase_that_moved():
    graph = semgraft.parse("Who did Emma give the boy to?", STORED)
    assert "recipient = ?" in graph.to("varfree") and "theme = * boy" in graph.to("varfree")


def test_a_sentence_with_no_tree_or_too_many_words_gets_its_reason():
    none, long = semgraft.load(STORED).parse(["Emma Liam", "Emma saw a cat" + " on a mat" * 70])
    assert not none.nodes and none.remarks.refused == "it has no well-typed tree"
    assert "past the limit of 200" in long.remarks.refused


def test_it_learns_a_mirrored_and_respelled_corpus(tmp_path):
    def changed(graphs):
        return [respelled(mirrored(graph)) for graph in graphs if "?" not in graph.text]

    train = changed(datasets.load("demo:train")[:800])
    parser = semgraft.train("am", train, out=tmp_path, **SMALL)
    assert semgraft.evaluate(parser, changed(datasets.load("demo:dev"))).accuracy >= 95


def test_it_learns_cross_serial_verbs(tmp_path):
    splits = semgraft.language("serial", settings={"rows": 400, "category_rows": 10})
    parser = semgraft.train("am", splits["train"], out=tmp_path, **SMALL)
    assert parser.tables.crosses and not semgraft.load(STORED).tables.crosses
    assert semgraft.evaluate(semgraft.load(tmp_path), splits["dev"]).accuracy >= 85
    assert semgraft.evaluate(parser, splits["gen"]).categories["deep_cross_serial"].accuracy >= 50


def test_a_graph_with_no_tree_is_named_and_the_rest_train(tmp_path, cli):
    rows = [
        "Ida ran .\trun . agent ( x _ 1 , Ida )",
        "owls bats .\towl ( x _ 0 ) AND bat ( x _ 1 )",
    ]
    (tmp_path / "some.tsv").write_text("\n".join(rows))
    (tmp_path / "none.tsv").write_text(rows[1])
    flags = [f"--set={key}={value}" for key, value in TINY.items()]
    some, none = (
        cli("train", "am", "--train", tmp_path / f"{name}.tsv", "--out", tmp_path / name, *flags)
        for name in ("some", "none")
    )
    assert some.status == 0 and "left out 1 training rows with no AM tree: 2 (its parts" in some.err
    assert [*json.loads((tmp_path / "some/model.json").read_text())["summary"]["without_tree"]] == [
        "2"
    ]
    assert semgraft.parse("Ida ran.", tmp_path / "some").to("varfree") == "run ( agent = Ida )"
    assert none.status == 2 and "no training graph has an AM tree" in none.err


@pytest.mark.parametrize("settings", [{"preset": "bilstm"}, {"constants": "parts"}])
def test_the_other_scorers_learn_too(settings, tmp_path):
    rows = read_rows(
        """
        Ida saw Bo . | see.agent(x_1,Ida) AND see.theme(x_1,Bo)
        Bo was seen . | see.theme(x_2,Bo)
        """.replace("\n        ", "\n")
    )
    parser = semgraft.train("am", rows, rows, out=tmp_path, **settings, **TINY)
    assert semgraft.evaluate(parser, rows).accuracy == 100


def test_tables_of_a_later_version_are_refused_by_name(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "am")
    tables, manifest = folder / "tables.json", folder / "model.json"
    before = sha256(tables)
    tables.write_text(tables.read_text().replace('"format_version":1', '"format_version":9'))
    manifest.write_text(manifest.read_text().replace(before, sha256(tables)))
    with pytest.raises(semgraft.InputError, match="format version 9"):
        semgraft.load(folder)
