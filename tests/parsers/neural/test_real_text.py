import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch

import semgraft
from semgraft import InputError, datasets
from semgraft.decoding.trees import expresses
from semgraft.parsers.english.characters import units
from semgraft.parsers.english.pieces import windows
from semgraft.parsers.neural import PRESETS
from semgraft.parsers.neural.encoder import Encoder
from semgraft.parsers.neural.settings import Settings
from semgraft.scoring.trees import heads_of, is_well_formed
from semgraft.text.lemmas import Speller
from semgraft.text.tokens import Words
from tests.helpers import read_rows
from tests.parsers.neural.support import TINY, corpus, eds, save_encoder, saved, tree

TREES, GRAPHS = corpus(tree, 60, 1), corpus(eds, 60, 1)
STORED = sorted(Path(__file__).parent.glob("stored/v*/*.*"))
AWKWARD = ["Emma helps Zoe.", "", "  ", "👩‍👩‍👧 猫 नमस्ते", "[SEP] \u200b", "cat " * 601, "a\tcat"]


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    encoder = save_encoder(tmp_path_factory.mktemp("encoder"))

    def run(graphs, **settings):
        out = tmp_path_factory.mktemp("neural")
        semgraft.train("neural", graphs, out=out, settings={**TINY, "encoder": encoder, **settings})
        return out

    return run


@pytest.fixture(scope="module")
def tree_model(train):
    return train(corpus(tree, 400, 0), decoder="composer")


@pytest.fixture(scope="module")
def graph_model(train):
    return train(corpus(eds, 400, 0))


