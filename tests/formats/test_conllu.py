import gzip
import io
from contextlib import suppress
from itertools import product

import conllu as peer
import pytest
from msgspec.structs import replace
from udtools.validator import Validator

from semgraft import Edge, Graph, InputError, Node, formats
from semgraft.datasets import loads
from semgraft.formats import conllu
from semgraft.graph import Remarks
from semgraft.io.text import from_bytes

SENTENCE = """\
# sent_id = s1
# text = Don't go du "#"
1-2	Don't	_	_	_	_	_	_	_	_
1	Do	do	AUX	_	_	3	aux	3:aux	_
2	n't	not	PART	_	_	3	advmod	3:advmod	_
3	go	go	VERB	_	Mood=Imp	0	root	0:root|7:acl	_
3.1	go	go	VERB	_	_	_	_	3:conj	_
4-5	du	_	_	_	_	_	_	_	_
4	de	de	ADP	_	_	7	case	_	_
5	le	le	DET	_	_	7	det	_	_
6	"	"	PUNCT	_	_	7	punct	_	SpaceAfter=No
7	#	#	SYM	_	_	3	obl	3:obl	SpaceAfter=No
8	"	_	PUNCT	_	_	7	punct	_	_

"""


def read(text):
    return list(formats.read(from_bytes(text.encode(), "f.conllu"), "conllu"))


def test_words_are_anchored_and_multiword_tokens_split_where_they_can():
    [graph] = read(SENTENCE)
    pieces = [graph.text[slice(*node.anchors[0])] for node in graph.nodes]
    assert pieces == ["Do", "n't", "go", "du", "du", '"', "#", '"']
    assert (graph.id, graph.tops, graph.edges[0]) == ("s1", (3,), Edge(3, 1, "aux"))


def test_a_sentence_survives_a_trip_through_mrp():
    [graph] = read(SENTENCE)
    assert conllu.write(*loads(graph.to("mrp"))) == SENTENCE


def test_without_a_text_comment_the_words_give_the_text():
    [graph] = read(SENTENCE.split("\n", 2)[2].rstrip())
    assert graph.text == 'Don\'t go du "#"'


@pytest.mark.parametrize("split", ["train", "dev", "test"])
@pytest.mark.parametrize("treebank", ["UD_English-EWT/en_ewt", "UD_Latin-CIRCSE/la_circse"])
def test_a_treebank_is_written_back_byte_for_byte(real_data, treebank, split, caplog):
    content = gzip.decompress((real_data / f"ud/{treebank}-ud-{split}.conllu.gz").read_bytes())
    graphs = list(formats.read(from_bytes(content, "f"), "conllu"))
    assert "".join(map(conllu.write, graphs)).encode() == content
    assert not caplog.records
    if split == "dev":
        for graph, tokens in zip(graphs, peer.parse(content.decode()), strict=True):
            arcs = [(t["head"], t["id"], t["deprel"]) for t in tokens if t["head"]]
            assert [(e.source, e.target, e.label) for e in graph.edges] == arcs


def test_another_notation_keeps_its_further_heads_as_enhanced_dependencies():
    nodes = (Node(0, "Ann", ((0, 3),)), Node(1, "try", ((4, 9),)), Node(3, "run", ((13, 16),)))
    edges = (Edge(1, 0, "agent"), Edge(1, 3, "xcomp"), Edge(3, 0, "agent"))
    [tokens] = peer.parse(Graph("Ann tried to run.", nodes, edges, (1,)).to("conllu") + "\n\n")
    assert [token["form"] for token in tokens] == ["Ann", "tried", "to", "run", "."]
    assert [token["head"] for token in tokens] == [2, 0, None, 2, None]
    assert tokens[0]["deps"] == [("agent", 2), ("agent", 4)]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ((Node(0, "a"),), "node 0 has no anchors"),
        ((Node(0, "a", ((0, 3),)), Node(1, "b", ((0, 3),))), "several nodes lie on 'cat'"),
    ],
)
def test_a_graph_that_is_not_over_words_is_refused(nodes, cause):
    with pytest.raises(InputError, match=cause):
        Graph("cat", nodes).to("conllu")


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("\t3\taux", "\t9\taux", "4: the head '9'"),
        ("\tAUX", "", "4: .* this has 9"),
        ("2\tn't", "x\tn't", "5: 'x' is no word id"),
        ("2\tn't", "4\tn't", "5: word 2 should come here"),
        ("4-5", "4-9", "8: the range 4-9"),
    ],
)
def test_a_broken_line_is_placed_and_explained(old, new, error):
    with pytest.raises(InputError, match=f"f.conllu:{error}"):
        read(SENTENCE.replace(old, new))


def faults(text):
    """What UD's validator says at level 2."""
    said = io.StringIO()
    Validator(lang="ud", level=2, output=said).validate_file_handle(io.StringIO(text))
    return said.getvalue()


def parsed(text, spans):
    """As a parser answers: the last word heads the others."""
    said = (("lemma", "x"), ("upos", "X"))
    nodes = [Node(n, text[slice(*span)], (span,), said) for n, span in enumerate(spans, 1)]
    edges = tuple(Edge(len(nodes), n.id, "dep", (("confidence", 0.5),)) for n in nodes[:-1])
    remarks = Remarks(confidence=0.25)
    return Graph(text, tuple(nodes), edges, (len(nodes),), kind="tree", remarks=remarks)


