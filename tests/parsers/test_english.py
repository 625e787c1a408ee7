"""The shipped models, as a new user meets them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from delphin.codecs import eds

import semgraft
from benchmarks import depth
from semgraft import datasets
from semgraft.formats.mrs import as_eds
from semgraft.parsers.english.confidence import right_arcs
from semgraft.parsers.english.stages import components
from tests.formats.test_conllu import faults

MODELS = ["en-ud", "en-mrs"]
FOX = "The quick brown fox jumps over the lazy dog."
AWKWARD = [
    FOX,
    "Great!!! 😀👩‍👩‍👧 see https://example.org/a_b?c=1&d=(2) or mail ann@example.org",
    "猫が寝た and Кошка спит were there with नमस्ते and مرحبا",
    '"Quoted," she said; C:\\temp\\new <b>#1</b> 50% a|b _ * ::',
    "Cafe\u0301s  are\tnice\u00a0— aren’t they?",
    ".",
    "_",
    "owls and " * 250,
]
STORY = (
    "A Walk\n\nDr. Lind left the U.S. at 5 p.m. and drove\nnorth.  She didn't stop. Why not?\n"
    "“Nobody knows,” he said.\n"
)


@pytest.fixture(scope="module", params=MODELS)
def parser(request):
    return semgraft.load(request.param)


def test_a_tree_has_lemmas_tags_and_features():
    tree = semgraft.parse("The children didn't eat the berries.", "en-ud")
    lemmas = ["the", "child", "do", "not", "eat", "the", "berry", "."]
    assert [node.get("lemma") for node in tree.nodes] == lemmas
    assert [tree.nodes[1].get(name) for name in ("upos", "xpos", "feats")] == [
        *("NOUN", "NNS", "Number=Plur")
    ]
    assert {(5, 2, "nsubj"), (5, 7, "obj")} <= {(e.source, e.target, e.label) for e in tree.edges}


def test_a_graph_shares_the_subject_of_a_control_verb():
    graph = semgraft.parse("The dog tried to chase Kim.", "en-eds")
    label = {node.id: node.get("carg") or node.label for node in graph.nodes}
    triples = {(label[e.source], e.label, label[e.target]) for e in graph.edges}
    assert triples == {
        ("_the_q", "BV", "_dog_n_1"),
        ("_try_v_1", "ARG1", "_dog_n_1"),
        ("_try_v_1", "ARG2", "_chase_v_1"),
        ("_chase_v_1", "ARG1", "_dog_n_1"),
        ("_chase_v_1", "ARG2", "Kim"),
        ("proper_q", "BV", "Kim"),
    }


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("construction", depth.CONSTRUCTIONS)
def test_each_construction_holds_at_depth(model, construction):
    level = 2 if 2 in depth.CONSTRUCTIONS[construction] else 6
    sentences, texts, starts = zip(*depth.generate(construction, level, "dev", 4), strict=True)
    assert sum(map(depth.is_right, sentences, starts, semgraft.parse_all(texts, model))) >= 3


def test_parsing_needs_no_torch_and_no_network(tmp_path):
    script = (
        "import sys; from semgraft.cli import run\n"
        f"assert not any(run(['parse', {FOX!r}, '--model', name]) for name in {MODELS})\n"
        "heavy = {'torch', 'transformers', 'huggingface_hub', 'numba', 'scipy', 'onnx'}\n"
        "print(heavy & {*sys.modules})"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    shown = subprocess.check_output([sys.executable, "-c", script], env=offline, text=True)
    assert "\tjump\tVERB\t" in shown and "_fox_n_1" in shown and shown.endswith("set()\n")


@pytest.mark.parametrize("flags", [[], ["--document"]])
def test_any_text_gives_trees_that_pass_the_validator(flags, tmp_path, cli):
    (tmp_path / "in").write_text("\n\n".join(AWKWARD))
    (tmp_path / "out").write_text(
        cli("parse", "--file", tmp_path / "in", "--model", "en-ud", *flags).out
    )
    assert len(datasets.load(tmp_path / "out")) >= len(AWKWARD)
    assert faults((tmp_path / "out").read_text()) == ""


def test_any_text_gives_connected_graphs_that_pydelphin_reads():
    for graph in semgraft.parse_all(AWKWARD, "en-mrs"):
        (read,) = eds.loads(graph.to("eds"))
        assert (len(read.nodes), len(read.edges)) == (len(graph.nodes), len(as_eds(graph).edges))
        place = {node.id: at for at, node in enumerate(graph.nodes)}
        edges = [(0, place[edge.source], place[edge.target]) for edge in graph.edges]
        assert read.top and len(set(components(len(graph.nodes), edges))) == 1


def test_the_words_of_a_tree_hold_every_character():
    for text, tree in zip(AWKWARD, semgraft.parse_all(AWKWARD, "en-ud"), strict=True):
        words = [text[slice(*node.anchors[0])] for node in tree.nodes]
        assert tree.text == text and "".join(words) == "".join(text.split())


def test_running_text_is_cut_into_sentences_that_point_into_it(parser):
    graphs = list(semgraft.parse_document(STORY, parser))
    assert [graph.text.split()[0] for graph in graphs] == ["A", "Dr.", "She", "Why", "“Nobody"]
    for graph in graphs:
        start = graph.remarks.offset
        assert STORY[start : start + len(graph.text)].replace("\n", " ") == graph.text


def test_a_parse_does_not_depend_on_its_neighbours(parser):
    texts = [graph.text for graph in datasets.load("demo:dev")[:20]] + AWKWARD[:5]
    alone = [parser.parse([text])[0] for text in texts]
    assert semgraft.score(alone, parser.parse(texts)).accuracy == 100


@pytest.mark.parametrize(
    ("model", "data", "floor"), [("en-ud", "ewt:dev", 88), ("en-eds", "wescience:dev", 85)]
)
def test_scores_and_confidence_hold_on_real_text(real_data, model, data, floor):
    gold = datasets.sample(datasets.load(data), 300, 0)
    parsed = list(semgraft.parse_all([graph.text for graph in gold], model))
    assert semgraft.score(gold, parsed).f1 > floor
    said = np.array([edge.get("confidence") for graph in parsed for edge in graph.edges])
    right = np.concatenate([*map(right_arcs, gold, parsed)])
    assert abs(said.mean() - right.mean()) < 0.03
    assert right[said < 0.5].mean() < 0.5 and right[said > 0.9].mean() > 0.93


def test_evaluating_a_document_scores_its_sentence_breaks(real_data, tmp_path, cli):
    trees = datasets.load("ewt:dev")[:150]
    (tmp_path / "gold").write_text("".join(tree.to("conllu") + "\n\n" for tree in trees))
    shown = cli("evaluate", tmp_path / "gold", "--model", "en-ud", "--document", "--json").out
    assert json.loads(shown)["sentences"] > 80 and json.loads(shown)["las"] > 85
