from itertools import islice

import pytest

import semgraft
from semgraft import datasets
from semgraft.algebra import Operation, evaluate, is_well_typed
from semgraft.parsers.am.tables import learn_tables, without_lemmas
from semgraft.parsers.am.treebank import decompose_all
from semgraft.parsers.logical import place_all
from semgraft.scoring.equality import parts
from tests.helpers import free_graph, mirrored, read_rows, reread, respelled

PRIMITIVES = """
gasp | LAMBDA a . LAMBDA e . gasp . agent ( e , a )
owl | LAMBDA a . owl ( a )
Ida | Ida
"""


def round_trip(graphs):
    bank = decompose_all(graphs)
    assert not bank.failures and len(bank.trees) == len(graphs)
    for graph, tree in zip(graphs, bank.trees, strict=True):
        back = evaluate(tree, graph.text)
        assert parts(back, "cogs") == parts(graph, "cogs")
        assert len(back.nodes) == len(graph.nodes)
        assert is_well_typed(tree) == all(node.label for node in graph.nodes)
    return bank


@pytest.mark.parametrize("change", [reread, mirrored, respelled])
def test_free_sentences_evaluate_back_to_themselves_in_any_spelling_and_direction(change):
    round_trip([change(free_graph(seed)) for seed in range(150)])


def test_a_one_word_row_is_a_constant_with_its_sources_open():
    trees = round_trip(read_rows(PRIMITIVES)).trees
    assert [str(step.constant.type) for (step,) in trees] == ["[agent]", "[]", "[]"]


@pytest.mark.parametrize("corpus", ["slog", "cogs"])
def test_real_graphs_evaluate_back_to_themselves(real_data, corpus):
    """`python -m benchmarks.am_round_trip` checks every row."""
    round_trip([*islice(datasets.stream(f"{corpus}:train"), 2000)])


@pytest.mark.parametrize(("change", "side"), [(reread, 1), (mirrored, -1)])
def test_function_words_find_their_side_and_their_role(change, side):
    bank = decompose_all([*map(change, datasets.load("demo:dev"))])
    tables = learn_tables(bank, [*map(without_lemmas, bank.trees)])
    assert {tables.sides[word] for word in ("the", "a", "to", "by", "on", "was")} == {side}
    assert tables.roles["to"] == Operation("APP", "recipient") and [*tables.markers] == ["the"]


@pytest.mark.parametrize("notation", ["cogs", "varfree"])
@pytest.mark.parametrize("preset", ["conjunctions", "coordination", "negation", "tense", "serial"])
def test_other_languages_evaluate_back_to_themselves(preset, notation):
    settings = {"rows": 120, "category_rows": 1, "notation": notation}
    graphs = semgraft.language(preset, settings=settings)["train"]
    for graph, tree in zip(graphs, decompose_all(graphs).trees, strict=True):
        assert parts(evaluate(tree), "varfree") == parts(graph, "varfree")


@pytest.mark.parametrize(("word", "name"), [("Marty", "Marta"), ("Alu", "Al"), ("Idaga", "Ida")])
def test_an_inflected_name_that_only_opens_sentences_is_no_question_word(word, name):
    rows = [
        f"{said} {verb} Bob | {verb}.agent(x_1,{label}) AND {verb}.theme(x_1,Bob)"
        for verb in ("hit", "cut", "hurt", "beat", "set", "read")
        for said, label in ((word, name), ("Jon", "Jon"), ("who", "?"))
    ]
    golds, stand_ins = place_all(read_rows("\n".join(rows)))
    assert stand_ins == {"who": "?"} and golds[0].nodes[0].label == name
    assert not any(gold.fault for gold in golds)
