import random
import re
from contextlib import suppress

import pytest
from delphin import dmrs as delphin_dmrs
from delphin import eds as delphin_eds
from delphin import mrs as delphin_mrs
from delphin.codecs import eds, simpledmrs, simplemrs
from msgspec.structs import replace

import semgraft
from semgraft import Graph, InputError, datasets, formats
from semgraft.formats import mrs
from semgraft.io.text import from_bytes

NOT_LEAVE = """[ "Kim will not be seen."
  TOP: h0 INDEX: e2 [ e SF: prop TENSE: fut ]
  RELS: < [ proper_q<0:3> LBL: h4 ARG0: x3 [ x NUM: sg ] RSTR: h5 BODY: h6 ]
          [ named<0:3> LBL: h7 CARG: "Kim" ARG0: x3 ]
          [ neg<9:12> LBL: h1 ARG0: e9 ARG1: h10 ]
          [ _see_v_1<16:20> LBL: h11 ARG0: e2 ARG1: i12 ARG2: x3 ] >
  HCONS: < h0 qeq h1 h5 qeq h7 h10 qeq h11 > ICONS: < e2 topic x3 > ]
"""
RAINS = "[ LTOP: h0 RELS: < [ _rain_v_1<2> LBL: h1 ARG0: e2 ] > HCONS: < h0 qeq h1 > ]"
STRUCTURE = simplemrs.decode(NOT_LEAVE)


def content(graph):
    return graph.text, graph.nodes, graph.edges, graph.tops


def made(graph):
    """As a parser gives it: with no structure that it was read from."""
    return replace(graph, origin=mrs.ORIGIN)


@pytest.fixture
def graph():
    return datasets.loads(NOT_LEAVE)[0]


def test_an_mrs_is_read_as_its_dmrs(graph):
    assert (graph.text, graph.origin.framework, graph.tops) == (
        "Kim will not be seen.",
        "dmrs",
        (2,),
    )
    assert dict(graph.nodes[3].properties) == {
        **{"cvarsort": "e", "SF": "prop", "TENSE": "fut", "index": "+"}
    }
    assert {(e.source, e.label, e.get("post"), e.target) for e in graph.edges} == {
        *((0, "RSTR", "H", 1), (2, "ARG1", "H", 3), (3, "ARG2", "NEQ", 1))
    }


@pytest.mark.parametrize("text", [NOT_LEAVE, RAINS])
def test_mrs_to_mrs_loses_nothing(text):
    [graph] = datasets.loads(text)
    assert simplemrs.encode(simplemrs.decode(graph.to("mrs"))) == simplemrs.encode(
        simplemrs.decode(text)
    )


def test_the_other_notations_are_what_pydelphin_derives(graph):
    for each in (graph, made(graph)):
        assert simpledmrs.decode(each.to("dmrs")) == delphin_dmrs.from_mrs(STRUCTURE)
        assert content(datasets.loads(each.to("dmrs"))[0]) == content(graph)
        assert delphin_mrs.is_well_formed(simplemrs.decode(each.to("mrs")))
    assert eds.decode(graph.to("eds")) == delphin_eds.from_mrs(STRUCTURE)
    assert datasets.loads(graph.to("mrp"))[0].to("mrs") == made(graph).to("mrs")


@pytest.mark.parametrize(
    ("predicate", "link", "sorts"),
    [
        ("_see_v_1", "ARG2/NEQ", "ix"),
        ("_eat_v_1", "ARG1/NEQ", "xi"),
        ("_hand_v_1", "ARG3/NEQ", "iix"),
        ("_swim_v_1", "ARG1/NEQ", "x"),
        ("_believe_v_2", "ARG1/NEQ", "xu"),
        ("_taberu_v_1", "ARG1/NEQ", "x"),
    ],
)
def test_an_obligatory_argument_with_no_link_gets_a_variable(predicate, link, sorts):
    nodes = f"10000 [{predicate} e]; 10001 [pron x]; 10000:{link} -> 10001;"
    written = datasets.loads(f"dmrs {{ [top=10000] {nodes} }}")[0].to("mrs")
    arguments = simplemrs.decode(written).rels[0].args
    assert "".join(arguments[role][0] for role in sorted(arguments)) == f"e{sorts}"
    assert len({*arguments.values()}) == len(arguments)


def test_a_conversion_says_what_it_leaves_out(graph, caplog):
    list(semgraft.convert([graph], "mrs"))
    assert not caplog.text
    list(semgraft.convert([graph], "dmrs"))
    assert "ICONS" in caplog.text and "scope" not in caplog.text
    list(semgraft.convert([graph], "eds"))
    assert "scope" in caplog.text


