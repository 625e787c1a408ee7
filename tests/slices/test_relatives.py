import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semgraft import Edge, Graph, InputError, Node, datasets
from semgraft.lm.studies.noise import shuffle_anchors, switch_bits
from semgraft.slices import (
    BITS,
    Density,
    Tokenizer,
    Tokens,
    codes_of,
    full_vectors,
    slice_graph,
    sliced,
)
from semgraft.slices.bits import Quality, bit_matrix, name_of, pack, parse_code, token_f1
from semgraft.slices.encodings import attachments


def by_word(text):
    spans = [match.span() for match in re.finditer(r"\S+", text)]
    return Tokens(text, list(range(len(spans))), spans)


def graph(text, places, edges):
    """`places` holds each node's words."""
    spans = by_word(text).spans
    nodes = tuple(Node(n, None, tuple(spans[w] for w in words)) for n, words in enumerate(places))
    return Graph(text, nodes, tuple(Edge(*edge) for edge in edges))


def names(found, **rules):
    return [name_of(code) for code in codes_of(slice_graph(found, by_word(found.text), **rules))]


def slots(found, token, **rules):
    """The labels in each full slot of one token's slice."""
    labels = {}
    for relative in slice_graph(found, by_word(found.text), **rules)[token]:
        labels[BITS[relative.slot]] = labels.get(BITS[relative.slot], "") + relative.label
    return labels


@st.composite
def graphs(draw):
    words = draw(st.integers(1, 7))
    word = st.integers(0, words - 1)
    places = [[draw(word)], *draw(st.lists(st.lists(word, max_size=3), max_size=7))]
    end = st.integers(0, len(places) - 1)
    edges = draw(st.lists(st.tuples(end, end, st.sampled_from("AB")), max_size=14))
    return graph(" ".join("w" * words), places, edges)


def plain_bits(found, rules):
    """The definition, with sets and no care for speed."""
    spans, ids = by_word(found.text).spans, range(len(found.nodes))
    up = {n: {e.source for e in found.edges if e.target == n != e.source} for n in ids}
    down = {n: {m for m in ids if n in up[m]} for n in ids}
    at = {n: {spans.index(anchor) for anchor in found.nodes[n].anchors} for n in ids}
    for n in [n for n in ids if not at[n]] * len(ids):
        at[n] = at[n].union(*(at[child] for child in down[n]))

    def kept(nodes, t):
        def position(n):
            return not at[n], min(at[n], default=0), sorted(at[n], reverse=True), n

        return sorted((n for n in nodes if min(at[n], default=0) <= t), key=position)

    def of_parent(parent, node, t):
        grand = up[parent] - {node}
        aunts = {aunt for g in grand for aunt in down[g]} - {parent}
        left = [sum(min(at[n], default=t) < t for n in group) for group in (down[parent], aunts)]
        return [True, left[0] > 0, left[0] > 1, bool(grand), left[1] > 0, left[1] > 1]

    def first_and_rest(rows, width):
        return [any(row[i] for row in part) for part in (rows[:1], rows[1:]) for i in range(width)]

    rows, bits = [], [False] * 16
    for t in range(len(spans)):
        starting = [n for n in ids if min(at[n], default=-1) == t]
        starting = [n for n in starting if rules == 1 or found.nodes[n].anchors]
        if starting:
            node = max(starting, key=lambda n: (len(up[n]), len(down[n]), -len(at[n]), -n))
            bits = first_and_rest([of_parent(p, node, t) for p in kept(up[node], t)], 6)
            bits += first_and_rest([[True, len(up[c]) > 1] for c in kept(down[node], t)], 2)
        rows.append([*bits, not starting])
    return rows


def test_a_worked_sentence():
    edges = [(0, 1, "BV"), (2, 1, "ARG1"), (2, 4, "ARG2"), (3, 4, "BV")]
    found = graph("the cat saw a big dog .", [[0], [1], [2], [3], [4, 5]], edges)
    assert names(found) == [
        "none",
        "parent",
        "child+coparent",
        "none",
        "parent+sibling+parent2",
        "parent+sibling+parent2+continues",
        "parent+sibling+parent2+continues",
    ]
    slices = slice_graph(found, by_word(found.text))
    assert [(r.label, r.tokens) for r in slices[5]] == [
        ("ARG2", [2]),
        ("ARG1", [1]),
        ("BV", [3]),
        (None, [4]),
    ]
    # The noun attaches to its article as a parent, and the verb to its subject as a child.
    assert attachments(slices).tolist() == [[0, 0], [1, 0], [1, 1], [0, 0], [1, 0], [0, 0], [0, 0]]


