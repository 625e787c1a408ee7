"""Both models as users meet them."""

import json
import math
import random
import re
import tracemalloc
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

import semgraft
from semgraft import Edge, Graph, InputError, Node, datasets, lm
from semgraft.experiments.sweep.grid import read_grid
from semgraft.experiments.sweep.jobs import run_job
from semgraft.lm.scratch.lessons import Corpus
from semgraft.lm.scratch.pieces import Pieces
from semgraft.lm.scratch.trees import word_tree
from semgraft.lm.training.scratch import Learner
from semgraft.results.evaluations import write_sweep
from tests.lm.support import corpus

SMALL = {"width": 24, "vocabulary": 300, "epochs": 4, "batch_size": 8, "matrix_rate": 0.1}
SMALL |= dict.fromkeys(["dropout", "input_dropout", "recurrent_dropout"], 0.1)
SET = [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]
SAMPLES = Path(__file__).parent / "stored"
both = pytest.mark.parametrize("kind", ["lstm", "stack"])


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    @cache
    def train(kind):
        lm.train(lm=kind, **data, out=(out := tmp_path_factory.mktemp(kind)), settings=SMALL)
        return out

    return train


def table(text):
    header, *rows = (line.split("\t") for line in text.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


@both
def test_a_model_learns_and_its_folder_scores_dev_as_training_did(folder, data, kind):
    result = lm.evaluate(folder(kind), data["dev"])
    assert result.perplexity == pytest.approx(lm.load(folder(kind)).summary["dev"]["perplexity"])
    assert result.perplexity < 4 and not result.oracle
    assert lm.evaluate(folder(kind), [g.text for g in corpus(30, 1)]) == result


@both
def test_it_samples_sentences_of_its_language(folder, kind):
    text = lm.generate(folder(kind), "the cat", tokens=40, temperature=0).text
    assert re.fullmatch(r"the cat (saw|likes|followed) (the|a)( \w+)+\.", text)
    assert float(lm.load(folder(kind)).next_log_probs().exp().sum()) == pytest.approx(1)


@both
def test_unseen_characters_have_a_finite_surprisal(folder, kind):
    [record] = lm.surprisal(
        folder(kind), ["猫 🦉 <|endoftext|> \x07é"], boundary=True, entropy=True
    )
    assert len(record["words"]) == 4 and "<|endoftext|>" not in [
        t["token"] for t in record["tokens"]
    ]
    assert all(10 < word["surprisal"] < math.inf for word in record["words"])


def test_spacing_changes_no_score(folder):
    texts = ["the cat, .5 a dog.", "the\u00a0cat ,  .5 a dog ."]
    clean, spaced = lm.surprisal(folder("stack"), texts, boundary=True)
    assert clean["tokens"] == spaced["tokens"]
    assert [word["word"] for word in spaced["words"]] == texts[1].split()
    assert spaced["words"][-1]["surprisal"] == clean["tokens"][-1]["surprisal"]


def test_quotes_are_made_plain_only_where_asked():
    texts = ["“It’s a cat.”", '"It\'s a cat."']
    for plain in (False, True):
        curly, straight = map(Pieces.learn(texts, 300, plain), texts)
        assert (curly.ids == straight.ids) == plain


def test_each_word_has_its_parts_and_the_likeliest_tree(cli, folder):
    words = table(cli("lm", "surprisal", "the hedgehog saw a dog.", "--model", folder("stack")).out)
    for word in words:
        assert float(word["structural"]) + float(word["lexical"]) == pytest.approx(
            float(word["surprisal"]), abs=1e-4
        )
        assert float(word["structural"]) >= 0 and 0 <= float(word["overturned"]) <= 1
    assert [word["tree"] for word in words[:4]] == [
        "the",
        "[the < hedgehog]",
        "[[the < hedgehog] < saw]",
        "[[the < hedgehog] < saw] a",
    ]


def test_a_garden_path_overturns_the_beam(tmp_path):
    def graph(text, heads):
        nodes = [Node(n, "w", (m.span(),)) for n, m in enumerate(re.finditer(r"\S+", text))]
        edges = [Edge(head, n, "dep") for n, head in enumerate(heads) if head is not None]
        return Graph(text, tuple(nodes), tuple(edges), (heads.index(None),), kind="tree")

    usual = graph("as men hunt deer owls ran", [2, 2, 5, 2, 5, None])
    rare = graph("as men hunt deer ran", [2, 2, 4, 4, None])
    graphs = ([usual] * 9 + [rare]) * 16
    plain = dict.fromkeys(["dropout", "input_dropout", "recurrent_dropout"], 0)
    model = lm.train(
        lm="stack", train=graphs, dev=graphs[:10], out=tmp_path, settings=SMALL | plain
    )
    rows = [{"item": g.text, "word": word} for g in (usual, rare) for word in g.text.split()]
    *_, deer, owls, _, _, _, _, _, ran = lm.surprisal(model, rows, column="word", group="item")
    assert deer["tree"] == "[[as < [men < hunt]] > deer]"
    assert ran["tree"] == "[[as < [men < hunt]] < [deer < ran]]"
    assert ran["overturned"] > 0.7 and owls["overturned"] < 0.3
    assert ran["structural"] > ran["lexical"]


def test_a_very_long_sentence_shows_the_end_of_its_tree(folder):
    text = " ".join(random.Random(0).choices(["the", "hedgehog", "followed"], k=500))
    [record] = lm.surprisal(folder("stack"), [text])
    assert all(math.isfinite(word["surprisal"]) for word in record["words"])
    assert record["words"][-1]["tree"].startswith("…") and len(record["words"][-1]["tree"]) < 2010


def test_the_beam_can_be_chosen_when_scoring(cli, folder, data):
    def run(model, *more):
        return cli("lm", "evaluate", data["dev"], "--model", model, "--json", *more)

    # The toy model is so sure of its trees that one stack serves it as well as ten.
    default, ten, one = (run("en-stack", *more).out for more in ([], ["--beam", 10], ["--beam", 1]))
    assert default == ten != one
    assert "only a stack model" in run(folder("lstm"), "--beam", 2).err
    assert "no value for the setting 'beam'" in run(folder("stack"), "--beam", 0).err


@both
def test_the_bench_takes_it(folder, kind):
    pairs = [{"good": g.text, "bad": " ".join(g.text.split()[::-1])} for g in corpus(5, 3)]
    assert lm.judge(folder(kind), pairs).accuracy == 100
    words = " ".join(graph.text for graph in corpus(12, 4)).split()
    times = [{"word": word, "time": 300 + at % 7} for at, word in enumerate(words)]
    read = lm.reading(folder(kind), times)
    assert ({"structural", "overturned"} <= read.predictors.keys()) == (kind == "stack")
    assert read == lm.reading(folder(kind), times, context="sentence")


def test_a_sweep_trains_both_and_the_report_shows_them(cli, data, tmp_path):
    settings = "".join(f"set.{key} = {value}\n" for key, value in (SMALL | {"epochs": 1}).items())
    (grid := tmp_path / "grid.toml").write_text(
        f'kind = "lm"\ntrain = "{data["train"]}"\ndev = "{data["dev"]}"\n{settings}'
        '[[run]]\nlm = "lstm"\n[[run]]\nlm = "stack"\nset.control = "words"\n'
    )
    (tmp_path / "runs").mkdir()
    write_sweep(tmp_path / "runs", [])
    for job in read_grid(grid):  # Here, as a worker's process is slow to start.
        run_job(job, tmp_path / "runs")
    status, out, err = cli("sweep", grid, "--out", tmp_path / "runs", "--workers", 1)
    assert status == 0, err
    assert "lm=lstm" in out and "control=words" in out
    assert cli("report", tmp_path / "runs", "--out", tmp_path / "page.html").status == 0
    assert "control=words" in (tmp_path / "page.html").read_text()


def test_a_sweep_takes_plain_text_and_compares_only_like_tokens(tmp_path):
    (tmp_path / "text.txt").write_text("the cat saw the dog\nthe dog saw the cat\n")
    (grid := tmp_path / "grid.toml").write_text(
        'kind = "lm"\nlm = "lstm"\ntrain = "text.txt"\ndev = "text.txt"\nepochs = 1\n'
        "set = { width = [4, 8], vocabulary = [257, 300] }"
    )
    (out := tmp_path / "runs").mkdir()
    write_sweep(out, [])
    assert [run_job(job, out) for job in read_grid(grid)] == [""] * 4
    assert [len(row.values) for row in semgraft.sweep(grid, out).rows] == [1] * 4
    pairs = (out / "comparisons.csv").read_text().splitlines()[1:]
    assert len(pairs) == 2 and all(pair.count("=257") in (0, 2) for pair in pairs)
    semgraft.report.write_report(out, tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count('class="payload"') == 4


def test_controls_have_the_models_parameters_and_other_weights(cli, folder, data, tmp_path):
    files = ["--train", data["train"], "--dev", data["dev"], *SET, "--epochs", 1]
    weights = set()
    for control in ("none", "words", "left", "right", "shuffled"):
        out = tmp_path / control
        call = cli("lm", "train", "--lm", "stack", "--control", control, *files, "--out", out)
        assert call.status == 0 and call.out.startswith("dev perplexity")
        weights.add((out / "weights.safetensors").read_bytes())
    assert len(weights) == 5
    assert {*map(len, weights)} == {(folder("stack") / "weights.safetensors").stat().st_size}


def test_plain_text_serves_the_lstm_and_any_dev_set(folder, tmp_path):
    texts, dev = ([graph.text for graph in corpus(n, seed)] for seed, n in enumerate([160, 30]))
    lm.train(lm="lstm", train=texts, dev=dev, out=tmp_path / "lstm", settings=SMALL)
    name = "weights.safetensors"
    assert (tmp_path / "lstm" / name).read_bytes() == (folder("lstm") / name).read_bytes()
    settings = SMALL | {"labels": True, "reads": "both"}
    model = lm.train(
        lm="stack", train=corpus(160, 0), dev=dev, out=tmp_path / "s", settings=settings
    )
    assert list(model.summary["dev"]) == ["perplexity"]
    assert next(lm.surprisal(tmp_path / "s", ["a cat"]))["words"][1]["tree"] == "[a <BV-of cat]"


def test_an_interrupted_run_ends_as_an_unbroken_one(folder, data, tmp_path, monkeypatch):
    expected, step, steps = folder("stack"), Learner.step, []

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) == 27:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setenv("SEMGRAFT_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(Learner, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lm.train(lm="stack", **data, out=tmp_path, settings=SMALL)
    lm.train(lm="stack", **data, out=tmp_path, settings=SMALL)
    assert len(steps) == 81
    for name in ("weights.safetensors", "tokenizer.json"):
        assert (tmp_path / name).read_bytes() == (expected / name).read_bytes()


def test_training_text_is_read_once_and_not_kept_in_memory():
    def peak(keep):
        tracemalloc.start()
        kept = keep(graph for _ in range(20) for graph in corpus(100, 0))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert [graph.text for graph in kept] == [graph.text for graph in corpus(100, 0)] * 20
        return most

    assert peak(Corpus) < peak(list) / 4


def test_a_limit_takes_the_same_sample_as_everywhere():
    graphs = corpus(40, 0)
    kept = Corpus(iter(graphs), limit=7, seed=3)
    assert [graph.text for graph in kept] == [g.text for g in datasets.sample(graphs, 7, 3)]


UNANCHORED = [replace(g, nodes=tuple(Node(n.id) for n in g.nodes)) for g in corpus(3, 0)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"train": ["A cat slept."]}, "was given plain text"),
        ({"train": UNANCHORED}, "graphs with no anchors"),
        ({"dev": [" "]}, "holds no text"),
        ({"slices": "marginal"}, "--slices is for a pretrained model"),
        ({"lm": "lstm", "control": "words"}, "the LSTM reads none"),
        ({"control": "wide"}, "left, none, right, shuffled, words"),
        ({"settings": {"vocabulary": 100}}, "257"),
        ({"seed": -1}, "out of range"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_its_reason(data, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        lm.train(**{"lm": "stack", **data, "out": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()


def test_graphs_that_are_no_trees_are_counted(tmp_path, caplog):
    graphs = [*corpus(4, 0), Graph("No parse.", id="lost")]
    model = lm.train(lm="stack", train=graphs, dev=graphs, out=tmp_path, settings=SMALL)
    assert model.summary["trees"] == {"converted": 4, "lifted": 0}
    assert "4 graphs are not trees" in caplog.text and "unjoined: lost" in caplog.text


@both
def test_a_stored_model_keeps_its_scores(kind):
    expected = json.loads((SAMPLES / "perplexities.json").read_text())[kind]
    assert lm.evaluate(SAMPLES / kind, corpus(10, 5)).perplexity == pytest.approx(expected, 1e-4)


def test_a_real_treebank_needs_no_conversion_and_few_lifts(real_data):
    graphs = datasets.load("ewt:dev")[:400]
    tokenizer = Pieces.learn([graph.text for graph in graphs], 1000)
    trees = [word_tree(graph, tokenizer(graph.text)) for graph in graphs]
    assert not any(tree.converted for tree in trees)
    assert 0 < sum(tree.lifted for tree in trees) < 20
    assert sum(len(tree.sizes) for tree in trees) > 0.99 * sum(len(g.nodes) for g in graphs)