def test_a_changed_graph_is_written_as_it_now_is(graph):
    past = replace(graph.nodes[3], properties=(("cvarsort", "e"), ("TENSE", "past")))
    assert "TENSE: past" in replace(graph, nodes=(*graph.nodes[:3], past)).to("mrs")
    heard = replace(graph.nodes[3], label="_hear_v_1")
    written = replace(graph, nodes=(*graph.nodes[:3], heard)).to("mrs")
    assert "_hear_v_1" in written and "e2 topic x3" in written


def test_the_top_is_right_where_two_nodes_look_alike():
    nodes = "10000 [_seem_v_to e]; 10001 [_seem_v_to e]; 10001:ARG1/H -> 10000;"
    structure = mrs.to_mrs(datasets.loads(f"dmrs {{ [top=10001] {nodes} }}")[0])
    assert structure.hcons[0].lo == structure.rels[1].label


@pytest.mark.parametrize("notation", ["mrs", "dmrs"])
@pytest.mark.parametrize("word", ['a"b', "c:\\d", "x/nn", "50%25", "[<3>]", "o'b", "{é}", "-->"])
def test_any_word_is_written_so_that_pydelphin_reads_it(graph, notation, word):
    name = replace(graph.nodes[1], properties=(("carg", word), *graph.nodes[1].properties[1:]))
    verb = replace(graph.nodes[3], label=f"_{word}_u_unknown")
    odd = replace(
        made(graph), text=graph.text + word, nodes=(graph.nodes[0], name, graph.nodes[2], verb)
    )
    written = "".join(semgraft.convert([odd, odd], notation))
    assert len({"mrs": simplemrs, "dmrs": simpledmrs}[notation].loads(written)) == 2
    assert [*map(content, datasets.loads(written))] == [content(odd)] * 2
    assert (mrs.as_eds(odd).nodes[1].get("carg"), mrs.as_eds(odd).nodes[3].label) == (
        word,
        verb.label,
    )


@pytest.mark.parametrize("notation", ["mrs", "dmrs"])
def test_a_sentence_with_no_parse_keeps_its_place(graph, notation):
    written = "".join(semgraft.convert([Graph("Hm\n?"), graph], notation))
    assert [(g.text, len(g.nodes)) for g in datasets.loads(written)] == [
        ("Hm ?", 0),
        (graph.text, 4),
    ]


def test_the_output_of_ace_is_read():
    lines = f"SENT: It rains.\n{RAINS} ;  (1 root [a)\nNOTE: 1 readings\n\n"
    lines += f"SKIP: Of of.\n\n{RAINS}{RAINS}"
    found = [(graph.text, len(graph.nodes)) for graph in datasets.loads(lines)]
    assert found == [("It rains.", 1), ("Of of.", 0), ("", 1), ("", 1)]


@pytest.mark.parametrize("notation", ["dmrs", "eds", "mrp"])
def test_a_link_to_a_token_stays(notation):
    assert datasets.loads(datasets.loads(RAINS)[0].to(notation))[0].nodes[0].get("lnk") == "<2>"


@pytest.mark.parametrize("fault", [RAINS[:40], RAINS.replace("rain", "ra\0in")])
def test_a_broken_structure_is_named_and_swallows_no_other(fault):
    text = f"{RAINS}\n{fault}\n{NOT_LEAVE}"
    first, broken, last = formats.scan(from_bytes(text.encode(), "file"))
    assert (len(first.nodes), broken.line, len(last.nodes)) == (1, 2, 4)


@pytest.mark.parametrize("stray", ["dmrs {", "[ TOP: h0"])
def test_one_stray_line_does_not_decide_the_format(graph, stray):
    rows = "A cat slept.\tsleep ( agent = cat )\n" * 9
    assert formats.recognise(from_bytes(f"{stray}\n{rows}".encode(), "file")) == "varfree"
    for name in ("mrs", "dmrs"):
        assert formats.recognise(from_bytes(f"Title\n{graph.to(name)}".encode(), "file")) == name


def test_a_graph_without_scope_is_refused(graph):
    with pytest.raises(InputError, match="no scope"):
        datasets.loads(graph.to("eds"))[0].to("mrs")


@pytest.mark.parametrize("notation", ["mrs", "dmrs"])
def test_a_mangled_file_is_read_and_written_or_refused(graph, notation):
    rng, parts, read = random.Random(0), re.findall(r"\w+|\W", graph.to(notation)), 0
    for _ in range(300):
        mangled = [*parts]
        for _ in range(rng.randint(1, 3)):
            mangled[rng.randrange(len(parts))] = rng.choice([*parts, "", "0", "-1", "é", "\\"])
        with suppress(InputError):
            graphs = datasets.loads("".join(mangled), notation)
            read += 1
            for each in graphs:
                for to in ("mrs", "dmrs", "eds", "mrp"):
                    with suppress(InputError):
                        each.to(to), made(each).to(to)
    assert 0 < read < 300
