"""A gold graph as a tree. Each edge that is left over is an open slot: a gap, or control."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from semgraft.graph import Pairs
from semgraft.parsers.grammar.learning.conventions import (
    ROOT,
    TOP,
    Conventions,
    are_separated,
    top_positions,
)
from semgraft.parsers.grammar.rules import (
    CONJUNCT,
    FRONTED,
    NO_SLOT,
    OPERATOR,
    SENTENCE,
    Grammar,
    Slot,
    class_name,
)
from semgraft.parsers.logical import Gold
from semgraft.parsers.logical.lexicon import Reading, WordClass, class_of

Edge = tuple[int, int, str]


class Unexplained(Exception):
    """Why a row is outside what the grammar can express."""


class Folded:
    def __init__(self, gold: Gold, conventions: Conventions) -> None:
        self._gold, self._conventions = gold, conventions
        self.topic = next((e[1:] for e in gold.edges if e[2] in conventions.topic_roles), None)
        """The phrase at which a topic's edge points, and that edge's role."""
        edges = [(ROOT, top, TOP) for top in top_positions(gold)]
        edges += [
            (source, target, self._counted(source, role))
            for source, target, role in gold.edges
            if role not in conventions.topic_roles
        ]
        self._next: dict[int, int] = {}
        edges = list(self._chain_conjuncts(edges)) if conventions.separators else edges
        self._hosts = {at: edge for at in gold.nodes if (edge := self._host_edge(at, edges))}
        self.operators = set(self._hosts)
        self.wrappers: dict[int, list[int]] = {}
        """For a head, its operators and its next conjunct, from the innermost outwards."""
        self._heads: dict[int, int] = {}
        self.edges: list[Edge] = []
        for edge in edges:
            source, target, role = edge
            if self._hosts.get(source) == edge:
                self.edges.append((self.head_of(target), source, role))
            else:
                self.edges.append((source, self.head_of(target), role))
        self.edges += [(self.head_of(a), self.head_of(b), CONJUNCT) for a, b in self._next.items()]
        self.tops = [target for source, target, _ in self.edges if source == ROOT]
        self.edges = [edge for edge in self.edges if edge[0] != ROOT]

    def _is_operator(self, at: int) -> bool:
        return self._gold.nodes[at].label in self._conventions.operators

    def _counted(self, source: int, role: str) -> str:
        if role not in self._conventions.counting:
            return role
        is_verb = self._gold.nodes[source].get("sort") == self._conventions.clause_sort
        has_a_list = self._is_operator(source) or not is_verb
        return self._conventions.counting[role] if has_a_list else role

    def _outermost_first(self, positions: list[int]) -> list[int]:
        plain = [at for at in positions if not self._is_operator(at)] or positions
        side = self._conventions.host_sides.get(self._gold.nodes[plain[0]].get("sort"))
        return sorted(positions, reverse=side == "right")

    def _chain_conjuncts(self, edges: list[Edge]) -> Iterator[Edge]:
        """Of a role's conjuncts only one keeps its edge, and each leads to the next."""
        gold, fillers = self._gold, dict[tuple[int, str], list[int]]()
        for source, target, role in edges:
            if gold.nodes[target].label not in self._conventions.modifiers or source != ROOT:
                fillers.setdefault((source, role), []).append(target)
        dropped: set[Edge] = set()
        for (source, role), targets in fillers.items():
            between = range(min(targets) + 1, max(targets))
            words = [gold.words[at] for at in between if at not in gold.nodes]
            if source not in between and are_separated(role, words, self._conventions.separators):
                chain = self._outermost_first(list(set(targets)))
                self._next.update(pairwise(chain))
                dropped.update((source, target, role) for target in chain[1:])
        return (edge for edge in edges if edge not in dropped)

    def _host_edge(self, at: int, edges: list[Edge]) -> Edge | None:
        role = self._conventions.operators.get(self._gold.nodes[at].label or "")
        if role and (options := [t for source, t, own in edges if (source, own) == (at, role)]):
            return at, self._outermost_first(options)[0], role
        return None

    def head_of(self, at: int) -> int:
        """The word that heads a node's phrase, which for an operator is its host's."""
        if at not in self._hosts and at not in self._next:
            return at
        if self._heads.get(at) == ROOT:
            raise Unexplained("its operators or conjuncts take each other in a circle")
        if at not in self._heads:
            self._heads[at] = ROOT
            head = self.head_of(self._hosts[at][1]) if at in self._hosts else at
            around = [at] * (at in self._hosts)
            around += [self.head_of(self._next[at])] if at in self._next else []
            if around:
                self.wrappers.setdefault(head, []).extend(around)
            self._heads[at] = head
        return self._heads[at]


