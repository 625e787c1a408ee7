"""The generator of small languages, checked without any parser."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from semgraft import InputError
from semgraft.datasets import languages
from semgraft.datasets.languages import language
from semgraft.datasets.languages.plans import PRESETS
from semgraft.formats import logical

SMALL = {"rows": 120, "category_rows": 6}


def made(preset=None, seed=0, **switches):
    """COGS has positions, so these forms say exactly which word is which node."""
    return language(preset, seed=seed, settings=SMALL | {"notation": "cogs"} | switches)


def of(splits, category):
    return [graph for graph in splits["gen"] if graph.category == category]


def arcs(graph, role):
    places = logical.positions(graph)
    return [(places[e.source], places[e.target]) for e in graph.edges if e.label == role]


def most_fillers(graph, role):
    return max(Counter(e.source for e in graph.edges if e.label == role).values(), default=0)


@pytest.mark.parametrize("preset", PRESETS)
def test_splits_have_their_sizes_and_share_no_sentence(preset):
    splits = language(preset, settings=SMALL)
    sizes = Counter(graph.category for graph in splits["gen"])
    texts = [graph.text for graphs in splits.values() for graph in graphs]
    assert (len(splits["train"]), len(splits["dev"]), set(sizes.values())) == (120, 12, {6})
    assert len(set(texts)) == len(texts)


def test_the_seed_decides_the_words():
    first, again, other = ({g.text for g in made(seed=seed)["train"]} for seed in (0, 0, 1))
    assert first == again and first.isdisjoint(other)


def test_a_language_is_the_same_in_any_process():
    program = (
        "import semgraft as s; print(s.language('tense', settings={'rows': 9})['gen'][-1].text)"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert said.strip() == language("tense", settings={"rows": 9})["gen"][-1].text


@pytest.mark.parametrize("order", ["svo", "sov", "vso", "ovs", "vos", "osv"])
def test_a_plain_clause_has_the_order_asked_for(order):
    plain = [
        g
        for g in made(order=order)["train"]
        if sorted(e.label for e in g.edges) == ["agent", "theme"]
    ]
    assert len(plain) > 5
    for graph in plain:
        ((verb, subject),), ((_, thing),) = arcs(graph, "agent"), arcs(graph, "theme")
        assert (
            "".join(letter for _, letter in sorted(zip((subject, verb, thing), "svo", strict=True)))
            == order
        )


@pytest.mark.parametrize(
    ("preset", "category", "measure", "seen"),
    [
        ("plain", "deep_complements", lambda g: len(arcs(g, "ccomp")), 2),
        ("serial", "deep_cross_serial", lambda g: len(arcs(g, "vcomp")), 2),
        ("modifiers", "more_adjectives", lambda g: most_fillers(g, "mod"), 2),
        ("conjunctions", "more_conjuncts", lambda g: most_fillers(g, "conj"), 3),
    ],
)
def test_a_category_goes_beyond_all_of_training(preset, category, measure, seen):
    splits = made(preset)
    assert max(map(measure, splits["train"])) == seen < min(map(measure, of(splits, category)))


def test_unseen_orders_are_not_in_training():
    def order(graph):
        places = logical.positions(graph)
        return tuple(e.label for e in sorted(graph.edges, key=lambda e: places[e.target]))

    splits = made("particles")
    seen, unseen = (set(map(order, gs)) for gs in (splits["train"], of(splits, "unseen_order")))
    assert unseen and seen.isdisjoint(unseen) and ("theme", "agent") in seen


def test_serial_verbs_cross():
    for graph in of(made("serial"), "deep_cross_serial"):
        verbs, nouns = zip(*sorted(arcs(graph, "agent")), strict=True)
        assert list(nouns) == sorted(nouns) and max(nouns) < min(verbs)


def test_a_reflexive_fills_two_roles_with_one_node():
    for graph in of(made("reflexives"), "embedded_reflexive"):
        assert set(arcs(graph, "theme")) <= set(arcs(graph, "agent")) and arcs(graph, "theme")


@pytest.mark.parametrize(
    ("switches", "cause"),
    [
        ({"cross_serial": "plain"}, "verb at one end"),
        ({"extraposition": True, "order": "vso"}, "subject before the verb"),
        ({"order": "xyz"}, "order"),
        ({"rows": 0}, "rows"),
    ],
)
def test_impossible_switches_are_refused(switches, cause):
    with pytest.raises(InputError, match=cause):
        language(settings=switches)


def test_it_imports_no_parser():
    sources = list(Path(languages.__file__).parent.glob("*.py"))
    assert sources and not any("semgraft.parsers" in path.read_text() for path in sources)
