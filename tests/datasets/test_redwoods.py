import csv
from collections import Counter

import pytest
from msgspec.structs import replace

from semgraft import Graph, Node, datasets
from semgraft.datasets import redwoods, treebanks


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


def test_downloads_are_pinned_to_the_published_files(real_data):
    with (real_data / "SOURCES.tsv").open() as stream:
        sources = {row["path"]: row for row in csv.DictReader(stream, delimiter="\t")}
    profiles = sorted(folder.name for folder in (real_data / "eds/profiles").iterdir())
    files = [file for profile in profiles for file in redwoods.published(profile)]
    files += [treebanks.published(c, s) for c in ("ewt", "circse") for s in treebanks.SPLITS]
    assert len(files) == 4 * 40 + 6
    for file in files:
        row = sources[file.local]
        assert file.upstream == f"{row['upstream_repo']}/{row['commit']}/{row['upstream_path']}"
        assert file.sha256 == row["sha256"]


def test_a_treebank_is_a_named_split(real_data):
    assert len(datasets.load("circse:dev")) == 70