class Head(Struct):
    """One node of the tree, with nothing in it that depends on which word it is."""

    type: str
    head_class: str
    properties: Pairs
    parent: int = ROOT
    slot: Slot = NO_SLOT
    """The slot that it fills in its parent's rule."""
    gap: Slot | None = None
    """Its own slot that is a gap."""
    controlled: tuple[Slot, ...] = ()
    roles: list[str] = []
    """The roles that it plays: its slot's, and that of a gap that it fills."""
    wrappers: list[int] = []
    """Its operators and its next conjunct, from the innermost outwards."""
    far: tuple[int, int] | None = None
    """If its phrase is in two pieces, a word of the second, and a word between the two."""


Tree = dict[int, Head]
"""By token position, with the sentence itself at `ROOT`."""
Stretches = dict[int, list[list[int]]]
"""For each node, the stretches of content words that it covers."""


def build_tree(gold: Gold, grammar: Grammar, conventions: Conventions, pieces: int) -> Tree:
    """`grammar` gives the words' types. A phrase may have up to this many `pieces`."""
    folded, stand_ins = Folded(gold, conventions), grammar.lexicon.stand_ins
    tree = {ROOT: Head(SENTENCE, SENTENCE, ())}
    for at, node in sorted(gold.nodes.items()):
        word_class, extra = _split_properties(node.properties)
        reading = Reading(node.label or "", word_class)
        type = grammar.type_of(reading)
        tree[at] = Head(type, class_name(type, reading, gold.words[at] in stand_ins), extra)
        tree[at].wrappers = folded.wrappers.get(at, [])
    if any(head.type == OPERATOR and at not in folded.operators for at, head in tree.items()):
        raise Unexplained("one of its operators lacks the argument that it has in other rows")
    for host, operator, _ in (edge for edge in folded.edges if edge[1] in folded.operators):
        joins = any(source == operator for source, _, _ in folded.edges)
        tree[operator].type = f"{'conjunction' if joins else OPERATOR} on {tree[host].type}"
    top = _choose_top(gold, folded, conventions)
    spare = _span(tree, top, folded)
    asking = [at for at in gold.nodes if gold.words[at] in stand_ins]
    stretches = _pieces(tree)
    topic = folded.topic
    filler = folded.head_of(topic[0]) if topic else _find_filler(tree, stretches, top, asking)
    types = {at: head.type for at, head in tree.items()}
    if filler is not None and filler != top:
        head = tree[filler]
        spare.append((head.parent, filler, head.slot.role))
        # A stand-in has a type of its own, so that no other phrase is taken for a question word.
        head.type = FRONTED + head.type if filler in asking else head.type
        head.slot = Slot(topic[1] if topic else "", head.type, is_filler=True)
        head.parent, head.roles = ROOT, []
        stretches = _pieces(tree)
    _mark_pieces(tree, stretches, pieces)
    threaded: set[int] = set()
    for source, target, role in spare:
        missing = Slot(role, types[target])
        if not _control(tree, folded, source, target, missing):
            _thread_gap(tree, source, ROOT if target == filler else target, missing, threaded)
            tree[target].roles.append(role)
    return tree


