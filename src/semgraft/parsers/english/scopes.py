"""A DMRS's scopes: the sets of nodes that EQ links join, and the links that follow from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from semgraft.graph import Edge, Graph, Node
from semgraft.parsers.english.stages import components

POSTS = ("EQ", "NEQ", "H", "HEQ")
SCOPAL = ("H", "HEQ")
BARE = "MOD"
"""The role of a link that says only that its ends share a scope."""


class Link(NamedTuple):
    """An edge between nodes that are numbered from 0."""

    role: str
    post: str
    source: int
    target: int


def links_of(graph: Graph) -> list[Link]:
    place = {node.id: at for at, node in enumerate(graph.nodes)}
    return [
        Link(e.label or BARE, e.get("post"), place[e.source], place[e.target]) for e in graph.edges
    ]


def with_links(graph: Graph, links: Iterable[Link]) -> Graph:
    ids = [node.id for node in graph.nodes]
    edges = (Edge(ids[s], ids[t], role, (("post", post),)) for role, post, s, t in links)
    return replace(graph, edges=tuple(edges))


def scopes_of(size: int, links: Iterable[Link]) -> list[int]:
    """For each node, one node that stands for its scope."""
    return components(size, (link for link in links if link.post == "EQ"))


def unimplied(size: int, links: Sequence[Link]) -> list[Link]:
    """The links, but for the bare ones whose ends share a scope anyway, as conjuncts do."""
    kept = [link for link in links if link.role != BARE]
    for link in links:
        if link.role == BARE:
            scope = scopes_of(size, kept)
            kept += [link] * (scope[link.source] != scope[link.target])
    return kept


def canonical(nodes: Sequence[Node], links: Sequence[Link], top: int) -> tuple[list[Link], int]:
    """The links and the top that PyDelphin would write for the same MRS.

    Links that are not bare keep their order, and come first.
    """
    scope = scopes_of(len(nodes), links)
    heads = representatives(nodes, links, scope)
    settled = []
    for role, post, source, target in links:
        if post not in SCOPAL:
            post = "EQ" if scope[source] == scope[target] else "NEQ"
        elif role != "RSTR":
            target = heads[scope[target]][0]
        if role != BARE:
            settled.append(Link(role, post, source, target))
    bare = [Link(BARE, "EQ", other, own[0]) for own in heads.values() for other in own[1:]]
    # A part of a scope whose every node modifies something has no head for a bare link.
    joined = scopes_of(len(nodes), settled + bare)
    bare += [e for e in links if e.role == BARE and joined[e.source] != joined[e.target]]
    return settled + bare, heads[scope[top]][0]


def representatives(
    nodes: Sequence[Node], links: Sequence[Link], scope: Sequence[int]
) -> dict[int, list[int]]:
    """Each scope's nodes that are no modifiers, the one that heads it first."""
    members, modifying = defaultdict[int, list[int]](list), modifiers(links, scope)
    for node, own in enumerate(scope):
        members[own].append(node)
    for own, group in members.items():
        if len(group) > 1:
            heads = [node for node in group if node not in modifying] or group
            members[own] = sorted(heads, key=lambda node: _rank(nodes[node]))
    return members


def modifiers(links: Sequence[Link], scope: Sequence[int]) -> dict[int, Link]:
    """The nodes with a plain argument in their own scope, or under another node of it."""
    above = {scope[link.target]: link.source for link in links if link.post in SCOPAL}
    found = {}
    for link in links:
        if link.role != BARE and link.post not in SCOPAL:
            source, target = link.source, link.target
            for _ in scope:  # A bound, in case the scopes form a cycle.
                if scope[target] == scope[source] or scope[target] not in above:
                    break
                target = above[scope[target]]
            if scope[target] == scope[source] and target != source:
                found[source] = link
    return found


def unbound(uses: Iterable[tuple[int, int]], top: int) -> set[int]:
    """The quantifiers that no scoping has a place for.

    Each pair is a quantifier, or the top, and one whose variable is used under its restriction.
    """
    needs = defaultdict[int, set[int]](set)
    for user, used in uses:
        needs[user] |= {used} - {user}

    def unplaced(left: set[int], body: set[int]) -> set[int]:
        """One may be outermost if all that its restriction needs can go inside that."""
        while left:
            if free := {each for each in left if needs[each].isdisjoint(left)}:
                left = left - free
                continue
            for outermost in sorted(left):
                rest, inner = left - {outermost}, needs[outermost] & left
                while more := rest & _neighbours(inner, needs) - inner:
                    inner |= more
                if inner.isdisjoint(body):
                    if stuck := unplaced(inner, needs[outermost]):
                        return stuck
                    left = rest - inner
                    break
            else:
                break
        return left

    return unplaced({*needs} - {top}, needs[top])


def index_of(nodes: Sequence[Node], links: Sequence[Link], top: int) -> int:
    """The node whose variable stands for the sentence: the top, or one that it only wraps."""
    joining = (e for e in links if e.post == "EQ" and is_conjunction(nodes[e.source].label))
    joined = {link.target: link.source for link in joining if link.role != BARE}
    under = {e.source: e.target for e in links if e.role == "ARG1" and e.post in SCOPAL}
    for _ in nodes:  # A bound, in case of a cycle.
        operator = _rank(nodes[top]) > 1 and part_of_speech(nodes[top].label) != "v"
        if top not in joined and not (operator and top in under):
            break
        top = joined[top] if top in joined else under[top]
    return top


@lru_cache(30_000)
def is_quantifier(label: str | None) -> bool:
    parts = (label or "").removeprefix("_").split("_")
    return parts[-1] == "q" or (len(parts) > 2 and parts[1] == "q")


def is_conjunction(label: str | None) -> bool:
    return label == "implicit_conj" or part_of_speech(label) == "c"


@lru_cache(30_000)
def part_of_speech(label: str | None) -> str:
    """That of a predicate that a word spells: `v` for `_go_v_1` and `_zap/vbd_u_unknown`."""
    parts = (label or "").split("_")
    if parts[0] or len(parts) < 3:
        return ""
    tag = parts[1].rpartition("/")[2][:1]
    return {"j": "a", "r": "a"}.get(tag, tag) if parts[2] == "u" else parts[2]


def _neighbours(group: set[int], needs: Mapping[int, set[int]]) -> set[int]:
    users = {user for user, used in needs.items() if used & group}
    return users.union(*(needs[each] for each in group))


def _rank(node: Node) -> int:
    sort = node.get("cvarsort")
    if sort == "e":
        return 2 if node.get("TENSE", "untensed") == "untensed" else 1
    return 0 if sort == "x" or is_quantifier(node.label) else 3
