"""Dependency trees as the CoNLL 2018 shared task compares them."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate

from semgraft.graph import Graph, Span


def is_treebank(graph: Graph) -> bool:
    """Whether its nodes are a sentence's words, as in CoNLL-U."""
    return graph.kind == "tree" and all(len(node.anchors) == 1 for node in graph.nodes)


def heads_of(tree: Graph) -> list[int]:
    """The place of each word's head. A root is its own, and a word with none has -1."""
    place = {node.id: at for at, node in enumerate(tree.nodes)}
    above = {edge.target: place[edge.source] for edge in reversed(tree.edges)}
    above |= {top: place[top] for top in tree.tops}
    return [above.get(node.id, -1) for node in tree.nodes]


def is_well_formed(tree: Graph) -> bool:
    """Whether every word has one head, and they all lead to one root."""
    if not is_treebank(tree) or len(tree.tops) != 1 or len(tree.edges) != len(tree.nodes) - 1:
        return False
    heads = heads_of(tree)
    if -1 in heads:
        return False
    for _ in range(len(heads).bit_length()):
        heads = [heads[head] for head in heads]
    return len(set(heads)) == 1


def aligned_words(gold: Graph, predicted: Graph) -> dict[int, int]:
    """For each predicted word that is a gold word, the gold word's place.

    Words must cover the same characters, spaces aside. Within a token that holds several words,
    they must be spelled alike.
    """
    wanted, found = _spaceless(gold), _spaceless(predicted)
    shared = {span for spans in (wanted, found) for span, n in Counter(spans).items() if n > 1}
    aligned, first = {}, 0
    for at, span in enumerate(found):
        while first < len(wanted) and wanted[first][1] <= span[0]:
            first += 1
        for other in range(first, len(wanted)):
            if wanted[other][0] >= span[1]:
                break
            if shared & {span, wanted[other]}:
                forms = gold.nodes[other].label or "", predicted.nodes[at].label or ""
                same = forms[0].lower() == forms[1].lower()
            else:
                same = span == wanted[other]
            if same:
                aligned[at], first = other, other + 1
                break
    return aligned


def _spaceless(tree: Graph) -> list[Span]:
    before = [0, *accumulate(not character.isspace() for character in tree.text)]
    spans = (node.anchors[0] for node in tree.nodes)
    return [(before[start], before[end]) for start, end in spans]