@lru_cache(maxsize=1 << 10)
def _split_properties(properties: Pairs) -> tuple[WordClass, Pairs]:
    """Those that a word brings, and those that its rule must."""
    word_class = class_of(properties)
    return word_class, tuple(p for p in properties if p not in word_class.properties())


def ancestors(tree: Tree, node: int) -> list[int]:
    """The node itself, its parent, and so on up to `ROOT`."""
    chain = [node]
    while chain[-1] != ROOT:
        chain.append(tree[chain[-1]].parent)
    return chain


def _choose_top(gold: Gold, folded: Folded, conventions: Conventions) -> int:
    """The top that reaches most. A modifier gives way to what it modifies."""
    tops = [at for at in folded.tops if gold.nodes[at].label not in conventions.modifiers]
    if len(tops) == 1:
        return tops[0]
    tops = tops or [target for source, target, _ in folded.edges if source in folded.tops]
    return max(tops or folded.tops, key=lambda at: len(_search(at, folded.edges, backwards=False)))


def _span(tree: Tree, top: int, folded: Folded) -> list[Edge]:
    """Hang each node from its highest head. Returns the edges that were not used."""
    found = _search(top, folded.edges, backwards=True)
    if len(found) + 2 < len(tree):
        raise Unexplained("its graph is not connected")
    tree[top].slot, tree[top].roles = Slot(TOP, tree[top].type), [TOP]
    for node, number in found.items():
        source, target, role = folded.edges[number]
        head, scopes = tree[node], node in folded.operators
        head.parent = target if node == source else source
        head.slot = Slot(role, head.type, node == source or scopes, scopes=scopes)
        head.roles = [role]
    used = set(found.values())
    return [edge for number, edge in enumerate(folded.edges) if number not in used]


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


def _pieces(tree: Tree) -> Stretches:
    found: Stretches = {node: [] for node in tree}
    previous = ROOT
    for node in sorted(tree)[1:]:
        for pieces in map(found.__getitem__, ancestors(tree, node)):
            if pieces and pieces[-1][-1] == previous:
                pieces[-1].append(node)
            else:
                pieces.append([node])
        previous = node
    return found


def _mark_pieces(tree: Tree, stretches: Stretches, most: int) -> None:
    for node, pieces in stretches.items():
        if len(pieces) > most:
            cause = "its edges cross in a way that a gap or a second piece does not explain"
            raise Unexplained(cause)
        if len(pieces) == 2:
            between = min(at for at in tree if at > pieces[0][-1])
            tree[node].far = pieces[node in pieces[0]][0], between


def _find_filler(tree: Tree, pieces: Stretches, top: int, stand_ins: list[int]) -> int | None:
    """An argument at an end of the sentence that is a question word, or cut off from its verb."""
    clause = tree[top].type
    for end in (sorted(tree)[1], max(tree)):
        for node in ancestors(tree, end)[:-2]:
            head, parent = tree[node], tree[node].parent
            cut_off = len(pieces[node]) == 1 and pieces[node][0] in pieces[parent]
            is_argument = tree[parent].type == clause != head.type and head.slot.role != CONJUNCT
            if ((cut_off and is_argument) or node in stand_ins) and not head.slot.inverse:
                return node
    return None


def _control(tree: Tree, folded: Folded, source: int, target: int, missing: Slot) -> bool:
    """Leave a slot open if the head above has the same filler, or else an operator's host has."""
    phrase = tree[source]
    above = tree[phrase.parent].parent if phrase.parent in folded.operators else phrase.parent
    shared = [role for s, t, role in folded.edges if (s, t) == (above, target)]
    if not shared or target == source or missing.role in dict(phrase.slot.lacks):
        return False
    phrase.controlled = tuple(sorted((*phrase.controlled, missing)))
    lacks = sorted((*phrase.slot.lacks, (missing.role, shared[0])))
    phrase.slot = phrase.slot._replace(lacks=tuple(lacks))
    return True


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
