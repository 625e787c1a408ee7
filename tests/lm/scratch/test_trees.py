import random
from itertools import pairwise

import pytest

from semgraft import Edge, Graph, Node
from semgraft.lm.scratch.actions import GENERATE, UNLABELLED, actions_of, joins_of
from semgraft.lm.scratch.trees import ROOT, WordTree, controlled, word_tree
from semgraft.slices.tokens import Tokens


def cut(marked):
    """Pieces end at spaces and at bars."""
    text, spans = marked.replace("|", ""), []
    for piece in marked.replace("|", " ").split():
        start = text.index(piece, spans[-1][1] if spans else 0)
        spans.append((start, start + len(piece)))
    return Tokens(text, list(range(len(spans))), spans)


def tree_over(words, heads):
    tokens = cut(words)
    nodes = tuple(Node(n, "w", (span,)) for n, span in enumerate(tokens.spans))
    edges = tuple(Edge(head, n, f"r{n}") for n, head in enumerate(heads) if head != ROOT)
    return Graph(tokens.text, nodes, edges, (heads.index(ROOT),), kind="tree")


def random_heads(rng, size):
    order, heads = rng.sample(range(size), size), [ROOT] * size
    for at in range(1, size):
        heads[order[at]] = order[rng.randrange(at)]
    return heads


def ancestors(heads, word):
    return [] if heads[word] == ROOT else [heads[word], *ancestors(heads, heads[word])]


def crosses(heads):
    arcs = [sorted(arc) for arc in enumerate(heads)]
    return any(a < c < b < d for a, b in arcs for c, d in arcs)


def replayed(tree, joins=UNLABELLED):
    """The heads and labels that the actions build."""
    words = iter(word for word, size in enumerate(tree.sizes) for _ in range(size))
    stack, heads, labels = [], [ROOT] * len(tree.sizes), [""] * len(tree.sizes)
    for action in actions_of(tree, joins):
        if action == GENERATE:
            stack.append(next(words))
            continue
        side, label = joins[action - 1]
        dependent = stack.pop(-1 if side == "right" else -2)
        assert (dependent == stack[-1]) == (side == "piece")
        if side != "piece":
            heads[dependent], labels[dependent] = stack[-1], label
    assert next(words, None) is None
    return heads, labels


def test_only_crossing_arcs_are_lifted_and_the_actions_rebuild_the_tree():
    rng, seen = random.Random(0), set()
    for _ in range(300):
        heads = random_heads(rng, rng.randint(1, 9))
        graph = tree_over(" ".join(["ab"] * len(heads)), heads)
        tree = word_tree(graph, cut(" ".join(rng.choice(["ab", "a|b"]) for _ in heads)))
        assert tree.lifted == crosses(heads) == (tree.heads != heads)
        assert not tree.converted and not crosses(tree.heads)
        assert all(h == heads[w] or h in ancestors(heads, w) for w, h in enumerate(tree.heads))
        assert replayed(tree, joins_of([tree])) == (tree.heads, tree.labels)
        seen.add(tree.lifted)
    assert seen == {True, False}


def test_words_that_share_a_piece_are_one_word_and_keep_their_arcs():
    graph = tree_over("we can|not go|!", [3, 3, 1, ROOT, 3])
    tree = word_tree(graph, cut("w|e cannot go|!"))
    assert (tree.sizes, tree.heads) == ([2, 1, 1, 1], [2, 2, ROOT, 2])


def test_a_semantic_graph_becomes_its_spanning_tree():
    tokens = cut("the sea owl is try|ing to sleep")
    the, sea, owl, _, trying, ing, _, sleep = tokens.spans
    spans = [the, sea, owl, (trying[0], ing[1]), sleep, (sea[0], owl[1])]
    nodes = tuple(Node(n, "n", (span,)) for n, span in enumerate(spans))
    edges = [(0, 2, "BV"), (5, 2, "ARG1"), (5, 1, "ARG2"), (3, 2, "ARG1"), (3, 4, "ARG2")]
    edges.append((4, 2, "ARG1"))
    tree = word_tree(Graph(tokens.text, nodes, tuple(Edge(*e) for e in edges), (3,)), tokens)
    assert tree.converted and tree.sizes == [1, 1, 1, 1, 2, 1, 1]
    assert tree.heads == [2, 2, 4, 4, ROOT, 6, 4]
    assert tree.labels == ["BV-of", "ARG2", "ARG1", "", "", "", "ARG2"]


def test_any_anchored_graph_gives_actions():
    rng = random.Random(1)
    for _ in range(300):
        tokens = cut(" ".join(rng.choice(["ab", "a|b"]) for _ in range(rng.randint(1, 7))))
        places = range(len(tokens.text) + 1)
        nodes = [Node(n, "n", (tuple(sorted(rng.choices(places, k=2))),)) for n in range(6)]
        edges = [Edge(*rng.choices(range(7), k=2)) for _ in range(rng.randrange(9))]
        graph = Graph(tokens.text, (*nodes, Node(6, "bare")), tuple(edges), (rng.randrange(7),))
        tree = word_tree(graph, tokens)
        assert sum(tree.sizes) == len(tokens.ids)
        assert replayed(tree)[0] == tree.heads


@pytest.mark.parametrize(
    ("control", "heads"), [("words", [ROOT] * 3), ("left", [1, 2, ROOT]), ("right", [ROOT, 0, 1])]
)
def test_fixed_controls_keep_the_words_and_nothing_of_the_tree(control, heads):
    [tree] = controlled([WordTree([2, 1, 3], [1, ROOT, 1], ["a", "", "b"])], control, 0)
    assert tree.sizes == [2, 1, 3] and replayed(tree) == (heads, [""] * 3)


def test_shuffled_trees_belong_to_other_sentences():
    shapes = [[1, ROOT, 1], [2, 2, ROOT], [ROOT, 0, 0], [b for _, b in pairwise([*range(9), ROOT])]]
    trees = [WordTree([n + 1] * len(h), h, [""] * len(h)) for n, h in enumerate(shapes)]
    shuffled = controlled(trees, "shuffled", 0)
    assert sorted(tree.heads for tree in shuffled[:3]) == sorted(shapes[:3])
    for tree, other in zip(trees, shuffled, strict=True):
        assert other.sizes == tree.sizes and other.heads != tree.heads
        assert replayed(other)[0] == other.heads
