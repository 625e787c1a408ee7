"""UAS, LAS and EDM against the field's own scorers, on real graphs with seeded damage."""

import io
import random
import re
from itertools import islice
from pathlib import Path

import pytest
from delphin import edm
from delphin.eds import EDS
from delphin.eds import Node as EdsNode
from delphin.lnk import Lnk
from msgspec.structs import replace
from udtools import udeval

import semgraft
from semgraft import Graph, InputError, datasets
from semgraft.formats import mrs
from semgraft.graph import Origin
from semgraft.scoring.trees import heads_of
from tests.parsers.neural.support import corpus, eds, saved, tree


def running_tokens(gold):
    """Each token of a treebank: its form, its words' rows, and whether it ends a sentence."""
    for graph in gold:
        rows = [line.split("\t") for line in graph.to("conllu").splitlines() if "\t" in line]
        rows = [row for row in rows if "." not in row[0]]
        while rows:
            token = rows.pop(0)
            first, _, last = token[0].partition("-")
            words = [rows.pop(0) for _ in range(int(first), int(last) + 1)] if last else [token]
            yield token[1], words, not rows


def resegmented(gold, rng):
    """A system's CoNLL-U with other sentences, tokens, words, tags and heads than gold's."""
    sentences, tokens = [], []
    for form, words, ends in running_tokens(gold):
        luck = rng.random()
        if luck < 0.05 and tokens:
            before, earlier = tokens.pop()
            form = before + form
            words = earlier + words if rng.random() < 0.5 else words[:1]
        elif luck < 0.1 or (len(words) > 1 and luck < 0.3):
            words = rng.choice([words[:1], words[::-1], words + words])
        if len(words) > 1 and 0.3 < luck < 0.5 and "".join(w[1] for w in words) == form:
            tokens += [(word[1], [word]) for word in words]
        else:
            tokens.append((form, words))
        if rng.random() < (0.8 if ends else 0.02):
            sentences.append(tokens)
            tokens = []
    return "".join(written(each, rng) for each in [*sentences, tokens] if each)


def written(tokens, rng):
    lines, number = [], 0
    for form, words in tokens:
        if len(words) > 1:
            lines.append([f"{number + 1}-{number + len(words)}", form, *"_" * 8])
        for word in words:
            number += 1
            # A head to the left keeps the tree well formed.
            head = number + int(word[6]) - int(word[0])
            head = head if 0 < head < number else number - 1
            tags = [tag if rng.random() < 0.9 else "_" for tag in word[2:6]]
            spelled = word[1] if len(words) > 1 else form
            relation = word[7] + rng.choice(["", ":x", "x"])
            lines.append([str(number), spelled, *tags, str(head), relation, "_", "_"])
    return "".join("\t".join(line) + "\n" for line in lines) + "\n"


@pytest.mark.parametrize(("name", "size"), [("ewt:dev", 400), ("circse:dev", 70)])
def test_tree_scores_equal_the_shared_tasks(real_data, name, size, tmp_path):
    gold = list(islice(datasets.stream(name), size))
    files = saved(tmp_path / "gold.conllu", gold), tmp_path / "found.conllu"
    files[1].write_text(resegmented(gold, random.Random(0)), "utf-8")
    loaded = [udeval.load_conllu(io.StringIO(file.read_text("utf-8")), "", {}) for file in files]
    official, ours = udeval.evaluate(*loaded), semgraft.score(*files)
    assert 10 < ours.las < ours.uas < ours.words < 100 and ours.sentences < 80
    for key in ("Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"):
        value = getattr(ours, {"UFeats": "features"}.get(key, key.lower()))
        assert value == pytest.approx(100 * official[key].f1), key
    assert semgraft.score(gold, datasets.load(files[1])) == ours


def as_eds(graph):
    nodes = [
        EdsNode(
            f"n{node.id}",
            node.label,
            edges={e.label: f"n{e.target}" for e in graph.edges if e.source == node.id},
            carg=node.get("carg"),
            lnk=Lnk.charspan(*node.anchors[0]) if node.anchors else None,
        )
        for node in graph.nodes
    ]
    return EDS(f"n{graph.tops[0]}", nodes) if nodes else None


def damaged_graph(gold, rng):
    changes = [{}, {}, {}, {"label": "x"}, {"anchors": ((0, 1),)}, {"properties": (("carg", "x"),)}]
    nodes = tuple(replace(node, **rng.choice(changes)) for node in gold.nodes)
    edges = tuple(
        replace(edge, target=rng.choice([edge.target] * 5 + [nodes[0].id]))
        for edge in gold.edges
        if rng.random() < 0.9
    )
    tops = rng.choice([gold.tops, (nodes[0].id,)])
    return Graph(gold.text, nodes, edges, tops) if rng.random() < 0.95 else Graph(gold.text)


