"""The heads of a dependency tree."""

from __future__ import annotations

from semgraft.graph import Graph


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