@pytest.fixture(params=["tree_model", "graph_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("decoder", ["mh4", "unrestricted", "composer"])
@pytest.mark.parametrize("raw", [False, True])
def test_it_learns_crossing_trees(tree_model, decoder, raw):
    scores = semgraft.evaluate(semgraft.load(tree_model, decoder=decoder), TREES, raw=raw)
    assert scores.las > 98 and scores.breakdown["crossing arcs"].recall > 95


def test_the_projective_decoder_never_crosses(tree_model):
    parser = semgraft.load(tree_model, decoder="projective")
    for found in parser.parse([gold.text for gold in TREES]):
        assert is_well_formed(found) and expresses(np.array(heads_of(found)), "projective")
    assert 80 < semgraft.evaluate(parser, TREES).las < 98


def test_the_oracle_also_teaches_a_composer_with_attached_heads(train):
    model = train(corpus(tree, 400, 0), decoder="composer", attached_heads=True, epochs=4)
    assert semgraft.evaluate(model, TREES).las > 95


def test_it_learns_stacked_phrasal_and_reentrant_nodes(graph_model):
    scores = semgraft.evaluate(graph_model, GRAPHS)
    assert scores.f1 > 98 and scores.accuracy > 85


def test_a_parse_does_not_depend_on_its_batch(model):
    parser, texts = semgraft.load(model), [gold.text for gold in TREES[:20]]
    assert parser.parse(texts) == [parser.parse([text])[0] for text in texts]


def test_eight_bits_change_the_states_a_little(tree_model):
    plain, rounded = (semgraft.load(tree_model, int8=int8) for int8 in (False, True))
    inputs = plain.reader.inputs([*map(Words.of_tree, TREES)])
    (exact,), (near,) = (parser.stages("encode", *inputs) for parser in (plain, rounded))
    assert 1e-4 < np.abs(exact - near).mean() < 0.05
    assert semgraft.evaluate(rounded, TREES).las > 95


def test_an_exported_model_parses_as_its_source_does(graph_model, tmp_path, cli):
    dev = saved(tmp_path / "dev.mrp", GRAPHS)
    assert cli("export", graph_model, "--dev", dev, "--out", tmp_path / "fast").status == 0
    texts = [gold.text for gold in corpus(eds, 40, 2)] + ["Zoe", "the cat likes the dog " * 12]
    source, exported = (semgraft.load(m).parse(texts) for m in (graph_model, tmp_path / "fast"))
    assert semgraft.score(source[:40], exported[:40]).f1 > 99
    assert all(graph.nodes and 0 <= graph.remarks.confidence <= 1 for graph in exported)
    for model, data, cause in [(tmp_path / "fast", dev, "Only"), (graph_model, TREES, "trees")]:
        with pytest.raises(InputError, match=cause):
            semgraft.export(model, data, out=tmp_path / "other")


def test_morphology_is_learned_and_lemmas_are_spelled(train):
    model = train(corpus(tree, 400, 0), morphology=True, by_units=True, epochs=4)
    verb = semgraft.parse("Emma follows the goat.", model).nodes[1]
    assert verb.properties == (("lemma", "follow"), ("upos", "VERB"), ("feats", "Number=Sing"))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains(preset, tmp_path):
    small = {"encoder": save_encoder(tmp_path / "encoder"), "size": 16, "epochs": 1}
    parser = semgraft.train("neural", TREES, out=tmp_path / "model", preset=preset, **small)
    (found,) = parser.parse_tokens([["Emma", "helps", "Zoe"]])
    assert len(found.nodes) == 3 and is_well_formed(found)


def test_awkward_lines_keep_the_output_in_step(model, tmp_path, cli):
    (tmp_path / "in.txt").write_text("\n".join(AWKWARD), encoding="utf-16")
    status, out, err = cli("parse", "--file", tmp_path / "in.txt", "--model", model, "--to", "mrp")
    graphs = [json.loads(line) for line in out.split("\n")[:-1]]
    assert status == 0 and [graph["input"] for graph in graphs] == AWKWARD
    assert [bool(graph["nodes"]) for graph in graphs] == [1, 0, 0, 1, 1, 0, 1]
    assert [graph["id"] for graph in graphs] == list("1234567")
    assert err.strip().endswith(":6: no parse: it has 601 tokens, past the limit of 600; split it")


@pytest.mark.parametrize("notation", ["mrp", "penman", None])
def test_slices_reads_what_parse_writes(model, notation, tmp_path, cli):
    (tmp_path / "in.txt").write_text("\n".join(AWKWARD))
    flags = ["--to", notation] if notation else []
    parsed = cli("parse", "--file", tmp_path / "in.txt", "--model", model, *flags)
    (tmp_path / "out").write_text(parsed.out)
    tokenizer = Path(__file__).parents[2] / "lm" / "stored" / "base"
    status, out, _ = cli("slices", tmp_path / "out", "--tokenizer", tokenizer, "--json")
    assert status == 0 and any(map(any, json.loads(out.split("\n")[0])["bits"]))
    data = "--train", tmp_path / "out", "--dev", tmp_path / "out", "--epochs", 1
    trained = cli(
        "lm", "train", "--lm", tokenizer, "--slices", "marginal", *data, "--out", tmp_path / "lm"
    )
    assert trained.status == 0


def test_scoring_its_output_equals_evaluating_it(model, tmp_path, cli):
    trees = semgraft.load(model).notation == "conllu"
    gold = saved(tmp_path / "gold.conllu", TREES) if trees else saved(tmp_path / "gold.mrp", GRAPHS)
    (tmp_path / "in").write_text("\n".join(graph.text for graph in datasets.load(gold)))
    (tmp_path / "out").write_text(cli("parse", "--file", tmp_path / "in", "--model", model).out)
    scored = cli("score", gold, tmp_path / "out", "--json").out
    assert scored == cli("evaluate", gold, "--model", model, "--raw", "--json").out
    assert {"total", "correct", "accuracy", "categories", "f1"} <= json.loads(scored).keys()
    assert ("LAS" if trees else "EDM F1") in cli("evaluate", gold, "--model", model).out
    assert cli("report", model, "--data", gold, "--out", tmp_path / "page.html").status == 0


def test_bytes_that_are_not_text_are_parsed(model):
    assert semgraft.parse("Emma \udcff Zoe", model).nodes


def test_given_tokens_are_kept(tree_model, tmp_path, cli):
    out = cli("parse", "Emma helps Zoe.", "--tokens", "--model", tree_model).out
    assert [line.split("\t")[1] for line in out.splitlines()[2:-1]] == ["Emma", "helps", "Zoe."]
    (found,) = semgraft.load(tree_model).parse_tokens([["New York", "helps", "Zoe"]])
    assert [node.label for node in found.nodes] == ["New York", "helps", "Zoe"]
    rows = ["1-2\tdu", "1\tde", "2\tle", "3\tcat"]
    (tmp_path / "in").write_text("".join(row + "\t_" * 8 + "\n" for row in rows))
    (tmp_path / "out").write_text(
        cli("parse", "--file", tmp_path / "in", "--model", tree_model).out
    )
    (found,) = datasets.load(tmp_path / "out")
    assert found.text == "du cat" and len(found.nodes) == 3 and is_well_formed(found)


def test_a_sentence_past_the_window_is_parsed_whole(tree_model):
    parser = semgraft.load(tree_model, decoder="unrestricted")
    (found,) = parser.parse(["the cat likes the dog " * 40])
    assert parser.reader.window < 200 == len(found.nodes) and is_well_formed(found)


def test_each_word_is_read_in_the_window_where_it_is_most_central(tree_model):
    encoder = semgraft.load(tree_model).network.encoder
    forms = [str(word) for word in np.random.default_rng(0).choice(["cat", "the", "dog"], 70)]
    starts, chosen = windows(len(forms), encoder.reader.window)
    with torch.no_grad():
        whole = encoder([Words.of_tokens(["cat"]), Words.of_tokens(forms)]).states[1]
        for at, start in enumerate(starts[chosen]):
            alone = encoder([Words.of_tokens(forms[start : start + encoder.reader.window])]).states[
                0
            ]
            assert torch.allclose(whole[at], alone[at - start], atol=1e-5)
            margin = min(at - start, start + encoder.reader.window - 1 - at)
            assert margin >= min(at, len(forms) - 1 - at, encoder.reader.window // 4 - 1)


def test_a_hub_encoder_gives_its_own_states():
    from transformers import AutoModel, AutoTokenizer

    name, words = Settings().encoder, ["Hedgehogs", "slept", "."]
    inputs = AutoTokenizer.from_pretrained(name)(" ".join(words), return_tensors="pt")
    with torch.no_grad():
        pieces = AutoModel.from_pretrained(name)(**inputs)[0][0]
        ours = Encoder.pretrained(Settings(), True).eval()([Words.of_tokens(words)]).states[0]
    for word in range(3):
        assert torch.allclose(
            ours[word], pieces[slice(*inputs.word_to_tokens(word))].mean(0), atol=1e-4
        )


def test_the_same_seed_gives_the_same_model(train):
    first, second = (train(GRAPHS, epochs=1, dropout=0.1) for _ in range(2))
    files = [json.loads((out / "model.json").read_text())["files"] for out in (first, second)]
    assert files[0] == files[1]


def test_it_learns_logical_forms_too(train, cli):
    said = [("Emma", "help", "cat"), ("Liam", "like", "dog"), ("Zoe", "follow", "goat")]
    rows = read_rows(
        "\n".join(
            f"{name} {verb}s the {noun} . | "
            f"*{noun}(x_3);{verb}.agent(x_1,{name}) AND {verb}.theme(x_1,x_3)"
            for name, verb, noun in product(*zip(*said, strict=True))
        )
    )
    model, rows = train(rows[3:] * 8), rows[:3]
    assert semgraft.evaluate(model, rows).accuracy == 100
    printed = cli("parse", *(row.text for row in rows), "--model", model).out
    assert printed.splitlines() == [row.to("cogs") for row in rows]


def test_unseen_words_are_spelled_by_rule():
    verbs = {"tried": "try", "cried": "cry", "walked": "walk", "ate": "eat", "bake": "bake"}
    fillings = [("v_1", "v", form, lemma) for form, lemma in verbs.items()]
    speller = Speller.learn([*fillings, ("v_2", "v", "liked", "like")])
    spelled = [speller.spell("v_1", "v", form) for form in ("fried", "talked", "baked", "zip")]
    assert spelled == ["fry", "talk", "bake", "zip"] and speller.spell("v_2", "v", "ate") == "eat"


def test_units_keep_accents_and_joined_emoji_whole():
    assert units("“Cafe\u0301s”, 3.5 👩‍👧🙂").forms == [*"“", "Cafe\u0301s", *"”,3.5", "👩‍👧", "🙂"]


def test_what_cannot_be_done_says_why(train, tree_model, graph_model, tmp_path, caplog):
    for model, decoder, cause in [
        (tree_model, "eisner", "projective"),
        (graph_model, "mh4", "not trees"),
        (train(TREES, epochs=1), "composer", "decoder=composer"),
    ]:
        with pytest.raises(InputError, match=cause):
            semgraft.load(model, decoder=decoder)
    with pytest.raises(InputError, match="251 tokens, past the limit of 250"):
        semgraft.parse("cat " * 251, semgraft.load(tree_model, decoder="mh4"))
    with pytest.raises(InputError, match="cannot be read"):
        train(TREES, encoder=str(tmp_path))
    with pytest.raises(InputError, match="has an anchor"):
        train([semgraft.Graph("A cat.", (semgraft.Node(0, "cat"),))])
    rootless = semgraft.Graph(TREES[0].text, TREES[0].nodes, id="x7", origin=TREES[0].origin)
    train([*TREES, rootless], epochs=1)
    assert "left out 1 training sentences" in caplog.text and "x7" in caplog.text


@pytest.mark.parametrize("expected", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_stored_models_parse_as_they_did(expected):
    assert semgraft.evaluate(expected.with_suffix(""), expected, raw=True).accuracy == 100
