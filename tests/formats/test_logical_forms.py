import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semgraft import InputError, datasets
from semgraft.datasets.benchmarks import slog_generalisation
from semgraft.formats import logical
from semgraft.formats.logical import cogs, recogs, varfree
from semgraft.formats.logical.alignment import align
from semgraft.graph import Edge, Node
from semgraft.io.text import open_text
from semgraft.scoring.equality import same_form
from tests.helpers import free_graph, reread

RELATIVE = (
    "Zed hugged the imp that hoped to yodel .",
    "* imp ( x _ 3 ) ; hug . agent ( x _ 1 , Zed ) AND hug . theme ( x _ 1 , x _ 3 ) AND "
    "imp . nmod ( x _ 3 , x _ 5 ) AND hope . agent ( x _ 5 , x _ 3 ) AND "
    "hope . xcomp ( x _ 5 , x _ 7 ) AND yodel . agent ( x _ 7 , x _ 3 )",
)


@pytest.mark.parametrize(
    ("sentence", "form"),
    [
        RELATIVE,
        ("Zed", "Zed"),
        ("imp", "LAMBDA a . imp ( a )"),
        ("hug", "LAMBDA a . LAMBDA b . LAMBDA e . hug . agent ( e , b ) AND hug . theme ( e , a )"),
        ("Who yodelled ?", "yodel . agent ( x _ 1 , ? )"),
        ("An imp ran .", "run . agent ( x _ 2 , x _ 1 ) AND imp ( x _ 1 )"),
        ("A red imp ran .", "red ( x _ 2 ) AND imp ( x _ 2 ) AND run . agent ( x _ 3 , x _ 2 )"),
        ("an imp on a log", "imp ( x _ 1 ) AND on ( x _ 1 , x _ 4 ) AND log ( x _ 4 )"),
        ("Zed ran fast .", "run . agent ( x _ 1 , Zed ) AND fast ( x _ 1 )"),
        ("Zed saw Zed .", "see . agent ( x _ 1 , Zed ) AND hear . theme ( x _ 1 , Zed )"),
    ],
)
def test_a_cogs_form_comes_back_as_it_was_written(sentence, form):
    assert cogs.read_form(form, sentence).to("cogs") == form


def test_spacing_and_the_case_of_and_do_not_matter():
    form = RELATIVE[1]
    tight = form.replace(" ", "").replace("AND", " and ")
    assert cogs.read_form(tight, "Zed  hugged the\u00a0imp that hoped to yodel.").to("cogs") == form


def test_gaps_are_bare_and_controlled_subjects_are_repeated_without_variables():
    assert cogs.read_form(*RELATIVE[::-1]).to("varfree") == (
        "hug ( agent = Zed , theme = * imp ( nmod = hope ( agent = * imp , "
        "xcomp = yodel ( agent = * imp ) ) ) )"
    )


def test_each_mention_of_a_name_is_a_node():
    form = "say.agent(x_1,Zed) AND say.ccomp(x_1,x_4) AND try.agent(x_4,Zed)"
    graph = cogs.read_form(
        form + " AND try.xcomp(x_4,x_6) AND run.agent(x_6,Zed)", "Zed said that Zed tried to run ."
    )
    starts = {node.id: node.anchors[0][0] for node in graph.nodes}
    assert [starts[edge.target] for edge in graph.edges if edge.label == "agent"] == [0, 14, 14]


@given(st.integers(0, 10**6), st.sampled_from([cogs, varfree, recogs]))
def test_what_is_written_reads_back_equal(seed, notation):
    graph = free_graph(seed)
    written = notation.write(graph)
    again = notation.read_form(written, graph.text)
    assert same_form(graph, again)
    assert notation is recogs or notation.write(again) == written


@pytest.mark.parametrize("notation", [varfree, recogs])
def test_alignment_finds_positions_from_spelling_and_company(notation):
    gold = [reread(graph) for graph in datasets.load("demo:dev")]
    aligned = align([notation.read_form(notation.write(graph), graph.text) for graph in gold])
    right = [same_form(g, reread(found)) for g, found in zip(gold, aligned, strict=True)]
    assert sum(right) >= 0.99 * len(right)


@pytest.mark.parametrize(
    ("notation", "form", "cause"),
    [
        (cogs, "imp ( x _ 9 )", "past the end"),
        (cogs, "imp ( x _ 1", "malformed"),
        (cogs, "imp ( x _ 1 ) run . agent ( x _ 2 , x _ 1 )", "malformed"),
        (cogs, "imp ( x _ 1 ) AND", "malformed"),
        (cogs, " AND ".join(["imp ( x _ 1 )"] * 6000), "limit"),
        (varfree, "run ( agent imp )", "expected `=`"),
        (varfree, "a ( b = " * 2000 + "c" + " )" * 2000, "limit"),
        (recogs, "imp ( 1 , 2 , 3 )", "malformed"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_broken_form_names_its_cause(notation, form, cause):
    with pytest.raises(InputError, match=cause):
        notation.read_form(form, "An imp ran .")


@pytest.mark.parametrize("notation", [cogs, varfree, recogs])
def test_a_mangled_form_fails_only_with_our_own_error(notation):
    rng, read = random.Random(0), 0
    for seed in range(1500):
        graph = free_graph(seed % 50)
        symbols = notation.write(graph).split()
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(symbols))
            symbols[at : at + rng.randint(0, 1)] = rng.sample([*symbols, "LAMBDA a .", "a", ""], 1)
        with suppress(InputError):
            mangled = notation.read_form(" ".join(symbols), graph.text)
            read += 1
            same_form(graph, mangled)
            for name in ("cogs", "varfree", "recogs"):
                mangled.to(name)
    assert 0 < read < 1500


@pytest.mark.parametrize("split", ["train", "gen"])
def test_slog_converts_to_both_upstream_files_exactly(real_data, split):
    if split == "gen":
        sources = slog_generalisation(), slog_generalisation("gen_varfreeLF.tsv")
    else:
        sources = (open_text(real_data / f"slog/{n}_LF/train.tsv.gz") for n in ("cogs", "varfree"))
    wrong = sum(
        (graph.to("cogs"), graph.to("varfree")) != (a.split("\t")[1], b.split("\t")[1])
        for graph, (_, a), (_, b) in zip(datasets.stream(f"slog:{split}"), *sources, strict=True)
    )
    assert wrong == 0


@pytest.mark.parametrize(
    ("file", "split"),
    [("recogs/dev.tsv.gz", "cogs:dev"), ("slog/varfree_LF/dev.tsv.gz", "slog:dev")],
)
def test_upstream_files_without_positions_convert_to_their_cogs_forms(real_data, file, split):
    pairs = list(zip(datasets.load(split), datasets.load(real_data / file), strict=True))
    assert all(same_form(gold, other) and same_form(gold, reread(other)) for gold, other in pairs)


def test_tops_reach_every_node_in_whatever_order_the_edges_come():
    rng, nodes = random.Random(0), [Node(number) for number in range(5)]
    for _ in range(300):
        edges = [Edge(rng.randrange(5), rng.randrange(5)) for _ in range(rng.randrange(7))]
        tops, below = logical.find_tops(nodes, edges), logical.outgoing(edges)
        assert tops == logical.find_tops(nodes, edges[::-1])
        assert len(logical.distances(tops, below)) == 5
        assert all(top not in logical.distances(tops[:at], below) for at, top in enumerate(tops))
