"""A gold graph as a tree. Each edge that is left over is a gap or a controlled argument."""

from __future__ import annotations

from msgspec import Struct

from semgraft.graph import Pairs
from semgraft.parsers.grammar.rules import SENTENCE, Slot, class_name
from semgraft.parsers.logical.gold import Gold
from semgraft.parsers.logical.lexicon import reading_of

ROOT = -1

Edge = tuple[int, int, str]


class Unexplained(Exception):
    """Why a row is outside what the grammar can express."""


class Head(Struct):
    """One node of the tree, with nothing in it that depends on which word it is."""

    type: str
    head_class: str
    properties: Pairs
    parent: int = ROOT
    slot: Slot = Slot("", "")
    """The slot that it fills in its parent's rule."""
    gap: Slot | None = None
    """Its own slot that is a gap."""
    controlled: Slot | None = None
    roles: list[str] = []
    """The roles that it plays: its slot's, and that of a gap that it fills."""


Tree = dict[int, Head]
"""By token position, with the sentence itself at `ROOT`."""


def build_tree(gold: Gold, stand_ins: dict[str, str]) -> Tree:
    tree = {ROOT: Head(SENTENCE, SENTENCE, ())}
    for at, node in sorted(gold.nodes.items()):
        word_class = reading_of(node).word_class
        extra = tuple(p for p in node.properties if p not in word_class.properties())
        tree[at] = Head(word_class.sort, class_name(word_class, gold.words[at] in stand_ins), extra)
    top, spare = _span(tree, gold)
    filler = _find_filler(tree, top, [at for at in gold.nodes if gold.words[at] in stand_ins])
    sorts = {at: head.type for at, head in tree.items()}
    if filler is not None:
        head = tree[filler]
        spare.append((head.parent, filler, head.slot.role))
        # A stand-in has a type of its own, so that no other phrase is taken for a question word.
        head.type = f"fronted {head.type}" if gold.words[filler] in stand_ins else head.type
        head.parent, head.slot, head.roles = ROOT, Slot("", head.type, is_filler=True), []
    if not all(_contiguous(tree).values()):
        raise Unexplained("its edges cross in a way that one gap does not explain")
    threaded: set[int] = set()
    for source, target, role in spare:
        missing, clause = Slot(role, sorts[target]), tree[source]
        shared = [r for s, t, r in gold.edges if (s, t) == (clause.parent, target)]
        if shared and clause.controlled is None and target != source:
            clause.controlled = missing
            clause.slot = clause.slot._replace(lacks=role, shares=shared[0])
        else:
            _thread_gap(tree, source, ROOT if target == filler else target, missing, threaded)
            tree[target].roles.append(role)
    return tree


def ancestors(tree: Tree, node: int) -> list[int]:
    """The node itself, its parent, and so on up to `ROOT`."""
    chain = [node]
    while chain[-1] != ROOT:
        chain.append(tree[chain[-1]].parent)
    return chain


def _span(tree: Tree, gold: Gold) -> tuple[int, list[Edge]]:
    """Hang each node from its highest head. Returns the top, and the edges that were not used."""
    tops = [at for at, node in gold.nodes.items() if node.id in gold.graph.tops]
    top = max(tops, key=lambda at: len(_search(at, gold.edges, backwards=False)))
    found = _search(top, gold.edges, backwards=True)
    if len(found) + 1 < len(gold.nodes):
        raise Unexplained("its graph is not connected")
    tree[top].slot, tree[top].roles = Slot("", tree[top].type), [""]
    for node, number in found.items():
        source, target, role = gold.edges[number]
        inverse = node == source
        head = tree[node]
        head.parent = target if inverse else source
        head.slot, head.roles = Slot(role, head.type, inverse), [role]
    used = set(found.values())
    return top, [edge for number, edge in enumerate(gold.edges) if number not in used]


def _search(top: int, edges: list[Edge], backwards: bool) -> dict[int, int]:
    """The edge by which each node is first reached, going against one only when stuck."""
    found: dict[int, int] = {}
    queue = [top]
    for node in queue:
        for number, (source, target, _) in enumerate(edges):
            if source == node and target != top and target not in found:
                found[target] = number
                queue.append(target)
        if backwards and node == queue[-1]:
            for number, (source, target, _) in enumerate(edges):
                if source != top and source not in found and (target == top or target in found):
                    found[source] = number
                    queue.append(source)
                    break
    return found


def _contiguous(tree: Tree) -> dict[int, bool]:
    """Whether each node's content words are next to each other."""
    ranks: dict[int, list[int]] = {node: [] for node in tree}
    for rank, node in enumerate(sorted(tree)[1:]):
        for above in ancestors(tree, node):
            ranks[above].append(rank)
    return {node: found[-1] - found[0] < len(found) for node, found in ranks.items()}


def _find_filler(tree: Tree, top: int, stand_ins: list[int]) -> int | None:
    """A phrase at an end of the sentence that is a question word, or is cut off from its head."""
    ends = sorted(tree)[1], max(tree)
    contiguous = _contiguous(tree)
    for end in ends:
        for node in ancestors(tree, end)[:-2]:
            cut_off = contiguous[node] and not contiguous[tree[node].parent]
            if (cut_off or node in stand_ins) and node != top and not tree[node].slot.inverse:
                return node
    return None


def _thread_gap(tree: Tree, source: int, binder: int, missing: Slot, threaded: set[int]) -> None:
    chain = ancestors(tree, source)
    if binder not in chain[1:]:
        raise Unexplained("it shares a node in a way that is neither a gap nor control")
    path = chain[: chain.index(binder)]
    if threaded.intersection(path):
        raise Unexplained("one of its phrases holds two gaps")
    threaded.update(path)
    tree[source].gap = missing
    tree[path[-1]].slot = tree[path[-1]].slot._replace(binds=missing.type)