def test_edm_equals_pydelphins(real_data):
    gold, rng = datasets.load("wescience:dev"), random.Random(0)
    predicted = [damaged_graph(each, rng) for each in gold]
    official = edm.compute(map(as_eds, gold), map(as_eds, predicted))
    ours = semgraft.score(gold, predicted)
    assert 30 < ours.f1 < 80
    assert [ours.precision, ours.recall, ours.f1] == pytest.approx([100 * v for v in official])


KIM_LEFT = """[ "Kim left." TOP: h0 INDEX: e2 [ e SF: prop TENSE: past ]
  RELS: < [ proper_q<0:3> LBL: h4 ARG0: x3 [ x PERS: 3 NUM: sg ] RSTR: h5 BODY: h6 ]
          [ named<0:3> LBL: h7 CARG: "Kim" ARG0: x3 ]
          [ _leave_v_1<4:9> LBL: h1 ARG0: e2 ARG1: x3 ] >
  HCONS: < h0 qeq h1 h5 qeq h7 > ]"""


def test_dmrs_counts_its_links_and_its_variables_properties():
    gold, found = (datasets.loads(t) for t in (KIM_LEFT, KIM_LEFT.replace("past", "fut")))
    scores = semgraft.score(gold, found)
    # Three names, two links, a top, a constant and four properties.
    assert scores.f1 == pytest.approx(100 * 10 / 11) and (scores.tense, scores.number) == (0, 100)
    same_scope = datasets.loads(KIM_LEFT.replace("LBL: h1", "LBL: h7").replace("qeq h1", "qeq h7"))
    assert semgraft.score(gold, same_scope).breakdown["arguments"].recall < 100
    untitled = datasets.loads(KIM_LEFT.replace('"Kim left."', ""))
    assert (semgraft.score(untitled, found).f1, semgraft.score(gold, untitled).f1) == (
        scores.f1,
        100,
    )


@pytest.mark.parametrize("to", ["mrs", "dmrs", "eds"])
def test_scope_and_properties_change_no_edm_against_plain_eds(real_data, tmp_path, to):
    gold = list(islice(datasets.stream(real_data / "eds/profiles/mrs"), 12))
    found = [mrs.from_delphin(mrs.to_mrs(graph), graph.text) for graph in gold]
    text = "".join(semgraft.convert(found, to))
    (tmp_path / "found").write_text(re.sub(r"(TENSE.*?)past", r"\1fut", text, count=1))
    scores = semgraft.score(gold, tmp_path / "found")
    tensed = sum(bool(node.get("TENSE")) for graph in found for node in graph.nodes)
    assert (scores.f1, scores.number) == (100, 100)
    assert scores.tense == pytest.approx(100 * (tensed - 1) / tensed)
    assert semgraft.score(found, gold).f1 == 100 and not hasattr(
        semgraft.score(gold, gold), "tense"
    )


def test_the_breakdown_counts_every_word_once():
    gold = corpus(tree, 50, 0)
    parts = semgraft.score(gold, gold).breakdown
    words = sum(len(each.nodes) for each in gold)
    # `alone` reaches over the root, and crosses the arc to the full stop too.
    assert parts["crossing arcs"].gold == 3 * sum("alone" in each.text for each in gold)
    assert parts["crossing arcs"].gold + parts["non-crossing arcs"].gold == words
    assert sum(part.gold for name, part in parts.items() if "arcs of" in name) == words - len(gold)
    near = sum(abs(head - at) == 1 for each in gold for at, head in enumerate(heads_of(each)))
    assert (
        parts["arcs of length 1"].gold == near and parts["sentences of length 1-10"].gold == words
    )


def test_missing_and_broken_predictions_count_as_wrong(tmp_path):
    gold = list({each.text: each for each in corpus(tree, 20, 0)}.values())
    found = saved(tmp_path / "found.conllu", gold[1:])
    found.write_text(found.read_text().replace("\t0\troot", "\t0\troot\t_\t_", 1))
    scores = semgraft.score(gold, found)
    lost, words = (sum(len(each.nodes) for each in part) for part in (gold[:2], gold))
    assert (scores.total, scores.correct) == (len(gold), len(gold) - 2)
    assert scores.recall == pytest.approx(100 - 100 * lost / words) and scores.precision == 100


