"""What SLOG lacks: open slots, parts, markers, wordless nodes and phrases in two pieces."""

import json
import random
import re
from functools import cache
from pathlib import Path

import pytest

import semgraft
from semgraft import datasets, formats
from semgraft.datasets.languages import language
from semgraft.datasets.languages.plans import PRESETS
from semgraft.io.text import from_bytes
from semgraft.parsers.grammar import GrammarParser, Settings, learn_grammar
from semgraft.parsers.grammar.generation.terms import form_of
from tests.helpers import write_rows

SMALL = {"rows": 250, "category_rows": 10}
PARTICLES = Path(__file__).with_name("case-particles.tsv")


def learn(graphs, **settings):
    return GrammarParser(learn_grammar(graphs, Settings(**settings))[0], Settings(**settings))


@cache
def learned(name):
    splits = language(name, settings=SMALL)
    return learn(splits["train"]), splits


def worst_category(parser, graphs):
    return min(each.accuracy for each in semgraft.evaluate(parser, graphs).categories.values())


@pytest.mark.parametrize("name", PRESETS)
def test_each_language_is_learned_and_can_be_spoken(name):
    parser, splits = learned(name)
    assert worst_category(parser, splits["dev"] + splits["gen"]) >= 90
    graphs = splits["gen"][::4]
    said = list(semgraft.realise(graphs, parser))
    assert [*map(form_of, parser.parse(said))] == [*map(form_of, graphs)]
    drawn = list(semgraft.sample(parser, 20))
    assert len({graph.text for graph in drawn} - {graph.text for graph in splits["train"]}) >= 14


@pytest.mark.parametrize(
    "switches",
    [
        "order=vos case=article scrambling=true relatives=before notation=cogs",
        "order=sov case=prefix topics=particle tense=operator glossed=true",
        "order=sov case=particle cross_serial=control negation=affix notation=recogs",
        "order=ovs case=suffix reflexives=word topics=edge passive=affix",
        "order=vso coordination=numbered modifiers=predicate reflexives=affix",
        "coordination=left tense=predicate tense_marking=particle negation=feature",
    ],
)
def test_other_ways_to_say_and_write_the_same_are_learned(switches):
    settings = dict(each.split("=") for each in switches.split())
    splits = language(seed=1, settings=settings | SMALL | {"rows": 350})
    assert worst_category(learn(splits["train"]), splits["gen"]) >= 90


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("open_slots", "negation"),
        ("repeat_parts", "modifiers"),
        ("marked_roles", "suffixes"),
        ("wordless_nodes", "tense"),
        ("two_pieces", "serial"),
    ],
)
def test_each_mechanism_is_what_solves_its_language(setting, name):
    _, splits = learned(name)
    assert worst_category(learn(splits["train"], **{setting: False}), splits["gen"]) <= 50


def test_case_particles_choose_roles_in_any_order(tmp_path, cli):
    status, _, err = cli("train", "grammar", "--train", PARTICLES, "--out", tmp_path)
    assert status == 0 and "76 of 76 training rows right" in err and "warning" not in err
    graph = semgraft.parse("boy o dog ni cat ga give .", tmp_path)
    assert form_of(graph) == ["give ( agent = cat , recipient = dog , theme = boy )"]
    assert "its slots may come in any order" in cli("rules", "--model", tmp_path).out


def read(rows):
    lines = (" .\t".join(row) + "\n" for row in rows)
    return list(formats.read(from_bytes("".join(lines).encode(), "rows", "utf-8"), "varfree"))


NOUNS = ("cat", "dog", "owl", "fox")
VERBS = {"sleep": "slept", "smile": "smiled", "jump": "jumped", "walk": "walked", "kick": "kicked"}