def test_a_parse_passes_the_validator_however_its_text_was_typed():
    tree = parsed(" Zoe\u0301,\u00a0 go\t", [(1, 5), (5, 6), (8, 10)])
    written = conllu.write(tree)
    assert not faults(written) and faults(
        written.replace("|SpaceAfter=No", "").replace("SpaceAfter=No|", "")
    )
    assert "# confidence = 0.25" in written and written.count("Confidence=0.5") == 2


def test_a_parse_fills_only_what_the_user_left_empty():
    text = SENTENCE.split("\n", 1)[1].replace("Mood=Imp\t0\troot", "Mood=Imp\t_\t_")
    [given] = conllu.scan(from_bytes(text.encode(), "f"), heads=False)
    tree = parsed(given.text, [node.anchors[0] for node in given.nodes])
    [before], [after] = (
        peer.parse(SENTENCE),
        peer.parse(conllu.write(conllu.fill(given, tree))),
    )
    for name in ("id", "form", "upos", "feats", "deps"):
        assert [token[name] for token in after] == [token[name] for token in before]
    assert [token["lemma"] for token in after] == [t["lemma"] for t in before[:-1]] + ["x"]
    assert [token["head"] for token in after if isinstance(token["id"], int)] == [8] * 7 + [0]
    assert after[-2]["misc"] == {"SpaceAfter": "No", "Confidence": "0.5"}
    assert after.metadata.keys() == {"text", "sent_id", "confidence"}
    assert not conllu.fill(given, Graph(given.text)).edges


def test_a_bare_list_of_words_is_filled_to_a_valid_tree():
    [given] = read("# global.columns = FORM NE\nOwls\tB\nhunt\t_\n")
    written = conllu.write(conllu.fill(given, parsed(given.text, [(0, 4), (5, 9)])))
    assert not faults(written) and "NE=B" in written


def test_a_line_that_names_the_ten_standard_columns_is_kept():
    text = f"# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC\n{SENTENCE}"
    assert conllu.write(*read(text)) == text


def headed(heads, misc=None):
    rows = (
        f"{n}\tw{n}\t_\t_\t_\t_\t{head}\tdep\t_\t{misc[n - 1] if misc else '_'}\n"
        for n, head in enumerate(heads, 1)
    )
    return "".join(rows) + "\n"


def test_just_those_heads_that_form_a_tree_are_read():
    def is_read(heads):
        with suppress(conllu.NoTreeError):
            return bool(loads(headed(heads)))
        return False

    # Cayley: n words form n ** (n - 1) rooted trees. A column of _ is a sentence without a parse.
    assert sum(map(is_read, product("01234_", repeat=4))) == 4**3 + 1


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ("232", ":6: .*word 2 lies on a cycle"),
        ("023", ":6: .*word 2 lies on a cycle"),
        ("010", ":7: .*word 3 is a second root"),
        ("0_1", ":6: .*word 2 has no head"),
    ],
)
def test_heads_that_form_no_tree_are_placed_unless_a_parser_will_replace_them(heads, message):
    text = headed("011") + headed(heads)
    with pytest.raises(InputError, match=message):
        loads(text)
    assert [len(g.nodes) for g in conllu.scan(from_bytes(text.encode(), "f"), False)] == [3, 3]


def test_a_tree_that_was_not_read_is_checked_alike():
    [good] = loads(headed("011"))
    conllu.check_tree(good)
    conllu.check_tree(replace(good, edges=(), tops=()))
    for edges in (good.edges[:1], (*good.edges, Edge(2, 3)), (Edge(2, 3), Edge(3, 2))):
        with pytest.raises(conllu.NoTreeError):
            conllu.check_tree(replace(good, edges=edges))


def test_token_ranges_place_the_words_of_a_sentence_without_text(caplog):
    def ranged(*spans):
        return headed("011", [f"TokenRange={start}:{start + 2}" for start in spans])

    text = ranged(0, 4, 6) + ranged(20, 22, 25)
    first, second = loads(text)
    assert (first.text, first.nodes[2].anchors) == ("w1  w2w3", ((6, 8),))
    assert (second.text, second.remarks.offset) == ("w1w2 w3", 20)
    assert first.to("conllu") + second.to("conllu") == text and not caplog.text
    assert loads(ranged(0, 1, 9))[0].text == "w1 w2 w3" and "TokenRange does not fit" in caplog.text


@pytest.mark.parametrize(
    ("given", "to", "lost"),
    [
        ("1\tHm\t_\t_\t_\t_\t0\troot\t_\tTokenRange=7:9", "eds", "where each sentence starts"),
        ('# ::snt  Hm\n(h / hm :lnk "<1:3>")', "conllu", "the spaces that a text starts with"),
    ],
)
def test_a_conversion_that_moves_anchors_says_so(tmp_path, cli, given, to, lost):
    (tmp_path / "given").write_text(given)
    assert f"leaves out {lost}" in cli("convert", tmp_path / "given", "--to", to).err
