"""What `assets/pictures.js` draws: a graph, where it differs from another, and its derivation."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from typing import Any

from semgraft.draw.layout import Layout, lay_out
from semgraft.graph import Edge, Graph, Node
from semgraft.scoring.items import shared
from semgraft.text.tokens import token_spans

Marks = dict[str, list[int]]
"""The numbers of the `arcs` and `columns`, or of the `symbols`, that the other side lacks."""

_WRITTEN_OUT = ("term", "string")
_SYMBOL = re.compile(r"\w+\s*|\W\s*")


def picture(graph: Graph) -> dict[str, Any]:
    """Arcs over columns of words. Terms and strings have no anchors, and are written out."""
    if graph.kind in _WRITTEN_OUT:
        return {"symbols": _symbols(graph)}
    layout = lay_out(graph)
    arcs = [
        [*arc[:4], int(arc.crossing), _confidence(edge)]
        for arc, edge in zip(layout.arcs, graph.edges, strict=True)
    ]
    return {"columns": [column[:2] for column in layout.columns], "arcs": arcs} | _derivation(
        graph, layout
    )


def _confidence(edge: Edge) -> float | None:
    """A user's own attribute of that name may hold anything."""
    return value if isinstance(value := edge.get("confidence"), float) else None


def differences(gold: Graph, predicted: Graph) -> tuple[Marks, Marks]:
    if gold.kind not in _WRITTEN_OUT:
        return _marks(gold, predicted), _marks(predicted, gold)
    wanted, found = ([s.strip() for s in _symbols(graph)] for graph in (gold, predicted))
    edits = SequenceMatcher(None, wanted, found, autojunk=False).get_opcodes()
    missed = [at for edit, a, b, _, _ in edits if edit != "equal" for at in range(a, b)]
    extra = [at for edit, _, _, a, b in edits if edit != "equal" for at in range(a, b)]
    return {"symbols": missed}, {"symbols": extra}


def _symbols(graph: Graph) -> list[str]:
    return _SYMBOL.findall(graph.to(graph.kind))


def _marks(graph: Graph, other: Graph) -> Marks:
    nodes = _lacking(_node_keys(graph), _node_keys(other))
    column_of = lay_out(graph).column_of if nodes else {}
    return {
        "arcs": _lacking(_edge_keys(graph), _edge_keys(other)),
        "columns": [column_of[graph.nodes[at].id] for at in nodes],
    }


def _lacking(keys: Sequence[Hashable], others: Sequence[Hashable]) -> list[int]:
    return [at for at, hit in enumerate(shared(keys, others)) if not hit]


def _place(node: Node) -> Hashable:
    """A constant is the same wherever it is anchored."""
    return node.label if node.get("constant") or not node.anchors else node.anchors


def _node_keys(graph: Graph) -> list[Hashable]:
    tops = () if graph.kind == "logical" else graph.tops
    return [(_place(n), n.label, bool(n.get("definite")), n.id in tops) for n in graph.nodes]


def _edge_keys(graph: Graph) -> list[Hashable]:
    # Several nodes of a semantic graph may share an anchor; their labels tell them apart.
    ends = {n.id: (_place(n), graph.kind == "graph" and n.label) for n in graph.nodes}
    return [(ends[edge.source], ends[edge.target], edge.label) for edge in graph.edges]


def _derivation(graph: Graph, layout: Layout) -> dict[str, Any]:
    """`steps` has each step's two columns and how they join; `madeAt`, each arc's step."""
    if graph.kind != "logical":
        return {}
    remarks = graph.remarks
    steps: list[tuple[int, int, str]] = []
    if remarks.merges is not None:
        ranges = [(at, at) for at in range(len(token_spans(graph.text)))]
        for at in remarks.merges:
            ranges[at : at + 2] = [(ranges[at][0], ranges[at + 1][1])]
            steps.append((*ranges[at], "span"))
        made = [
            next(
                (n for n, (a, b, _) in enumerate(steps, 1) if a <= left and right <= b), len(steps)
            )
            for left, right in (sorted(arc[:2]) for arc in layout.arcs)
        ]
        return {"steps": steps, "madeAt": made}
    # A grammar's parse, which has a probability, is built from its innermost phrase outwards.
    arcs = remarks.derivation or (_inside_out(graph) if remarks.probability else [])
    steps = [(layout.column_of[head], layout.column_of[taken], "arc") for head, taken in arcs]
    numbers = {step[:2]: number for number, step in enumerate(steps, 1)}
    made = [numbers.get(arc[:2], len(steps) + 1) for arc in layout.arcs]
    if steps and len(steps) + 1 in made:
        steps.append((0, 0, "shared"))
    return {"steps": steps, "madeAt": made}


def _inside_out(graph: Graph) -> list[tuple[int, int]]:
    queue, arcs = list(graph.tops), []
    for node in queue:
        for edge in graph.outgoing(node):
            if edge.target not in queue:
                queue.append(edge.target)
                arcs.append((node, edge.target))
    return arcs[::-1]
