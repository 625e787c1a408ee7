"""The recipe of the shipped models, on a toy language."""

import pytest
import torch
from msgspec.structs import replace

import semgraft
from semgraft import Edge, Graph, Node
from semgraft.experiments import english
from semgraft.formats import mrs
from semgraft.parsers.english.predicates import read_interface
from semgraft.parsers.english.sentences import SentenceBreaks
from semgraft.parsers.neural.parser import NeuralParser
from semgraft.parsers.neural.restoring import _weights, restore
from semgraft.parsers.neural.settings import Settings
from semgraft.store.folder import StoredModel
from tests.parsers.neural.support import NOUNS, TINY, VERBS, corpus, eds, save_encoder, tree

INTERFACE = [
    *(f"  _{noun}_n_1 : ARG0 x {{ IND + }}." for noun in NOUNS),
    *(f"  _{verb}_v_1 : ARG0 e, ARG1 x, [ ARG2 x ]." for verb in VERBS),
    "  _alone_a_1 : ARG0 e, ARG1 x.",
    "  _the_q : ARG0 x, RSTR h, BODY h.",
]


def dmrs(rng):
    graph = eds(rng)

    def variable(node):
        if node.label.endswith("_q"):
            return ()
        if node.label == "named" or "_n_" in node.label:
            return ("cvarsort", "x"), ("NUM", "sg")
        return ("cvarsort", "e"), ("TENSE", "pres" if node.id in graph.tops else "untensed")

    def link(edge):
        post = "H" if edge.label == "BV" else "NEQ" if edge.source in graph.tops else "EQ"
        return Edge(edge.source, edge.target, edge.label.replace("BV", "RSTR"), (("post", post),))

    nodes = tuple(replace(n, properties=n.properties + variable(n)) for n in graph.nodes[:-1])
    edges = tuple(link(edge) for edge in graph.edges if edge.label != "ARG")
    return Graph(graph.text, nodes, edges, graph.tops, category="wikipedia", origin=mrs.ORIGIN)


def tagged(rng):
    """With tags that UD's constraints allow for its relations."""
    gold, tags = tree(rng), {"the": "DET", ".": "PUNCT", "alone": "ADV"}
    nodes = (
        replace(n, properties=(("upos", tags.get(n.label, "NOUN")),)) if n.get("upos") == "X" else n
        for n in gold.nodes
    )
    return replace(gold, nodes=tuple(nodes))


def corpora(size, seed):
    return {"trees": corpus(tagged, size, seed), "graphs": corpus(dmrs, size, seed)}


def test_a_student_learns_from_its_teacher_and_its_export_can_be_restored(tmp_path):
    encoder = save_encoder(tmp_path / "encoder", layers=2, more_pieces=["[MASK]"])
    teacher = Settings(**TINY | {"epochs": 5}, encoder=encoder, morphology=True, by_units=True)
    student = replace(teacher, layers=1)
    plan = english.Plan(student, student, 0, teacher, silver=50)
    texts = [graph.text for graph in corpus(tree, plan.silver, 3)]
    data = english.Data(corpora(200, 0), corpora(20, 1), {}, read_interface(INTERFACE), texts)
    out, cpu, unseen = tmp_path / "out", torch.device("cpu"), corpora(40, 2)
    models = english.build(out, data, plan, cpu)
    # UD bars a full stop whose arc crosses another, which the toy language has.
    assert semgraft.evaluate(models / "en-ud", unseen["trees"], raw=True).las > 90
    assert semgraft.evaluate(models / "en-mrs", unseen["graphs"]).f1 > 95
    assert "BV" in semgraft.parse(texts[0], models / "en-eds").to("eds")
    whole, pruned = (StoredModel(out / name / "en-ud") for name in ("joint", "models"))
    sizes = [sum(w.numel() for w in _weights(each).values()) for each in (whole, pruned)]
    assert sizes[1] < 0.9 * sizes[0]
    # The regression is in doubt at every space, so the network alone finds the break.
    parser, pair = semgraft.load(models / "en-ud"), [tree.text for tree in unseen["trees"][:2]]
    parser.breaks = SentenceBreaks({"bias": -3}, trust=0.5)
    assert [text for _, text in parser.find_sentences(" ".join(pair))] == pair
    seen = [StoredModel(out / name).metrics()[-1]["examples"] for name in ("teacher", "student")]
    assert seen[1] > seen[0] + len(texts)

    written = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    english.build(out, data, plan, cpu)
    assert written == {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    with pytest.raises(semgraft.InputError, match="other"):
        english.build(out, data, replace(plan, frozen=1), cpu)

    # Other data numbers the classes otherwise, and they are matched by name.
    tables, _ = english._lessons(corpora(200, 4), {"trees": [], "graphs": []}, plan.student)
    network = restore(english._exported(out / "joint"), tables, plan.student)
    for task, gold in unseen.items():
        assert semgraft.evaluate(NeuralParser(network, task), gold).f1 > 95


def test_a_second_treebank_takes_the_features_of_the_first():
    def word(form, features):
        columns = ("upos", "PRON"), ("xpos", "PRP"), ("feats", features)
        return Graph(form, (Node(1, form, ((0, len(form)),), columns),), kind="tree")

    first = [word("you", "Person=2"), word("it", "Number=Sing|Person=3")] * 10
    others = [word("You", "Number=Sing|Person=2"), word("she", "Number=Sing|Person=3")]
    restyled = english.with_features_of(first, others)
    assert [tree.nodes[0].get("feats") for tree in restyled] == ["Person=2", "Number=Sing|Person=3"]
