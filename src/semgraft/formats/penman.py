"""Penman notation, for AMR and for any other graph.

Penman itself holds only a connected graph with one top and plain roles. The rest is written so
that other tools can still parse it: anchors as `:lnk "<0:3>"`, an edge's attributes after `|` in
its role, and a `graph-parts` root above a graph that has several parts, several tops or none.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import penman
from msgspec.structs import replace

from semgraft.errors import InputError
from semgraft.formats.mrp import check
from semgraft.formats.traits import CERTAIN, Notation, Records, uncommented
from semgraft.graph import Edge, Graph, Node, Origin, Pairs, Span
from semgraft.io.text import Line, Source

MAX_DEPTH = 200

_PARTS = "graph-parts"
_NOT_INVERTED = ("consist-of", "prep-on-behalf-of", "prep-out-of")
_STRING = r'"(?:[^"\\]|\\.)*"'
_BRACKET = re.compile(rf"{_STRING}|(?<!\S)#.*|[()]")
_ALIGNED = re.compile(rf"({_STRING}|[^~]*)(?:~[a-zA-Z]?\.?([\d,]+))?")
_SYMBOL = re.compile(r'[^\s"()/:~#][^\s"()/:~]*')
_BARE_VALUE = re.compile(r"[-+]|-?\d+(\.\d+)?|imperative|expressive|interrogative")
_START = re.compile(r"\(\s*[^\s()]*\s*(/|\)|:|$)")
_LINK = re.compile(r"<(\d{1,9}):(\d{1,9})>")
_FIX = "A Penman graph looks like (s / sleep :ARG0 (c / cat)). Mend this one or remove it."

_Tree = tuple[Any, list[tuple[str, Any]]]


def _evidence(lines: list[str]) -> float:
    return CERTAIN * any(_START.match(line) for line in uncommented(lines)[:1])


def scan(source: Source) -> Records:
    for comments, lines, depth in _records(source):
        first = lines[0][0]
        try:
            if depth > MAX_DEPTH:
                cause = f"the graph nests deeper than the limit of {MAX_DEPTH}"
                raise InputError(cause, "Give it as MRP, which has no such limit.")
            yield _graph(_parse(lines), _metadata(comments))
        except InputError as error:
            error.at(source.name, error.line or first)
            yield error


def _records(source: Source) -> Iterator[tuple[list[str], list[Line], int]]:
    """Each graph's comments, lines and depth. A graph ends when its brackets close."""
    comments: list[str] = []
    lines: list[Line] = []
    depth = deepest = 0
    for number, text in source:
        if lines and text.startswith("# ::"):  # The graph before this one never closed.
            yield comments, lines, deepest
            comments, lines, depth, deepest = [], [], 0, 0
        if text.lstrip().startswith("#"):
            comments.append(text.lstrip())
            continue
        start = 0
        for match in _BRACKET.finditer(text):
            depth += {"(": 1, ")": -1}.get(match[0], 0)
            deepest = max(deepest, depth)
            if match[0] == ")" and depth <= 0:
                yield comments, [*lines, (number, text[start : match.end()])], deepest
                comments, lines, depth, deepest, start = [], [], 0, 0, match.end()
        if (rest := text[start:]).strip() and not rest.lstrip().startswith("#"):
            lines.append((number, rest))
    if lines:
        yield comments, lines, deepest


def _parse(lines: list[Line]) -> _Tree:
    try:
        tree: _Tree = penman.parse("\n".join(text for _, text in lines)).node
    except penman.DecodeError as error:
        number, text = lines[min(max(error.lineno or len(lines), 1), len(lines)) - 1]
        cause = f"not Penman: {(error.message or 'a broken graph').lower()}"
        raise InputError(cause, _FIX, line=number, excerpt=text, column=error.offset) from None
    return tree


