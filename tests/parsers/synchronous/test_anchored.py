from collections import Counter

import numpy as np
import pytest

import semgraft
from semgraft.formats import term
from semgraft.parsers.synchronous.anchored.expansion import place
from semgraft.parsers.synchronous.anchored.model import Chart, Model
from semgraft.parsers.synchronous.anchored.productions import (
    Tree,
    string_trees,
    take_inventory,
    term_trees,
)
from semgraft.parsers.synchronous.pairs import Pair
from tests.toy_tasks import kin_questions


def pair(sentence, form):
    return Pair(tuple(sentence.split()), tuple(term.tokens(term.read_form(form, sentence))))


@pytest.fixture(scope="module")
def kin(tmp_path_factory):
    out = tmp_path_factory.mktemp("kin")
    return semgraft.train(
        "synchronous", kin_questions(160), out=out, settings={"rules": "anchored"}
    )


def test_it_generalises_to_deeper_terms(kin):
    assert semgraft.evaluate(kin, kin_questions(40, seed=1, depths=[3])).accuracy >= 90


def test_it_skips_new_words_and_copies_new_names(kin):
    graph = semgraft.parse("Pray, who is the beloved mum of Zoe?", kin)
    assert graph.to("term") == "ask(mother(person(zoe)))"
    assert {"beloved", "zoe"} <= set(graph.remarks.guessed)
    assert not kin.parse(["lorem ipsum"])[0].nodes


def test_its_rules_and_derivations_show(kin):
    assert "boss [1] → employer([1])" in kin.describe()
    parses = kin.explain("who is the boss of mary ann", 3)
    assert "mary ann → mary ann" in parses[0][1]
    shares = [graph.remarks.probability for graph, _ in parses]
    assert shares == sorted(shares, reverse=True)
    assert 0.5 < sum(shares) <= 1 + 1e-9


@pytest.mark.parametrize(
    "form",
    [
        "f(a, g(b), h(c, d), k())",
        "new york",
        "f((a, b), c)",
        "f(g(x), g(y), g(z), g(x))",
        "f('a ( b', 'c ) d , e')",
    ],
)
def test_trees_spell_their_targets(form):
    pairs = [pair("new york a", form), pair("b", "f(b, g(c))"), pair("c", "f(c, g(a))")]
    for trees in (term_trees(pairs), string_trees(pairs)):
        assert [tree.tokens() for tree in trees] == [each.target for each in pairs]
        assert all(len(node.children) <= 2 for tree in trees for node in tree.nodes())


@pytest.fixture(scope="module")
def tiny():
    """Random weights for a constant, a copied name, and productions with one and two slots."""
    forms = {"p": "f(g(k), p)", "q": "f(g(k), q)", "r": "f(g(g(k)), r)"}
    rng = np.random.default_rng(0)
    trees = term_trees([pair(*row) for row in forms.items()])
    model = Model(take_inventory([], trees, 0, rng), [])
    columns = rng.uniform(0.5, 2, (model.expander.neutral + 1, 3))
    columns[-1] = 1
    return model, rng.normal(0, 0.5, len(model.biases)), columns


def all_trees(model, words):
    """Every tree that three words can anchor: `f` needs two, and `g` may be silent."""
    named = {(p.symbol, p.slots): p for p in model.expander.inventory.productions}
    for count in range(12):
        left = Tree(named["g", 0])
        for _ in range(count):
            left = Tree(named["g", 1], (left,))
        for start, end in [(0, 1), (1, 2), (2, 3), (0, 2), (1, 3)]:
            yield Tree(named["f", 2], (left, Tree(named["f(2)", 0], copied=words[start:end])))


def test_the_trees_weights_add_up_to_the_whole_and_samples_follow_them(tiny):
    (model, biases, columns), words = tiny, ("u", "v", "w")
    expander = model.expander
    whole = Chart(expander.whole, biases, columns)
    shares = {
        tree: Chart(expander.only(tree, words), biases, columns).total / whole.total
        for tree in all_trees(model, words)
    }
    assert sum(shares.values()) == pytest.approx(1)
    drawn = Counter(
        place(expander, expander.whole, whole.derivation(chances)).tree(words)
        for chances in np.random.default_rng(0).random((1000, 60))
    )
    assert drawn.keys() <= shares.keys()
    assert max(abs(drawn[tree] / 1000 - share) for tree, share in shares.items()) < 0.05


@pytest.mark.parametrize("whole", [True, False])
def test_gradients_equal_finite_differences(tiny, whole):
    (model, biases, columns), words = tiny, ("u", "v", "w")
    one_tree = model.expander.only(list(all_trees(model, words))[6], words)
    expansion = model.expander.whole if whole else one_tree
    rng = np.random.default_rng(1)
    along_biases, along_columns = (rng.normal(0, 1e-6, a.shape) for a in (biases, columns))
    chart = Chart(expansion, biases, columns)
    moved = Chart(expansion, biases + along_biases, columns * np.exp(along_columns))
    of_biases, of_columns = chart.expected(len(biases))
    expected = of_biases @ along_biases + (of_columns * along_columns).sum()
    assert np.log(moved.total / chart.total) == pytest.approx(expected, rel=1e-3)