@pytest.mark.parametrize("heads", [(2, 1, 2), (0, 0, 2), (0, 3, 2), (2, 0, 9), (1, 0, 2)])
def test_heads_that_form_no_tree_are_an_error_on_either_side(cli, tmp_path, heads):
    def sentence(heads):
        words = zip("123", ("Dogs", "chase", "cats"), heads, strict=True)
        return "".join(f"{n}\t{w}\t_\t_\t_\t_\t{head}\tdep\t_\t_\n" for n, w, head in words)

    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_text(sentence((2, 0, 2)))
    bad.write_text(sentence(heads))
    for command in (("score", good, bad), ("score", bad, good), ("compare", good, f"a={bad}")):
        status, out, err = cli(*command)
        assert (status, out) == (2, "") and re.search(r"bad:\d: ", err)
    with pytest.raises(InputError, match="head"):
        semgraft.score(good, [sentence(heads)])


def test_a_cycle_in_mrp_is_named_with_its_file(tmp_path):
    words = semgraft.Node(1, "a", ((0, 1),)), semgraft.Node(2, "b", ((2, 3),))
    arcs = semgraft.Edge(1, 2, "dep"), semgraft.Edge(2, 1, "dep")
    cycle = semgraft.Graph("a b", words, arcs, id="s7", origin=Origin("mrp", "ud"))
    (path := tmp_path / "cycle.mrp").write_text(cycle.to("mrp"))
    sound = [replace(cycle, edges=arcs[:1], tops=(1,))]
    for gold, predicted in ((path, sound), (sound, path)):
        with pytest.raises(InputError, match=r"cycle\.mrp: .*no tree.*graph s7"):
            semgraft.score(gold, predicted)


def test_a_cycle_in_a_graph_from_python_is_an_error():
    (gold,) = corpus(tree, 1, 0)
    looped = replace(gold, edges=(replace(e := gold.edges[0], source=e.target), *gold.edges[1:]))
    for sides in (([gold], [looped]), ([looped], [gold])):
        with pytest.raises(InputError, match="form no tree"):
            semgraft.score(*sides)


def test_a_missing_sentence_does_not_stop_the_others_aligning_across_breaks(tmp_path):
    cases = Path(__file__).parent / "cases"
    merged = (cases / "other-sentence-split.system.conllu").read_text().partition("# text = Hi")[0]
    (tmp_path / "found.conllu").write_text(merged)
    scores = semgraft.score(cases / "other-sentence-split.gold.conllu", tmp_path / "found.conllu")
    assert (scores.precision, scores.recall) == (75, 60)


def moved(graph, before):
    """The graph with more text in front of it, and its ids and anchors moved to match."""
    by = len(before)
    nodes = tuple(
        replace(node, id=node.id + by, anchors=tuple((a + by, b + by) for a, b in node.anchors))
        for node in graph.nodes
    )
    edges = tuple(replace(e, source=e.source + by, target=e.target + by) for e in graph.edges)
    tops = tuple(top + by for top in graph.tops)
    return replace(graph, text=before + graph.text, nodes=nodes, edges=edges, tops=tops)


@pytest.mark.parametrize("kind", [tree, eds])
def test_spaces_and_confidences_change_no_score(kind):
    gold = corpus(kind, 5, 0)
    sure = (("confidence", 0.9),)
    found = [replace(g, edges=tuple(replace(e, attributes=sure) for e in g.edges)) for g in gold]
    assert semgraft.score(gold, [moved(graph, " ") for graph in found]) == semgraft.score(
        gold, gold
    )


def test_graphs_align_across_sentence_breaks():
    first, second = gold = corpus(eds, 2, 0)
    both = moved(second, first.text + " ")
    both = replace(both, nodes=first.nodes + both.nodes, edges=first.edges + both.edges)
    scores = semgraft.score(gold, [both])
    assert (scores.precision, scores.correct, scores.breakdown["tops"].recall) == (100, 1, 50)


def test_gold_trees_without_heads_are_refused():
    words = [replace(graph, edges=(), tops=()) for graph in corpus(tree, 2, 0)]
    with pytest.raises(InputError, match="HEAD is empty"):
        semgraft.score(words, words)


class LineByLine:
    """A parser of running text that knows each sentence, and ends one only at a paragraph."""

    def __init__(self, trees):
        self.trees = {each.text: each for each in trees}

    def parse(self, sentences):
        return [self.trees.get(text, Graph(text)) for text in sentences]

    def find_sentences(self, pieces):
        return ((0, text) for text in filter(None, map(str.strip, "".join(pieces).split("\n\n"))))


def test_a_document_shows_its_paragraphs_and_hides_its_sentences():
    gold = datasets.load(Path(__file__).parent / "cases/other-sentence-split.gold.conllu")
    gold[2] = replace(gold[2], origin=replace(gold[2].origin, comments=("# newpar id = 2",)))
    scores = semgraft.evaluate(LineByLine(gold), gold, document=True)
    assert (scores.correct, scores.recall, scores.sentences) == (1, 20, 40)
    with pytest.raises(InputError, match="--limit"):
        semgraft.evaluate(LineByLine(gold), gold, limit=1, document=True)