@pytest.mark.parametrize(
    ("patterns", "sentence", "form"),
    [
        (
            [
                ("{n} {past}", "{v} ( agent = {n} , tense = past )"),
                ("{n} {v}s", "{v} ( agent = {n} , tense = now )"),
                ("{n} will {v}", "{v} ( agent = {n} , tense = future )"),
            ],
            "owl hunted",
            "hunt ( agent = owl , tense = past )",
        ),
        (
            [("{n} {v}a", "{v} ( agent = {n} )"), ("{v}o", "{v} ( agent = speaker )")],
            "hunto",
            "hunt ( agent = speaker )",
        ),
        (
            [
                ("{n} {past}", "{v} ( agent = {n} )"),
                ("{n} , bee {past}", "{v} ( agent = group ( one = {n} , other = bee ) )"),
            ],
            "bee , owl slept",
            "sleep ( agent = group ( one = bee , other = owl ) )",
        ),
        (
            [
                ("{n} {past}", "{v} ( agent = {n} )"),
                ("{n} can {v}", "can ( of = {v} ( agent = {n} ) )"),
                ("{n} did not {v}", "not ( of = {v} ( agent = {n} ) )"),
                ("{n} can not {v}", "not ( of = can ( of = {v} ( agent = {n} ) ) )"),
                ("bee said {n} {past}", "say ( agent = bee , what = {v} ( agent = {n} ) )"),
            ],
            "owl said bee can not jump",
            "say ( agent = owl , what = not ( of = can ( of = jump ( agent = bee ) ) ) )",
        ),
    ],
    ids=["tense of a new verb", "dropped subject", "wordless conjunction", "inverse scope"],
)
def test_patterns_that_the_generator_lacks(patterns, sentence, form):
    rows = [
        [text.format(n=noun, v=verb, past=past) for text in pattern]
        for pattern in patterns
        for noun in NOUNS
        for verb, past in VERBS.items()
    ]
    (graph,) = learn(read(rows)).parse([sentence])
    assert graph.to("varfree") == form and not graph.remarks.partial


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("coordination", "[conjunct: event, agent=agent]"),
        ("negation", "event: [arg of: operator on event]"),
        ("suffixes", "Marks that choose roles"),
        ("reflexives", "stands for the agent of its verb"),
        ("tense", ": tense = Future"),
        ("topics", "[filler: entity] , [event/gap]"),
        ("serial", "event, as vcomp, has a piece to its left"),
    ],
)
def test_the_rules_and_derivations_show_each_mechanism(name, shown):
    parser, splits = learned(name)
    assert shown in parser.describe()
    for graph in splits["gen"][::10]:
        ((parsed, derivation),) = parser.explain(graph.text)
        heads = [graph.text[slice(*node.anchors[0])] for node in parsed.nodes if node.anchors]
        assert all(head.upper() in derivation for head in heads)


@pytest.mark.parametrize("name", ["tense", "conjunctions", "serial"])
def test_one_wrong_form_in_twenty_costs_little_and_is_listed(name, tmp_path, cli):
    rng, splits = random.Random(0), language(name, settings=SMALL | {"rows": 400})
    rows = [[graph.text, graph.to("varfree")] for graph in splits["train"]]
    spoiled = set(rng.sample([at for at, row in enumerate(rows) if "theme" in row[1]], 20))
    for at in spoiled:
        swapped = re.sub(
            "agent|theme", lambda m: {"agent": "theme"}.get(m[0], "agent"), rows[at][1]
        )
        rows[at][1] = swapped if at % 2 else rows[at - 1][1]
    (tmp_path / "train.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    cli("train", "grammar", "--train", tmp_path / "train.tsv", "--out", tmp_path / "model")
    lines = (tmp_path / "model/unexplained.jsonl").read_text().splitlines()
    listed = {int(json.loads(line)["row"]) - 1 for line in lines}
    assert len(listed & spoiled) >= 18 and len(listed - spoiled) <= 2
    assert worst_category(tmp_path / "model", splits["gen"]) >= 90


def test_training_warns_when_it_cannot_fit_its_own_rows(tmp_path, cli):
    path = write_rows(tmp_path / "train.tsv", learned("serial")[1]["train"], "varfree")
    arguments = "--train", path, "--out", tmp_path / "model", "--set", "two_pieces=false"
    status, _, err = cli("train", "grammar", *arguments)
    right = semgraft.evaluate(tmp_path / "model", path).correct
    assert status == 0 and f"{right} of 250 training rows right" in err and "is low" in err
    assert "is unexplained: its edges cross" in err


def test_contradictory_rows_are_listed_with_the_parse_that_won(tmp_path, cli):
    rows = PARTICLES.read_text() + "cat ga help .\thelp ( theme = cat )\n"
    (tmp_path / "train.tsv").write_text(rows)
    err = cli("train", "grammar", "--train", tmp_path / "train.tsv", "--out", tmp_path / "m").err
    assert "76 of 77 training rows right" in err and "row 77 is unexplained" in err


def test_the_demo_corpus_switches_no_mechanism_on():
    grammar, _ = learn_grammar(datasets.load("demo:dev"), Settings())
    assert not (grammar.splits or grammar.decisions or grammar.marks or grammar.free_order)
    assert all(part.loose for part in grammar.parts)
