"""Files from users' reports, each with its right result."""

from pathlib import Path

import penman as peer
import pytest

from semgraft import Edge, InputError, check, convert, datasets
from semgraft.text.tokens import words

CASES = Path(__file__).parent / "cases"


def only(name):
    [graph] = datasets.load(CASES / name)
    return graph


def anchored(graph):
    return {node.label: graph.text[slice(*node.anchors[0])] for node in graph.nodes}


def test_another_encoding_is_asked_for_and_a_given_one_is_used(cli):
    arguments = "convert", CASES / "cyrillic-cp1251.tsv", "--to", "varfree"
    assert "name its encoding, as in --encoding cp1251" in cli(*arguments).err
    assert cli(*arguments, "--encoding", "cp1251") == (0, "Зоя спит .\tспать ( agent = Зоя )\n", "")


@pytest.mark.parametrize("sentence", ['" Hi " said Zoe to a cat .', '" Hi " said Zoe " hi . "'])
def test_quotation_marks_that_are_tokens_stay(tmp_path, sentence):
    (tmp_path / "rows").write_text(row := f"{sentence}\tsay . agent ( x _ 3 , Zoe )\n")
    [graph] = datasets.load(tmp_path / "rows")
    assert words(graph.text) == sentence.split() and anchored(graph)["say"] == "said"
    assert list(convert([graph], "cogs")) == [row]
    assert len(words(only("quote-tokens.tsv").text)) == 9


def test_alignments_count_the_tokens_line_or_stand_in_a_comment():
    graph = only("alignments-index-tokens-line.amr")
    assert anchored(graph) == {"hunt-01": "hunt", "owl": "Owls", "sad": "sadly"}
    assert graph.text == "Owls, sadly, hunt at night."
    graph = only("alignments-comment-only.amr")
    assert anchored(graph) == {"hunt-01": "hunt", "owl": "Owls", "mouse": "mice"}


def test_a_sentence_may_hold_colons():
    graph = only("snt-with-colons-after-id.amr")
    assert (graph.id, graph.text) == ("a2", "Use a :: b now")


@pytest.mark.parametrize("name", ["metadata-lost.amr", "constant-quotes-change.amr"])
def test_penman_to_penman_keeps_comments_quotes_and_alignments(name):
    [written], given = convert(CASES / name, "penman"), (CASES / name).read_text()
    assert peer.parse(written) == peer.parse(given)
    assert written.partition("(")[0] == given.partition("(")[0]


@pytest.mark.parametrize(
    ("name", "notation"),
    [
        ("space-as-word.conllu", "conllu"),
        ("sdp-2015-eight-columns.sdp", "sdp"),
        ("primitive-among-varfree.tsv", "varfree"),
    ],
)
def test_a_file_is_written_back_as_it_came(name, notation):
    assert "".join(convert(CASES / name, notation)) == (CASES / name).read_text()


def test_conllu_plus_is_read_by_its_columns():
    tree = only("conllu-plus-five-columns.conllup")
    assert (tree.kind, tree.edges, tree.tops) == ("tree", (Edge(2, 1, "nsubj"),), (2,))
    assert tree.nodes[0].properties == (("upos", "NOUN"),)


def test_sdp_is_a_graph_over_words():
    graph = only("sdp-2015-eight-columns.sdp")
    assert (graph.id, graph.edges, graph.tops) == ("1", (Edge(1, 0, "ARG1"),), (1,))
    assert anchored(graph) == {"owl": "Owls", "hunt": "hunt"}


def test_a_quoted_cell_is_one_cell():
    assert only("brackets-in-category.csv").category == "simple (easy)"


def test_cogs_may_leave_out_its_x():
    form = "mole ( x _ 1 ) AND dig . agent ( x _ 2 , x _ 1 )"
    graph = only("cogs-without-x.tsv")
    assert (graph.origin.notation, graph.to("cogs")) == ("cogs", form)


@pytest.mark.parametrize("name", ["eds-native.eds", "eds-penman-without-snt.txt"])
def test_eds_is_read_without_its_text(name):
    graph = only(name)
    nodes = {node.id: (node.label, *node.anchors) for node in graph.nodes}
    arcs = {(nodes[edge.source], edge.label, nodes[edge.target]) for edge in graph.edges}
    assert (("_hunt_v_1", (5, 10)), "ARG1", ("_owl_n_1", (0, 4))) in arcs
    assert nodes[graph.tops[0]][0] == "_hunt_v_1"


def test_umr_is_refused_by_name_in_one_message():
    with pytest.raises(InputError, match=r"^this is UMR, which is not read"):
        check(CASES / "umr-blocks.umr")


@pytest.mark.parametrize("comment", ["# sentence level graph:", "# document level annotation: no"])
@pytest.mark.parametrize("record", ["# ::snt Owls\n(o / owl)\n", "Zoe ran .\trun ( agent = Zoe )"])
def test_a_comment_like_a_heading_of_umr_is_only_a_comment(comment, record):
    (graph,), found = datasets.loads(record), datasets.loads(f"{comment}\n{record}\n" * 2)
    assert [(each.text, each.nodes) for each in found] == [(graph.text, graph.nodes)] * 2
