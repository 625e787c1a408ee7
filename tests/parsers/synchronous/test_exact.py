import random
import re
from itertools import combinations, product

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


# An invented language of stitches. A verb may mean nothing, and so may stand where others do.
STITCHES = {"knit": "K", "purl": "P", "slip": "S S", "pass": ""}
YARNS = {"red": "dye r", "blue": "dye b", "grey": "dye g"}
WAYS = {"": "{0} {1}", "under": "{1} {0} {1}", "over": "{0} {0} {1} {1}"}
REPEATS = {"": 1, "again": 2, "fourfold": 4}


def stitch_rows():
    steps = [
        (f"{repeat} {yarn} {way} {verb}", f"{WAYS[way].format(STITCHES[verb], YARNS[yarn])} " * n)
        for verb, way, yarn, (repeat, n) in product(STITCHES, WAYS, YARNS, REPEATS.items())
    ]
    pairs = random.Random(0).sample([*product(steps, repeat=2)], 400)
    rows = steps + [(f"{a} upon {b}", y + x) for (a, x), (b, y) in pairs]
    return [(" ".join(words.split()), form) for words, form in rows]


@pytest.mark.parametrize(
    ("held_out", "mirrored"),
    [
        ("(blue|grey) under", False),
        ("(blue|grey) (under|over)", True),
        ("over (purl|slip|pass)|(red|grey) over", False),
        ("under pass", True),
        ("(under|over) (knit|purl|slip) upon|fourfold (blue|grey)|fourfold red (?!knit)", False),
        ("grey (?!over)", True),
        ("(?<!red under) purl", False),
    ],
)
def test_a_word_keeps_its_meaning_where_it_was_seen_with_one_partner(held_out, mirrored, tmp_path):
    parts, step = {False: [], True: []}, -1 if mirrored else 1
    for words, form in stitch_rows():
        graph = string.read_form(form, " ".join(words.split()[::step]))
        parts[bool(re.search(held_out, words))].append(graph)
    parser = semgraft.train("synchronous", parts[False][:130], out=tmp_path, rules="exact")
    assert semgraft.evaluate(parser, parts[True][::4]).accuracy == 100
    assert not parser.parse(["pass"])[0].nodes


def test_rows_can_show_that_a_word_loses_its_meaning(tmp_path):
    rows = drum_calls(120)
    muted = [
        string.read_form(f"X {g.to('string')}", f"kick muted before {g.text}") for g in rows[:36]
    ]
    parser = semgraft.train("synchronous", rows + muted[::7], out=tmp_path, rules="exact")
    assert semgraft.evaluate(parser, muted).accuracy == 100


@given(st.text("ab0", min_size=1, max_size=4), st.text("ab", min_size=1, max_size=6))
def test_matching_equals_trying_every_cut(pattern, text):
    expected = []
    for cuts in combinations(range(1, len(text)), len(pattern) - 1):
        pieces = [text[a:b] for a, b in zip((0, *cuts), (*cuts, None), strict=True)]
        pairs = list(zip(pattern, pieces, strict=True))
        if all(symbol in ("0", piece) for symbol, piece in pairs):
            expected.append(tuple(piece for symbol, piece in pairs if symbol == "0"))
    assert sorted(matches(pattern, text)) == sorted(expected)