def test_generated_nodes_and_cycles_as_in_ptg():
    # A root and a generated argument have no anchors, and coreference closes a cycle.
    edges = [(0, 2, "PRED"), (2, 1, "ACT"), (2, 3, "ADDR"), (3, 1, "coref"), (1, 2, "loop")]
    found = graph("Ann promised", [[], [0], [1], []], edges)
    assert names(found) == [
        "parent+grandparent",
        "parent+grandparent+parent2+child+coparent+child2",
    ]


def test_a_token_s_node_is_anchored_in_units_as_in_ucca():
    # A scene, two participants and an elaborating scene have no anchors. "owl" is in both scenes.
    edges = [(0, 1, "A"), (1, 4, "F"), (1, 5, "C"), (0, 6, "P"), (0, 2, "A"), (2, 7, "C")]
    edges += [(2, 3, "E"), (3, 8, "P"), (3, 5, "A")]
    found = graph("the owl ate mice fleeing", [[], [], [], [], [0], [1], [2], [3], [4]], edges)
    assert slots(found, 0) == {"parent": "F", "grandparent": "A"}
    assert slots(found, 0, rules=1) == {"parent": "A", "child": "F"}
    assert names(found)[2:] == [
        "parent+sibling+siblings",
        "parent+sibling+grandparent+aunt+aunts",
        "parent+sibling+grandparent+aunt",
    ]


def test_a_node_without_anchors_is_passed_over_however_many_relatives_it_has():
    edges = [(0, 1, "A"), (0, 2, "B"), (3, 2, "C"), (0, 4, "D"), (3, 4, "E"), (4, 2, "F")]
    found = graph("a b c", [[0], [2], [2], [1], []], [*edges, (1, 4, "G")])
    assert slots(found, 2)["parent"] == "B"
    assert slots(found, 2, rules=1)["parent"] == "D"


def test_the_first_sibling_and_the_first_aunt_are_the_nearest():
    aunts = [(0, 1, "a"), (0, 2, "b"), (0, 3, "c"), (0, 4, "P")]
    siblings = [(4, 5, "x"), (4, 6, "y"), (4, 7, "z"), (4, 8, "T"), (4, 9, "later")]
    found = graph(" ".join("w" * 10), [[word] for word in range(10)], aunts + siblings)
    same = {"parent": "T", "grandparent": "P"}
    assert slots(found, 8) == same | {"sibling": "z", "siblings": "yx", "aunt": "c", "aunts": "ba"}
    first = {"sibling": "x", "siblings": "yz", "aunt": "a", "aunts": "bc"}
    assert slots(found, 8, rules=1) == same | first


@pytest.mark.parametrize(
    ("wide", "narrow", "nearest"),
    [([1, 3], [2], "W"), ([1, 5], [2], "N"), ([1, 2, 3], [3], "W")],
    ids=["by its end", "not by later tokens", "the leftmost of equals"],
)
def test_a_sibling_is_as_near_as_its_last_earlier_token(wide, narrow, nearest):
    edges = [(0, 1, "N"), (0, 2, "W"), (0, 3, "T")]
    assert slots(graph("a b c d e f", [[0], narrow, wide, [4]], edges), 4)["sibling"] == nearest


@given(graphs())
def test_no_sibling_or_aunt_is_nearer_than_the_first(found):
    for relatives in slice_graph(found, by_word(found.text)):
        for at, relative in enumerate(relatives):
            if BITS[relative.slot].startswith(("siblings", "aunts")):
                first = next(r for r in relatives[at::-1] if r.slot == relative.slot - 1)
                assert first.tokens[-1] >= relative.tokens[-1]


@given(graphs())
def test_bits_equal_the_plain_definition(found):
    for rules in (1, 2):
        codes = codes_of(slice_graph(found, by_word(found.text), rules))
        assert bit_matrix(codes).tolist() == plain_bits(found, rules)


