"""Graphs as Penman. One that was read from Penman, and has not changed, is written as it came."""

from __future__ import annotations

import json
import re
import zlib
from collections import defaultdict, deque
from typing import Any

import msgspec
import penman
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats import keys
from semgraft.graph import Edge, Graph, Node, Pairs

MAX_DEPTH = 200
PARTS = "graph-parts"
NOT_INVERTED = ("consist-of", "prep-on-behalf-of", "prep-out-of")

Tree = tuple[Any, list[tuple[str, Any]]]
"""A variable and its branches, as the penman library has them."""

_SYMBOL = re.compile(r'[^\s"()/:~#][^\s"()/:~]*')
_BARE_VALUE = re.compile(r"[-+]|-?\d+(\.\d+)?|imperative|expressive|interrogative")
_OWN_KEYS = ("category", "layout", "lambda", "framework", "flavor", "time")
_REMARKS = ("refused", "written", "probability", "confidence", "offset")


def remember(graph: Graph, comments: list[str], tree: Tree) -> Graph:
    """Keep the record as it was read, with its quotes, alignments and order."""
    record = msgspec.json.encode((_checksum(graph), comments, tree)).decode()
    return replace(graph, origin=replace(graph.origin, record=record))


def _recall(graph: Graph) -> tuple[list[str], Tree] | None:
    """The comments and the tree that a graph was read from, unless it has changed since."""
    if not graph.origin.record or not graph.origin.record.startswith(f"[{_checksum(graph)},"):
        return None
    _, comments, tree = msgspec.json.decode(graph.origin.record)
    return comments, tree


def _checksum(graph: Graph) -> int:
    return zlib.crc32(msgspec.json.encode(replace(graph, origin=replace(graph.origin, record=""))))


def write(graph: Graph) -> str:
    _, tree = _recall(graph) or ([], _tree(graph))
    return _format(tree)


def write_record(graph: Graph) -> str:
    comments, tree = _recall(graph) or (_comments(graph), _tree(graph))
    return "\n".join([*comments, _format(tree)]) + "\n\n"


def _format(tree: Tree) -> str:
    return str(penman.format(penman.Tree(tree)))


def _comments(graph: Graph) -> list[str]:
    own = {k: v for k, v in keys.own_keys(graph).items() if k in _OWN_KEYS + _REMARKS}
    theirs = {"_".join(key.split()): value for key, value in graph.metadata}
    # Anchors count in the graph's text. Where the user has another sentence, that text is `tok`.
    own |= {"tok": graph.text} if "snt" in theirs else {}
    marker = keys.marker(graph, list(own))
    if "alignments" in theirs and not marker:  # Its paths fit only the tree as it was written.
        marker = {keys.MARKER: graph.kind}
    named = {"id": graph.id} if graph.id else {}
    lines = []
    for key, value in (named | theirs | named | own | marker).items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        parts = [_one_line(text)] if key in own or key == "id" else text.splitlines() or [""]
        lines += [f"# ::{key} {part}" if part else f"# ::{key}" for part in parts]
    return lines + [f"# ::snt {_one_line(graph.text)}"] * bool(graph.text and "snt" not in theirs)


def _one_line(text: str) -> str:
    return text.replace("\n", " ").replace("\r", " ")


def _tree(graph: Graph) -> Tree:
    if not graph.nodes:
        return None, []
    names = {node.id: f"n{node.id}" for node in graph.nodes}
    variables = graph.origin.variables
    if len(set(filter(_SYMBOL.fullmatch, variables))) == len(variables) == len(names):
        names = dict(zip(names, variables, strict=True))
    trees: dict[int, Tree] = {node.id: (names[node.id], _atoms(node)) for node in graph.nodes}
    roots = _nest(graph, trees)
    if len(roots) == len(graph.tops) == 1:
        return trees[roots[0]]
    branches: list[tuple[str, Any]] = [("/", PARTS)]
    branches += [(":top", trees[top] if top in roots else names[top]) for top in graph.tops]
    branches += [(":part", trees[root]) for root in roots if root not in graph.tops]
    return "parts", branches


def _nest(graph: Graph, trees: dict[int, Tree]) -> list[int]:
    """Hang every edge in the trees, and return the root of each connected part.

    An edge is inverted only where no node is left to reach along the edges' own direction.
    """
    edges = [_normal(edge) for edge in graph.edges]
    leaving, entering = defaultdict(list), defaultdict(list)
    for number, edge in enumerate(edges):
        leaving[edge.source].append((number, edge.target, ""))
        entering[edge.target].append((number, edge.source, "-of"))
    depths: dict[int, int] = {}
    hung, roots = set[int](), []
    for root in (*graph.tops, *trees):
        if root in depths:
            continue
        roots.append(root)
        depths[root] = 1
        forward, backward = deque([root]), deque([root])
        while forward or backward:
            ways, node = (leaving, forward.popleft()) if forward else (entering, backward.popleft())
            for number, other, suffix in ways[node]:
                if number in hung or (suffix and other in depths):
                    continue
                hung.add(number)
                role = f":{_role(edges[number].label, edges[number].attributes)}{suffix}"
                trees[node][1].append((role, trees[other][0] if other in depths else trees[other]))
                if other not in depths:
                    depths[other] = depths[node] + 1
                    forward.append(other)
                    backward.append(other)
    if max(depths.values()) >= MAX_DEPTH:
        cause = f"in Penman the graph would nest deeper than the limit of {MAX_DEPTH}"
        raise InputError(cause, "Use --to mrp.", excerpt=graph.text)
    return roots


def _normal(edge: Edge) -> Edge:
    """MRP keeps AMR's inverted edges as written, with their plain role beside them.

    A parser's confidence is dropped, as other tools would take it for part of the role.
    """
    if not edge.attributes:
        return edge
    attributes = tuple(pair for pair in edge.attributes if pair[0] not in ("normal", "confidence"))
    if edge.label == f"{edge.get('normal')}-of":
        return Edge(edge.target, edge.source, edge.get("normal"), attributes)
    return Edge(edge.source, edge.target, edge.label, attributes)


def _atoms(node: Node) -> list[tuple[str, Any]]:
    atoms: list[tuple[str, Any]] = []
    if node.label is not None:
        plain = _SYMBOL.fullmatch(node.label) and node.label != PARTS
        atoms.append(("/", node.label if plain else _quoted(node.label)))
    atoms += [(":lnk", f'"<{start}:{end}>"') for start, end in node.anchors]
    for name, value in node.properties:
        text = value if isinstance(value, str) else json.dumps(value)
        bare = isinstance(value, bool) or _BARE_VALUE.fullmatch(text)
        atoms.append((f":{_escaped(name)}", text if bare else _quoted(text)))
    return atoms


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _role(label: str | None, attributes: Pairs) -> str:
    parts = [f"{_escaped(name)}={_escaped(json.dumps(value))}" for name, value in attributes]
    role = "|".join([_escaped(label or ""), *parts])
    if role.endswith("-of") and role not in NOT_INVERTED:
        return role.removesuffix("-of") + "%2Dof"
    return f"%{ord(role[0]):02X}{role[1:]}" if f"{role}-of" in NOT_INVERTED else role


def _escaped(name: str) -> str:
    def percent(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    return re.sub(r'[\s\x00-\x1f"()/:~#%|=]', percent, name)
