import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import semgraft
from semgraft.formats import string, term
from semgraft.parsers.synchronous.exact.rules import matches
from tests.toy_tasks import drum_calls


@pytest.fixture(scope="module")
def drummer(tmp_path_factory):
    """`ride` is seen only alone, and no sentence has two repeats."""
    rows = [
        graph
        for graph in drum_calls(400)
        if graph.text == "ride" or ("ride" not in graph.text and graph.text.count("led") < 2)
    ]
    return semgraft.train("synchronous", rows, out=tmp_path_factory.mktemp("drums"))


def test_it_generalises_to_new_places_and_longer_targets(drummer):
    assert semgraft.evaluate(drummer, drum_calls(300, seed=1)).accuracy == 100


def test_the_rules_are_the_languages_own(drummer):
    rules = re.findall(r'\d+  (.*→[^"\n]*?)(?: +"|$)', drummer.describe(), re.MULTILINE)
    assert {"[1] tripled → [1] [1] [1]", "[1] following [2] → [2] [1]", "ride → R"} <= set(rules)
    assert len(rules) <= 11


def test_rankings_are_probabilities_with_derivations(drummer):
    (best, steps), (second, _) = drummer.explain("kick before tom doubled", 5)
    assert (best.to("string"), second.to("string")) == ("K T T", "K T K T")
    assert best.remarks.probability > 0.9
    assert best.remarks.probability + second.remarks.probability == pytest.approx(1)
    assert [line.split(" →")[0] for line in steps.splitlines()] == [
        "[1] before [2]",
        "  kick",
        "  [1] doubled",
        "    tom",
    ]


def test_typing_changes_nothing_and_skipped_words_are_named(drummer):
    typed, extra = drummer.parse(["Tom  DOUBLED.", "please tom doubled before"])
    assert (typed.to("string"), typed.remarks.partial) == ("T T", False)
    assert (extra.to("string"), extra.remarks.left_out) == ("T T", ("please", "before"))


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("", "no word"),
        ("gong", "no rules cover"),
        ("tom " * 101, "past the limit"),
        ("tom" + " tripled" * 40, "no rules cover"),
    ],
)
def test_what_cannot_be_parsed_is_refused(drummer, sentence, reason):
    (graph,) = drummer.parse([sentence])
    assert not graph.nodes
    assert reason in graph.remarks.refused


def test_another_script_and_order_with_no_spaces(tmp_path):
    letters = dict(
        zip(
            sorted({w for g in drum_calls(99) for w in g.text.split()}),
            "一二三四五六七八九十",
            strict=True,
        )
    )

    def translated(graphs):
        sentences = ("".join(letters[word] for word in g.text.split()[::-1]) for g in graphs)
        return [*map(string.read_form, (g.to("string") for g in graphs), sentences)]

    parser = semgraft.train("synchronous", translated(drum_calls(150)), out=tmp_path)
    assert semgraft.evaluate(parser, translated(drum_calls(150, seed=1))).accuracy == 100


def test_terms_with_a_repeated_slot_and_a_new_name(tmp_path):
    names = ["Ada", "Bo", "Cy", "Di"]
    rows = [term.read_form(f"see({a}, {a})", f"{a} sees herself") for a in names]
    rows += [
        term.read_form(f"see({b}, {a})", f"{a} is seen by {b}") for a, b in combinations(names, 2)
    ]
    parser = semgraft.train("synchronous", rows, out=tmp_path)
    graph = semgraft.parse("Zoe sees herself", parser)
    assert (graph.to("term"), graph.remarks.guessed) == ("see(Zoe, Zoe)", ("Zoe",))


@given(st.text("ab0", min_size=1, max_size=4), st.text("ab", min_size=1, max_size=6))
def test_matching_equals_trying_every_cut(pattern, text):
    expected = []
    for cuts in combinations(range(1, len(text)), len(pattern) - 1):
        pieces = [text[a:b] for a, b in zip((0, *cuts), (*cuts, None), strict=True)]
        pairs = list(zip(pattern, pieces, strict=True))
        if all(symbol in ("0", piece) for symbol, piece in pairs):
            expected.append(tuple(piece for symbol, piece in pairs if symbol == "0"))
    assert sorted(matches(pattern, text)) == sorted(expected)