@given(graphs())
def test_no_slice_holds_an_embedding_of_the_target_or_a_later_word(found):
    slices = slice_graph(found, by_word(found.text))
    embeddings = np.random.default_rng(0).normal(size=(len(slices), 3))
    vectors = full_vectors(slices, ["A"], embeddings)
    for target in range(len(slices)):
        changed = np.concatenate([embeddings[:target], embeddings[target:] + 1])
        assert (full_vectors(slices, ["A"], changed)[target] == vectors[target]).all()


def test_a_full_slice_averages_the_relatives_in_a_slot():
    edges = [(0, 1, "A"), (0, 2, "B"), (0, 3, "A"), (0, 4, "A")]
    found = graph("a b c d e f", [[0], [1], [2, 3], [4], [5]], edges)
    embeddings = np.array([[1.0], [2.0], [4.0], [8.0], [16.0], [32.0]])
    slots = full_vectors(slice_graph(found, by_word(found.text)), ["A"], embeddings)[5]
    assert slots.reshape(17, 3)[:4].tolist() == [[1, 0, 1], [1, 0, 16], [0.5, 0.5, 4], [0, 0, 0]]


def test_graphs_that_cannot_be_sliced_say_why():
    with pytest.raises(InputError, match="has no text"):
        slice_graph(Graph("", (Node(0, "owl", ((0, 3),)),)), by_word(""))
    with pytest.raises(InputError, match="has no anchors"):
        names(graph("a b", [[], []], [(0, 1)]))
    with pytest.raises(InputError, match="outside the text"):
        names(Graph("a", (Node(0, None, ((0, 5),)),)))


@given(st.integers(0, 2**17 - 1))
def test_codes_names_and_bits_are_one_thing(code):
    bits = bit_matrix(code)
    assert parse_code(name_of(code)) == parse_code("".join(map(str, bits))) == pack(bits) == code


def test_quality_of_a_worked_example():
    gold, found = np.array([0b011, 0b100, 0]), np.array([0b011, 0b011, 0])
    quality = Quality.of(gold, found)
    assert quality.macro_accuracy == pytest.approx(200 / 3)
    assert quality.micro_accuracy == pytest.approx(100 * 48 / 51)
    assert (quality.precision, quality.recall) == pytest.approx((50, 200 / 3))
    assert quality.f1 == pytest.approx(400 / 7)
    assert token_f1(gold, found).tolist() == [100, 0, 100]


@pytest.mark.parametrize("p_gold", [0, 0.3, 0.9, 1])
def test_switched_bits_are_right_as_often_as_asked(p_gold):
    rng = np.random.default_rng(0)
    gold = rng.integers(2**17, size=3000, dtype=np.int32)
    quality = Quality.of(gold, switch_bits(gold, p_gold, rng))
    assert quality.micro_accuracy == pytest.approx(100 * p_gold, abs=1)


def test_shuffling_moves_anchors_and_nothing_else():
    found = graph(" ".join("w" * 500), [[], *([w] for w in range(500))], [(0, 1)])
    shuffled = shuffle_anchors(found, 0.7, np.random.default_rng(0))
    assert sorted(n.anchors for n in shuffled.nodes) == sorted(n.anchors for n in found.nodes)
    assert (shuffled.edges, shuffled.nodes[0]) == (found.edges, found.nodes[0])
    assert 320 < sum(a == b for a, b in zip(found.nodes, shuffled.nodes, strict=True)) < 380


def test_real_graphs_slice_without_reading_ahead(real_data):
    tokenizer, trees = Tokenizer("gpt2"), Density()
    sample = datasets.load(real_data / "mrp/lpps.mrp.gz")
    anchored = [found for found in sample if found.get("framework") != "amr"]
    for _, tokens, slices in sliced(anchored, tokenizer):
        assert len(slices) == len(tokens.ids)
        assert all(at < t for t, found in enumerate(slices) for r in found for at in r.tokens)
    for _, _, slices in sliced(datasets.load("ewt:dev")[:300], tokenizer):
        trees.add(slices)
    assert trees.shares()["P+"] == trees.shares()["R"] == 0 < trees.shares()["P"]