def _metadata(comments: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for comment in comments:
        # A sentence runs to the end of its line, even if it holds `::`.
        whole = re.match(r"#\s*::(snt|tok)(?:\s(.*)|$)", comment)
        pairs = re.findall(r"::(\S+)\s?(.*?)(?=\s+::|\s*$)", comment)
        found.update([(whole[1], whole[2] or "")] if whole else pairs)
    return found


def _graph(tree: _Tree, said: dict[str, str]) -> Graph:
    tops, roots = [tree[0]], [tree] if tree[0] else []
    if ("/", _PARTS) in tree[1]:
        links = [(role, target) for role, target in tree[1] if role != "/" and target]
        tops = [_variable(target) for role, target in links if role == ":top"]
        roots = [target for _, target in links if isinstance(target, tuple)]
    trees = [found for root in roots for found in _walk(root)]
    ids = _ids([variable for variable, _ in trees])
    aligned = "tok" in said and any("~" in str(dict(tree[1]).get("/")) for tree in trees)
    text = said.pop("tok") if aligned else said.pop("snt", said.get("tok", ""))
    words = [match.span() for match in re.finditer(r"\S+", text)]
    nodes, edges = [], []
    for variable, branches in trees:
        own = [(role, target) for role, target in branches if not _is_edge(role, target, ids)]
        nodes.append(_node(ids[variable], own, words))
        edges += [
            _edge(ids[variable], role, ids[_variable(target)])
            for role, target in branches
            if _is_edge(role, target, ids)
        ]
    # Editors leave spaces at the ends of lines, which count only if an anchor reaches them.
    text = text[: max([len(text.rstrip()), *(end for node in nodes for _, end in node.anchors)])]
    name = said.pop("id", "")
    ours = all(variable == f"n{number}" for variable, number in ids.items())
    graph = Graph(
        text,
        tuple(sorted(nodes, key=lambda node: node.id)),
        tuple(edges),
        tuple(ids[top] for top in tops if top in ids),
        name,
        meta=tuple(said.items()) if ours else (),
        metadata=() if ours else tuple(said.items()),
        origin=Origin("penman", variables=() if ours else tuple(ids)),
    )
    check(graph)
    return graph if ours else replace(graph, kind="graph")


def _walk(root: _Tree) -> Iterator[_Tree]:
    stack = [root]
    while stack:
        yield (tree := stack.pop())
        stack += [target for _, target in reversed(tree[1]) if isinstance(target, tuple)]


def _ids(variables: list[Any]) -> dict[str, int]:
    """Variables that we wrote keep their numbers. Others are numbered in order."""
    if None in variables:
        raise InputError("a node has no variable", _FIX)
    ours = all(re.fullmatch(r"n(0|[1-9]\d{0,8})", variable) for variable in variables)
    ids: dict[str, int] = {}
    for number, variable in enumerate(variables):
        if variable in ids:
            fix = "Give each node its own variable; to refer to a node, write the variable alone."
            raise InputError(f"two nodes have the variable '{variable}'", fix)
        ids[variable] = int(variable[1:]) if ours else number
    return ids


def _variable(target: Any) -> str:
    return str(target[0] if isinstance(target, tuple) else target).partition("~")[0]


def _is_edge(role: str, target: Any, ids: dict[str, int]) -> bool:
    return role != "/" and target is not None and _variable(target) in ids


def _node(number: int, branches: list[tuple[str, Any]], words: list[Span]) -> Node:
    label, anchors, properties = None, list[Span](), []
    for role, target in branches:
        if target is None:
            raise InputError(f"nothing follows '{role}'", _FIX)
        atom, places = _ALIGNED.match(target).groups()  # type: ignore[union-attr]
        if role == "/":
            label = _unquoted(atom)
            indices = [int(place) for place in (places or "").split(",") if place and words]
            if any(index >= len(words) for index in indices):
                cause = f"'{target}' is aligned outside a text of {len(words)} words"
                raise InputError(cause, "Give the words that were aligned in a # ::tok line.")
            anchors += [words[index] for index in indices]
        elif role == ":lnk" and (link := _LINK.fullmatch(_unquoted(atom))):
            anchors.append((int(link[1]), int(link[2])))
        else:
            value = {"true": True, "false": False}.get(atom, _unquoted(atom))
            properties.append((unquote(role[1:].partition("~")[0]), value))
    return Node(number, label, tuple(anchors), tuple(properties))


def _unquoted(atom: str) -> str:
    return str(_json(atom, atom[1:-1])) if atom.startswith('"') else atom


def _json(text: str, otherwise: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return otherwise


def _edge(source: int, role: str, target: int) -> Edge:
    role = role[1:].partition("~")[0]
    if role.endswith("-of") and role not in _NOT_INVERTED:
        source, role, target = target, role.removesuffix("-of"), source
    label, *rest = role.split("|")
    pairs = [map(unquote, pair.partition("=")) for pair in rest]
    attributes = tuple((name, _json(value, value)) for name, _, value in pairs)
    return Edge(source, target, unquote(label) or None, attributes)


def write(graph: Graph) -> str:
    if not graph.nodes:
        return "()"
    names = {node.id: f"n{node.id}" for node in graph.nodes}
    if len(variables := graph.origin.variables) == len(names):
        names = dict(zip(names, variables, strict=True))
    trees: dict[int, _Tree] = {node.id: (names[node.id], _atoms(node)) for node in graph.nodes}
    roots = _nest(graph, trees)
    if len(roots) == len(graph.tops) == 1:
        return str(penman.format(penman.Tree(trees[roots[0]])))
    branches: list[tuple[str, Any]] = [("/", _PARTS)]
    branches += [(":top", trees[top] if top in roots else names[top]) for top in graph.tops]
    branches += [(":part", trees[root]) for root in roots if root not in graph.tops]
    return str(penman.format(penman.Tree(("parts", branches))))


def write_record(graph: Graph) -> str:
    meta = {key: value for key, value in graph.meta if isinstance(value, str) and key != "notation"}
    # Anchors count in the graph's text, so that is the one to read back.
    said = {"id": graph.id, **meta, "snt": graph.text}
    lines = [re.sub(r"[\r\n]", " ", f"# ::{key} {value}") for key, value in said.items() if value]
    return "\n".join([*lines, write(graph)]) + "\n\n"


def _nest(graph: Graph, trees: dict[int, _Tree]) -> list[int]:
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
    """MRP keeps AMR's inverted edges as written, with their plain role beside them."""
    attributes = tuple(pair for pair in edge.attributes if pair[0] != "normal")
    if edge.label == f"{edge.get('normal')}-of":
        return Edge(edge.target, edge.source, edge.get("normal"), attributes)
    return Edge(edge.source, edge.target, edge.label, attributes)


def _atoms(node: Node) -> list[tuple[str, Any]]:
    atoms: list[tuple[str, Any]] = []
    if node.label is not None:
        plain = _SYMBOL.fullmatch(node.label) and node.label != _PARTS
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
    if role.endswith("-of") and role not in _NOT_INVERTED:
        return role.removesuffix("-of") + "%2Dof"
    return f"%{ord(role[0]):02X}{role[1:]}" if f"{role}-of" in _NOT_INVERTED else role


def _escaped(name: str) -> str:
    def percent(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    return re.sub(r'[\s\x00-\x1f"()/:~#%|=]', percent, name)


NOTATION = Notation("graph", _evidence, scan, write, write_record)
