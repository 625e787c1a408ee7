from collections import Counter

import pytest
from msgspec.structs import replace

from semgraft import Graph, InputError, Node, datasets
from semgraft.datasets import litbank, redwoods
from semgraft.datasets.download import pinned


@pytest.mark.parametrize(("split", "more"), [("dev", 0), ("test", 3)])
def test_the_conversion_agrees_with_the_mrp_files(real_data, split, more):
    ours = {graph.id: graph for graph in datasets.stream(f"wescience:{split}")}
    theirs = datasets.load(real_data / f"eds/wescience.{split}.mrp.gz", "mrp")
    assert len(ours) == len(theirs) + more
    for expected in theirs:
        graph = ours[expected.id]
        assert (graph.text, graph.tops) == (expected.text, expected.tops)
        assert set(graph.edges) == set(expected.edges)
        for node, other in zip(graph.nodes, expected.nodes, strict=True):
            # The files give a node that has no anchor nearly the whole sentence.
            assert node.anchors in (other.anchors, ())
            assert replace(node, anchors=()) == replace(other, anchors=())


def test_redwoods_adds_other_domains_to_wescience(real_data):
    graphs = datasets.load("redwoods:dev")
    domains = Counter(graph.category for graph in graphs)
    assert domains == {"wikipedia": 568, "mail": 1494, "guides": 414}
    assert len({graph.id for graph in graphs}) == len(graphs)
    assert [replace(g, category="") for g in graphs[:568]] == datasets.load("wescience:dev")


def test_anchors_follow_the_text_when_markup_goes():
    text = "⌊=A ⌊>big cat>⌋ ⌊λ /k/¦k¦IPAλ⌋¦2=⌋"
    spans = [(text.index("⌊>"), text.index(" ⌊λ")), (text.index("⌊λ"), text.index("λ"))]
    graph = redwoods.strip_markup(Graph(text, tuple(Node(0, "x", (span,)) for span in spans)))
    assert graph.text == "A big cat /k/"
    assert [graph.text[slice(*node.anchors[0])] for node in graph.nodes] == ["big cat", "/k/"]


def test_a_damaged_conversion_is_made_again(real_data, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SEMGRAFT_CACHE", str(tmp_path))
    first = datasets.load("wescience:dev")
    [path] = tmp_path.glob("converted/*")
    path.write_bytes(path.read_bytes().split(b"\n", 1)[1])
    assert datasets.load("wescience:dev") == first
    assert "is damaged" in caplog.text


def test_the_graphs_keep_tense_and_scope_for_those_who_ask(real_data):
    plain, full = datasets.load("wescience:dev")[5], datasets.load("wescience:dev", "dmrs")[5]
    assert {name for node in plain.nodes for name, _ in node.properties} == {"carg"}
    assert full.node(full.tops[0]).get("TENSE") == "pres" and full.text == plain.text
    assert plain.to("mrs") == full.to("mrs") and "⌊" not in full.to("mrs")


def test_no_training_split_holds_a_test_suite_of_entailment(real_data):
    now, before = (redwoods.profile_folders(split) for split in ("train", "train-v1"))
    assert [folder.name for folder in before if folder not in now] == ["fracas"]


def test_gum_has_six_genres_and_only_a_training_split(real_data):
    assert next(datasets.stream("gum:train")).category == "academic"
    assert len({name.split("_")[1] for name in pinned() if name.startswith("ud/GUM/")}) == 6
    with pytest.raises(InputError, match="gum:train"):
        datasets.stream("gum:test")


def test_litbank_is_sentences_without_the_transcribers_notes(real_data):
    first = next(datasets.stream("litbank"))
    assert (first.id, first.kind, first.category) == ("1023-1", "text", "bleak_house")
    book = (
        "[Illustration: A\nmap]\n\nMr. Lind was _very_\nlate. “Why?” she asked.\n\n* * *\n\n"
        "He left.\n\nEnd of the Project Gutenberg EBook\n\nPlease donate."
    )
    assert [*litbank.sentences(iter(book.split("\n")))] == [
        *("Mr. Lind was very late.", "“Why?” she asked.", "He left.")
    ]


def test_a_treebank_is_a_named_split(real_data):
    assert len(datasets.load("circse:dev")) == 70
